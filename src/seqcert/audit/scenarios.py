"""One metric on one source: what is asked of `evaluate`, and how a limit is held to the truth."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from seqcert._core.arrays import Array
from seqcert.audit import usual
from seqcert.audit.sources import SOURCES, Detector, Forecaster, Rows, Source
from seqcert.certificate.evaluations.document import Evaluation
from seqcert.evaluation.case import Case
from seqcert.inequalities.conversions import converted
from seqcert.inequalities.shares import Linearised
from seqcert.metrics.names import statistic
from seqcert.metrics.statistic import OfShares

_CAP = 10.0  # on the absolute error, where a mean is to be proved
_REAL_LOSSES = ("mae", "rmse", "skill")
_COUNTED = ("error", "recall", "precision", "f1")  # each row is right, wrong or not counted


@dataclass(frozen=True)
class Judged:
    """One limit in one run."""

    covered: bool
    margin: float
    needed: float | None = None  # the least margin that would have covered


@dataclass(frozen=True)
class Scenario(ABC):
    metric: str
    process: str

    @property
    def source(self) -> Source:
        return SOURCES[self.process]

    @abstractmethod
    def request(self, proved: bool) -> dict[str, Any]:
        """The arguments of `evaluate`. They have a requirement, so that the gate is run."""

    @abstractmethod
    def ours(self, result: Evaluation) -> Judged: ...

    @abstractmethod
    def usual(self, rows: Rows, case: Case, rng: np.random.Generator) -> dict[str, Judged]:
        """By method. The `case` is that of the estimate."""

    def columns(self, rows: Rows) -> Rows:
        """Only those that a user would pass."""
        scored = self.metric in ("roc_auc", "average_precision", "threshold")
        unread = {"subject", "pred" if scored else "score"}
        unread |= set() if self.metric == "skill" else {"baseline"}
        return {role: values for role, values in rows.items() if role not in unread}


@cache
def _truth(source: Source, metric: str, cap: float | None) -> float:
    return source.truth(metric, cap)


class _OnMetric(Scenario):
    """A limit on the metric's value, on the side where the model is worse."""

    @property
    def _higher_is_better(self) -> bool:
        return statistic(self.metric).higher_is_better

    def request(self, proved: bool) -> dict[str, Any]:
        least, most = np.clip(statistic(self.metric).range, -1e100, 1e100)
        always_met = f">={least:g}" if self._higher_is_better else f"<={most:g}"
        cap = _CAP if proved and self.metric in _REAL_LOSSES else None
        return {"require": (self.metric + always_met,), "cap": cap}

    def _judged(self, observed: float | None, limit: float | None, cap: float | None) -> Judged:
        if observed is None:  # no row counted, so nothing is claimed
            return Judged(True, math.inf)
        truth, unit = _truth(self.source, self.metric, cap), 1.0
        if self.metric in _REAL_LOSSES:
            unit = 1 - truth if self.metric == "skill" else truth
        worse = -1 / unit if self._higher_is_better else 1 / unit
        margin = math.inf if limit is None else worse * (limit - observed)
        needed = worse * (truth - observed)
        return Judged(bool(margin >= needed), margin, needed)

    def ours(self, result: Evaluation) -> Judged:
        claim = result[self.metric]
        limit = claim.lower if self._higher_is_better else claim.upper
        return self._judged(claim.observed, limit, result.asked.cap)

    def _shares(
        self, rows: Rows, terms: Linearised, alpha: float, rng: np.random.Generator
    ) -> dict[str, float]:
        counts = self.metric in _COUNTED and terms.weights.dtype == bool
        independent = (usual.binomial if counts else usual.normal)(terms, alpha)
        if "subject" in rows:
            terms = usual.summed(terms, rows["subject"])
            length, robust = 1, usual.t_interval
        else:
            terms = usual.summed(terms, rows["cutoff"]) if "cutoff" in rows else terms
            length, robust = usual.block_length(terms.residuals), usual.hac
        return {
            "independent": independent,
            "bootstrap": usual.bootstrap(terms, alpha, length, rng),
            "HAC": robust(terms, alpha),
        }

    def usual(self, rows: Rows, case: Case, rng: np.random.Generator) -> dict[str, Judged]:
        measured = statistic(self.metric).measure(case.sheet.data, case.limiters)
        if measured.observed is None:
            return {}

        def value(share: float) -> float:
            if not isinstance(measured, OfShares):
                return 1 - share
            # Taking the margin relative to the limit is a step of ours.
            steps = tuple(step for step in measured.steps if step != "relative")
            return measured.scale * converted(min(1.0, share), steps)

        shares = self._shares(rows, measured.terms[0], 1 - case.asked.confidence, rng)
        return {
            method: self._judged(measured.observed, value(share), None)
            for method, share in shares.items()
        }


