"""Upper limits on the mean of held-out losses, one for each kind of dependence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqcert.arrays import Array
from seqcert.bounds.allowance import Allowance, spectral_lags
from seqcert.bounds.rules import Betting, Binomial, Chernoff, Dobrushin, Estimate
from seqcert.bounds.spectrum import FEWEST_ROWS, Stream
from seqcert.dependence import Dependence, Groups, Independent, Profile
from seqcert.errors import NotApplicable

HoldoutRule = Binomial | Chernoff | Dobrushin | Betting | Estimate

_MANY_GROUPS = 2500  # from here on, the best bet can lie below the least evenly spaced one
_OUTSIZED_GROUPS = 5  # a stake that is sized for one group costs about as much as six of them


def betting(
    groups: Groups, totals: Array, sizes: Array, cap: int | None, failure_probability: float
) -> Betting:
    """Groups weighted by size over `cap`, or equally if there is none. Empty groups are skipped.

    Rows beyond the cap count as wrong, which is sound only for sizes that were fixed in advance.
    """
    totals, sizes = totals[sizes > 0], sizes[sizes > 0]
    weights = np.ones(len(sizes)) if cap is None else np.minimum(1, sizes / cap)
    conceded = 0.0 if cap is None else float(np.maximum(sizes - cap, 0).sum() / sizes.sum())
    pairs, repeats = np.unique(np.minimum(1, totals / sizes) + 1j * weights, return_counts=True)
    # The bets may depend on the number of groups, which is fixed in advance, and on nothing else.
    count = len(groups.sizes)
    return Betting(
        means=tuple(pairs.real.tolist()),
        weights=tuple(pairs.imag.tolist()),
        repeats=tuple(repeats.tolist()),
        least_bet=0.25 / math.sqrt(count) if groups.tuned_bets and count >= _MANY_GROUPS else None,
        conceded=conceded,
        failure_probability=failure_probability,
    )


def _weight_cap(groups: Groups) -> int | None:
    """The most rows that one group is weighted by. It reads the sizes, never the losses."""
    if groups.weighting == "equal":
        return None
    if groups.size_cap is None and groups.tuned_bets and len(groups.sizes) > _OUTSIZED_GROUPS:
        usual = int(np.sort(groups.sizes)[-1 - _OUTSIZED_GROUPS])
        conceded = np.maximum(groups.sizes - usual, 0).sum()
        if groups.largest > 3 * usual and 2 * conceded < len(groups.codes):
            return usual
    return groups.largest


def spectral_limit(
    mean: float, rows: int, profile: Profile, failure_probability: float, skipped: int = 0
) -> Chernoff | Dobrushin:
    """The best lag and rule. Their failures are nested half-lines, so choosing costs nothing."""

    def strands(lag: int) -> dict[str, Any]:
        shared = {"mean": mean, "skipped": skipped, "failure_probability": failure_probability}
        return {"count": rows // lag, "lag": lag, **shared}

    def by_norm(lag: int, norm: float) -> Chernoff:
        return Chernoff(**strands(lag), operator_norm=norm)

    if cases := profile.cases():
        return max((by_norm(*case) for case in cases), key=Chernoff.value)
    if (signed := profile.signed_norm()) is not None:
        return by_norm(1, signed)
    options: list[Chernoff | Dobrushin] = [by_norm(1, 1.0)]
    for lag, norm in spectral_lags(profile, rows):
        options.append(by_norm(lag, norm))
        if 0 < (dbar := profile.dbar(lag)) < 1:
            options.append(Dobrushin(**strands(lag), dbar=dbar))
    return min(options, key=lambda rule: rule.value())


def _coupled_limits(losses: Array, profile: Profile, left: float) -> Iterator[Chernoff]:
    """Only beta is known: each row is coupled to an independent copy, at a cost in probability."""
    rows = len(losses)
    total = float(losses.sum(dtype=np.float64))
    yield Chernoff(mean=min(1.0, total / rows), count=0, failure_probability=left)
    options = []
    for lag in profile.lags(rows - 1):
        if (coupling := (rows - lag) * profile.beta(lag)) < left:
            options.append((lag, coupling))
            if coupling < left / 1000:
                break
    # From another start the first rows are not coupled. All lags drop the same ones, so that
    # they bound one mean and choosing among them stays free.
    skipped = 0
    if not profile.stationary and options:
        skipped = rows // 10 if profile.fits else options[-1][0]
        options = [(lag, coupling) for lag, coupling in options if lag <= skipped]
    mean = min(1.0, float(losses[skipped:].mean(dtype=np.float64)))
    for lag, coupling in options:
        yield Chernoff(
            mean=mean,
            count=(rows - skipped) // lag,
            lag=lag,
            skipped=skipped,
            failure_probability=left - coupling,
        )


@dataclass(frozen=True)
class Limiter:
    """Makes limits for streams that share a dependence, and so share what it costs."""

    dependence: Dependence | None
    allowance: Allowance

    def upper(self, stream: Stream, share: float = 1.0) -> HoldoutRule:
        """A limit that uses that share of the failure probability that is left."""
        left, dependence = self.allowance.left * share, self.dependence
        if dependence is None:
            if len(stream) < FEWEST_ROWS:
                raise NotApplicable(
                    f"{len(stream)} rows are too few to estimate dependence from; that takes "
                    f"{FEWEST_ROWS}. Add rows, or declare it (--iid, --groups, --mixing-time)."
                )
            return stream.estimate(left)
        if isinstance(dependence, Groups):
            totals, cap = dependence.totals(stream.losses), _weight_cap(dependence)
            return betting(dependence, totals, dependence.sizes, cap, left)
        if isinstance(dependence, Independent):
            if stream.binary:
                errors = int(np.count_nonzero(stream.losses))
                return Binomial(errors=errors, trials=len(stream), failure_probability=left)
            return Chernoff(mean=stream.mean, count=len(stream), failure_probability=left)
        profile, skipped = self.allowance.profile, self.allowance.skipped
        assert profile is not None
        if not self.allowance.spectral:
            return min(_coupled_limits(stream.losses, profile, left), key=Chernoff.value)
        kept = Stream(stream.losses[skipped:]) if skipped else stream
        return spectral_limit(kept.mean, len(kept), profile, left, skipped)
