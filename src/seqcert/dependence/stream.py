"""What a column of values shows of its own dependence, read from its slowest cosine waves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqcert._core.arrays import CHUNK, Array
from seqcert._core.labels import count_codes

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
    widths = [1 << i for i in range(max(1, (n // WAVES).bit_length()))]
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
        return len(self) * min(slow, 1 / self.label_inflation)

    @property
    def label_inflation(self) -> float:
        # With few episodes the losses cannot show how long one lasts, but the labels can.
        return 1 + (self.label_persistence - 1) / (1 + self.episodes) ** 2

    def flipped(self) -> "Stream":
        flipped = self.losses == 0 if self.binary else 1 - self.losses
        return Stream(flipped, self.label_persistence)
