"""Which paths of a repository hold its own production code."""

import re

from astvec.languages.registry import detect_language
from astvec.sources.classification import classify_file_name, is_test_path

TEST_PATH_PATTERN = re.compile(
    r"(^|[/_.-])(perf)?[Tt]est(s|ing|data|[_-]?[Uu]til\w*|[_-]?[Hh]elpers?|suite|er)?[/_.-]"
    r"|(^|/)[Tt]est[A-Za-z]*[./]|[a-z]Tests?(Case|Adapter|Accessors)?[./]|[._]spec\."
)
_NON_LIBRARY_PATH_PATTERN = re.compile(
    r"(^|/)(_?examples?|samples?|docs?|bench\w*|fuzz\w*|vendor|third_?party|bundled)/"
    r"|[_-]bench(mark)?\.|\.(d\.ts|min\.js|g\.cs)$|(package|module)-info\.java$"
)
_VENDORED_NAMES = "vendor(ed)?|third[_-]?party|deps|node_modules|dist"
_VENDORED_DIRECTORY_PATTERN = re.compile(rf"(^|/)({_VENDORED_NAMES})/")
# Third-party code has other license terms, and may be reserved for evaluation. So training also
# excludes the directories and files that are only likely to hold it.
_LIKELY_VENDORED_PATTERN = re.compile(
    rf"(?i)(^|/)({_VENDORED_NAMES}|_?vendor(ed|s)?|3rd[_-]?party|externals?|compat|generated"
    r"|[^/]*(lodash|underscore|monolog)[^/]*)(/|\.\w+$)"
)


def is_production_path(path: str) -> bool:
    """Return whether `path` is source code that is not a test, vendored or generated."""
    return bool(detect_language(path)) and not (
        is_test_path(path) or classify_file_name(path) or _VENDORED_DIRECTORY_PATTERN.search(path)
    )


def is_library_path(path: str) -> bool:
    """Return whether `path` is not a test, an example, a benchmark or documentation."""
    return not (TEST_PATH_PATTERN.search(path) or _NON_LIBRARY_PATH_PATTERN.search(path))


def is_training_path(path: str) -> bool:
    """Return whether the encoders may be trained on the file `path` of a training project."""
    return is_library_path(path) and not (
        is_test_path(path) or _LIKELY_VENDORED_PATTERN.search(path)
    )
