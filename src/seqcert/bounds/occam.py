"""From "these rows are flagged, and the fit cost that many nats" to a bound on the risk.

This is Occam's bound for a single predictor and Theorem P for a posterior, on independent rows,
groups or a mixing stream. The layout is fixed from the dependence and the number of rows alone.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from seqcert.arrays import Array
from seqcert.bounds.allowance import COUPLING_SHARE, allowance, efficiency, spectral_lags
from seqcert.bounds.rules import Chernoff
from seqcert.dependence import Dependence, Groups, Mixing, Profile
from seqcert.errors import GuardFailed, InputError, NotApplicable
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
    lag_choices: int = 1  # above 1 if the lag depends on a fitted chain
    row_weights: Array | None = None  # they average to 1

    def __post_init__(self) -> None:
        rows = self.rows.stop - self.rows.start if isinstance(self.rows, slice) else len(self.rows)
        if self.count * self.lag > rows:
            raise GuardFailed(f"{self.count * self.lag:,} units were counted in {rows:,} rows")

    def mean(self, flags: Array) -> float:
        """Of values for the counted rows."""
        return min(1.0, float(np.average(flags, weights=self.row_weights)))

    def rule(
        self, mean: float, nats: Mapping[str, float], share: float = 1.0, posterior: bool = False
    ) -> Chernoff:
        """`posterior` says that `nats` holds a KL divergence rather than a code length."""
        nats = dict(nats)
        if posterior:  # a code length needs only a union bound, under any dependence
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
    seen = groups.totals(~unseen)
    untouched = seen == 0
    if (seen[~untouched] < groups.sizes[~untouched]).any():
        # Leaving out every group that it touched would keep mostly the small ones.
        raise NotApplicable(
            "The prior has seen part of a group, but must be learned on whole groups. Train it "
            "again with these groups."
        )
    rows = np.flatnonzero(unseen)
    weights = len(rows) / untouched.sum() / groups.sizes[groups.codes[rows]]
    return Layout(rows, int(untouched.sum()), failure_probability, {}, row_weights=weights)


def split_name(dependence: Dependence) -> str:
    """How a prior's rows are chosen under this dependence, as a model records it."""
    if isinstance(dependence, Groups):
        return f"groups {dependence.fingerprint()}"
    return "prefix" if isinstance(dependence, Mixing) else "rows"


def check_split(recorded: str | None, dependence: Dependence) -> None:
    """Refuse a prior whose rows were chosen in a way that biases the rest under `dependence`.

    Groups may follow the labels, so even whole ones are no fair sample of rows, or of other groups.
    """
    wanted = split_name(dependence)
    if recorded not in (None, wanted) and (recorded, wanted) != ("prefix", "rows"):
        ways = {"rows": "single rows", "prefix": "the start of the stream"}
        raise NotApplicable(
            f"The prior was learned on {ways.get(str(recorded), 'groups of its own')}"
            f", but this dependence needs {ways.get(wanted, 'whole groups of this grouping')}. "
            "Train again with this dependence."
        )


def layout(
    dependence: Dependence,
    rows: int,
    failure_probability: float,
    seen: Array | None = None,
    prior_nats: float = math.inf,
) -> Layout:
    """Lay out `rows` rows, leaving out those that the prior has `seen` (a mask).

    `prior_nats` is the log of the number of values that the prior can take.
    """
    unseen = np.ones(rows, bool) if seen is None else ~seen
    if not unseen.any():
        raise InputError("No rows are left after the prior's. Lower the prior's share.")
    if isinstance(dependence, Groups):
        return _group_layout(dependence, unseen, failure_probability)
    prefix = rows - int(unseen.sum())
    if not isinstance(dependence, Mixing):
        kept = slice(0, rows) if seen is None else np.flatnonzero(unseen)
        return Layout(kept, rows - prefix, failure_probability, {})
    if unseen[:prefix].any():
        raise NotApplicable(
            "Under mixing the prior must come from the start of the stream, but this one saw "
            "rows throughout. Train again with the same dependence."
        )
    given = allowance(dependence, rows, failure_probability, prefix, prior_nats)
    profile = given.profile
    assert profile is not None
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
    return Layout(kept, count, left, spent, lag, norm, slack, choices)
