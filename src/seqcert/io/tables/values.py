"""Numbers and times as people write them. What is ambiguous is refused, never guessed."""

from contextlib import suppress
from itertools import product

import numpy as np
import polars as pl

from seqcert._core.arrays import Array
from seqcert._core.errors import InputError
from seqcert._core.labels import MISSING, TRUTH_VALUES

_COMMA_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?$"
_POINT_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?$"
_CLOCKS = (
    " %H:%M:%S%.f%#z",
    " %H:%M:%S%.f",
    " %H:%M",
    " %H:%M%#z",
    " %I:%M:%S %p",
    " %I:%M %p",
    "",
)
_NAMED = ("%d %B %Y", "%B %d %Y", "%A %B %d %Y", "%A %d %B %Y", "%Y %B %d")
_DAY_ORDERS = {
    "year first": ("%Y %m %d", "%Y%m%d", *_NAMED),
    "day first": ("%d %m %Y",),
    "month first": ("%m %d %Y",),
}
_SHORT_YEARS = {
    "year first": ("%d %B %y",),
    "day first": ("%d %m %y",),
    "month first": ("%m %d %y",),
}


def refuse_first(bad: pl.Series, cells: pl.Series, what: str, offset: int, needs: str) -> None:
    if not bad.any():
        return
    row = bad.arg_true()[0]
    cell = "" if cells[row] is None else str(cells[row])
    found = f"a missing value ({cell!r})" if cell.strip().casefold() in MISSING else repr(cell[:40])
    raise InputError(f"{what} has {found} in data row {offset + row + 1:,}. {needs}")


def _without_grouping(text: pl.Series, what: str, decimal_comma: bool) -> pl.Series:
    commas = text.filter(text.str.contains(",", literal=True))
    if commas.is_empty():
        return text
    points = text.filter(text.str.contains(".", literal=True))
    if commas.str.contains(_COMMA_THOUSANDS).all():
        if len(points) or commas.str.contains(",.*,").any():
            return text.str.replace_all(",", "", literal=True)
        if not decimal_comma:
            raise InputError(
                f"{what} has {commas[0]!r}, where the comma may mark thousands or decimals. "
                "Export the numbers with a decimal point and no grouping."
            )
    if points.str.contains(_POINT_THOUSANDS).all():
        text = text.str.replace_all(".", "", literal=True)
    return text.str.replace(",", ".", literal=True)


def to_floats(cells: pl.Series, what: str, decimal_comma: bool) -> pl.Series:
    """Null where a cell is no number."""
    if cells.dtype != pl.String:
        usable = cells.dtype.is_numeric() or cells.dtype == pl.Boolean
        return (
            cells.cast(pl.Float64) if usable else pl.Series([None] * len(cells), dtype=pl.Float64)
        )
    numbers = cells.cast(pl.Float64, strict=False)
    if not numbers.null_count():
        return numbers
    text = cells.str.strip_chars().str.to_lowercase().replace(TRUTH_VALUES)
    text = (
        text.str.replace_all("\u2212", "-").str.replace(r"^\((.*)\)$", "-$1").str.strip_prefix("'")
    )
    text = text.str.replace_all(r"[\s'\u2019]([0-9]{3}\b|%)", "$1")
    scale = text.str.ends_with("%").cast(pl.Float64) * 99 + 1
    text = _without_grouping(text.str.strip_suffix("%"), what, decimal_comma)
    return text.cast(pl.Float64, strict=False) / scale


def _parsed(text: pl.Series, formats: list[str]) -> pl.Series:
    """Microseconds under the first of the formats that fits each cell."""
    result = pl.Series([None] * len(text), dtype=pl.Int64)
    for _ in range(8):
        if not result.null_count():
            break
        probe = text.filter(result.is_null()).head(1)
        for layout in formats:
            with suppress(pl.exceptions.PolarsError):
                if not probe.str.to_datetime(layout, strict=False).null_count():
                    times = text.str.to_datetime(layout, strict=False, time_unit="us")
                    result = result.fill_null(times.dt.epoch("us"))
                    break
        else:
            break
    return result


def _readings(cells: pl.Series) -> dict[str, pl.Series]:
    """The times under each order of day and month."""
    text = cells.str.strip_chars().str.replace(r"([0-9])T([0-9])", "$1 $2")
    text = text.str.replace(r"\s*(Z|UTC|GMT)$", "+00:00").str.replace(r" ([+-][0-9:]{4,5})$", "$1")
    text = text.str.replace(r"([0-9])(st|nd|rd|th)\b", "$1").str.replace_all(r"[,\s]+", " ")
    text = text.str.replace(r"^(\w+)[-/.] ?(\w+)[-/.] ?(\w+)", "$1 $2 $3")
    if text.str.contains(r"^[0-9]{1,2}:[0-9]{2}").all():
        text = "1970 01 01 " + text
    text = text.str.replace(r"^([0-9]{4})[-/]([0-9]{2})$", "$1 $2 01")
    full_years = text.str.contains(r"^[^:]*[0-9]{4}").sum() >= len(text) / 2
    orders = _DAY_ORDERS if full_years else _SHORT_YEARS
    unambiguous = [day + clock for day, clock in product(orders["year first"], _CLOCKS)]
    year_first = text.str.contains(r"^[0-9]{4}|[A-Za-z]{3}")
    # A four-digit format would take '24' for the year 24.
    text = text.set(text.str.contains(r"^[^:]*[0-9]{4}") != full_years, "")
    readings = {}
    for order in ("day first", "month first"):
        formats = [day + clock for day, clock in product(orders[order], _CLOCKS)]
        times = pl.Series([None] * len(text), dtype=pl.Int64)
        for rows, layouts in ((year_first, unambiguous), (~year_first, formats)):
            if rows.any():
                times = times.scatter(rows.arg_true(), _parsed(text.filter(rows), layouts))
        readings[order] = times
        if year_first.all():
            break
    return readings


def to_times(cells: pl.Series, what: str, layout: str | None = None) -> Array:
    """Microseconds, from dates and times as text."""
    fix = "Use ISO dates, or give the layout with `time_format=` (such as %d/%m/%Y)."
    cells = cells.cast(pl.String).fill_null("")
    if layout is not None:
        try:
            times = cells.str.strip_chars().str.to_datetime(layout, strict=False, time_unit="us")
        except pl.exceptions.PolarsError as error:
            raise InputError(f"The time format {layout!r} is not valid. {fix}") from error
        readings = {layout: times.dt.epoch("us")}
    else:
        readings = _readings(cells)
    best = min(readings.values(), key=lambda times: times.null_count())
    refuse_first(best.is_null(), cells, what, 0, fix)
    complete = [times.to_numpy() for times in readings.values() if not times.null_count()]
    orders = [np.argsort(times, kind="stable") for times in complete]
    if not np.array_equal(orders[0], orders[-1]):
        raise InputError(
            f"{what} has dates such as {cells[0]!r} that sort differently with the day or the "
            f"month first. {fix}"
        )
    return min(complete, key=lambda times: int(np.ptp(times)))
