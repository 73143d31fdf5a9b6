import pytest

from recipes.path_filters import is_production_path, is_training_path


@pytest.mark.parametrize(
    ("path", "is_production", "is_training"),
    [
        ("src/core.py", True, True),
        ("tests/test_core.py", False, False),
        ("src/third-party/core.py", False, False),
        ("node_modules/left/index.js", False, False),
        ("src/compat/core.py", True, False),
        ("src/Monolog/Logger.php", True, False),
        ("bundled/core.py", True, False),
    ],
)
def test_training_excludes_more_paths_than_production(path, is_production, is_training):
    assert (is_production_path(path), is_training_path(path)) == (is_production, is_training)
