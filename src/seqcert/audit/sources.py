"""Simulated classifiers, forecasters and subjects, whose metrics are known exactly."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from seqcert import markov
from seqcert._core.arrays import Array
from seqcert.audit.draws import autoregressive, two_state
from seqcert.dependence.kinds import Groups, Independent, Subjects
from seqcert.designs.resolve import Declaration

Rows = dict[str, Array]  # each column is named after its role in `evaluate`


@cache
def _normal_rule() -> tuple[Array, Array]:
    nodes, masses = np.polynomial.hermite_e.hermegauss(120)
    kept = np.abs(nodes) < 8  # the rest has no mass to speak of, and would overflow
    return nodes[kept], masses[kept] / masses.sum()


def _normal_mean(function: Callable[[Array], Array]) -> float:
    """Of the function of a standard normal value."""
    nodes, masses = _normal_rule()
    return float(masses @ function(nodes))


def _with_norm(operator_norm: float) -> Declaration:
    return markov.declared(gap=1 - operator_norm) if operator_norm else Independent()


class Source(ABC):
    @abstractmethod
    def simulate(self, rng: np.random.Generator) -> Rows: ...

    @abstractmethod
    def truth(self, metric: str, cap: float | None = None) -> float: ...

    @abstractmethod
    def declarations(self, rows: Rows) -> dict[str, Declaration]:
        """What the `estimate` is told, and the true dependence if anything can be `proved`."""


@dataclass(frozen=True)
class Detector(Source):
    """Negatives score N(0, 1) and positives N(shift, 1). A row is flagged from the threshold up."""

    share: float  # of positive rows
    episode: float = 0  # the mean length of a run of positives; 0 for independent labels
    memory: float = 0  # of the score's noise
    shared: float = 0  # the part of a positive's variance that is constant over its episode
    blind: float = 0  # the chance that a whole episode scores like negatives
    rows: int = 20_000
    shift = 2.8
    threshold = 1.6

    def simulate(self, rng: np.random.Generator) -> Rows:
        if self.episode:
            leave = 1 / self.episode
            positive = two_state(leave * self.share / (1 - self.share), leave, self.rows, rng)
            starts = positive & ~np.append(False, positive[:-1])
        else:
            starts = positive = rng.random(self.rows) < self.share
        levels = self.shift * (rng.random(starts.sum()) >= self.blind)
        levels += math.sqrt(self.shared) * rng.standard_normal(len(levels))
        score = autoregressive(self.memory, self.rows, rng)
        score[positive] *= math.sqrt(1 - self.shared)
        score[positive] += levels[starts.cumsum()[positive] - 1]
        return {"truth": positive, "pred": score >= self.threshold, "score": score}

    def recall(self, threshold: Array | float) -> Array:
        seen, unseen = special.ndtr(self.shift - threshold), special.ndtr(-threshold)
        return (1 - self.blind) * seen + self.blind * unseen

    def _precision(self, threshold: Array | float) -> Array:
        hits = self.share * self.recall(threshold)
        return hits / (hits + (1 - self.share) * special.ndtr(-threshold))

    def _mean_at_positives(self, function: Callable[[Array], Array]) -> float:
        """Of the function of a positive's score."""
        seen, unseen = _normal_mean(lambda z: function(z + self.shift)), _normal_mean(function)
        return (1 - self.blind) * seen + self.blind * unseen

    def truth(self, metric: str, cap: float | None = None) -> float:
        recall, precision = self.recall(self.threshold), self._precision(self.threshold)
        return {
            "recall": float(recall),
            "precision": float(precision),
            "f1": float(2 / (1 / recall + 1 / precision)),
            "roc_auc": self._mean_at_positives(special.ndtr),
            "average_precision": self._mean_at_positives(self._precision),
        }[metric]

    def declarations(self, rows: Rows) -> dict[str, Declaration]:
        staying = 1 - 1 / self.episode if self.episode else 0
        return {"estimate": None, "proved": _with_norm(max(self.memory, staying))}


@dataclass(frozen=True)
class Forecaster(Source):
    """A model's errors, and a baseline's, which have the same law but are larger."""

    memory: float  # of the Gaussian shocks
    swing: float = 0  # the standard deviation of the log volatility, which both share
    swing_memory: float = 0
    student: bool = False  # the shocks have Student's law with 3 degrees of freedom instead
    rows: int = 5000
    baseline_size = 1.25
    correlation = 0.7  # of the two models' shocks

    def simulate(self, rng: np.random.Generator) -> Rows:
        ours, other = (autoregressive(self.memory, self.rows, rng) for _ in range(2))
        theirs = self.correlation * ours + math.sqrt(1 - self.correlation**2) * other
        errors = np.array([ours, self.baseline_size * theirs])
        errors *= np.exp(self.swing * autoregressive(self.swing_memory, self.rows, rng))
        if self.student:
            errors /= np.sqrt(rng.chisquare(3, errors.shape) / 3)
        truth = rng.standard_normal(self.rows)
        return {"truth": truth, "pred": truth + errors[0], "baseline": truth + errors[1]}

    def beyond(self, tolerance: float) -> float:
        """The chance that the absolute error exceeds it."""

        def given_volatility(z: Array) -> Array:
            shock = -tolerance * np.exp(-self.swing * z)
            return 2 * (special.stdtr(3, shock) if self.student else special.ndtr(shock))

        return _normal_mean(given_volatility)

    def _moment(self, power: int, cap: float | None) -> float:
        """Of the absolute error, clipped at the cap."""
        if cap is None:
            shocks = (2 * math.sqrt(3) / math.pi, 3) if self.student else (_MEAN_ABSOLUTE, 1)
            return shocks[power - 1] * math.exp((power * self.swing) ** 2 / 2)
        nodes, masses = np.polynomial.legendre.leggauss(200)
        heights = [power * t ** (power - 1) * self.beyond(t) for t in cap * (nodes + 1) / 2]
        return float(cap / 2 * masses @ heights)

    def truth(self, metric: str, cap: float | None = None) -> float:
        if metric == "skill":
            theirs = self.baseline_size * self._moment(1, cap and cap / self.baseline_size)
            return 1 - self._moment(1, cap) / theirs
        power = {"mae": 1, "rmse": 2}[metric]
        return float(self._moment(power, cap) ** (1 / power))

    def declarations(self, rows: Rows) -> dict[str, Declaration]:
        return {"estimate": None, "proved": _with_norm(max(self.memory, self.swing_memory))}


