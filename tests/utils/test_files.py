"""Protection of the inputs from being overwritten."""

import pytest

from astvec.errors import AstvecError
from astvec.utils.files import check_output_path


def test_output_may_not_be_a_link_to_an_input(tmp_path):
    source, link, other = (tmp_path / name for name in ("a.py", "link.txt", "other.txt"))
    source.touch()
    other.touch()
    link.hardlink_to(source)
    inputs = [str(tmp_path / "missing.py"), str(source)]
    check_output_path(other, inputs)
    with pytest.raises(AstvecError, match="would be overwritten"):
        check_output_path(link, inputs)
