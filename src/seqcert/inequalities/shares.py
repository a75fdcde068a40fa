"""The rows of a share, as a metric hands them to a limiter."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from seqcert._core.arrays import Array
from seqcert.dependence.stream import SLOW, Stream, changes, persistence

_EXACT_PAIRS, _MOST_PAIRS = 256, 2048
_OCTAVES = 20  # below the largest value, that a grid covers


def own_rows(member: Array | None) -> Array | slice:
    """The rows on which to read how a slice varies in time.

    It keeps its place among the others. But a slice of few stretches, such as a period or one
    subject, is a stream of its own: its variation would not show in the slow waves of the whole.
    """
    return slice(None) if member is None or changes(member) > 2 * SLOW else member


@dataclass(frozen=True, eq=False)
class Episodes:
    """The runs of a class, which a model may get wrong as a whole."""

    present: Array
    flagged: Array | None = None
    member: Array | None = None

    @cached_property
    def length(self) -> float:
        """L. The slow waves see episodes whose labels have gaps."""
        rows = own_rows(self.member)
        columns = [column[rows] for column in (self.present, self.flagged) if column is not None]
        if not len(columns[0]):
            return 1.0
        present = Stream(columns[0])
        slow = present.power() / present.variance if present.variance else 1.0
        return max(1.0, slow / 2, persistence([c.view(np.uint8) for c in columns]) / 2)


@dataclass(frozen=True, eq=False)
class Linearised:
    """A `mean` whose deviation is about the sum of `residuals` over that of `weights`."""

    mean: float
    residuals: Array
    weights: Array
    member: Array | None = None
    episodes: Episodes | None = None
    worst: float = 1.0

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def stream(self) -> Stream:
        return Stream(self.residuals[own_rows(self.member)])

    def flipped(self) -> "Linearised":
        return replace(self, mean=1 - self.mean, residuals=-self.residuals, worst=1.0)


@dataclass(frozen=True, eq=False)
class Share:
    """E bad / (E bad + E good), with bad at most 1. Both are zero outside the `member` rows.

    Booleans say that each row is by definition bad, good or not counted.
    """

    bad: Array
    good: Array
    member: Array | None = None
    episodes: Episodes | None = None
    every_row_counts: bool = False  # though bad and good need not add up to 1
    optimistic: bool = False  # the bad rows are the model's successes

    @classmethod
    def of_mean(cls, values: Array, member: Array | None = None) -> "Share":
        """Of values in [0, 1]."""
        values = values != 0 if values.dtype.kind == "u" else values
        good = ~values if values.dtype == bool else 1 - values
        return cls(values, good) if member is None else cls(values * member, good * member, member)

    @property
    def counts_rows(self) -> bool:
        return bool(self.bad.dtype == self.good.dtype == bool)

    @cached_property
    def totals(self) -> tuple[float, float]:
        count = np.count_nonzero if self.counts_rows else np.sum
        return float(count(self.bad)), float(count(self.good))

    @property
    def mean(self) -> float | None:
        return self.totals[0] / total if (total := sum(self.totals)) else None

    @cached_property
    def linearised(self) -> Linearised:
        mean = 1.0 if self.mean is None else self.mean
        weights = self.bad | self.good if self.counts_rows else self.bad + self.good
        return Linearised(mean, self.bad - mean * weights, weights, self.member, self.episodes)

    def flipped(self) -> "Share":
        return replace(self, bad=self.good, good=self.bad, optimistic=not self.optimistic)

    def after(self, skipped: int) -> "Share":
        return Share(self.bad[skipped:], self.good[skipped:]) if skipped else self

    def pairs(self) -> "Pairs":
        return Pairs.of_counts(*self.totals) if self.counts_rows else Pairs.of(self.bad, self.good)


def _between_nodes(values: Array, per_octave: int) -> tuple[Array, Array, Array]:
    """A geometric grid, the node at or below each value, and how far it is to the next."""
    top, count = values.max() or 1.0, _OCTAVES * per_octave
    nodes = np.append(0.0, top * 2.0 ** (np.arange(-count, 1) / per_octave))
    below = np.minimum(np.searchsorted(nodes, values, "right") - 1, count)
    return nodes, below, (values - nodes[below]) / np.diff(nodes)[below]


def _spread(bad: Array, good: Array, per_octave: int) -> tuple[Array, Array, Array]:
    """Each pair over the corners of its cell in a grid, with its mean kept."""
    (bads, row, up), (goods, column, right) = (_between_nodes(v, per_octave) for v in (bad, good))
    cell, size = row * len(goods) + column, len(bads) * len(goods)
    mass = sum(
        np.bincount(
            cell + i * len(goods) + j, (up if i else 1 - up) * (right if j else 1 - right), size
        )
        for i in (0, 1)
        for j in (0, 1)
    )
    return np.repeat(bads, len(goods)), np.tile(goods, len(bads)), np.asarray(mass)


@dataclass(frozen=True)
class Pairs:
    """All that a bet reads of the rows: how many have each pair of values."""

    bad: tuple[float, ...]
    good: tuple[float, ...]
    repeats: tuple[float, ...]

    @classmethod
    def _without_idle(cls, bad: Array, good: Array, repeats: Array) -> "Pairs":
        kept = (repeats > 0) & (bad + good > 0)
        return cls(*(tuple(column[kept].astype(float).tolist()) for column in (bad, good, repeats)))

    @classmethod
    def of_counts(cls, bad: float, good: float) -> "Pairs":
        return cls._without_idle(np.array([1, 0]), np.array([0, 1]), np.array([bad, good]))

    @classmethod
    def of(cls, bad: Array, good: Array) -> "Pairs":
        """Many distinct pairs are spread over a grid, so that a result stays small.

        A bet's log wealth is concave in a pair, so that can only raise its limit.
        """
        counted = bad + good > 0
        bad, good = bad[counted].astype(float), good[counted].astype(float)
        if len(np.unique((bad + 1j * good)[: 8 * _EXACT_PAIRS])) <= _EXACT_PAIRS:
            distinct, repeats = np.unique(bad + 1j * good, return_counts=True)
            if len(distinct) <= _EXACT_PAIRS:
                return cls._without_idle(distinct.real, distinct.imag, repeats)
        if np.array_equal(good, 1 - bad):
            nodes, below, up = _between_nodes(bad, 32)
            mass = np.bincount(below, 1 - up, len(nodes)) + np.bincount(below + 1, up, len(nodes))
            return cls._without_idle(nodes, 1 - nodes, mass)
        for per_octave in (16, 8, 4, 2):
            if (
                len((pairs := cls._without_idle(*_spread(bad, good, per_octave))).bad)
                <= _MOST_PAIRS
            ):
                break
        return pairs
