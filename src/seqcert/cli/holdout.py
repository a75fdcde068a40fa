from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

from seqcert.cli import options as o


@dataclass(frozen=True)
class PredictionFlags:
    truth: Annotated[str | None, o.column("The true labels (default: y_true).")] = None
    pred: Annotated[str | None, o.column("The predicted labels (default: y_pred).")] = None
    loss: Annotated[str | None, o.column("Losses from 0 to 1, instead of labels.")] = None
    against: Annotated[str | None, o.column("A second model's predictions or losses.")] = None
    per_class: Annotated[bool, o.option("Add limits for all classes at once.", "--per-class")] = (
        False
    )
    time: o.Time = None
    time_format: o.TimeFormat = None
    spelling: Annotated[
        str, o.option("Whether 'A' and 'a' are one class.", metavar="auto|exact|loose")
    ] = "auto"


def read_inputs(
    file: str, columns: PredictionFlags, declared: o.DependenceFlags
) -> tuple[Any, Any]:
    """The losses and their dependence."""
    from seqcert.cli.inputs import declared_kind, dependence_from, unused_window
    from seqcert.io.predictions import read_predictions

    declared_kind(declared)
    table = read_predictions(file, **asdict(columns), groups=declared.groups, state=declared.state)
    losses = replace(table.losses, warnings=(*table.losses.warnings, *unused_window(declared)))
    return losses, dependence_from(
        declared, table.groups, table.states, lambda: table.losses.joint_states(columns.per_class)
    )


def command(
    file: Annotated[str, o.argument("A table of predictions; - for standard input.", "FILE")],
    *,
    columns: PredictionFlags,
    declared: o.DependenceFlags,
    side: Annotated[
        str, o.option("The limits to give.", metavar="upper|lower|two-sided")
    ] = "upper",
    confidence: o.Confidence = 0.95,
    max_risk: o.MaxRisk = None,
    candidates: o.Candidates = 1,
    as_json: o.Json = False,
    output: o.Output = None,
) -> None:
    """Bound the long-run error of any model from its held-out predictions.

    With no dependence flag the result is an estimate; with one, it is proved.
    """
    from seqcert import InputError, holdout
    from seqcert.cli import console, inputs

    console.check_request([output], [file, declared.kernel], confidence, max_risk)
    if side == "lower" and max_risk is not None:
        raise InputError("--max-risk needs an upper limit. Use --side upper or two-sided.")
    if inputs.declared_kind(declared) is None and declared.window is not None:
        raise InputError(
            "--window goes with --iid, --gap, --pseudo-gap, --mixing-time, --kernel or "
            "--markov-order. Add one, or drop it: the estimate sees overlap in the losses."
        )
    losses, dependence = read_inputs(file, columns, declared)
    request: dict[str, Any] = {"side": side, "max_risk": max_risk, "candidates": candidates}
    certificate = holdout(
        losses, dependence=dependence, confidence=confidence, per_class=columns.per_class, **request
    )
    options = {"columns": o.given(columns), "dependence": o.given(declared)}
    console.show_certificate(certificate.amended(options=options), as_json, output, max_risk)
