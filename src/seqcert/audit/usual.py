"""The usual upper limits on a share, which the audit sets beside ours."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from seqcert._core.arrays import Array
from seqcert.inequalities.shares import Linearised
from seqcert.inequalities.tails import binomial_upper

_RESAMPLES = 200
_CUTS = 32


def summed(terms: Linearised, units: Array) -> Linearised:
    """With one row for each cutoff or subject."""
    codes = np.unique(units, return_inverse=True)[1]
    residuals, weights = (np.bincount(codes, v) for v in (terms.residuals, terms.weights))
    return Linearised(terms.mean, residuals, weights)


def _normal(terms: Linearised, variance: float, alpha: float) -> float:
    return float(terms.mean - special.ndtri(alpha) * math.sqrt(max(0, variance)) / terms.total)


def normal(terms: Linearised, alpha: float) -> float:
    """For independent rows. On the residuals of ROC AUC this is DeLong's limit."""
    return _normal(terms, float(terms.residuals @ terms.residuals), alpha)


def binomial(terms: Linearised, alpha: float) -> float:
    return binomial_upper(round(terms.mean * terms.total), round(terms.total), alpha)


def t_interval(terms: Linearised, alpha: float) -> float:
    """For a few independent rows, such as subjects' totals."""
    count = len(terms.residuals)
    error = math.sqrt(terms.residuals @ terms.residuals * count / (count - 1)) / terms.total
    return float(terms.mean - special.stdtrit(count - 1, alpha) * error)


def _lagged_products(values: Array, lags: int) -> Array:
    return np.array([values[lag:] @ values[: len(values) - lag] for lag in range(lags + 1)])


def hac(terms: Linearised, alpha: float) -> float:
    """Newey and West's variance, with the lags that statsmodels takes by default."""
    lags = int(4 * (len(terms.residuals) / 100) ** (2 / 9))
    products = _lagged_products(terms.residuals, lags)
    return _normal(
        terms, 2 * products @ (1 - np.arange(lags + 1) / (lags + 1)) - products[0], alpha
    )


def block_length(residuals: Array) -> int:
    """Politis and White's rule for circular blocks."""
    rows = len(residuals)
    quiet = max(5, int(math.log10(rows)))  # that many small correlations in a row end the memory
    most = min(rows - 1, math.ceil(math.sqrt(rows)) + quiet)
    products = _lagged_products(residuals, most)
    if not products[0]:
        return 1
    small = np.abs(products / products[0]) < 2 * math.sqrt(math.log10(rows) / rows)
    ends = (lag for lag in range(1, most - quiet + 1) if small[lag : lag + quiet].all())
    width = min(most, 2 * next(ends, most))
    lags = np.arange(1, width + 1)
    tapered = 2 * np.minimum(1, 2 * (1 - lags / width)) * products[lags]
    bias, variance = lags @ tapered, products[0] + tapered.sum()
    length = (1.5 * rows * (bias / variance) ** 2) ** (1 / 3) if variance else 1
    return max(1, math.ceil(min(length, 3 * math.sqrt(rows), rows / 3)))


def bootstrap(terms: Linearised, alpha: float, length: int, rng: np.random.Generator) -> float:
    """The percentile limit from circular blocks of that length.

    It resamples the residuals: exact for a share, and to first order for a ranking's metrics.
    """
    rows = len(terms.residuals)
    starts = rng.integers(rows, size=(_RESAMPLES, math.ceil(rows / length)))

    def totals(values: Array) -> Array:
        running = np.concatenate([[0], values, values[:length]]).cumsum()
        return (running[length:] - running[:-length])[starts].sum(axis=1)

    moves, weights = totals(terms.residuals), totals(terms.weights)
    return terms.mean + float(np.quantile(moves / np.where(weights, weights, np.inf), 1 - alpha))


def least_cut(
    values: Array, counted: Array, target: float, limit: Callable[[Linearised], float]
) -> float | None:
    """Walking down, the last cut at which the limit on the share above it meets the target."""
    descending, passed = -np.sort(-values[counted]), None
    if not len(descending):
        return None
    for rank in np.unique(np.arange(_CUTS + 1) * int(target * len(descending)) // _CUTS):
        above = counted & (values > descending[rank])
        share = above.sum() / len(descending)
        if limit(Linearised(share, above - share * counted, counted)) > target:
            break
        passed = float(descending[rank])
    return passed
