"""The two ways a request can be refused, and the checks of single arguments."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

from seqcert._core.parameters import parameters_in


class _Refusal(Exception):
    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the parameters that the message speaks of."""
        return parameters_in(str(self))


class InputError(_Refusal, ValueError):
    """The input is wrong. The message names the cause and the fix."""


class NotApplicable(_Refusal):
    """The input is well formed, but the theorem does not apply to it."""


class GuardFailed(NotApplicable):
    """A result broke a law that every sound one obeys, so no method may carry on from it."""

    _OURS = (
        "The model's numbers may overflow or be lost to rounding; if not, please report this fault "
        "in seqcert."
    )

    def __init__(self, what: str, advice: str = _OURS) -> None:
        super().__init__(f"A safety check failed, so there is no certificate: {what}. {advice}")
        self.what = what


class SeqcertWarning(UserWarning):
    """Something about a result needs a look. It is also kept in the result's `warnings`."""


def require_extra(module: str, extra: str, purpose: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"{purpose} needs the '{extra}' extra. In the seqcert checkout run: "
            f"pip install '.[{extra}]' (or: pip install {module.split('.')[0]})"
        ) from error


@contextmanager
def reading(what: str, fix: str = "Export it again.") -> Iterator[None]:
    """Turn whatever a third-party parser raises on a damaged file into an InputError."""
    try:
        yield
    except (InputError, NotApplicable):
        raise
    except BaseException as error:
        # Rust libraries report some damaged files by a panic, which is no Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        detail = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
        raise InputError(f"Cannot read {what}: {detail}. {fix}") from error


def listing(items: Iterable[object], most: int = 8) -> str:
    """Name the first few items, for a message."""
    names = [str(item)[:60] for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    options = list(choices)
    if not isinstance(value, str) or value not in options:
        raise InputError(f"Unknown {name} {value!r}. Choose one of: {', '.join(options)}.")


def check_count(name: str, value: Any, least: int = 1) -> int:
    """Return `value` as an int, if it is a whole number of at least `least`."""
    try:
        if value == int(value) and value >= least:
            return int(value)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        pass
    raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def as_number(name: str, value: Any) -> float:
    """A Python float from any real scalar, so that no later step runs in a narrower type."""
    if not isinstance(value, str | bytes | complex):
        with suppress(TypeError, ValueError, OverflowError, RuntimeError):
            return float(value)
    fix = " Pass it without quotes." if isinstance(value, str) else ""
    raise InputError(f"{name} must be one number, not {value!r:.60}.{fix}")


def check_number(name: str, value: Any, least: float = 0.0, most: float = math.inf) -> float:
    """Return `value` as a float, if it is finite and from `least` to `most`."""
    number = as_number(name, value)
    if not (least <= number <= most and math.isfinite(number)):
        allowed = f"from {least:g} to {most:g}" if most < math.inf else f"of at least {least:g}"
        raise InputError(f"{name} must be a finite number {allowed}, not {number!r}.")
    return number


def check_fraction(name: str, value: Any) -> float:
    if not 0 < (number := as_number(name, value)) < 1:
        raise InputError(
            f"{name} must lie strictly between 0 and 1, not {number!r}. Write 5% as 0.05."
        )
    return number


def failure_probability(confidence: Any) -> float:
    """One minus the confidence."""
    if not 0.5 <= (number := as_number("The confidence", confidence)) < 1:
        raise InputError(
            f"The confidence must be at least 0.5 and below 1, not {number!r}. Write 95% as 0.95."
        )
    return 1 - number
