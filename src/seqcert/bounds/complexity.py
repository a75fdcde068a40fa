"""Valid upper bounds on empirical Rademacher and Gaussian complexities.

A complexity is E sup_f (1/m) sum e_i f(z_i), with no absolute value, averaged over `lag`
interleaved strands of m rows. Pass rows that are already cut to whole strands (`Strands.rows`).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import special

from seqcert.arrays import Array, as_floats, generator
from seqcert.errors import InputError, check_choice, check_count, check_fraction
from seqcert.labels import Labels

Multipliers = Literal["rademacher", "gaussian"]
_GAUSSIAN_TO_RADEMACHER = math.sqrt(math.pi / 2) * (1 + 1e-12)


@dataclass(frozen=True)
class Complexity:
    """An upper bound, which is wrong with at most `failure_probability`."""

    value: float
    multipliers: Multipliers = "rademacher"
    failure_probability: float = 0.0

    @property
    def rademacher(self) -> float:
        """The bound on the Rademacher complexity that follows."""
        return self.value * (_GAUSSIAN_TO_RADEMACHER if self.multipliers == "gaussian" else 1)


def _by_strand(values: Array, lag: int) -> Array:
    """(strands, rows of a strand, columns)."""
    lag = check_count("The lag", lag)
    if values.ndim != 2 or not values.size or len(values) % lag:
        raise InputError(f"Pass a (rows, columns) array whose rows fill {lag} equal strands.")
    return values.reshape(-1, lag, values.shape[1]).swapaxes(0, 1)


def massart_complexity(values: Any, *, lag: int = 1) -> Complexity:
    """A finite class, with `values[i, h]` the value of function h on row i."""
    strands = _by_strand(as_floats(values, "values"), lag)
    longest = np.linalg.norm(strands, axis=1).max(axis=1).mean()
    return Complexity(float(longest * math.sqrt(2 * math.log(strands.shape[2])) / strands.shape[1]))


def vc_complexity(dimension: int, strand_length: int) -> Complexity:
    """Functions to +-1 with that VC dimension."""
    ratio = check_count("The dimension", dimension) / check_count("The length", strand_length)
    return Complexity(min(1.0, math.sqrt(2 * ratio * (1 - math.log(ratio)))) if ratio <= 1 else 1.0)


def sign_function_complexity(states: Any, *, lag: int = 1) -> Complexity:
    """All functions from a finite state to +-1, exactly."""
    codes = Labels.of(states, "states").codes
    total = 0.0
    for strand in _by_strand(codes[:, None], lag):
        counts = np.unique(strand, return_counts=True)[1]
        half = (counts - 1) // 2
        logs = (
            special.gammaln(counts + 1) - special.gammaln(half + 1) - special.gammaln(counts - half)
        )
        total += float(np.exp(logs - (counts - 1) * math.log(2)).sum())
    return Complexity(total / len(codes) * (1 + 1e-7))


def _monte_carlo(
    strands: Array,
    supremum: Callable[[Array, Array], float],
    largest: float,
    multipliers: Multipliers,
    failure_probability: float,
    draws: int,
    seed: int,
) -> Complexity:
    """An exact supremum under random multipliers, plus its concentration term."""
    check_choice("multipliers", multipliers, ("rademacher", "gaussian"))
    check_fraction("The failure probability", failure_probability)
    rng, length = generator(seed, "multipliers"), strands.shape[1]
    total = 0.0
    for _ in range(check_count("draws", draws)):
        for strand in strands:
            noise = rng.standard_normal((length,))
            total += supremum(strand, noise if multipliers == "gaussian" else np.sign(noise))
    count = draws * len(strands) * length
    error = largest * math.sqrt(-2 * math.log(failure_probability) / count)
    return Complexity(max(0.0, total / count + error), multipliers, failure_probability)


def finite_class_complexity(
    values: Any,
    *,
    lag: int = 1,
    multipliers: Multipliers = "rademacher",
    failure_probability: float = 0.005,
    draws: int = 8,
    seed: int = 0,
) -> Complexity:
    """A finite class by Monte Carlo, with `values[i, h]` the value of function h on row i."""
    array = as_floats(values, "values")
    return _monte_carlo(
        _by_strand(array, lag),
        lambda strand, noise: float((noise @ strand).max()),
        float(np.abs(array).max()),
        *(multipliers, failure_probability, draws, seed),
    )


def linear_complexity(
    x: Any,
    *,
    radius: float = 1.0,
    norm: Literal[1, 2] = 2,
    lag: int = 1,
    multipliers: Multipliers = "rademacher",
) -> Complexity:
    """x -> w.x over the l1 or l2 ball of that radius. The bound holds for both multipliers."""
    array = as_floats(x, "x")
    if norm not in (1, 2) or not radius >= 0:
        raise InputError("Pass norm=1 or norm=2, and a radius that is not negative.")
    strands = _by_strand(array, lag)
    squares = (strands**2).sum(axis=1)
    best = squares.sum(axis=1)
    if norm == 1:  # Massart's bound on the signed coordinates; the l1 ball is inside the l2 one
        best = np.minimum(best, 2 * math.log(2 * array.shape[1]) * squares.max(axis=1))
    return Complexity(radius * float(np.sqrt(best).mean()) / strands.shape[1], multipliers)


def stump_complexity(
    x: Any,
    *,
    lag: int = 1,
    multipliers: Multipliers = "rademacher",
    failure_probability: float = 0.005,
    draws: int = 4,
    seed: int = 0,
) -> Complexity:
    """All +-1 threshold functions of one feature, the constants included."""

    def supremum(strand: Array, noise: Array) -> float:
        best = abs(noise.sum())
        for column in strand.T:
            order = np.argsort(column, kind="stable")
            cuts = np.cumsum(noise[order])[:-1][np.diff(column[order]) > 0]
            best = max(best, np.abs(2 * cuts - noise.sum()).max(initial=0))
        return float(best)

    strands = _by_strand(as_floats(x, "x"), lag)
    return _monte_carlo(strands, supremum, 1.0, multipliers, failure_probability, draws, seed)


# Lipschitz constant, whether it is odd once centred, and its value at 0.
ACTIVATIONS = {
    "none": (1.0, True, 0.0),
    "tanh": (1.0, True, 0.0),
    "relu": (1.0, False, 0.0),
    "sigmoid": (0.25, True, 0.5),
    "hard_sigmoid": (1 / 6, True, 0.5),
    "hard_sigmoid_keras2": (0.2, True, 0.5),
}


def network_complexity(
    inputs: Complexity, layers: Sequence[tuple[float, float, str]], strand_length: int
) -> Complexity:
    """Nets of any width, from the complexity of the signed inputs (`linear_complexity`, norm=1).

    Each layer is (largest row l1 norm, largest |bias|, activation), all fixed in advance.

    >>> layers = [(2, 0.5, "tanh"), (3, 0.25, "none")]
    >>> round(network_complexity(Complexity(0.01), layers, 10_000).value, 6)
    0.0775
    """
    value, factor, shift = inputs.rademacher, 1, 0.0
    for row_norm, bias, activation in layers:
        check_choice("activation", activation, ACTIVATIONS)
        slope, odd, at_zero = ACTIVATIONS[activation]
        value = factor * row_norm * value + (bias + row_norm * shift) / math.sqrt(strand_length)
        value, factor, shift = slope * value, 1 if odd else 2, at_zero
    return Complexity(value, "rademacher", inputs.failure_probability)
