"""How close hidden states come to +-1, gathered in one streaming pass."""

from collections import deque
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import NotApplicable
from seqcert.nets.architecture import Direction
from seqcert.nets.equations import Batch
from seqcert.nets.net import Net
from seqcert.nets.passes import map_batches
from seqcert.nets.points import Points
from seqcert.nets.predictor import Predictor
from seqcert.nets.sequences import Sample

BINS = 40


@dataclass(frozen=True, eq=False)
class LayerSaturation:
    """One direction of one layer. A value is saturated if its magnitude is above the threshold."""

    name: str
    histogram: Array  # of the hidden values, over [-1, 1]; larger ones join the outer bins
    saturated: int  # how many values were
    least: Array  # beta of each sequence: its least magnitude
    window_least: Array  # DS beta of each sequence: the least, over windows, of a unit's peak
    run_counts: Array  # [k]: (sequence, unit) pairs whose longest unsaturated run is k
    longest_runs: Array  # of each unit, over all sequences

    @property
    def saturated_share(self) -> float:
        return self.saturated / max(1, int(self.histogram.sum()))


class _Tally:
    """The statistics of one direction on one batch."""

    def __init__(self, direction: Direction, batch: Batch, threshold: float, window: int) -> None:
        shape = (direction.size, len(batch.lengths))
        self.threshold = threshold
        self.pair_counts = np.zeros(256 * (BINS + 2), np.int64)
        self.unsaturated = 0
        self.least, self.window_least = np.ones(shape, np.float32), np.ones(shape, np.float32)
        self.recent: deque[Array] = deque(maxlen=window)
        self.run = np.zeros(shape, np.min_scalar_type(len(batch.x)))
        self.longest = self.run.copy()
        self._bins = np.full(shape[0] * shape[1] + 1, BINS + 1, np.uint8)

    def add(self, hidden: Array, active: Array | None) -> None:
        sizes = np.abs(hidden)
        bins = self._bins[: hidden.size].reshape(hidden.shape)
        scaled = hidden * np.float32(BINS / 2)
        scaled += BINS / 2
        bins[...] = np.clip(scaled, 0, BINS - 1, out=scaled)
        if active is not None:
            sizes[:, ~active], bins[:, ~active] = np.inf, BINS
        # Counting two bins at once, as one 16-bit number, halves the slowest part of the pass.
        pairs = self._bins[: (hidden.size + 1) // 2 * 2].view("<u2")
        self.pair_counts += np.bincount(pairs, minlength=len(self.pair_counts))
        np.minimum(self.least, sizes, out=self.least)
        below = sizes <= self.threshold
        self.unsaturated += int(np.count_nonzero(below))
        self.run += 1
        self.run *= below.view(np.uint8)
        np.maximum(self.longest, self.run, out=self.longest)
        # Padding is infinite, so it never lowers a window's peak.
        self.recent.append(sizes)
        if len(self.recent) == self.recent.maxlen:
            peak = sizes
            for earlier in list(self.recent)[:-1]:
                peak = np.maximum(peak, earlier)
            np.minimum(self.window_least, peak, out=self.window_least)

    def result(self, name: str) -> LayerSaturation:
        pairs = self.pair_counts.reshape(BINS + 2, 256)
        histogram = pairs.sum(axis=0)[:BINS] + pairs.sum(axis=1)[:BINS]
        return LayerSaturation(
            name,
            histogram,
            int(histogram.sum()) - self.unsaturated,
            self.least.min(axis=0),
            self.window_least.min(axis=0),
            np.bincount(self.longest.ravel()),
            self.longest.max(axis=1).astype(np.int64),
        )


def _name(direction: Direction) -> str:
    return f"layer {direction.layer + 1}" + (" backward" if direction.backward else "")


def _tally(net: Net, threshold: float, window: int, batch: Batch) -> list[LayerSaturation]:
    tallies = {d: _Tally(d, batch, threshold, window) for d in net.directions}
    Points(net.weights).scores(net, batch, lambda d, hidden, active: tallies[d].add(hidden, active))
    return [tally.result(_name(direction)) for direction, tally in tallies.items()]


def recurrent_net(model: Predictor) -> Net:
    if not isinstance(model, Net) or not model.layers:
        raise NotApplicable("Saturation is measured on deterministic recurrent nets.")
    return model


def measure(net: Net, sample: Sample, threshold: float, window: int) -> list[LayerSaturation]:
    """The statistics of each direction of each layer."""
    rows, longest = len(sample), int(sample.lengths.max())
    totals = [
        LayerSaturation(
            _name(d),
            np.zeros(BINS, np.int64),
            0,
            np.ones(rows, np.float32),
            np.ones(rows, np.float32),
            np.zeros(longest + 1, np.int64),
            np.zeros(d.size, np.int64),
        )
        for d in net.directions
    ]
    saturated = [0] * len(totals)
    function = partial(_tally, net, threshold, window)
    for cut, parts in map_batches(function, sample, net.batch_rows, "Measuring", net.kept_per_step):
        for index, (total, part) in enumerate(zip(totals, parts, strict=True)):
            total.histogram[:] += part.histogram
            total.least[cut], total.window_least[cut] = part.least, part.window_least
            total.run_counts[: len(part.run_counts)] += part.run_counts
            np.maximum(total.longest_runs, part.longest_runs, out=total.longest_runs)
            saturated[index] += part.saturated
    return [replace(total, saturated=count) for total, count in zip(totals, saturated, strict=True)]
