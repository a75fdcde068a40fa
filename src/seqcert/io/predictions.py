"""A table of predictions or losses, in time order."""

from dataclasses import dataclass, replace

from seqcert import limits
from seqcert.certification.losses import Losses, unit_losses
from seqcert.errors import InputError
from seqcert.files import PathLike
from seqcert.io.ordering import time_order
from seqcert.io.table import read_table
from seqcert.labels import Labels


@dataclass(frozen=True, eq=False)
class Predictions:
    losses: Losses
    groups: Labels | None
    states: Labels | None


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
    spelling: str = "auto",
    per_class: bool = False,
) -> Predictions:
    if loss is not None and pred is not None:
        raise InputError("Pass either --loss, or --truth and --pred, not both.")
    wanted = [loss] if loss else [truth or "y_true", pred or "y_pred"]
    table = read_table(path, [*wanted, *filter(None, [against, time, groups, state])])
    if not table.has_header and len(table.columns) == 1 and not (truth or pred):
        loss = table.columns[0]
    if not (loss or truth or pred or table.has("y_true") or table.has("y_pred")):
        raise InputError(
            f"{table.name} has no columns 'y_true' and 'y_pred'. Name yours with --truth and "
            f"--pred, or a column of losses with --loss. It has: {', '.join(table.columns[:12])}."
        )
    ids = None if groups is None else table.labels(groups, None)
    order, notices = time_order(table, time, time_format, ids)

    def labels(name: str | None, limit: limits.Limit = limits.CLASSES) -> Labels | None:
        if name is None:
            return None
        column = table.labels(name, limit)
        column.check_complete(spelling)  # before sorting, so that it names the file's row
        return column.take(order)

    if loss is None:
        if table.index(truth or "y_true") == table.index(pred or "y_pred"):
            raise InputError("--truth and --pred name the same column. Name two different ones.")
        columns = labels(truth or "y_true"), labels(pred or "y_pred"), labels(against)
        losses = Losses.of(None, *columns, spelling)
    else:
        ours, theirs = (
            None if name is None else unit_losses(table.numbers(name), f"Column '{name}'")[order]
            for name in (loss, against)
        )
        losses = Losses.of(ours, labels(truth or ("y_true" if per_class else None)), None, theirs)
    warnings = (*table.notices, *notices, *losses.warnings)
    losses = replace(losses, warnings=warnings, rival=f"'{against}'")
    return Predictions(
        losses, None if ids is None else ids.take(order), labels(state, limits.STATES)
    )
