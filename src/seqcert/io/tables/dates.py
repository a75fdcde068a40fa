"""Dates and times as people write them. What is ambiguous is refused, never guessed."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
import polars as pl
from dateutil import parser

from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, reading
from seqcert._core.notices import Notice
from seqcert.io.tables.numbers import refuse_first

DATE_LIKE = (
    r"[0-9][-/.] ?\w+[-/.] ?[0-9]|[0-9]:[0-9]{2}|[0-9]{4}[-/][0-9]{2}|[A-Za-z]{3}\W*[0-9].*[0-9]"
    r"|[0-9]{8}[T_][0-9]{4}"
)
# As numbers, 31122024 and 12.2024 would sort wrongly.
YEAR_LAST = r"^\s*[0-3]?[0-9](\.|[0-3][0-9])(19|20)[0-9]{2}\s*$"
_FIX = "Use ISO dates, or give the layout with `time_format=` (such as %d/%m/%Y)."
_CLOCK = r"^(.*?[0-9]):([0-9]{2})(?::([0-9]{2}(?:[.,][0-9]+)?))?(.*)$"
_PARTS = re.compile(r"([0-9]+)[-/. ] ?([0-9]+|[A-Za-z]{3,9})[-/. ] ?([0-9]+)(?![0-9:])[.,T_]?(.*)")
_SETTLED = re.compile(
    r"^[0-9]{8}\b|^[0-9]{8}T|^[0-9]{4}[-/][0-9]{2}$|^[0-9]{1,2}:|^[^:]*[A-Za-z]{3}"
)
_ORDERS = {"day": (2, 1, 0), "month": (2, 0, 1), "year": (0, 1, 2)}  # where year, month and day are
_NO_DATE = datetime(4, 1, 1)


def _zone(name: str | None, offset: int | None) -> int | None:
    if name is not None and offset is None:
        raise ValueError("A zone's name does not say its offset.")
    return offset


@lru_cache(4096)
def _by_dateutil(text: str) -> datetime:
    # It would turn the sign of UTC+2, as POSIX does.
    return parser.parse(re.sub(r"(UTC|GMT)(?=[+-])", "", text), default=_NO_DATE, tzinfos=_zone)


def _parsed(text: str, order: str) -> datetime | None:
    """dateutil swaps parts of a date that do not fit, cell by cell, so it gets no open order."""
    with suppress(ValueError, KeyError, ArithmeticError):
        if not (parts := _PARTS.fullmatch(text)):
            return _by_dateutil(text) if _SETTLED.search(text) else None
        places = _ORDERS["year" if len(parts[1]) == 4 else order]
        year, month, day = (parts[1 + place] for place in places)
        century = {2: 1900 if int(year) > 68 else 2000, 4: 0}[len(year)]
        month = _by_dateutil(month).month if month.isalpha() else int(month)
        clock = _by_dateutil(parts[4]) if parts[4].strip() else _NO_DATE
        if clock.date() == _NO_DATE.date():
            return clock.replace(century + int(year), month, int(day))
    return None


def readings(cells: pl.Series, what: str) -> dict[str, pl.Series]:
    """Microseconds, or null, by whether the day, the month or the year is taken to come first."""
    # Logs put brackets around a time, and a colon or an underscore after its date.
    cells = cells.str.strip_chars(" \t\xa0[]").str.replace(r"(/[0-9]{4}):", "$1 ")
    cells = cells.str.replace(r"^([0-9]{8})_", "${1}T")
    # Without their minutes and seconds, few cells differ, and only those need parsing.
    parts = cells.str.extract_groups(_CLOCK).struct.unnest().get_columns()
    hours = (parts[0] + ":00" + parts[3]).fill_null(cells)
    seconds = parts[2].str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    seconds += 60 * parts[1].cast(pl.Float64, strict=False).fill_null(0)
    within = (seconds * 1e6).round().cast(pl.Int64).set(seconds >= 3601, None)
    distinct, found = hours.unique().to_list(), {}
    dated = any(not re.match(r"[0-9]{1,2}:", text) for text in distinct)
    for order in _ORDERS if any(re.match(r"[0-9]{1,2}[-/. ]", t) for t in distinct) else ["year"]:
        times = [_parsed(text, order) for text in distinct]
        times = [None if dated and time and time.year == _NO_DATE.year else time for time in times]
        if len({time.tzinfo is None for time in times if time}) > 1:
            raise InputError(
                f"In {what}, some times have an offset from UTC and some have no offset, so their "
                "order is unknown. Give all of them one, or none."
            )
        micro = [
            time and round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1e6)
            for time in times
        ]
        found[order] = hours.replace_strict(distinct, micro, return_dtype=pl.Int64) + within
    return found


def _in_order(times: Array) -> bool:
    steps = np.diff(times)
    return max((steps >= 0).mean(), (steps <= 0).mean()) > 0.98


def to_times(cells: pl.Series, what: str, layout: str | None) -> tuple[Array, list[Notice]]:
    if layout is None:
        found = readings(cells, what)
    else:
        # For polars, %f counts nanoseconds, and a fraction of a second is %.f.
        text = cells.str.replace(r"(:[0-9]{2}),", "$1.") if ",%f" in layout else cells
        if not re.search("%[YyFDGcsx+mb]", layout):  # a time of day
            text, layout = "2000-01-01 " + text.str.strip_chars(), "%F " + layout
        with reading(f"the time format {layout!r}", _FIX):
            times = text.str.strip_chars().str.to_datetime(
                re.sub("[.,]%f", "%.f", layout), strict=False, time_unit="us"
            )
        found = {layout: times.dt.epoch("us")}
    best = min(found.values(), key=lambda times: times.null_count())
    refuse_first(best.is_null(), cells, what, 0, _FIX)
    complete = {order: times.to_numpy() for order, times in found.items() if not times.null_count()}
    order, ranks = min(complete, key=lambda order: int(np.ptp(complete[order]))), {}
    if len(complete) > 1:
        ranks = {
            name: np.argsort(times, kind="stable").tobytes() for name, times in complete.items()
        }
    notices, usual = [], {ranks[name] for name in ranks if name != "year"}
    # Most short dates also fit yy/mm/dd. That is set aside only if the file is not in that order,
    # and the other reading either is the file's order or spans less time.
    if (
        len(usual) == 1
        and ranks.get("year", *usual) not in usual
        and not _in_order(complete["year"])
    ):
        other = next(name for name in ranks if name != "year")
        if order != "year" or _in_order(complete[other]):
            message = (
                f"Dates such as {cells[0]!r} were read year last. If not, pass `time_format=`."
            )
            notices, order = (
                [Notice(code="dates_assumed", message=message)],
                other if order == "year" else order,
            )
            del ranks["year"]
    if len(set(ranks.values())) > 1:
        raise InputError(
            f"{what} has dates such as {cells[0]!r} that sort differently with the "
            f"{' or the '.join(ranks)} first. {_FIX}"
        )
    return complete[order], notices
