"""The default estimate: how much a stream's mean varies, read from its slowest cosine waves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from seqcert.arrays import CHUNK, Array
from seqcert.bounds.rules import Estimate, EstimatedDifference
from seqcert.certificate import Notice
from seqcert.labels import count_codes

FEWEST_ROWS = 128
SLOW = 16  # waves that estimate the variance
WAVES = 64  # the rest only test whether the slow ones are slow enough
_BLOCK = 1 << 15


def cosine_coefficients(losses: Array, mean: float) -> Array:
    """z_1 .. z_64 of the orthonormal DCT-II, by angle addition over short runs of rows."""
    n = len(losses)
    run = min(2048, 1 << (n.bit_length() // 2))
    frequencies = np.pi / n * np.arange(1, WAVES + 1)
    angles = np.outer(np.arange(run) + 0.5, frequencies)
    basis = np.hstack([np.cos(angles), np.sin(angles)])
    total = np.zeros(WAVES)
    for start in range(0, n, CHUNK):
        errors = losses[start : start + CHUNK] - mean
        runs = np.pad(errors, (0, -len(errors) % run)).reshape(-1, run) @ basis
        phases = np.outer(start + run * np.arange(len(runs)), frequencies)
        total += (np.cos(phases) * runs[:, :WAVES] - np.sin(phases) * runs[:, WAVES:]).sum(axis=0)
    return total * math.sqrt(2 / n)


def episode_size(losses: Array, mean: float) -> float:
    """c: the largest third-to-second moment ratio of window sums of any dyadic width, less 1."""
    n = len(losses)
    widths = [1 << i for i in range((n // WAVES).bit_length())]
    moments = np.zeros((len(widths), 2))

    def sums_from(start: int, count: int) -> Array:
        return np.concatenate([[0.0], np.cumsum(losses[start : start + count] - mean)])

    blocks = range(0, n, _BLOCK)
    before = np.cumsum([0.0, *((losses[s : s + _BLOCK] - mean).sum() for s in blocks)])
    for block, start in enumerate(blocks):
        near = sums_from(start, _BLOCK + min(_BLOCK, widths[-1]))
        for index, width in enumerate(widths):
            count = min(_BLOCK, n - width + 1 - start)
            if count <= 0:
                break
            if width <= _BLOCK:
                windows = near[width : width + count] - near[:count]
            else:
                windows = sums_from(start + width, count - 1) - near[:count]
                windows += before[block + width // _BLOCK] - before[block]
            squares = windows * windows
            moments[index] += squares.sum(), np.einsum("i,i->", squares, windows)
    usable = moments[moments[:, 0] > 1e-12]
    return max(0.0, float((usable[:, 1] / usable[:, 0]).max(initial=0)) - 1)


def changes(values: Array, rising: bool = False) -> int:
    """How often neighbours differ; with `rising`, how often a zero is followed by a loss."""
    total = 0
    for start in range(0, len(values), CHUNK):
        part = values[start : start + CHUNK + 1]
        part = part > 0 if rising else part
        total += int(np.count_nonzero(part[1:] > part[:-1] if rising else part[1:] != part[:-1]))
    return total


def persistence(columns: Sequence[Array]) -> float:
    """tau: how many times longer labels last than they would if shuffled."""
    longest = 1.0
    for codes in columns:
        shares = count_codes(codes, int(codes.max()) + 1) / len(codes)
        expected = (len(codes) - 1) * (1 - float(shares @ shares))
        longest = max(longest, 2 * expected / max(1, changes(codes)) - 1)
    return longest


@dataclass(frozen=True, eq=False)
class Stream:
    """Losses in time order, with the statistics that estimates and diagnostics share."""

    losses: Array
    label_persistence: float = 1.0

    def __len__(self) -> int:
        return len(self.losses)

    @cached_property
    def mean(self) -> float:
        return min(1.0, float(self.losses.mean(dtype=np.float64)))

    @cached_property
    def binary(self) -> bool:
        return self.losses.dtype.kind in "bu"

    @cached_property
    def variance(self) -> float:
        if self.binary:
            return self.mean * (1 - self.mean)
        if self.losses.min() == self.losses.max():
            return 0.0
        parts = (self.losses[s : s + CHUNK] - self.mean for s in range(0, len(self), CHUNK))
        return sum(float(part @ part) for part in parts) / len(self)

    @cached_property
    def waves(self) -> Array:
        if not self.variance:
            return np.zeros(WAVES)
        return cosine_coefficients(self.losses, self.mean)

    def power(self, first: int = 0, stop: int = SLOW) -> float:
        return float(np.mean(self.waves[first:stop] ** 2))

    @cached_property
    def episodes(self) -> int:
        return changes(self.losses, rising=True) + int(self.losses[0] > 0)

    @cached_property
    def episode_size(self) -> float:
        return episode_size(self.losses, self.mean) if self.variance else 0.0

    @property
    def effective_size(self) -> float:
        """How many independent rows would give the mean the same variance."""
        slow = self.variance / self.power() if self.power() > self.variance else 1.0
        return len(self) * min(slow, 1 / self._label_inflation)

    @property
    def _label_inflation(self) -> float:
        # With few episodes the losses cannot show how long one lasts, but the labels can.
        return 1 + (self.label_persistence - 1) / (1 + self.episodes) ** 2

    def flipped(self) -> "Stream":
        flipped = self.losses == 0 if self.binary else 1 - self.losses
        return Stream(flipped, self.label_persistence)

    def estimate(self, failure_probability: float) -> Estimate:
        n, worst = len(self), self.mean * (1 - self.mean)
        inflation = 1.0
        if worst:
            level = min(failure_probability, 0.499)
            student = (special.stdtrit(SLOW, level) / special.ndtri(level)) ** 2
            inflation = max(self.variance, self.power() * student, worst / n) / worst
        if self.label_persistence > 1:
            inflation = max(inflation, self._label_inflation)
        return Estimate(
            mean=self.mean,
            rows=n,
            inflation=float(inflation),
            episode=self.episode_size,
            failure_probability=failure_probability,
        )

    def drift(self) -> list[Notice]:
        if not self.power(0, 1) > special.fdtri(1, SLOW - 1, 0.99) * self.power(1) + 1e-18:
            return []
        fifth = len(self) // 5
        first, last = self.losses[:fifth].mean(), self.losses[-fifth:].mean()
        message = (
            f"The error drifts over time ({first:.1%} in the first fifth of the rows, {last:.1%} "
            "in the last). A long-run rate may not exist; do not trust the bound for the future."
        )
        return [Notice(code="drift", message=message)]

    def warnings(self, estimate: Estimate) -> list[Notice]:
        notices = self.drift()
        if self.power() > special.fdtri(SLOW, WAVES - SLOW, 0.99) * self.power(SLOW, WAVES) + 1e-18:
            message = (
                "The stream is short for how slowly its errors come and go, so the estimate may "
                "be too low. Use a longer one, or declare a mixing time."
            )
            notices.append(Notice(code="too_short", message=message))
        # Fractional losses that are never zero form one run, which says nothing about episodes.
        few_runs = self.episodes < 10 and (self.binary or self.losses.min() == 0)
        if few_runs or len(self) * self.mean / estimate.inflation < 5 or estimate.skew > 0.25:
            message = (
                "The errors come from few separate episodes, so one more or less would move the "
                "estimate a lot. Use a longer stream, or declare a mixing time."
            )
            notices.append(Notice(code="few_episodes", message=message))
        return notices


def estimate_difference(
    ours: Array, theirs: Array, failure_probability: float, label_persistence: float = 1.0
) -> EstimatedDifference:
    """Splitting the difference by sign keeps the skew of each part, which bursts create."""
    if ours.dtype.kind in "bu" and theirs.dtype.kind in "bu":
        parts = ours > theirs, theirs > ours
    else:
        difference = ours.astype(np.float64) - theirs
        parts = np.maximum(difference, 0), np.maximum(-difference, 0)
    worse, better = Stream(parts[0], label_persistence), Stream(parts[1])
    a, b = worse.waves[:SLOW], better.waves[:SLOW]
    scale = float(np.linalg.norm(a) * np.linalg.norm(b))
    return EstimatedDifference(
        worse=worse.estimate(failure_probability),
        not_better=better.flipped().estimate(failure_probability),
        correlation=float(np.clip(a @ b / scale, -1, 1)) if scale > 1e-18 else 0.0,
    )
