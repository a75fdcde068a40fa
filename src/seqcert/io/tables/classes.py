"""A classifier's columns for an evaluation: its classes, the positive one, and its scores."""

from dataclasses import replace

import numpy as np

from seqcert._core import limits
from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, listing
from seqcert._core.labels import canonical, code_type, meaning, natural_order, plain, unclear
from seqcert._core.notices import Notice
from seqcert.certificate.evaluations.stored import Asked
from seqcert.evaluation.case import questions_in
from seqcert.io.tables.table import Table
from seqcert.metrics.losses import Losses
from seqcert.metrics.predictions import Predictions
from seqcert.metrics.statistic import Need

_SUM_TOLERANCE = 0.02  # of probabilities that were rounded for a file


def _placed(values: Array, counted: Array | None) -> Array:
    if counted is None:
        return values
    full = np.zeros(len(counted), values.dtype)
    full[counted] = values
    return full


def _labels(table: Table, asked: Asked, needs: dict[Need, str]) -> tuple[Predictions, list[Notice]]:
    columns, spelling = asked.columns, asked.columns.spelling or "auto"
    assert columns.truth is not None
    truth, decides = table.labels(columns.truth), "decisions" in needs
    pred = table.labels(columns.pred) if columns.pred and decides else None
    if pred is None:
        losses = Losses.of(np.zeros(table.rows, bool), truth, None, None, spelling, columns.ignore)
    else:
        losses = Losses.of(None, truth, pred, None, spelling, columns.ignore)
    if losses.merged:
        raise unclear(truth.source, losses.merged)
    assert losses.truth is not None
    names, counted = losses.truth.names, losses.counted
    classes = tuple(sorted(names, key=natural_order))
    places = np.argsort(sorted(range(len(names)), key=lambda code: natural_order(names[code])))
    places, baseline = places.astype(code_type(len(names) + 1)), None
    if "baseline" in needs and asked.roles.baseline:
        other = Losses.of(
            None, truth, table.labels(asked.roles.baseline), None, spelling, columns.ignore
        )
        baseline = _placed(other.ours, counted)
    true = places[losses.truth.codes]
    return Predictions(
        rows=table.rows,
        classes=classes,
        true_classes=tuple(np.flatnonzero(np.bincount(true)).tolist()),
        truth=_placed(true, counted),
        predicted=None if losses.predicted is None else _placed(places[losses.predicted], counted),
        baseline_wrong=baseline,
        member=counted,
    ), list(losses.warnings)


def _place_of(name: str, classes: tuple[str, ...]) -> int | None:
    for key in (str, plain, canonical, meaning):
        if len(found := [i for i, known in enumerate(classes) if key(known) == key(name)]) == 1:
            return found[0]
    return None


def _with_positive(data: Predictions, asked: Asked) -> Predictions:
    true = {meaning(data.classes[place]) for place in data.true_classes}
    binary = true <= {"0", "1"} or true <= {"-1", "1"} or (len(data.classes) == 2 and "1" in true)
    if (name := asked.positive or ("1" if binary else None)) is None:
        return data
    if (place := _place_of(name, data.classes)) is not None:
        return replace(data, positive=place)
    if len(true) > 1:
        raise InputError(
            f"No row has the class `positive={name!r}`. The classes are: {listing(data.classes)}."
        )
    return replace(data, classes=(*data.classes, name), positive=len(data.classes))


def _doubtful_positive(data: Predictions) -> list[Notice]:
    others = [name for place, name in enumerate(data.classes) if place != data.positive]
    if data.positive is None or len(others) != 1 or meaning(others[0]) in ("0", "-1"):
        return []
    message = f"The class 1 was taken as positive, not {others[0]!r}. Choose with `positive=`."
    return [Notice(code="positive_assumed", message=message)]


def _by_class(names: tuple[str, ...], classes: tuple[str, ...]) -> tuple[list[str], list[Notice]]:
    """The columns of scores, in the order of the classes."""
    if len(names) != len(classes):
        raise InputError(
            f"There are {len(names)} columns of scores for {len(classes):,} classes "
            f"({listing(classes)}). Give one for each class that occurs, or one with `positive=`."
        )
    for start in reversed(range(min(map(len, names)))):  # after a stem that they share, as in p_cat
        if len({name[:start] for name in names}) > 1:
            continue
        places = [_place_of(name[start:], classes) for name in names]
        if None not in places and len(set(places)) == len(places):
            return [names[places.index(place)] for place in range(len(classes))], []
    message = f"The columns of scores were taken to be in the order {listing(classes)}."
    return list(names), [Notice(code="class_order_assumed", message=message)]


