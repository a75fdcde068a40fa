"""What mixing costs before any bound is made: the lag between rows, and the rows to skip."""

import math
from collections.abc import Iterator

from seqcert._core.errors import NotApplicable
from seqcert._core.integers import least_integer
from seqcert.dependence.profiles import Profile
from seqcert.inequalities.tails import SAFETY, coupling_slack

_NEEDS_DISTANCE = (
    "A gap alone does not bound total variation: add the rarest state's probability "
    "(`least_mass=`), or declare a mixing time or a kernel."
)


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


def coupled_lag(profile: Profile, rows: int, failure_probability: float, skip: bool) -> int | None:
    """The lag that minimises 2 eps + 10 / sqrt(m); with `skip`, one lag of rows is dropped."""
    best: tuple[float, int | None] = (math.inf, None)
    for lag in profile.lags(rows // (1 + skip)):
        count = rows // lag - skip
        if 10 / math.sqrt(count) > best[0]:
            break
        slack = coupling_slack(count * lag, profile.beta(lag), failure_probability)
        if (score := 2 * slack + 10 / math.sqrt(count)) < best[0] and slack < 1:
            best = score, lag
    return best[1]


def martingale_lag(profile: Profile, rows: int, skip: bool) -> int | None:
    best: tuple[float, int | None] = (math.inf, None)
    for lag in profile.lags(rows // (1 + skip)):
        if (noise := 6 / math.sqrt(rows // lag - skip)) > best[0]:
            break
        if (score := 2 * profile.beta(lag) + noise) < best[0]:
            best = score, lag
    return best[1]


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


def gap_rows(
    profile: Profile,
    rows: int,
    prefix: int,
    prior_nats: float,
    share: float,
    earlier: str = "the rows that trained the prior",
) -> int:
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
    what = earlier if prefix else "its start"
    raise NotApplicable(f"The stream cannot be shown to forget {what}. {fix}")


def needs_beta(profile: Profile, rows: int) -> None:
    if profile.beta(max(1, rows)) >= 1:
        fix = _NEEDS_DISTANCE if profile.beta(10**12) >= 1 else "It needs more rows."
        raise NotApplicable(f"This bound needs the stream's beta-mixing rate. {fix}")
