"""What an evaluation's rows say against signing it, in the user's units."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.notices import Notice
from seqcert.certificate.claims import Wording
from seqcert.certificate.evaluations.text import number
from seqcert.dependence.stream import FEWEST_ROWS, SLOW, Stream
from seqcert.designs.contradictions import DRIFT_LEVEL, Rows, trend
from seqcert.designs.design import Examined
from seqcert.evaluation.case import Case, reads_errors_alone
from seqcert.inequalities.conversions import Converted
from seqcert.inequalities.limiter import Estimating
from seqcert.inequalities.share_rules import EstimatedShare
from seqcert.inequalities.shares import Linearised, own_rows
from seqcert.metrics.predictions import Predictions
from seqcert.metrics.statistic import Limit, Limiters, Measured, Statistic

WORDS = Wording(label="Observed", noun="metric", plural="errors")
_LATE_DEVIATIONS = 5
_SOME_EPISODES = 100  # with more, five that are missed whole matter little


def _above_median(values: Array) -> Array:
    """A test on these has no heavy tails to raise false alarms."""
    return values > np.median(values)


def _columns(data: Predictions) -> Iterator[tuple[str, Array]]:
    """All that the claims read of a row, beside its classes."""
    if data.truth is not None and data.decides:
        yield "errors", data.wrong
    if data.forecast is not None:
        yield "errors", _above_median(data.absolute_errors)
    if data.low is not None:
        yield "misses of the intervals", data.outside > data.widening
    if data.scores is not None:
        yield "scores", _above_median(data.score_of(0))
    if data.baseline is not None and data.actual is not None:
        yield "baseline's errors", _above_median(np.abs(data.actual - data.baseline))
    if data.baseline_wrong is not None:
        yield "baseline's errors", data.baseline_wrong


def examined(case: Case, data: Predictions) -> Examined:
    """The declaration, held against every column."""
    design, cutoffs = case.design, case.sheet.cutoffs
    if not design.declares:
        return Examined((), design.warnings)
    streams = [(name, Stream(data.counted(values))) for name, values in _columns(data)]
    if cutoffs is not None:
        streams = [(name, Stream(cutoffs.totals(s.losses) / cutoffs.sizes)) for name, s in streams]
    alone = reads_errors_alone(case.sheet, case.questions)
    labels = (None, None) if cutoffs else (data.truth, data.predicted)
    others = [
        replace(found, columns=(name,))
        for name, stream in streams[1:]
        if (found := design.contradiction(Rows(stream))).columns
    ]
    return design.examine(Rows(streams[0][1], *labels, alone), WORDS, others)


def _in_time(case: Case, terms: Linearised) -> Stream:
    if (cutoffs := case.sheet.cutoffs) is None:
        return terms.stream
    return Stream(cutoffs.totals(terms.residuals)[cutoffs.totals(terms.weights) > 0])


def _ends_worse(stream: Stream, waves: int) -> bool:
    """A late step spreads over all the slow waves, and so hides from the test on the first."""
    late = len(stream) // 10
    before, after = stream.losses[:-late], stream.losses[-late:]
    power = max(
        Stream(before - before.mean()).power(0, min(waves, len(before) - 1)), stream.variance, 1e-18
    )
    spread = np.sqrt(power * (1 / late + 1 / len(before)))
    return bool(after.mean() - before.mean() > _LATE_DEVIATIONS * spread)


def drift(
    case: Case, metric: Statistic, measured: Measured, data: Predictions, tests: int
) -> tuple[Notice, bool] | None:
    """A warning, and whether the model is getting worse. The level is shared by that many tests."""
    if not case.design.in_time or not measured.terms:
        return None
    terms, cutoffs = measured.terms[0], case.sheet.cutoffs
    if len(measured.terms) > 1:
        residuals = np.sum([part.residuals / part.total for part in measured.terms], axis=0)
        terms = replace(terms, residuals=residuals * terms.total)
    stream = _in_time(case, terms)
    waves = SLOW if cutoffs is None else cutoffs.waves(len(stream))
    if len(stream) < FEWEST_ROWS and (cutoffs is None or waves < 4):
        return None
    direction, part, parts = trend(stream, waves, DRIFT_LEVEL / tests), "fifth", 5
    if direction < 1 and len(stream) >= 10 and _ends_worse(stream, waves):
        direction, part, parts = 1, "tenth", 10
    if not direction:
        return None
    rows = np.arange(data.rows)[own_rows(data.member)]
    first, last = (
        number(observed(metric, data.take(end), case.limiters), metric.is_share)
        for end in (rows[: len(rows) // parts + 1], rows[-1 - len(rows) // parts :])
    )
    message = (
        f"The {metric.noun} is getting {'worse' if direction > 0 else 'better'}: {first} in the "
        f"first {part} of the rows, and {last} in the last. A limit on the long run says little "
        "about what comes next."
    )
    return Notice(code="drift", message=message), direction > 0


def observed(metric: Statistic, data: Predictions, limiters: Limiters) -> float | None:
    """On some of the rows, which no design weights."""
    plain = limiters.estimator.unweighted()
    return metric.measure(data, Limiters(plain, plain, lambda: plain)).observed


def _episodes(case: Case, metric: Statistic, limit: Limit) -> Iterator[Notice]:
    rules = [rule for rule in limit.parts if isinstance(rule, EstimatedShare) and rule.length > 1]
    if not rules:
        return
    rule = min(rules, key=lambda rule: rule.total / rule.length)
    count = rule.total / rule.length
    if rule.allowance < rule.margin and (count >= _SOME_EPISODES or rule.skew <= 0.25):
        return
    of = " of one class" * (len(limit.parts) > 1)
    message = (
        f"The {metric.noun} rests on about {max(1, count):,.0f} episode(s){of}, of about "
        f"{case.sheet.span(rule.length)} each. The limit allows for kinds of episode that are not "
        "among them, and that the model would miss completely"
    )
    if isinstance(limit, Converted) and rule.allowance >= rule.margin:
        lenient = [
            (r.model_copy(update={"length": 1}) if isinstance(r, EstimatedShare) else r).value()
            for r in limit.parts
        ]
        message += (
            f". Without that allowance it would be {number(limit.given(lenient), metric.is_share)}"
        )
    yield Notice(code="few_episodes", message=f"{message}.")


def of_estimate(
    case: Case, metric: Statistic, measured: Measured, limit: Limit | None
) -> list[Notice]:
    if not isinstance(measured.limiter, Estimating) or limit is None:
        return []
    notices = list(_episodes(case, metric, limit))
    for terms in measured.terms:
        notices += measured.limiter.doubts(terms, metric.noun)
    bursty = any(getattr(rule, "skew", 0) > 0.25 for rule in limit.parts)
    if bursty and case.design.in_time:
        message = (
            f"The {metric.noun} turns on a few bursts of errors, so one more or less would move "
            "its limit a lot. Use a longer stream."
        )
        notices.append(Notice(code="few_episodes", message=message))
    return notices


def unseen_failures(case: Case) -> str:
    rows = case.sheet.data.rows
    whole = f"{len(case.sheet.cutoffs):,} cutoffs" if case.sheet.cutoffs else case.sheet.span(rows)
    return (
        f"The rows show the model's kinds of failure. One that comes less often than about 3 times "
        f"in {whole} may be absent."
    )