_MEAN_ABSOLUTE = math.sqrt(2 / math.pi)  # of a standard normal value


@dataclass(frozen=True)
class LongTable(Source):
    """Last-value forecasts of random walks, half of whose steps' variance is common to all."""

    cutoffs: int
    spacing: int
    horizon = 7
    series = 30

    def simulate(self, rng: np.random.Generator) -> Rows:
        length = self.cutoffs * self.spacing + self.horizon
        steps = rng.standard_normal((length, 1)) + rng.standard_normal((length, self.series))
        walks = steps.cumsum(axis=0) / math.sqrt(2)
        number, ahead, series = np.indices((self.cutoffs, self.horizon, self.series)).reshape(3, -1)
        cutoff = number * self.spacing
        time = cutoff + ahead + 1
        truth, pred = walks[time, series], walks[cutoff, series]
        return {"truth": truth, "pred": pred, "time": time, "cutoff": cutoff}

    def truth(self, metric: str, cap: float | None = None) -> float:
        return {"mae": _MEAN_ABSOLUTE * float(np.sqrt(1 + np.arange(self.horizon)).mean())}[metric]

    def declarations(self, rows: Rows) -> dict[str, Declaration]:
        return {"estimate": None}


@dataclass(frozen=True)
class Panel(Source):
    """Subjects with lognormal sizes and error rates of their own. Errors come in runs."""

    subjects: int
    shape: tuple[float, float]  # of the rates' beta law
    pooled: bool = False  # the error is that of all rows, and not a new subject's
    spread: float = 0.8  # the standard deviation of the log size
    link: float = 0  # the correlation of size and rate, in a Gaussian copula
    bad: float = 0  # the chance that a subject has the bad rate instead
    bad_rate = 0.6
    median_size = 500
    renewal = 0.1  # the chance that a row draws a new loss, and does not keep the last

    def _rate(self, z: Array) -> Array:
        return special.betaincinv(*self.shape, special.ndtr(z))

    def simulate(self, rng: np.random.Generator) -> Rows:
        z, other = rng.standard_normal((2, self.subjects))
        rates = np.where(rng.random(self.subjects) < self.bad, self.bad_rate, self._rate(z))
        log_sizes = self.spread * (self.link * z + math.sqrt(1 - self.link**2) * other)
        # Rounding at random keeps the mean size, and with it the pooled truth.
        sizes = self.median_size * np.exp(log_sizes) + rng.random(self.subjects)
        subject = np.repeat(np.arange(self.subjects), np.maximum(1, sizes.astype(int)))
        fresh = (rng.random(len(subject)) < self.renewal) | (np.diff(subject, prepend=-1) > 0)
        wrong = (rng.random(fresh.sum()) < rates[subject[fresh]])[fresh.cumsum() - 1]
        truth = rng.random(len(subject)) < 0.5
        return {"truth": truth, "pred": truth != wrong, "subject": subject}

    def truth(self, metric: str, cap: float | None = None) -> float:
        tilt = self.spread * self.link * self.pooled  # weighting by size shifts the normal law
        usual = _normal_mean(lambda z: self._rate(z + tilt))
        return {"error": (1 - self.bad) * usual + self.bad * self.bad_rate}[metric]

    def declarations(self, rows: Rows) -> dict[str, Declaration]:
        if self.pooled:  # the sizes are random and have no cap, so nothing is proved
            return {"estimate": Subjects(rows["subject"], weighting="size")}
        return {"estimate": Subjects(rows["subject"]), "proved": Groups(rows["subject"])}


SOURCES: dict[str, Source] = {
    "iid": Detector(0.05),
    "short": Detector(0.05, episode=10, memory=0.9, shared=0.5),
    "slow": Detector(0.3, episode=100, memory=0.99),
    "rare": Detector(0.02, episode=40, memory=0.9, shared=0.5),
    "blind": Detector(0.05, episode=50, blind=0.1),
    "blind80": Detector(0.1, episode=25, blind=1 / 16),
    "benign": Detector(0.05, episode=50),
    "ar": Forecaster(0.95),
    "volatile": Forecaster(0.5, swing=0.7, swing_memory=0.98),
    "volatile500": Forecaster(0.5, swing=0.7, swing_memory=0.98, rows=500),
    "t3": Forecaster(0.5, student=True),
    "daily": LongTable(300, spacing=1),
    "brief": LongTable(60, spacing=1),
    "weekly": LongTable(8, spacing=7),
    "mild5": Panel(5, (8, 32)),
    "mild10": Panel(10, (8, 32)),
    "skew10": Panel(10, (1, 19)),
    "skew30": Panel(30, (1, 19), pooled=True),
    "linked10": Panel(10, (2, 18), pooled=True, spread=1.0, link=0.6),
    "bad10": Panel(10, (3, 97), bad=0.05),
}