def _with_scores(
    data: Predictions, table: Table, asked: Asked, needs: dict[Need, str]
) -> tuple[Predictions, list[Notice]]:
    names, notices = list(asked.roles.score), list[Notice]()
    if len(names) > 1:
        names, notices = _by_class(asked.roles.score, data.classes)
    optional = False if data.member is None else ~data.member
    scores = np.nan_to_num(np.column_stack([table.numbers(n, optional) * 1.0 for n in names]))
    if "probabilities" in needs:
        counted = scores if data.member is None else scores[data.member]
        uneven = len(names) > 1 and np.abs(counted.sum(axis=1) - 1).max() > _SUM_TOLERANCE
        if counted.min() < 0 or counted.max() > 1 or uneven:
            raise InputError(
                f"{needs['probabilities']} needs probabilities, from 0 to 1 and adding up to 1 "
                f"over the classes, but {listing(names)} holds others. Convert the scores."
            )
    if len(names) > 1 and "decisions" in needs and data.predicted is None:
        data = replace(data, predicted=scores.argmax(axis=1))
    if len(names) > 1 and data.positive is None:
        return replace(data, scores=scores), notices
    if data.positive is None:
        raise _unclear_positive(data, "A column of scores")
    return replace(data, scores=scores[:, data.positive if len(names) > 1 else 0]), notices


def _unclear_positive(data: Predictions, what: str) -> InputError:
    return InputError(
        f"{what} needs a positive class, and it is unclear which of {listing(data.classes)} that "
        "is. Name it with `positive=`."
    )


def _check_classes(data: Predictions, asked: Asked) -> None:
    for metric in (question.statistic for question in questions_in(asked)):
        one_column = data.scores is not None and data.scores.ndim == 1 and len(data.classes) > 2
        if metric.of_class is not None:
            if metric.of_class not in data.classes:
                raise InputError(
                    f"{metric.key} names no class. The classes are: {listing(data.classes)}."
                )
            if one_column and data.classes.index(metric.of_class) != data.positive:
                raise InputError(f"{metric.key} needs that class's own scores.")
        elif "positive" in metric.needs and data.positive is None:
            if len(data.classes) <= 2 or "clock" in metric.needs:
                raise _unclear_positive(data, metric.key)
            limits.AVERAGED_CLASSES.check(len(data.classes), f"The mean {metric.key}")


def _with_threshold(
    data: Predictions, asked: Asked, metric: str
) -> tuple[Predictions, list[Notice]]:
    if data.scores is None or data.scores.ndim > 1:
        raise InputError(
            f"{metric} needs predictions. Name their column with `pred=` or, to set a threshold, "
            "that of the positive class's scores with `score=`."
        )
    data = replace(data, predicted=None)
    if asked.threshold is not None or asked.pick_threshold:
        return replace(data, threshold=asked.threshold), []
    if data.scores is not None and (data.scores.min() < 0 or data.scores.max() > 1):
        raise InputError(
            f"{metric} needs a `threshold=` for these scores, or `pick_threshold=True`."
        )
    message = "Rows with a score of at least 0.5 were taken as flagged. Choose with `threshold=`."
    return replace(data, threshold=0.5), [Notice(code="threshold_assumed", message=message)]


def read_classes(
    table: Table, asked: Asked, needs: dict[Need, str]
) -> tuple[Predictions, list[Notice]]:
    data, notices = _labels(table, asked, needs)
    data = _with_positive(data, asked)
    notices += _doubtful_positive(data) if asked.positive is None else []
    thresholded = asked.threshold is not None or asked.pick_threshold
    if "scores" in needs and not asked.roles.score:
        raise InputError(
            f"{needs['scores']} needs the model's scores. Name their column with `score=`. "
            f"{table.name} has: {listing(table.columns, 12)}."
        )
    from_scores = "decisions" in needs and (data.predicted is None or thresholded)
    if asked.roles.score and ("scores" in needs or from_scores):
        data, found = _with_scores(data, table, asked, needs)
        notices += found
    if "decisions" in needs and (data.predicted is None or thresholded):
        data, found = _with_threshold(data, asked, needs["decisions"])
        notices += found
    _check_classes(data, asked)
    return data, notices
