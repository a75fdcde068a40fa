"""Upper limits on the mean of held-out losses, one for each kind of dependence."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from seqcert.arrays import Array
from seqcert.bounds.allowance import Allowance, spectral_lags
from seqcert.bounds.rules import Betting, Binomial, Chernoff, Estimate
from seqcert.bounds.spectrum import FEWEST_ROWS, Stream
from seqcert.dependence import Dependence, Groups, Independent, Profile
from seqcert.errors import NotApplicable

HoldoutRule = Binomial | Chernoff | Betting | Estimate


def betting(totals: Array, sizes: Array, cap: int | None, failure_probability: float) -> Betting:
    """Groups weighted by size over `cap`, or equally if there is none. Empty groups are skipped."""
    totals, sizes = totals[sizes > 0], sizes[sizes > 0]
    weights = np.ones(len(sizes)) if cap is None else sizes / cap
    pairs, repeats = np.unique(np.minimum(1, totals / sizes) + 1j * weights, return_counts=True)
    return Betting(
        means=tuple(pairs.real.tolist()),
        weights=tuple(pairs.imag.tolist()),
        repeats=tuple(repeats.tolist()),
        failure_probability=failure_probability,
    )


def spectral_limit(
    mean: float, rows: int, profile: Profile, failure_probability: float, skipped: int = 0
) -> Chernoff:
    """The best lag. The lags' failures are nested half-lines, so choosing costs nothing."""

    def rule(lag: int, norm: float) -> Chernoff:
        return Chernoff(
            mean=mean,
            count=rows // lag,
            lag=lag,
            skipped=skipped,
            operator_norm=norm,
            failure_probability=failure_probability,
        )

    if cases := profile.cases():
        return max((rule(*case) for case in cases), key=Chernoff.value)
    signed = profile.signed_norm()
    options = [(1, 1.0), *spectral_lags(profile, rows)] if signed is None else [(1, signed)]
    return min((rule(*option) for option in options), key=Chernoff.value)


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
            cap = dependence.largest if dependence.weighting == "size" else None
            return betting(dependence.totals(stream.losses), dependence.sizes, cap, left)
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
