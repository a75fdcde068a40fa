"""A table of predictions or losses, in time order."""

from dataclasses import replace
from typing import Literal

from seqcert._core import limits
from seqcert._core.errors import InputError, check_choice
from seqcert._core.files import PathLike
from seqcert._core.labels import SPELLINGS, Labels
from seqcert._core.notices import announced
from seqcert._core.reading import Columns
from seqcert.io.tables.ordering import time_order
from seqcert.io.tables.table import read_table
from seqcert.metrics.losses import Losses, unit_losses


def read_losses(path: PathLike, columns: Columns) -> Losses:
    truth, pred, loss, against = columns.truth, columns.pred, columns.loss, columns.against
    spelling = columns.spelling or "auto"
    check_choice("spelling", spelling, SPELLINGS)
    if loss is not None and pred is not None:
        raise InputError("Pass either `loss=`, or `truth=` and `pred=`, not both.")
    wanted = [loss] if loss else [truth or "y_true", pred or "y_pred"]
    others = against, columns.time, columns.groups, columns.state
    table = read_table(path, [*wanted, *filter(None, others)])
    if not table.has_header and len(table.columns) == 1 and not (truth or pred):
        loss = table.columns[0]
    if not (loss or truth or pred or table.has("y_true") or table.has("y_pred")):
        raise InputError(
            f"{table.name} has no columns 'y_true' and 'y_pred'. Name yours with `truth=` and "
            f"`pred=`, or a column of losses with `loss=`. It has: {', '.join(table.columns[:12])}."
        )
    ids = None if columns.groups is None else table.labels(columns.groups, None)
    order, notices = time_order(table, columns.time, columns.time_format, ids)

    def labels(name: str | None, limit: limits.Limit = limits.CLASSES) -> Labels | None:
        if name is None:
            return None
        column = table.labels(name, limit)
        column.check_complete(spelling)  # before sorting, so that it names the file's row
        return column.take(order)

    if loss is None:
        if table.index(truth or "y_true") == table.index(pred or "y_pred"):
            raise InputError("`truth=` and `pred=` name the same column. Name two different ones.")
        named = labels(truth or "y_true"), labels(pred or "y_pred"), labels(against)
        losses = Losses.of(None, *named, spelling)
    else:
        ours, theirs = (
            None if name is None else unit_losses(table.numbers(name), f"Column '{name}'")[order]
            for name in (loss, against)
        )
        classes = labels(truth or ("y_true" if columns.per_class else None))
        losses = Losses.of(ours, classes, None, theirs, spelling)
    return replace(
        losses,
        warnings=(*table.notices, *notices, *losses.warnings),
        rival=f"'{against}'",
        groups=None if ids is None else ids.take(order),
        states=labels(columns.state, limits.STATES),
        reordered=not isinstance(order, slice),
        columns=columns,
    )


@announced
def read_predictions(
    path: PathLike,
    *,
    truth: str | None = None,
    pred: str | None = None,
    loss: str | None = None,
    against: str | None = None,
    time: str | None = None,
    time_format: str | None = None,
    groups: str | None = None,
    state: str | None = None,
    spelling: Literal["auto", "exact", "loose"] = "auto",
) -> Losses:
    """Read a table of held-out rows as `seqcert holdout` does. Pass the result to `holdout`.

    `truth` and `pred` name the labels (by default y_true and y_pred), or `loss` a loss from 0 to 1;
    `against` is a second model's. `time` sorts the rows, within `groups` if there are any. The
    result's `groups` and `states` are those two columns in the same order, for `Groups` and
    `markov.from_trajectory`.
    """
    columns = Columns(
        truth=truth,
        pred=pred,
        loss=loss,
        against=against,
        spelling=spelling,
        time=time,
        time_format=time_format,
        groups=groups,
        state=state,
    )
    return read_losses(path, columns)
