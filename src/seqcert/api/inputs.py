"""From what a caller passes to what the layers below take."""

import os
from dataclasses import replace
from typing import Any

from seqcert._core.arrays import name_of
from seqcert._core.errors import InputError
from seqcert.dependence.kinds import Dependence
from seqcert.dependence.spec import DependenceSpec
from seqcert.designs.resolve import Declaration
from seqcert.metrics.losses import Losses


def held_out_rows(losses: Any, y_true: Any, y_pred: Any, against: Any, spelling: str) -> Losses:
    if not isinstance(losses, Losses):
        if isinstance(losses, str | os.PathLike):
            raise InputError("To read a file, pass seqcert.read_predictions(path).")
        return Losses.of(losses, y_true, y_pred, against, spelling)
    if any(column is not None for column in (y_true, y_pred, against)) or spelling not in (
        "auto",
        losses.spelling,
    ):
        raise InputError("These rows were read already. Give read_predictions those arguments.")
    return losses


def in_time_order(
    data: Losses, declaration: Declaration, time: Any, time_format: str | None
) -> tuple[Losses, Declaration]:
    """Sorted as a table with that column would be, the declaration's groups with them."""
    if time is None and time_format is None:
        return data, declaration
    if data.columns is not None:
        raise InputError("These rows were read already. Give read_predictions their `time=`.")
    if time is None:
        raise InputError("`time_format=` goes with `time=`. Add that, or drop it.")
    # Only here: polars is slow to import.
    from seqcert.io.tables.ordering import time_order
    from seqcert.io.tables.table import from_times

    table, series = from_times(time), getattr(declaration, "series", None)
    if table.rows != len(data) or (series is not None and len(series) != len(data)):
        raise InputError(
            f"Give one time, and one group id if any, for each of the {len(data):,} rows."
        )
    order, notices = time_order(table, "time", time_format, series)
    data = replace(data, warnings=(*notices, *data.warnings), time=name_of(time))
    if isinstance(order, slice):
        return data, declaration
    if isinstance(declaration, Dependence):
        declaration = declaration.reordered(order)
    return data.take(order), declaration


def with_files_read(declaration: Declaration) -> Declaration:
    if not isinstance(declaration, DependenceSpec) or declaration.kernel is None:
        return declaration
    from seqcert.io.tables.chains import with_kernel_read  # polars is slow to import

    return with_kernel_read(declaration)
