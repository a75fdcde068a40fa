"""Which columns of a table an evaluation reads, and which metrics suit them, where nobody says."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from seqcert._core.errors import InputError, listing
from seqcert._core.notices import Notice
from seqcert.certificate.evaluations.stored import Asked
from seqcert.evaluation.case import questions_in
from seqcert.io.tables.dialect import header_key
from seqcert.io.tables.table import Table
from seqcert.metrics.predictions import Predictions
from seqcert.metrics.statistic import Need

LONG_TABLE = ("unique_id", "ds", "cutoff", "y")  # as statsforecast writes it
USUAL = ("y_true", "y_pred", "y_score", *LONG_TABLE)
_END_OF_INTERVAL = re.compile(r".*-(lo|hi)-[0-9.]+|index|unnamed:_0|")
_MOST_CLASSES = 50  # that whole numbers are taken as without a word


def _with(asked: Asked, roles: dict[str, Any], **columns: Any) -> Asked:
    parts = {
        "columns": replace(asked.columns, **columns),
        "roles": asked.roles.model_copy(update=roles),
    }
    return asked.model_copy(update=parts)


def _of_long_table(table: Table, asked: Asked) -> Asked:
    columns, roles = asked.columns, asked.roles
    named = (*LONG_TABLE, columns.truth, columns.time, roles.cutoff, roles.baseline, roles.by)
    taken = {header_key(name) for name in (*named, roles.lower, roles.upper) if name}
    models = [
        name
        for name in table.columns
        if header_key(name) not in taken and not _END_OF_INTERVAL.fullmatch(name.strip().lower())
    ]
    pred = columns.pred or ("y_pred" if table.has("y_pred") else None)
    if pred is None and len(models) > 1 and not roles.lower:
        raise InputError(
            f"{table.name} has several models: {listing(models)}. Name one with `pred=`."
        )
    pred = pred or (models[0] if len(models) == 1 else None)
    ends = {
        role: found[0]
        for role, mark in (("lower", "lo"), ("upper", "hi"))
        if len(found := [n for n in table.columns if n.startswith(f"{pred}-{mark}-")]) == 1
    }
    return _with(
        asked,
        {"cutoff": roles.cutoff or "cutoff", **({} if roles.lower or roles.upper else ends)},
        truth=columns.truth or ("y" if table.has("y") else None),
        time=columns.time or ("ds" if table.has("ds") else None),
        pred=pred,
    )


def with_usual_names(table: Table, asked: Asked) -> Asked:
    if asked.roles.cutoff is not None or all(map(table.has, LONG_TABLE)):
        asked = _of_long_table(table, asked)
    columns, roles = asked.columns, asked.roles
    if columns.truth is None and not table.has("y_true"):
        raise InputError(
            f"{table.name} has no column 'y_true'. Name the true values with `truth=`, and the "
            f"model's with `pred=` or `score=`. It has: {listing(table.columns, 12)}."
        )
    thresholded = asked.threshold is not None or asked.pick_threshold
    score = roles.score or (("y_score",) if table.has("y_score") else ())
    if len(score) == 1 and not table.has(score[0]) and "," in score[0]:
        score = tuple(name.strip() for name in score[0].split(","))
    pred = columns.pred or ("y_pred" if table.has("y_pred") else None)
    pred, truth = None if score and thresholded else pred, columns.truth or "y_true"
    for name in filter(None, (pred, *score, roles.baseline, roles.lower, roles.upper)):
        if table.index(name) == table.index(truth):
            raise InputError(f"The column '{name}' is the truth, and cannot be a model's too.")
    return _with(asked, {"score": score}, truth=truth, pred=pred)


def is_regression(table: Table, asked: Asked) -> bool:
    """By the metrics that are asked for or, where those leave it open, by the columns."""
    metrics = [question.statistic for question in questions_in(asked)]
    settled = {"values" in m.needed(False) for m in metrics if m.needed(False) == m.needed(True)}
    columns, roles, head = asked.columns, asked.roles, table.head()
    assert columns.truth is not None
    if settled:
        return True in settled
    if roles.lower or roles.upper or roles.cutoff or asked.cap is not None:
        return not roles.score
    if roles.score or asked.positive is not None or not head.is_numeric(columns.truth):
        return False
    truth, *others = (
        np.unique(np.nan_to_num(head.numbers(name, optional=True) * 1.0))
        for name in (columns.truth, columns.pred)
        if name is not None and head.is_numeric(name)
    )
    if len(truth) <= 2 and not roles.baseline:  # fractions beside those would be scores
        return False
    if any(len(values) > _MOST_CLASSES and (values % 1).any() for values in (truth, *others)):
        return True
    if len(truth) > _MOST_CLASSES:
        raise InputError(
            f"The column '{columns.truth}' has many whole numbers, which may be classes or values. "
            "Say which by a metric, such as `metrics='error'` or `metrics='mae'`."
        )
    return any((values % 1).any() and not np.isin(values, truth).all() for values in others)


def needs_of(asked: Asked, regression: bool) -> dict[Need, str]:
    """With a metric that has each need. If none is asked for, all that the columns allow."""
    if questions := questions_in(asked):
        pairs = ((q.statistic.needed(regression), q.statistic.key) for q in reversed(questions))
        return {need: key for needs, key in pairs for need in needs}
    columns, roles = asked.columns, asked.roles
    decides = not roles.score or columns.pred or asked.threshold is not None
    offered: dict[Need, object] = {"baseline": roles.baseline}
    if regression:
        interval = roles.lower or roles.upper
        offered |= {"values": True, "forecasts": columns.pred or not interval, "interval": interval}
    else:
        offered |= {"labels": True, "decisions": decides or roles.baseline, "scores": roles.score}
    return {need: "evaluate" for need, there in offered.items() if there}


def usual_metrics(data: Predictions) -> tuple[str, ...]:
    binary = data.positive is not None
    offered = {
        ("mae", "rmse", "abs_error_q95"): data.forecast is not None,
        ("error",): data.decides,
        ("recall", "precision", "f1"): data.decides and binary,
        ("balanced_accuracy",): data.decides and not binary,
        ("f1",): data.decides and not binary and len(data.classes) > 2,
        ("roc_auc", "average_precision"): data.scores is not None,
        ("skill",): data.baseline is not None or data.baseline_wrong is not None,
        ("coverage",): data.low is not None,
    }
    return tuple(name for names, there in offered.items() if there for name in names)


def unused(asked: Asked, needs: dict[Need, str], given: Asked) -> list[Notice]:
    """Of the arguments that the caller has `given`."""
    names = {question.statistic.name for question in questions_in(asked)}
    moves = "interval" in needs or ("decisions" in needs and asked.roles.score)
    arguments = {
        "`pred=`": (given.columns.pred, asked.columns.pred),
        "`cap=`": (given.cap, names & {"mae", "rmse", "skill", "rmse_skill", "log_loss"}),
        "`baseline=`": (given.roles.baseline, "baseline" in needs),
        "`lower=` or `upper=`": (given.roles.lower or given.roles.upper, "interval" in needs),
        "`threshold=`": (given.threshold, moves),
        "`positive=`": (given.positive, "labels" in needs),
    }
    return [
        Notice.unused(argument, "nothing that was asked for reads it")
        for argument, (value, used) in arguments.items()
        if value is not None and not used
    ]
