"""The random series from which the audit's processes are built."""

import math
from collections.abc import Callable

import numpy as np

from seqcert._core.arrays import Array


def alternating(
    steps: int, first: bool, lengths: Callable[[bool, int], Array], mean_cycle: float
) -> Array:
    """Spells that alternate between two states, which is much faster than single steps."""
    spells: list[Array] = []
    while sum(int(part.sum()) for part in spells) < steps:
        count = int(steps / mean_cycle) + 16
        spells.append(np.column_stack([lengths(first, count), lengths(not first, count)]).ravel())
    ends = np.minimum(np.cumsum(np.concatenate(spells)), steps)
    return np.repeat(np.arange(len(ends)) % 2 != first, np.diff(ends, prepend=0))


def two_state(enter: float, leave: float, steps: int, rng: np.random.Generator) -> Array:
    """A stationary chain that turns on and off with those chances."""
    first = bool(rng.random() < enter / (enter + leave))
    return alternating(
        steps, first, lambda on, n: rng.geometric(leave if on else enter, n), 1 / enter + 1 / leave
    )


def autoregressive(memory: float, steps: int, rng: np.random.Generator) -> Array:
    """A stationary Gaussian AR(1) of variance 1. Its operator norm is its `memory`."""
    values = rng.standard_normal(steps)
    values[1:] *= math.sqrt(1 - memory**2)
    lag = 1
    while lag < steps and memory**lag > 1e-17:  # the recursion, by doubling
        values[lag:] += memory**lag * values[:-lag]
        lag *= 2
    return values