class _OnCut(Scenario):
    """A cut above which at most a `target` share of values may lie. The margin is what is spare."""

    target: float

    @abstractmethod
    def values(self, rows: Rows) -> tuple[Array, Array]:
        """With the rows that count."""

    @abstractmethod
    def share_above(self, cut: float) -> float: ...

    def _judged(self, cut: float | None) -> Judged:
        spare = self.target - (0.0 if cut is None else self.share_above(cut))
        return Judged(spare >= 0, spare)

    def usual(self, rows: Rows, case: Case, rng: np.random.Generator) -> dict[str, Judged]:
        scan = partial(usual.least_cut, *self.values(rows), self.target)
        return {
            method: self._judged(scan(partial(limit, alpha=1 - case.asked.confidence)))
            for method, limit in {"independent": usual.binomial, "HAC": usual.hac}.items()
        }


class _Threshold(_OnCut):
    """The boldest threshold that has a recall of 90%. Its cut is on the negated scores."""

    target = 0.1

    def request(self, proved: bool) -> dict[str, Any]:
        return {"require": (f"recall>={1 - self.target:g}",), "pick_threshold": True}

    def values(self, rows: Rows) -> tuple[Array, Array]:
        return -rows["score"], rows["truth"]

    def share_above(self, cut: float) -> float:
        assert isinstance(self.source, Detector)
        return 1 - float(self.source.recall(-cut))

    def ours(self, result: Evaluation) -> Judged:
        return self._judged(None if result.threshold is None else -result.threshold)


class _Quantile(_OnCut):
    target = 0.05

    def request(self, proved: bool) -> dict[str, Any]:
        return {"require": (f"{self.metric}<=1e100",)}

    def values(self, rows: Rows) -> tuple[Array, Array]:
        return np.abs(rows["truth"] - rows["pred"]), np.ones(len(rows["truth"]), bool)

    def share_above(self, cut: float) -> float:
        assert isinstance(self.source, Forecaster)
        return self.source.beyond(cut)

    def ours(self, result: Evaluation) -> Judged:
        return self._judged(result[self.metric].upper)


_PROCESSES_BY_METRIC = {
    "recall": ("iid", "short", "slow", "rare", "blind", "blind80", "benign"),
    "precision": ("short",),
    "f1": ("short",),
    "roc_auc": ("iid", "short", "slow", "blind"),
    "average_precision": ("short",),
    "mae": ("ar", "volatile", "volatile500", "daily", "brief", "weekly"),
    "rmse": ("volatile", "t3"),
    "skill": ("ar",),
    "error": ("mild5", "mild10", "skew10", "skew30", "linked10", "bad10"),
}
SCENARIOS: list[Scenario] = [
    *(_OnMetric(m, process) for m, names in _PROCESSES_BY_METRIC.items() for process in names),
    _Threshold("threshold", "short"),
    _Threshold("threshold", "slow"),
    _Quantile("abs_error_q95", "volatile"),
]
