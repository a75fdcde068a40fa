"""The columns of one evaluation: labels, scores, forecasts and intervals, in time order."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from seqcert._core.arrays import Array, Fingerprint
from seqcert.inequalities.shares import Episodes


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Predictions:
    """Only the columns that some metric needs are there."""

    rows: int
    classes: tuple[str, ...] = ()  # sorted
    true_classes: tuple[int, ...] = ()  # the places of those that are some row's truth
    positive: int | None = None  # its place among the classes
    truth: Array | None = None  # places among the classes
    predicted: Array | None = None
    baseline_wrong: Array | None = None
    scores: Array | None = None  # of the positive class, or a column for each class
    threshold: float | None = None  # a row with at least this score is flagged
    actual: Array | None = None
    forecast: Array | None = None
    baseline: Array | None = None
    low: Array | None = None
    high: Array | None = None
    widening: float = 0.0  # of the interval, on both sides
    cap: float | None = None
    series: Array | None = None  # which rows share a clock, if not all do
    rows_per_hour: float | None = None
    member: Array | None = None  # the rows that count, if not all do. The others keep their place.
    _ranks: dict[int, Array] = field(default_factory=dict, init=False)
    _episodes: dict[Any, Episodes] = field(default_factory=dict, init=False)

    def _arrays(self) -> dict[str, Array]:
        values = ((item.name, getattr(self, item.name)) for item in fields(self))
        return {name: value for name, value in values if isinstance(value, np.ndarray)}

    def take(self, rows: Array | slice) -> "Predictions":
        taken: Any = {name: values[rows] for name, values in self._arrays().items()}
        return replace(self, rows=len(next(iter(taken.values()))), **taken)

    def within(self, member: Array) -> "Predictions":
        part = replace(self, member=self.counted(member))
        object.__setattr__(part, "_ranks", self._ranks)  # one sort serves every slice
        return part

    def counted(self, values: Array) -> Array:
        """Zero in the rows that do not count."""
        return values if self.member is None else values * self.member

    def fingerprint(self) -> str:
        digest = Fingerprint(str(self.classes))
        for name, values in self._arrays().items():
            if name != "series":
                digest.add(values)
        return str(digest)

    @cached_property
    def _flagged(self) -> Array | None:
        if self.threshold is None or self.scores is None:
            return None
        return self.scores >= self.threshold

    def is_true(self, place: int) -> Array:
        return np.asarray(self.truth == place)

    def is_predicted(self, place: int) -> Array:
        if self._flagged is None:
            return np.asarray(self.predicted == place)
        return self._flagged if place == self.positive else ~self._flagged

    @cached_property
    def wrong(self) -> Array:
        if self._flagged is None or self.positive is None:
            return np.asarray(self.truth != self.predicted)
        return np.asarray(self.is_true(self.positive) != self._flagged)

    @property
    def decides(self) -> bool:
        return self.predicted is not None or self._flagged is not None

    def score_of(self, place: int) -> Array:
        assert self.scores is not None
        if self.scores.ndim > 1:
            return self.scores[:, place]
        return self.scores if place == self.positive else -self.scores

    def ranks(self, place: int) -> Array:
        """Each row's place among the scores. Those that no score of the class parts share one.

        No metric tells these apart, and tables by rank then stay small enough for the cache.
        """
        if place not in self._ranks:
            scores = self.score_of(place)
            order, own = np.argsort(scores), np.unique(scores[self.is_true(place)])
            ascending, rises = np.sort(scores), np.zeros(self.rows + 1, bool)
            rises[np.searchsorted(ascending, own, "left")] = True
            rises[np.searchsorted(ascending, own, "right")] = True
            self._ranks[place] = np.empty(self.rows, np.intp)
            self._ranks[place][order] = rises[:-1].cumsum()
        return self._ranks[place]

    def episodes(self, place: int, flags: bool = True) -> Episodes:
        """Of that class, as its labels show them and, with `flags`, the predictions too."""
        if (key := (place, flags := flags and self.decides)) not in self._episodes:
            flagged = self.counted(self.is_predicted(place)) if flags else None
            self._episodes[key] = Episodes(self.counted(self.is_true(place)), flagged, self.member)
        return self._episodes[key]

    @cached_property
    def absolute_errors(self) -> Array:
        assert self.actual is not None and self.forecast is not None
        return np.abs(self.actual - self.forecast)

    @cached_property
    def outside(self) -> Array:
        """How far each value lies beyond its interval."""
        assert self.actual is not None and self.low is not None and self.high is not None
        return np.maximum(self.low - self.actual, self.actual - self.high)
