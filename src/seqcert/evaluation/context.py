"""What a report shows beside the limits. None of it is certified."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import NotApplicable
from seqcert._core.labels import natural_order
from seqcert.certificate.evaluations.stored import Context, Curve
from seqcert.evaluation.case import Case
from seqcert.evaluation.doubts import observed
from seqcert.metrics.predictions import Predictions
from seqcert.metrics.statistic import Statistic

_STRETCHES, _STRETCH_ROWS = 24, 50
_MOST_GROUPS = 200
_THRESHOLDS = 60
_MIXING_TIMES = (1, 3, 10, 30, 100)


def _rounded(value: float | None) -> float | None:
    return None if value is None or not np.isfinite(value) else float(f"{value:.6g}")


def _curve(
    case: Case,
    metrics: Sequence[Statistic],
    at: Iterable[str | float],
    parts: Iterable[Predictions | None],
) -> Curve:
    """A part is None where there are no rows."""
    rows = [
        [None if part is None else _rounded(observed(m, part, case.limiters)) for m in metrics]
        for part in parts
    ]
    columns = zip(metrics, zip(*rows, strict=True), strict=False)
    return Curve(at=tuple(at), values={metric.key: values for metric, values in columns})


def _over_time(case: Case, metrics: Sequence[Statistic], data: Predictions) -> Curve:
    """In stretches of equal time, so that a gap shows."""
    clock = case.sheet.clock
    times: Array = np.arange(1, data.rows + 1) if clock is None else clock.times
    if (times[1:] < times[:-1]).any():  # as in a long table
        order = np.argsort(times, kind="stable")
        data, times = data.take(order), times[order]
    count = max(1, min(_STRETCHES, data.rows // _STRETCH_ROWS))
    if case.sheet.cutoffs is not None:
        count = min(count, len(case.sheet.cutoffs))
    edges = np.linspace(float(times.min()), float(times.max()), count + 1)
    ends = [0, *np.searchsorted(times, edges[1:-1]).tolist(), data.rows]
    parts = (data.take(slice(a, b)) if a < b else None for a, b in pairwise(ends))
    middles = [(float(a) + float(b)) / 2 for a, b in pairwise(edges)]
    # Not the clock's labels, which stop at seconds: a whole recording may be shorter than one.
    at = [str(np.datetime64(int(t), "us")) for t in middles] if clock and clock.dated else middles
    return _curve(case, metrics, at, parts)


def _by_group(case: Case, metrics: Sequence[Statistic], data: Predictions) -> Curve:
    series = case.design.dependence.series
    if series is None or len(series.names) > _MOST_GROUPS:
        return Curve()
    ends = np.cumsum(np.bincount(series.codes, minlength=len(series.names)))
    order = np.argsort(series.codes, kind="stable")
    rows = dict(zip(series.names, np.split(order, ends[:-1]), strict=True))
    names = sorted(series.names, key=natural_order)
    parts = (data.take(rows[name]) if len(rows[name]) else None for name in names)
    return _curve(case, metrics, names, parts)


def _by_threshold(data: Predictions) -> Curve:
    if data.scores is None or data.scores.ndim > 1 or data.positive is None:
        return Curve()
    true = data.is_true(data.positive)
    positives, negatives = (np.sort(data.scores[data.counted(rows)]) for rows in (true, ~true))
    if not len(positives) or not len(negatives):
        return Curve()
    shares = np.linspace(0, 1, _THRESHOLDS // 2)
    at = np.unique([s[(shares * (len(s) - 1)).astype(int)] for s in (positives, negatives)])
    if data.threshold is not None and at[0] < data.threshold < at[-1]:
        at = np.union1d(at, [data.threshold])  # so that the curve agrees with the table there
    hits, false = (len(s) - np.searchsorted(s, at) for s in (positives, negatives))
    values = {
        "recall": hits / len(positives),
        "precision": hits / (hits + false),
        "specificity": 1 - false / len(negatives),
    }
    return Curve(
        at=tuple(at.tolist()), values={k: tuple(map(_rounded, v)) for k, v in values.items()}
    )


def _by_mixing_time(case: Case, metrics: Sequence[Statistic], data: Predictions) -> Curve:
    declarations = [case.design.with_mixing_time(steps) for steps in _MIXING_TIMES]
    if None in declarations or case.sheet.cutoffs is not None:
        raise NotApplicable("`mixing_times=True` is for one stream of rows. Drop it.")
    values: dict[str, list[float | None]] = {metric.key: [] for metric in metrics}
    for declaration in declarations:
        other = Case.of(replace(case.sheet, groups=None), declaration)
        for metric in metrics:
            values[metric.key].append(None)
            with suppress(NotApplicable):
                measured = metric.measure(data, other.limiters)
                if measured.limiter.proves and (limit := measured.limit(other.budget())):
                    values[metric.key][-1] = v if np.isfinite(v := limit.value()) else None
    return Curve(at=_MIXING_TIMES, values={key: tuple(found) for key, found in values.items()})


def context(case: Case, metrics: Sequence[Statistic], data: Predictions) -> Context:
    sheet, clock, asked = case.sheet, case.sheet.clock, case.asked
    period = (clock.label(clock.times.min()), clock.label(clock.times.max())) if clock else None
    return Context(
        source=sheet.source,
        model=asked.columns.pred
        or ", ".join(filter(None, (*asked.roles.score, asked.roles.lower, asked.roles.upper))),
        positive=None if data.positive is None else data.classes[data.positive],
        classes=len(data.classes),
        period=period,
        time_axis="row" if clock is None else "date" if clock.dated else "number",
        over_time=_over_time(case, metrics, data) if case.design.in_time else Curve(),
        by_group=_by_group(case, metrics, data),
        by_threshold=_by_threshold(data),
        by_mixing_time=_by_mixing_time(case, metrics, data) if asked.mixing_times else Curve(),
    )
