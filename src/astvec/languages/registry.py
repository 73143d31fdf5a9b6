"""Discovery of the language modules, and lookup of a language by name or by file name."""

import re
from importlib import import_module
from pkgutil import iter_modules

from astvec import languages
from astvec.errors import AstvecError
from astvec.languages.spec import Language

_INFRASTRUCTURE_MODULES = ("grammar", "registry", "spec")


def _discover_languages() -> dict[str, Language]:
    """Return each `Language` that a module of this package defines, sorted by name."""
    specs = {
        value.name: value
        for module in iter_modules(languages.__path__)
        if module.name not in _INFRASTRUCTURE_MODULES
        for value in vars(import_module(f"{languages.__name__}.{module.name}")).values()
        if isinstance(value, Language)
    }
    return dict(sorted(specs.items()))


LANGUAGES = _discover_languages()
_NAME_BY_SUFFIX = {
    suffix: name for name, language in LANGUAGES.items() for suffix in language.suffixes.split()
}
_LANGUAGE_BY_SPELLING = {
    spelling.removeprefix("."): language
    for language in LANGUAGES.values()
    for spelling in (language.name, *language.aliases, *language.suffixes.split())
}
_CONTENT_TEST_BY_SUFFIX = {
    suffix: (name, pattern)
    for name, language in LANGUAGES.items()
    for suffix, pattern in language.shared_suffixes.items()
}


def get_language(name: str) -> Language:
    """Return the language that `name` spells, such as `cpp`, `C++` or `py`."""
    if language := _LANGUAGE_BY_SPELLING.get(str(name).strip().lower()):
        return language
    raise AstvecError(f"unknown language {name!r}; choose from {', '.join(LANGUAGES)}")


def detect_language(path: str, text: str = "") -> str | None:
    """Return the name of the language of `path`, or None if its suffix is unknown.

    The file's `text` decides between languages that share the suffix.
    """
    suffix = path[path.rfind(".") :].lower()
    if text and suffix in _CONTENT_TEST_BY_SUFFIX:
        name, pattern = _CONTENT_TEST_BY_SUFFIX[suffix]
        if re.search(pattern, text, re.MULTILINE):
            return name
    return _NAME_BY_SUFFIX.get(suffix)
