"""Checks of the arguments that both papers' formulas take."""

import math
from typing import Any

from seqcert._core.errors import InputError, as_number, check_number


def check_limit(name: str, value: Any) -> float:
    """An upper limit: at least 0, and infinite if nothing is known."""
    if not (number := as_number(name, value)) >= 0:
        raise InputError(f"{name} must be a number of at least 0, not {number!r}.")
    return number


def check_share(name: str, value: Any) -> float:
    return check_number(name, value, most=1)


def check_positive(name: str, value: Any, most: float = math.inf) -> float:
    number = as_number(name, value)
    if not (0 < number <= most and math.isfinite(number)):
        limit = f" and at most {most:g}" if most < math.inf else ""
        raise InputError(f"{name} must be a finite number above 0{limit}, not {number!r}.")
    return number


def check_instance(name: str, value: object, kind: type, how: str) -> None:
    if not isinstance(value, kind):
        found = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
        raise InputError(f"{name} must come from {how}, but its type is {found}.")


def check_items(name: str, values: Any, what: str) -> tuple[Any, ...]:
    try:
        if not isinstance(values, str | bytes):
            return tuple(values)
    except TypeError:
        pass
    raise InputError(f"{name} must be a list of {what}, not {values!r:.60}.")
