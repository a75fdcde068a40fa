"""From "these rows are flagged, and the fit cost that many nats" to a bound on the risk.

This is Occam's or the PAC-Bayes kl bound for independent rows and groups, and Theorem P for a
mixing stream. The layout is fixed from the dependence and the number of rows alone.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from seqcert.arrays import Array
from seqcert.bounds.allowance import COUPLING_SHARE, allowance, efficiency, spectral_lags
from seqcert.bounds.rules import Chernoff
from seqcert.dependence import Dependence, Groups, Profile
from seqcert.errors import InputError, NotApplicable
from seqcert.inequalities import coupling_slack

DRAW_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Layout:
    """The `rows` that count: `lag` interleaved strands of `count` rows, or `count` groups."""

    rows: Array | slice
    count: int
    left: float
    spent: dict[str, float]
    lag: int = 1
    operator_norm: float = 0.0
    slack: float = 0.0
    mixing: bool = False
    lag_choices: int = 1  # above 1 if the lag depends on a fitted chain
    row_weights: Array | None = None  # they average to 1

    def mean(self, flags: Array) -> float:
        """Of values for the counted rows."""
        return min(1.0, float(np.average(flags, weights=self.row_weights)))

    def rule(
        self, mean: float, nats: Mapping[str, float], share: float = 1.0, posterior: bool = False
    ) -> Chernoff:
        """`posterior` says that `nats` holds a KL divergence rather than a code length."""
        nats = dict(nats)
        if posterior or self.mixing:
            # 2 sqrt(m) bounds the moment at every m >= 1 (docs/mathematics.md, Theorem P).
            nats["PAC-Bayes constant"] = math.log(2 * math.sqrt(max(1, self.count)))
        if self.lag_choices > 1:
            nats["choice of lag"] = math.log(self.lag_choices)
        return Chernoff(
            mean=mean,
            count=self.count,
            lag=self.lag,
            skipped=self.rows.start if isinstance(self.rows, slice) else 0,
            operator_norm=self.operator_norm,
            slack=self.slack,
            nats=nats,
            failure_probability=self.left * share,
        )

    def sampled_rule(
        self, mean: float, draws: int, nats: Mapping[str, float], share: float = 1.0
    ) -> Chernoff:
        """For a posterior whose mean loss was measured with that many independent draws."""
        rule = self.rule(mean, nats, share * (1 - DRAW_SHARE), posterior=True)
        sampling = {"draws": draws, "draw_failure_probability": self.left * share * DRAW_SHARE}
        return rule.model_copy(update=sampling)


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


def _group_layout(groups: Groups, unseen: Array, failure_probability: float) -> Layout:
    if groups.weighting != "equal":
        raise NotApplicable("Bounds from training data weight groups equally. Use that weighting.")
    untouched = groups.totals(~unseen) == 0
    rows = np.flatnonzero(untouched[groups.codes])
    if not len(rows):
        raise NotApplicable("The prior has seen every group. Train it with the same groups.")
    weights = len(rows) / untouched.sum() / groups.sizes[groups.codes[rows]]
    return Layout(rows, int(untouched.sum()), failure_probability, {}, row_weights=weights)


def layout(
    dependence: Dependence, rows: int, failure_probability: float, seen: Array | None = None
) -> Layout:
    """Lay out `rows` rows, leaving out those that the prior has `seen` (a mask)."""
    unseen = np.ones(rows, bool) if seen is None else ~seen
    if not unseen.any():
        raise InputError("No rows are left after the prior's. Lower the prior's share.")
    if isinstance(dependence, Groups):
        return _group_layout(dependence, unseen, failure_probability)
    prefix = rows - int(unseen.sum())
    given = allowance(dependence, rows, failure_probability, prefix)
    profile = given.profile
    if profile is None:
        kept = slice(0, rows) if seen is None else np.flatnonzero(unseen)
        return Layout(kept, rows - prefix, failure_probability, {})
    if unseen[:prefix].any():
        raise NotApplicable(
            "Under mixing the prior must come from the start of the stream, but this one saw "
            "rows throughout. Train again with the same dependence."
        )
    choices = len(profile.lags(rows)) if profile.fits else 1
    start, left, spent = given.skipped, given.left, given.spent
    lag, norm, slack = 1, 1.0, 0.0
    if given.spectral:
        options = spectral_lags(profile, rows - start)
        lag, norm = max(options, key=lambda option: efficiency(*option), default=(lag, norm))
    elif not profile.fits:
        coupling = COUPLING_SHARE * left
        skip = bool(prefix) or not profile.stationary
        if coupled := coupled_lag(profile, rows - start, coupling, skip):
            lag, norm, start = coupled, 0.0, start + coupled * skip
            slack = coupling_slack((rows - start) // lag * lag, profile.beta(lag), coupling)
            left, spent = left - coupling, {**spent, "coupling": coupling}
    count = (rows - start) // lag
    kept = slice(start, start + count * lag)
    return Layout(kept, count, left, spent, lag, norm, slack, True, choices)
