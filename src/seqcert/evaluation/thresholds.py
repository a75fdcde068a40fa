"""Picks a threshold on the very rows that certify it, and pays for that."""

from dataclasses import dataclass, field, replace

import numpy as np

from seqcert._core.errors import InputError
from seqcert.evaluation.case import Case, Question
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.conversions import Converted, Scanned
from seqcert.inequalities.scans import scan
from seqcert.metrics.predictions import Predictions
from seqcert.metrics.statistic import Limit

GRID = (0.01, 0.02, *(step / 20 for step in range(1, 20)), 0.98, 0.99)  # fixed in advance
Key = tuple[Question, str | None]  # with the slice


@dataclass
class Pick:
    threshold: float | None = None
    limits: dict[Key, Limit] = field(default_factory=dict)  # that hold at the threshold
    nearest: float | None = None  # if there is none: the one that comes closest, where those hold
    # If a scan found none: the limits at its safe end, which claim nothing.
    lacking: dict[Key, Converted | None] = field(default_factory=dict)
    reason: str = ""


def moves_with_threshold(question: Question, data: Predictions) -> bool:
    needs = question.statistic.needed(data.baseline is not None)
    return ("interval" if data.scores is None else "decisions") in needs


def at_threshold(data: Predictions, threshold: float) -> Predictions:
    if data.scores is None:
        return replace(data, widening=threshold)
    return replace(data, threshold=threshold)


def _scanned(
    case: Case, question: Question, data: Predictions, budget: Budget
) -> tuple[float, Scanned] | Converted | None:
    """The boldest threshold and its limit or, failing that, the limit at the safe end."""
    ranking, required, limiter = (
        question.statistic.ranking(data),
        question.requirement,
        case.limiters.main,
    )
    assert ranking is not None and required is not None
    least = required.value if required.test == ">=" else float(np.nextafter(required.value, 2))
    limit = limiter.exceeding(ranking.values, ranking.counted, data.member, ranking.episodes)
    target, spare = max(0.0, 1 - least), budget.separate()
    if found := scan(ranking.values[ranking.counted], target, limit, budget, limiter.proves):
        return ranking.sign * found[0], Scanned(parts=found[1:], target=target, at=least)
    safest = limit(np.inf, spare)
    return None if safest is None else Converted(parts=(safest,), steps=("complement",))


def _by_scans(case: Case, questions: list[Question], signs: list[int]) -> Pick:
    """Requirements that pull one way share a scan. Two that pull apart each get half."""
    pick, ends, data = Pick(), {-1: np.inf, 1: -np.inf}, case.sheet.data
    for question, sign in zip(questions, signs, strict=True):
        for name, part in case.sheet.sliced(data):
            ranking = question.statistic.ranking(part)
            if name is not None and ranking is not None and not ranking.counted.any():
                continue  # it blocks the gate by itself
            found = _scanned(case, question, part, case.budget().split(len(set(signs)))[0])
            if isinstance(found, tuple):
                ends[sign] = sign * max(sign * ends[sign], sign * found[0])
                pick.limits[question, name] = found[1]
                continue
            pick.reason = "Another requirement or slice has no threshold."
            pick.lacking[question, name] = found
    if not pick.reason and ends[1] > ends[-1]:
        pick.reason = (
            f"One requirement is shown only up to a threshold of {ends[-1]:.6g}, and another only "
            f"from {ends[1]:.6g} on. That takes a better model, more rows or looser requirements."
        )
    if pick.reason:
        return replace(pick, limits={})
    if -1 in signs:
        return replace(pick, threshold=float(ends[-1]))
    if data.scores is None:
        return replace(pick, threshold=float(ends[1]))
    # The next score flags the same rows here, and is only safer elsewhere.
    above = data.scores[data.scores >= ends[1]]
    return replace(pick, threshold=float(above.min() if len(above) else ends[1]))


def _on_grid(case: Case, questions: list[Question]) -> Pick:
    """Every threshold of the grid gets a part of the budget, so any may be chosen."""
    data = case.sheet.data
    if data.scores is None:
        raise InputError(
            "`pick_threshold=True` widens intervals for a least coverage, and no more."
        )
    if data.scores.min() < 0 or data.scores.max() > 1:
        raise InputError(
            "For these requirements, `pick_threshold=True` tries fixed thresholds from 0 to 1. "
            "Scale the scores to that range, or require only recall and specificity."
        )
    tried: dict[float, tuple[float, bool, dict[Key, Limit]]] = {}
    for threshold, budget in zip(GRID, case.budget().split(len(GRID)), strict=True):
        room, met, limits = np.inf, True, {}
        for name, part in case.sheet.sliced(at_threshold(data, threshold)):
            for question in questions:
                required, metric = question.requirement, question.statistic
                assert required is not None
                measured = metric.measure(part, case.limiters)
                limit = measured.limit(
                    budget.separate(), required.is_floor != metric.higher_is_better
                )
                if limit is None or measured.observed is None:
                    room, met = (-np.inf, False) if name is None else (room, met)
                    continue
                value, limits[question, name] = limit.value(), limit
                room = min(room, (value - required.value) * (1 if required.is_floor else -1))
                met &= required.met_by(value) and required.met_by(measured.observed)
        tried[threshold] = room, met, limits
    roomiest, names = max(GRID, key=lambda t: tried[t][0]), {q.statistic.name for q in questions}
    if not (passing := [threshold for threshold in GRID if tried[threshold][1]]):
        return Pick(limits=tried[roomiest][2], nearest=roomiest)
    chosen = max(passing, key=lambda threshold: tried[threshold][0])
    if "recall" in names:
        chosen = max(passing)
    elif names & {"precision", "specificity", "false_alarms"}:
        chosen = min(passing)
    return Pick(chosen, tried[chosen][2])


def pick_threshold(case: Case) -> Pick:
    data = case.sheet.data
    questions = [q for q in case.questions if q.requirement and moves_with_threshold(q, data)]
    if not questions:
        raise InputError(
            "`pick_threshold=True` needs a requirement that a threshold can change, such as "
            "`require='recall>=0.95'`."
        )
    rankings = [
        q.statistic.ranking(data) for q in questions if q.requirement and q.requirement.is_floor
    ]
    signs = [ranking.sign for ranking in rankings if ranking is not None]
    return (
        _by_scans(case, questions, signs)
        if len(signs) == len(questions)
        else _on_grid(case, questions)
    )
