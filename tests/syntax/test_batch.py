import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from astvec.index.records import read_records
from astvec.languages.registry import LANGUAGES
from astvec.sources.source_file import SourceEntry
from tests.support.samples import SAMPLES


@pytest.mark.parametrize("language", LANGUAGES)
@settings(max_examples=5)
@given(line_counts=st.lists(st.integers(0, 60), min_size=2, max_size=4))
def test_tables_of_a_file_do_not_depend_on_its_batch(language, line_counts):
    texts = ["\n".join(SAMPLES[language].split("\n")[:count]) for count in line_counts]
    entries = [SourceEntry("file", language, data=text.encode()) for text in texts]
    expected = [read_records([entry], None).tables[0] for entry in entries]
    assert read_records(entries, None).tables == expected
