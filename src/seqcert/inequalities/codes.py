"""Code lengths, in nats, of the things that a training run chooses."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from scipy import special

from seqcert._core.arrays import Array
from seqcert.nets.architecture import layer_of
from seqcert.nets.lattice import STEPS, WIDTHS

GRID = math.log(len(STEPS) * len(WIDTHS))
# Which arrays share a step and a prior width. The choice among the three is paid for.
SHARINGS: dict[str, Callable[[str], str]] = {"net": lambda _: "", "layer": layer_of, "array": str}


def bin_nats(integers: Array, ratio: Array | float) -> Array:
    """-log of the standard normal mass of ((J - 1/2) ratio, (J + 1/2) ratio), rounded up."""
    near, far = (np.abs(integers) - 0.5) * ratio, (np.abs(integers) + 0.5) * ratio
    upper, lower = special.log_ndtr(-near), special.log_ndtr(-far)
    # In a narrow bin the two tails cancel; the density at its far edge is a safe stand-in.
    flat = far**2 / 2 + math.log(2 * math.pi) / 2 - np.log(ratio)
    with np.errstate(divide="ignore", invalid="ignore"):
        exact = -upper - np.log(-np.expm1(lower - upper))
    reliable = upper - lower > 1e-6 * np.maximum(1, -upper)
    return np.where(reliable, np.minimum(exact + 1e-8, flat + 1e-8), flat + 1e-8)


def gaussian_code(integers: Array, step: float) -> tuple[float, int]:
    """The least code length over the grid of prior widths, and that width's index."""
    values, counts = np.unique(np.abs(integers), return_counts=True)
    # The length is least near the root mean square; any index gives a valid code.
    spread = step * math.sqrt(float(values**2 @ counts) / integers.size) + 1e-300
    centre = int(np.clip(round(4 * (4 - math.log2(spread))), 0, len(WIDTHS) - 1))
    indices = range(max(0, centre - 6), min(len(WIDTHS), centre + 7))
    lengths = bin_nats(values, step / np.array(WIDTHS)[indices, None]) @ counts
    return float(lengths.min()), indices[int(lengths.argmin())]


def lattice_nats(integers: Mapping[str, Array], steps: Mapping[str, int]) -> dict[str, float]:
    """The code of a lattice point or of its cell, under the cheapest sharing that fits."""
    options = []
    for group_of in SHARINGS.values():
        groups: dict[str, list[str]] = {}
        for name in integers:
            groups.setdefault(group_of(name), []).append(name)
        if all(len({steps[name] for name in names}) == 1 for names in groups.values()):
            weights = sum(
                gaussian_code(
                    np.concatenate([integers[name].ravel() for name in names]),
                    STEPS[steps[names[0]]],
                )[0]
                for names in groups.values()
            )
            grids = len(groups) * GRID + math.log(len(SHARINGS))
            options.append({"weights": weights, "steps and prior widths": grids})
    return min(options, key=lambda nats: sum(nats.values()))


def float_nats(weights: int, bits: int = 32) -> float:
    return weights * bits * math.log(2)


def dfa_nats(states: int, symbols: int, classes: int) -> float:
    """For an automaton whose states are all reachable, so that renamings can be pooled."""
    tables = states * (symbols * math.log(states) + math.log(classes))
    return math.log(states * (states + 1)) + tables - math.lgamma(states)
