"""Numbers and users' text, as they are printed."""

import textwrap
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

WIDTH = 96


def percent(value: float, rounding: str = ROUND_HALF_EVEN) -> str:
    """Two decimals, or three significant digits below 1%."""
    number = Decimal(repr(float(value))) * 100
    if abs(number) > 10**9:  # only in an edited file, and too long to round
        return f"{number:.3g}%"
    places = min(-2, number.adjusted() - 2) if number else -2
    return f"{number.quantize(Decimal(1).scaleb(max(places, -12)), rounding):f}%"


def at_most(value: float) -> str:
    return percent(value, ROUND_CEILING)


def at_least(value: float) -> str:
    return percent(value, ROUND_FLOOR)


def duration(seconds: float) -> str:
    """To two digits, in the largest unit of which there are at least two."""
    units = {"years": 31_557_600, "days": 86_400, "hours": 3600, "minutes": 60}
    name, size = next((pair for pair in units.items() if seconds >= 2 * pair[1]), ("seconds", 1))
    return f"{float(f'{seconds / size:.2g}'):,g} {name}"


def printable(text: str) -> str:
    """Users' text, without characters that would steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def paragraph(text: str, bullet: str = "") -> str:
    return textwrap.fill(
        text,
        WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_on_hyphens=False,
    )
