"""What a dependence takes from the failure probability and the rows, before any bound is made."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from seqcert.dependence import Dependence, Mixing, Profile
from seqcert.errors import NotApplicable
from seqcert.inequalities import SAFETY, least_integer

FIT_SHARE = 0.2
GAP_SHARE = 0.05
COUPLING_SHARE = 0.2
_NEEDS_DISTANCE = (
    "A gap alone does not bound total variation: add the rarest state's probability "
    "(--least-mass), or declare a mixing time or a kernel."
)


@dataclass(frozen=True)
class Allowance:
    """`left` is for the bounds; `spent` names the rest; the first `skipped` rows are not used."""

    left: float
    spent: dict[str, float]
    skipped: int = 0
    profile: Profile | None = None
    spectral: bool = True  # otherwise only beta is known, and coupling needs no separate gap


def spectral_lags(profile: Profile, rows: int) -> Iterator[tuple[int, float]]:
    """(lag, operator norm) pairs, until longer lags can no longer pay."""
    best = 0.0
    for lag in profile.lags(rows):
        if lag * best > 2:
            return
        if (norm := profile.operator_norm(lag)) < 1 - 1e-14:
            best = max(best, efficiency(lag, norm))
            yield lag, norm


def efficiency(lag: int, norm: float) -> float:
    """About how many independent rows one row is worth."""
    return (1 - norm) / ((1 + norm) * lag)


def fit_allowance(mixing: Mixing[object], failure_probability: float) -> Allowance:
    profile = mixing.profile
    if not profile.fits:
        return Allowance(failure_probability, {}, 0, profile)
    share = FIT_SHARE * failure_probability
    limited = profile.at(share / profile.fits)
    return Allowance(failure_probability - share, {"fitted chain": share}, 0, limited)


def _finite_prior_gap(profile: Profile, rows: int, prior_nats: float, share: float) -> float:
    """A gap g with lambda_g sqrt(N) / 2 <= share, for a prior with N = exp(`prior_nats`) values.

    That bounds how far the prior is from independent of the later rows, from a stationary start.
    It is no beta of the process. lambda_g would underflow, so it is bounded by powers, in logs.
    """
    if not profile.stationary or prior_nats == math.inf:
        return math.inf
    needed = (prior_nats / 2 - math.log(2 * share)) * (1 + SAFETY)
    gaps = (
        lag * (math.ceil(needed / -math.log(norm)) if norm else 1)
        for lag, norm in spectral_lags(profile, rows)
    )
    return min(gaps, default=math.inf)


def _gap(profile: Profile, rows: int, prefix: int, prior_nats: float, share: float) -> int:
    """The rows to skip, after which the start or the prefix matters with chance at most `share`."""
    distance, most = profile.beta if prefix else profile.start_distance, rows - prefix - 1
    if profile.fits:  # a gap that depended on the fit would depend on the data
        gap: int | None = max(1, (rows - prefix) // 10)
        gap = gap if gap and distance(gap) <= share else None
    else:
        gap = least_integer(lambda steps: distance(steps) <= share, most)
    if gap is not None:
        return gap
    fix = _NEEDS_DISTANCE if distance(10**12) >= 1 else "It needs more rows."
    if prefix and not profile.fits:
        if (finite := _finite_prior_gap(profile, rows, prior_nats, share)) <= most:
            return int(finite)
        if finite < math.inf and fix == _NEEDS_DISTANCE:
            fix = f"A prior of this size needs {finite:,} rows after them. {fix}"
    what = "the rows that trained the prior" if prefix else "its start"
    raise NotApplicable(f"The stream cannot be shown to forget {what}. {fix}")


def allowance(
    dependence: Dependence,
    rows: int,
    failure_probability: float,
    prefix: int = 0,
    prior_nats: float = math.inf,
) -> Allowance:
    """Pay for a fit, and skip rows until the start, or a prior's `prefix`, is forgotten.

    `prior_nats` is the log of the number of values that all that is taken from the prefix can have.
    """
    if not isinstance(dependence, Mixing):
        return Allowance(failure_probability, {}, prefix)
    fit = fit_allowance(dependence, failure_probability)
    profile = fit.profile
    assert profile is not None
    if not any(spectral_lags(profile, rows)) and not profile.cases():
        return Allowance(fit.left, fit.spent, prefix, profile, spectral=False)
    if profile.stationary and not prefix:
        return fit
    share = GAP_SHARE * failure_probability
    gap = _gap(profile, rows, prefix, prior_nats, share)
    return Allowance(fit.left - share, {**fit.spent, "gap": share}, prefix + gap, profile)


def needs_beta(profile: Profile, rows: int) -> None:
    if profile.beta(max(1, rows)) >= 1:
        fix = _NEEDS_DISTANCE if profile.beta(10**12) >= 1 else "It needs more rows."
        raise NotApplicable(f"This bound needs the stream's beta-mixing rate. {fix}")
