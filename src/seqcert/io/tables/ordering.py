"""Puts rows in time order, and says what the time column shows."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

import numpy as np
import polars as pl

from seqcert._core.arrays import CHUNK, Array
from seqcert._core.errors import InputError
from seqcert._core.labels import Labels
from seqcert._core.notices import Notice
from seqcert.io.tables.dates import DATE_LIKE, readings
from seqcert.io.tables.dialect import header_key
from seqcert.io.tables.table import Table

TIME_NAMES = ("timestamp", "time", "date", "datetime", "date_time")
_ROW_NAMES = re.compile(r"|unnamed:_0|index|idx|row_?(index|id|idx|number|num|name|names)?")
_CLOCK_LIKE = r"^.{0,20}([0-9]:[0-9]{2}|-[0-9]{2,4} [0-9]+\.[0-9]{2}\.).{0,25}$"
_GAP_FACTOR = 5


def _steps(times: Array, groups: Array | None, start: int) -> Array:
    steps = np.diff(times[start : start + CHUNK + 1])
    return steps if groups is None else steps[np.diff(groups[start : start + CHUNK + 1]) == 0]


def _spacing(times: Array, groups: Array | None, dated: bool) -> list[Notice]:
    first = _steps(times, groups, 0)
    first = first[first > 0]
    usual, factor = float(np.median(first)) if len(first) else np.inf, _GAP_FACTOR
    # On a regular grid, one missing step is a gap.
    if len(first) and not (first % first.min()).any() and (first == first.min()).mean() > 0.3:
        usual, factor = float(first.min()), 1
    repeats = gaps = longest = 0
    for start in range(0, len(times), CHUNK):
        steps = _steps(times, groups, start)
        repeats += int((steps == 0).sum())
        gaps += int((steps > factor * usual).sum())
        longest = max(longest, steps.max(initial=0))

    def span(size: float) -> str:
        return str(timedelta(microseconds=float(size))) if dated else f"{size:g}"

    notices = []
    if repeats:
        message = (
            f"{repeats:,} row(s) duplicate the time of another, and keep their order in the file. "
            "If several series are mixed, declare them with `dependence=Groups(ids)`: "
            "interleaving hides dependence."
        )
        notices.append(Notice(code="duplicate_times", message=message))
    if gaps:
        message = (
            f"The times have {gaps:,} gap(s), the longest {span(longest)} against a usual step of "
            f"{span(usual)}. The rows on either side are taken as neighbours."
        )
        notices.append(Notice(code="time_gaps", message=message))
    return notices


def _ascending(values: Array) -> bool:
    return all((_steps(values, None, start) >= 0).all() for start in range(0, len(values), CHUNK))


def _is_unsorted(cells: pl.Series, same_group: Array | bool) -> bool | None:
    """Whether these are dates that no reading puts in order, or a permuted row index.

    None for times that cannot be read.
    """
    if cells.null_count() or cells.dtype.is_nested() or len(cells) < 2:
        return False
    if cells.dtype.is_temporal():
        found = [cells.to_physical()]
    elif cells.dtype == pl.String and re.search(DATE_LIKE, cells[0]):
        if re.match("[0-9]{4}-[0-9]{2}-", cells[0]) and cells.is_sorted():
            return False  # ISO dates sort as text, which saves parsing them
        found = [times for times in readings(cells, "").values() if not times.null_count()]
        if not found and cells.str.contains(_CLOCK_LIKE).all() and not cells.is_sorted():
            return None
    else:
        whole = (
            cells
            if cells.dtype.is_integer()
            else cells.cast(pl.String).str.strip_chars().cast(pl.Int64, strict=False)
        )
        found = [whole] if not whole.null_count() and whole.n_unique() == len(whole) > 10 else []
    values = [times.to_numpy() for times in found]
    return bool(values) and all(((v[1:] < v[:-1]) & same_group).any() for v in values)


def unused_columns(table: Table, used: Iterable[str | None], groups: str | None) -> list[Notice]:
    """What the first rows of the other columns say against taking the rows as they come."""
    head, notices = table.head(), []
    taken = {table.index(name) for name in used if name is not None}
    same_group = True if groups is None else np.diff(head.labels(groups, None).codes) == 0
    for index, name in enumerate(table.columns):
        cells, key = head.start[:, index], header_key(name)
        if index in taken or cells.dtype in (pl.Binary, pl.Object):
            continue
        with suppress(InputError):
            if _ROW_NAMES.fullmatch(key) and 1 < (distinct := cells.n_unique()) < len(cells):
                message = (
                    f"The column '{name}' repeats: it has {distinct:,} values in "
                    f"{len(cells):,} rows. "
                    "If rows were predicted more than once, keep one prediction of each."
                )
                notices.append(Notice(code="rows_repeated", message=message))
            elif table.options.time is None:
                column = f"the column '{name}'" if name else "the index or unnamed column"
                if (unsorted := _is_unsorted(cells, same_group)) is None:
                    message = (
                        f"Row order is taken as time, and could not be checked against {column}. "
                        f"To sort by it, pass `time={name!r}` with a `time_format=`."
                    )
                    notices.append(Notice(code="order_unchecked", message=message))
                elif unsorted or (
                    key in TIME_NAMES and groups is None and not _ascending(head.times(name)[0])
                ):
                    message = (
                        f"Row order is taken as time, but {column} is not ascending. Pass "
                        f"`time={name!r}` to sort by it, and `groups=` if it restarts."
                    )
                    notices.append(Notice(code="row_order", message=message))
    return list({notice.code: notice for notice in reversed(notices)}.values())


def time_order(
    table: Table, groups: Labels | None, read: tuple[Array, bool, list[Notice]] | None = None
) -> tuple[Array | slice, list[Notice]]:
    """The rows by group, then by time: a slice if they stay. `read` saves reading the times."""
    time, layout = table.options.time, table.options.time_format
    if time is None:
        return slice(None), [
            Notice.unused("`time_format=`", "there is no `time=`")
        ] if layout else []
    times, dated, notices = read or table.times(time, layout)
    codes = None if groups is None else groups.merged().codes
    if codes is None and _ascending(times):
        return slice(None), notices + _spacing(times, None, dated)
    order = np.argsort(times, kind="stable") if codes is None else np.lexsort((times, codes))
    notices += _spacing(times[order], None if codes is None else codes[order], dated)
    return slice(None) if _ascending(order) else order, notices
