"""ROC AUC and average precision: how well the scores order the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.notices import Notice
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.conversions import Converted, Step
from seqcert.inequalities.limiter import Estimating, Limiter
from seqcert.inequalities.rules import MeanRule
from seqcert.inequalities.scans import outranking_chances
from seqcert.inequalities.shares import Linearised, Share
from seqcert.metrics.predictions import Predictions
from seqcert.metrics.statistic import Limiters, Measured, Statistic


@dataclass(frozen=True, eq=False)
class _Ranked:
    """One class against the rest, by distinct score, ascending."""

    data: Predictions
    place: int

    @cached_property
    def positive(self) -> Array:
        return self.data.counted(self.data.is_true(self.place))

    @cached_property
    def negative(self) -> Array:
        return self.data.counted(~self.data.is_true(self.place))

    @cached_property
    def counts(self) -> tuple[Array, Array]:
        """Of the positives and of the negatives at each score."""
        ranks = self.data.ranks(self.place)
        size = ranks.max() + 1
        positives = np.bincount(ranks[self.positive], minlength=size)
        return positives, np.bincount(ranks[self.negative], minlength=size)

    def _by_row(self, of_positives: Array, of_negatives: Array) -> Array:
        ranks = self.data.ranks(self.place)
        values = of_negatives[ranks]
        values *= self.negative
        values[self.positive] = of_positives[ranks[self.positive]]
        return values

    def misranked(self) -> Linearised | None:
        """1 - AUC, with the residuals of DeLong's method. The rarer class is its positive one."""
        positives, negatives = self.counts
        if not (count := positives.sum()) or not (others := negatives.sum()):
            return None
        above = (others - negatives.cumsum() + negatives / 2) / others
        below = (positives.cumsum() - positives / 2) / count
        mean, rarer = float(above @ positives / count), min(count, others)
        residuals = self._by_row((above - mean) * rarer / count, (below - mean) * rarer / others)
        weights = self.positive if count <= others else self.negative
        episodes = self.data.episodes(self.place)
        return Linearised(mean, residuals, weights, self.data.member, episodes, worst=0.5)

    def imprecise(self) -> Linearised | None:
        """1 - average precision, with its derivatives in the rows' weights."""
        positives, negatives = self.counts
        if not (count := positives.sum()):
            return None
        hits, flagged = (np.cumsum(v[::-1])[::-1] for v in (positives, positives + negatives))
        precision, weight = hits / np.maximum(flagged, 1), positives / np.maximum(flagged, 1)
        average, diluting = float(precision @ positives / count), np.cumsum(weight * precision)
        residuals = self._by_row(diluting - weight.cumsum() - (precision - average), diluting)
        episodes = self.data.episodes(self.place)
        return Linearised(1 - average, residuals, self.positive, self.data.member, episodes)


class _Ordering(Measured):
    def __init__(self, terms: Sequence[Linearised | None], limiter: Limiter) -> None:
        self.limiter, self._terms = limiter, [part for part in terms if part is not None]
        whole = len(self._terms) == len(terms)
        self.observed = 1 - math.fsum(t.mean for t in self._terms) / len(terms) if whole else None

    @property
    def terms(self) -> Sequence[Linearised]:
        return self._terms

    def _rule(self, index: int, budget: Budget, optimistic: bool) -> MeanRule | None:
        assert isinstance(self.limiter, Estimating)
        terms = self._terms[index]
        return self.limiter.estimate(terms.flipped() if optimistic else terms, budget)

    def limit(self, budget: Budget, optimistic: bool = False) -> Converted | None:
        if self.observed is None:
            return None
        whole, parts = budget.left, enumerate(budget.split(len(self._terms)))
        rules = tuple(filter(None, (self._rule(i, part, optimistic) for i, part in parts)))
        if len(rules) < len(self._terms):
            return None
        steps: tuple[Step, ...] = () if optimistic else ("complement",)
        return Converted(parts=rules, steps=steps, searched=whole / 2 * self.limiter.proves)


class _ProvedAuc(_Ordering):
    def __init__(self, ranked: Sequence[_Ranked], limiter: Limiter) -> None:
        super().__init__([part.misranked() for part in ranked], limiter)
        self._ranked = ranked

    def _rule(self, index: int, budget: Budget, optimistic: bool) -> MeanRule | None:
        ranked, (curve, last) = self._ranked[index], budget.split(2)
        scores = ranked.data.score_of(ranked.place) * (-1 if optimistic else 1)
        limit, bad = self.limiter.exceeding(scores, ranked.negative), np.zeros(len(scores))
        at, negatives = scores[ranked.positive], scores[ranked.negative]
        bad[ranked.positive] = outranking_chances(negatives, at, limit, curve)
        return self.limiter.share(Share.of_mean(bad, ranked.positive), last)


@dataclass(frozen=True)
class _OfScores(Statistic):
    needs = ("labels", "positive", "scores")
    higher_is_better = by_class = True

    def ranked(self, data: Predictions) -> list[_Ranked]:
        return [_Ranked(data, place) for place in self.places(data)]

    def estimated(self, terms: list[Linearised | None], limiters: Limiters) -> Measured:
        measured = _Ordering(terms, limiters.estimator)
        if limiters.main.proves:
            message = f"No proof covers the {self.noun}, so its limit is an estimate."
            measured.notices = (Notice(code="not_proved", message=message),)
        elif limiters.estimator.reweights:
            message = "ROC AUC and average precision are those of all subjects' rows together."
            measured.notices = (Notice(code="pooled", message=message),)
        return measured


class RocAuc(_OfScores):
    name, noun = "roc_auc", "ROC AUC"

    def measure(self, data: Predictions, limiters: Limiters) -> Measured:
        if limiters.main.proves:
            return _ProvedAuc(self.ranked(data), limiters.main)
        return self.estimated([part.misranked() for part in self.ranked(data)], limiters)


class AveragePrecision(_OfScores):
    name, noun = "average_precision", "average precision"

    def measure(self, data: Predictions, limiters: Limiters) -> Measured:
        return self.estimated([part.imprecise() for part in self.ranked(data)], limiters)


STATISTICS = [RocAuc, AveragePrecision]
