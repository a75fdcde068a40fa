"""What is still held out when a net of the split recipe meets its own training data."""

from dataclasses import replace
from typing import Any

from seqcert._core.arrays import Array
from seqcert._core.errors import NotApplicable
from seqcert.designs.design import Design
from seqcert.inequalities.budget import Budget
from seqcert.issuing.request import Request
from seqcert.issuing.subject import Trial
from seqcert.metrics.losses import Losses
from seqcert.nets.fitted_rows import FittedRows
from seqcert.nets.net import Net


def _record(trial: Trial) -> FittedRows | None:
    return trial.model.fitted if isinstance(trial.model, Net) else None


def fitted_among(trial: Trial) -> FittedRows | None:
    """The model's record, if it was fitted on a part of these very rows."""
    fitted, sample = _record(trial), trial.sample
    if fitted is None or (fitted.count, fitted.data) != (len(sample), sample.fingerprint()):
        return None
    return fitted


def holds_out_training_rows(trial: Trial) -> bool:
    """Whether its bound from training data is a hold-out bound on the rows that it did not see."""
    if _record(trial) is not None and fitted_among(trial) is None:
        raise NotApplicable(
            "The net was fitted on part of other data, or of these in another order, so the rows "
            "it has seen cannot be left out. Pass the training data unchanged, or use "
            "`data='holdout'` on new data."
        )
    return _record(trial) is not None


def design_of_unseen(design: Design[Any], fitted: FittedRows, request: Request) -> Design[Any]:
    """The conditions are those for the rows of a learned prior, and so are the refusals."""
    try:
        design.layout(Budget.of(request.confidence), fitted.mask)
        design.check_split(fitted.split)
    except NotApplicable as reason:
        raise NotApplicable(
            f"The rows that the net is fitted on are treated like a learned prior's. {reason}"
        ) from reason
    rest = design.of_unseen(fitted.mask)
    rest.spec, rest.warnings, rest.row_steps = design.spec, design.warnings, design.row_steps
    return rest


def losses_of(data: Losses, rows: Array) -> Losses:
    return replace(
        data,
        ours=data.ours[rows],
        truth=None if data.truth is None else data.truth.take(rows),
        predicted=None if data.predicted is None else data.predicted[rows],
    )


def split_condition(fitted: FittedRows) -> dict[str, str]:
    return {
        "split": f"The model, and every setting behind it, depends only on the "
        f"{int(fitted.mask.sum()):,} of the {fitted.count:,} rows that it records. Those were "
        "chosen without regard to their content, and are not counted here. The classes and the "
        "input encoding were fixed before seeing the data."
    }
