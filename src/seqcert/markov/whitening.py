"""A linear Gaussian process in coordinates where its stationary covariance is the identity.

Smooth series make that covariance nearly singular, and the directions that float64 then loses are
the slowest ones. So each result is verified, and worked out again in more digits if need be.
"""

import decimal
import math
import warnings
from dataclasses import dataclass

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import NotApplicable

_FLOAT64_ERROR = 2e-10  # past this, more digits are worth their time
_LARGEST_ERROR = 1e-4
_PRECISE_STATES = 40  # more would take minutes
_DIGITS = 200
_ABSENT = decimal.Decimal("1e-120")  # of a coordinate's variance; less is rounding of an exact zero
_DOUBLINGS = 64


@dataclass(frozen=True, eq=False)
class Whitened:
    """The state is `colour` @ z, and z' = `transition` @ z + noise.

    The true covariance of z is within `error` of the identity, in spectral norm.
    """

    transition: Array
    colour: Array
    error: float


def _verified(transition: Array, noise: Array, colour: Array) -> Whitened:
    """If A A' + N = I + R, the covariance is I plus the sum over k of A^k R A'^k."""
    size = len(transition)
    residual = np.linalg.norm(transition @ transition.T + noise - np.eye(size)) + size * 2.0**-52
    total, power = np.eye(size), transition
    for _ in range(_DOUBLINGS):
        total, power = total + power @ total @ power.T, power @ power
        if (rest := np.linalg.norm(power) ** 2) < 1e-6:
            return Whitened(transition, colour, residual * np.linalg.norm(total, 2) / (1 - rest))
    return Whitened(transition, colour, math.inf)


def _in_float64(transition: Array, noise: Array) -> Whitened | None:
    """None if any direction looks absent: in float64 that cannot be told from a faint one."""
    from scipy.linalg import solve_discrete_lyapunov

    try:
        covariance = solve_discrete_lyapunov(transition, noise)
        scale = np.sqrt(covariance.diagonal())
        # Correlations, so that a coordinate in small units is not taken for a faint direction.
        values, vectors = np.linalg.eigh(covariance / np.outer(scale, scale))
    except (np.linalg.LinAlgError, ValueError):
        return None
    if not values[0] > 1e-13 * values[-1]:
        return None
    roots = np.sqrt(values)
    whiten, colour = (vectors / roots).T / scale, scale[:, None] * vectors * roots
    return _verified(whiten @ transition @ colour, whiten @ noise @ whiten.T, colour)


def _stationary_covariance(transition: Array, noise: Array) -> Array | None:
    """The sum over k of A^k N A'^k, doubling the number of terms; None if it does not settle."""
    total, power = noise, transition
    for _ in range(_DOUBLINGS):
        total, power = total + power @ total @ power.T, power @ power
        if (largest := np.abs(power).max()) < _ABSENT**2:
            return total
        if largest > 10**400:
            break
    return None


def _cholesky(covariance: Array) -> tuple[Array, list[int]]:
    """L with L L' = covariance and one column for each direction there is; and their pivots."""
    rest, columns, pivots = covariance, list[Array](), list[int]()
    variances = [value if value > 0 else 1 for value in covariance.diagonal()]
    while True:
        shares = rest.diagonal() / variances
        if shares[pivot := int(shares.argmax())] <= _ABSENT:
            return np.column_stack(columns), pivots
        columns.append(rest[:, pivot] / rest[pivot, pivot].sqrt())
        pivots.append(pivot)
        rest = rest - np.outer(columns[-1], columns[-1])


def _solve_lower(triangle: Array, values: Array) -> Array:
    solution = values.copy()
    for row in range(len(triangle)):
        solution[row] = (values[row] - triangle[row, :row] @ solution[:row]) / triangle[row, row]
    return solution


def _in_more_digits(transition: Array, noise: Array) -> Whitened | None:
    exact = np.vectorize(decimal.Decimal, otypes=[object])
    with decimal.localcontext(decimal.Context(prec=_DIGITS)):
        transition, noise = exact(transition), exact(noise)
        if (covariance := _stationary_covariance(transition, noise)) is None:
            return None
        colour, pivots = _cholesky(covariance)
        moves = _solve_lower(colour[pivots], (transition @ colour)[pivots])
        half = _solve_lower(colour[pivots], noise[np.ix_(pivots, pivots)])
        parts = moves, _solve_lower(colour[pivots], half.T), colour
    return _verified(*(part.astype(np.float64) for part in parts))


def whitened(transition: Array, noise: Array) -> Whitened:
    """For state' = transition @ state + Gaussian noise with the covariance `noise`."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about conditioning, which the verification measures
        result = _in_float64(transition, noise)
        doubtful = result is None or not result.error <= _FLOAT64_ERROR
        if doubtful and len(transition) <= _PRECISE_STATES:
            result = _in_more_digits(transition, noise)
    if result is None or not result.error <= _LARGEST_ERROR:
        raise NotApplicable(
            "The process is too close to a unit root, or to one of lower order, for its mixing "
            "to be computed reliably. Lower the order, cancel common roots, or declare a gap."
        )
    return result
