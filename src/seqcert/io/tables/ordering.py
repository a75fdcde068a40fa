"""Puts rows in time order, and says what the time column shows."""

from contextlib import suppress
from datetime import timedelta

import numpy as np

from seqcert._core.arrays import CHUNK, Array
from seqcert._core.errors import InputError
from seqcert._core.labels import Labels
from seqcert._core.notices import Notice
from seqcert.io.tables.cells import header_key
from seqcert.io.tables.table import Table

TIME_NAMES = ("timestamp", "time", "date", "datetime", "date_time")
_GAP_FACTOR = 5


def _steps(times: Array, groups: Array | None, start: int) -> Array:
    steps = np.diff(times[start : start + CHUNK + 1])
    return steps if groups is None else steps[np.diff(groups[start : start + CHUNK + 1]) == 0]


def _spacing(times: Array, groups: Array | None, dated: bool) -> list[Notice]:
    first = _steps(times, groups, 0)
    usual = float(np.median(first[first > 0])) if (first > 0).any() else np.inf
    repeats = gaps = longest = 0
    for start in range(0, len(times), CHUNK):
        steps = _steps(times, groups, start)
        repeats += int((steps == 0).sum())
        gaps += int((steps > _GAP_FACTOR * usual).sum())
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


def _unused_time_column(table: Table, grouped: bool) -> list[Notice]:
    for name in table.columns:
        if header_key(name) in TIME_NAMES and not grouped:
            with suppress(InputError):
                if not _ascending(table.head(CHUNK // 8).times(name)[0]):
                    message = (
                        f"Row order is taken as time, but the column '{name}' is not ascending. "
                        f"Pass `time={name!r}` to sort by it, and `groups=` if it restarts."
                    )
                    return [Notice(code="row_order", message=message)]
    return []


def time_order(
    table: Table, time: str | None, layout: str | None = None, groups: Labels | None = None
) -> tuple[Array | slice, list[Notice]]:
    """The rows by group, then by time. It is a slice if they stay as they are."""
    if time is None:
        unused = [Notice.unused("`time_format=`", "there is no `time=`")] if layout else []
        return slice(None), unused + _unused_time_column(table, groups is not None)
    times, dated = table.times(time, layout)
    codes = None if groups is None else groups.merged().codes
    if codes is None and _ascending(times):
        return slice(None), _spacing(times, None, dated)
    order = np.argsort(times, kind="stable") if codes is None else np.lexsort((times, codes))
    notices = _spacing(times[order], None if codes is None else codes[order], dated)
    return slice(None) if _ascending(order) else order, notices
