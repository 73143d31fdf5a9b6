"""The exceptions that bad input raises. Any other exception is a bug."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import inf
from typing import Any


class AstvecError(ValueError):
    """Bad usage or input. The message is one line that names the cause."""


class SourceError(AstvecError):
    """One source cannot be read or parsed. Commands report it and continue."""


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """Raise `AstvecError` unless the `value` of the parameter `name` is one of `choices`."""
    if value not in (choices := list(choices)):
        raise AstvecError(
            f"{name}: unknown value {value!r}; choose from {', '.join(choices)[:200]}"
        )


def check_number(
    name: str, value: Any, number_type: type, minimum: float, maximum: float = inf
) -> None:
    """Raise `AstvecError` unless `value` is a `number_type` (int or float) within the bounds."""
    protocol, noun = (
        ("__index__", "an integer") if number_type is int else ("__float__", "a number")
    )
    if not (hasattr(value, protocol) and minimum <= value <= maximum and value != inf):
        bounds = f"of at least {minimum}" if maximum == inf else f"from {minimum} to {maximum}"
        raise AstvecError(f"{name} should be {noun} {bounds}, not {value!r}")


@contextmanager
def require_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into an `AstvecError` that says how to install `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise AstvecError(
            f"{purpose} needs the package {error.name}, from the '{extra}' extra: "
            f"pip install 'astvec[{extra}]' (in a checkout: pip install '.[{extra}]')"
        ) from None
