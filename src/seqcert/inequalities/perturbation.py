"""The repaired stable and saturated bound, for a simple recurrent net in real arithmetic."""

import math
from dataclasses import dataclass

import numpy as np

from seqcert._core.arrays import Array
from seqcert.inequalities.codes import GRID
from seqcert.nets.lattice import STEPS, WIDTHS
from seqcert.nets.srn import SRN, Trace

NOISES = tuple(step / 2 for step in STEPS)  # rho = 2^(-i/4)


@dataclass(frozen=True)
class Perturbation:
    """All perturbations of a net that Gaussian noise of that size stays within half the time."""

    srn: SRN
    noise: float  # rho
    input_norm: float  # B

    @property
    def injected(self) -> tuple[float, float]:
        """The most that a perturbation adds to a step (e_h), and to the logits (e_o)."""
        hidden, inputs = self.srn.U.shape
        tail = math.sqrt(2 * math.log(4))
        step = math.sqrt(hidden) + math.sqrt(inputs + hidden + 1) + tail
        output = math.sqrt(len(self.srn.V)) + math.sqrt(hidden + 1) + tail
        return (
            2 * self.noise * step * math.sqrt(self.input_norm**2 + hidden + 1),
            2 * self.noise * output * math.sqrt(hidden + 1),
        )

    def deviation(self, least_preactivation: Array) -> Array:
        """Dev: how far any state can move, for each sequence; infinite if it may not settle."""
        injected, norm = self.injected[0], self.srn.recurrent_norm
        best = np.full(len(least_preactivation), injected / (1 - norm) if norm < 1 else np.inf)
        for reach in injected * 2 ** (np.arange(65) / 8):
            slope = np.cosh(np.clip(least_preactivation - reach, 0, 300)) ** -2.0
            closes = injected + norm * slope * reach <= reach
            best = np.where(closes, np.minimum(best, slope * reach), best)
        return best

    def flagged(self, trace: Trace, y: Array) -> Array:
        deviation = self.deviation(trace.least_preactivation)
        rows, scores, output = self.srn.V, trace.scores, math.sqrt(2) * self.injected[1]
        if len(rows) == 1:
            rows, scores = np.vstack([0 * rows, rows]), np.hstack([0 * scores, scores])
            output = self.injected[1]
        index = np.arange(len(y))
        distances = np.linalg.norm(rows[:, None] - rows, axis=2)[y]
        settled = np.isfinite(deviation)
        needed = distances * np.where(settled, deviation, 0)[:, None] + output
        room = scores[index, y][:, None] - scores - needed * (1 + 1e-9)
        room[index, y] = np.inf
        return ~(settled & (room.min(axis=1) > 0))

    def divergence(self, width: float) -> float:
        """KL of the truncated posterior from N(0, width^2 I), for width >= noise."""
        count, ratio = self.srn.size, self.noise / width
        shrink = (1 - ratio**2) * (count - math.sqrt(2 * count)) / 2
        shift = self.srn.squared_norm / (2 * width**2)
        return -count * math.log(ratio) + shift - shrink + math.log(2)

    def nats(self) -> dict[str, float]:
        least = min(self.divergence(width) for width in WIDTHS if width >= self.noise)
        return {"KL": least, "noise and prior width": GRID}
