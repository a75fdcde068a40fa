"""Data frames of any library, and what the index of pandas says about their rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, reading
from seqcert._core.notices import Notice


def _wrapped(values: Any) -> Any:
    """As narwhals sees a frame or a series; None for anything else."""
    # The type is asked, since asking a lazy frame would run its query.
    if not (hasattr(type(values), "to_numpy") or hasattr(type(values), "schema")):
        return None
    import narwhals  # only here: it is slow to import

    wrapped = narwhals.from_native(values, allow_series=True, pass_through=True)
    return None if wrapped is values else wrapped


def index_of(values: Any) -> Any:
    if not hasattr(values, "index") or (wrapped := _wrapped(values)) is None:
        return None
    import narwhals

    return narwhals.maybe_get_index(wrapped)


def column_names(frame: Any) -> tuple[str, ...] | None:
    """None unless it is a frame."""
    return tuple(map(str, getattr(frame, "columns", ()))) or None


def columns_of(frame: Any) -> dict[str, Array] | None:
    """With its index as a column, unless that only counts the rows. None if it is no frame."""
    with reading("the data frame", "Give each column a name of its own."):
        if not hasattr(type(wrapped := _wrapped(frame)), "columns"):
            return None
        wrapped = wrapped.lazy().collect()
        columns = {str(name): wrapped.get_column(name).to_numpy() for name in wrapped.columns}
    if (index := index_of(frame)) is None or _counts_rows(index):
        return columns
    levels = (index.get_level_values(level) for level in range(index.nlevels))
    return {str(level.name or ""): level.to_numpy() for level in levels} | columns


def _counts_rows(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def paired(indexes: Mapping[str, Any]) -> tuple[Any, list[Notice]]:
    """The index of columns that are paired by position. One in two orders is refused."""
    known = [(name, index) for name, index in indexes.items() if index is not None]
    known.sort(key=lambda pair: _counts_rows(pair[1]))
    notices = []
    for other, theirs in known[1:]:
        name, ours = known[0]
        if ours.nlevels != theirs.nlevels:  # groupby puts its keys before the rows' own index
            ours, theirs = ours.get_level_values(-1), theirs.get_level_values(-1)
        if len(ours) != len(theirs) or ours.equals(theirs):
            continue
        if set(ours) == set(theirs):
            raise InputError(
                f"{name} and {other} have the same index in different orders. Align them with "
                ".reindex, or pass .to_numpy() if they are to be paired by position."
            )
        if not _counts_rows(theirs):
            message = f"{name} and {other} have different indexes, and were paired by position."
            notices.append(Notice(code="indexes_differ", message=message))
    return known[0][1] if known else None, notices


def disorder(index: Any) -> list[Notice]:
    """A warning for an index of dates, or of row numbers, that is not ascending."""
    if index is None or index.is_monotonic_increasing:
        return []
    if not (hasattr(index, "freq") or (index.dtype.kind in "iu" and index.is_unique)):
        return []
    message = "Row order is taken as time, but the index is not ascending. Sort the rows by time."
    return [Notice(code="row_order", message=message)]
