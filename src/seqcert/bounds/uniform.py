"""Bounds that hold for a whole class of losses on mixing data: Theorems R, M and P."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from seqcert.announce import announced
from seqcert.arrays import Array, as_floats
from seqcert.bounds.allowance import COUPLING_SHARE, fit_allowance, needs_beta
from seqcert.bounds.complexity import Complexity
from seqcert.bounds.occam import coupled_lag, layout
from seqcert.bounds.rules import Uniform
from seqcert.certificate import Notice
from seqcert.dependence import Dependence, Groups, Independent, Profile, check_dependence
from seqcert.errors import (
    InputError,
    NotApplicable,
    SeqcertWarning,
    check_choice,
    check_count,
    check_number,
)
from seqcert.errors import failure_probability as failure_of
from seqcert.inequalities import coupling_slack

MARGINS = tuple(2 ** (k / 4) for k in range(-20, 21))


@dataclass(frozen=True)
class Strands:
    """The rows that a uniform bound uses, as `lag` interleaved strands of `length` rows."""

    rows: slice
    lag: int
    length: int
    theorem: Literal["R", "M"]
    variance: float
    bias: float
    left: float
    spent: dict[str, float]
    lag_choices: int = 1
    warnings: tuple[Notice, ...] = ()

    def rule(
        self, mean: float, complexity: Complexity, scale: float, nats: Mapping[str, float]
    ) -> Uniform:
        """For losses whose Rademacher average is at most `scale` times `complexity`."""
        complexity.check_layout(self.lag, self.length)
        left = self.left - complexity.failure_probability * self.lag_choices
        if left <= 0:
            raise InputError("The complexity used up the failure probability. Give it less.")
        lags = {"choice of lag": math.log(self.lag_choices)} if self.lag_choices > 1 else {}
        return Uniform(
            theorem=self.theorem,
            mean=mean,
            complexity=2 * scale * complexity.rademacher,
            variance=self.variance,
            bias=self.bias,
            lag=self.lag,
            skipped=self.rows.start,
            nats={**nats, **lags},
            failure_probability=left,
        )


def dbar_sum(profile: Profile, most: int) -> float:
    """S: a bound on dbar(1) + dbar(2) + ..., infinite if dbar stays at 1 up to lag `most`."""
    best, total, lag = math.inf, 0.0, 1
    while lag <= most:
        spread = profile.dbar(lag)
        if spread < 1:
            best = min(best, (total + spread) / (1 - spread))
        if spread < 1e-6:
            break
        stride = 1 + lag // 32  # dbar never rises, so one value covers the lags that follow it
        total, lag = total + stride * spread, lag + stride
    return best


def martingale_time(spread_sum: float, rows: int) -> float:
    """tau*(n) = min over t of ceil(n / t) (t + S)^2 / n, which is least near t = S."""
    blocks = np.arange(max(1, int(spread_sum) - 1000), int(spread_sum) + 1000)
    return float((np.ceil(rows / blocks) * (blocks + spread_sum) ** 2).min() / rows)


def _martingale_lag(profile: Profile, rows: int, skip: bool) -> int | None:
    best: tuple[float, int | None] = (math.inf, None)
    for lag in profile.lags(rows // (1 + skip)):
        if (noise := 6 / math.sqrt(rows // lag - skip)) > best[0]:
            break
        if (score := 2 * profile.beta(lag) + noise) < best[0]:
            best = score, lag
    return best[1]


@announced
def strands(
    dependence: Dependence,
    rows: int,
    *,
    confidence: float = 0.95,
    theorem: Literal["R", "M"] | None = None,
    lag: int | None = None,
) -> Strands:
    """Lay out `rows` rows for Theorem R (needs beta) or M (needs dbar too; the default if known).

    Fix the theorem and the lag before looking at the data.
    """
    check_dependence(dependence)
    check_choice("theorem", theorem or "R", "RM")
    left, rows = failure_of(confidence), check_count("rows", rows)
    if isinstance(dependence, Groups):
        raise NotApplicable("Margin bounds need independent or mixing rows, not groups.")
    if isinstance(dependence, Independent):
        unused = [Notice.unused("lag", "independent rows are one strand")] * (lag not in (None, 1))
        return Strands(slice(0, rows), 1, rows, "R", 1 / rows, 0.0, left, {}, 1, tuple(unused))
    lag, notices = None if lag is None else check_count("The lag", lag), dependence.warnings
    given = fit_allowance(dependence, left)
    profile, left, spent = given.profile, given.left, given.spent
    assert profile is not None
    needs_beta(profile, rows)
    choices = len(profile.lags(rows)) if profile.fits and lag is None else 1
    skip, coupling = not profile.stationary, COUPLING_SHARE * left
    spread_sum = dbar_sum(profile, rows) if theorem != "R" else math.inf
    if spread_sum == math.inf and theorem == "M":
        raise NotApplicable("Theorem M needs a chain that forgets every start. Use Theorem R.")
    # Whether a fit gives a finite sum depends on the data, so it must not pick the theorem.
    use_m = spread_sum < math.inf or (bool(profile.fits) and theorem is None)
    if lag is None and use_m:
        lag = _martingale_lag(profile, rows, skip)
    elif lag is None:
        lag = coupled_lag(profile, rows, coupling / choices, skip)
    if lag is None or rows // lag <= skip or (use_m and spread_sum > rows):
        raise NotApplicable("The stream is too short for how slowly it mixes. It needs more rows.")
    length = rows // lag - skip
    used, beta = length * lag, profile.beta(lag)
    kept = slice(lag * skip, lag * skip + used)
    if use_m:
        variance = martingale_time(spread_sum, used) / used
        return Strands(kept, lag, length, "M", variance, 2 * beta, left, spent, choices, notices)
    bias = 2 * coupling_slack(used, beta, coupling / choices)
    spent = {**spent, "coupling": coupling}
    return Strands(
        kept, lag, length, "R", 1 / length, bias, left - coupling, spent, choices, notices
    )


def _rows_of(values: Any, name: str, layout: Strands) -> Array:
    array = as_floats(values, name)
    if not array.ndim or len(array) != layout.lag * layout.length:
        raise InputError(f"Pass {name} for exactly the rows in `strands.rows`.")
    return array


def _check_complexity(complexity: Complexity, layout: Strands) -> None:
    if not isinstance(complexity, Complexity) or not isinstance(layout, Strands):
        raise InputError("Pass a Complexity, and then the result of `strands`.")
    if layout.lag > 1 and complexity.lag is None and complexity.length is None:
        message = (
            f"This complexity does not say which layout it is for. It must hold on each of "
            f"{layout.lag} strands of {layout.length:,} rows; if it does, give it lag=strands.lag."
        )
        notice = Notice(code="complexity_layout", message=message)
        warnings.warn(str(notice), SeqcertWarning, stacklevel=3)


def uniform_bound(losses: Any, complexity: Complexity, strands: Strands) -> float:
    """Theorem R or M: the risk of any member of a class of [0, 1] losses fixed in advance."""
    _check_complexity(complexity, strands)
    losses = _rows_of(losses, "losses", strands)
    if losses.min() < 0 or losses.max() > 1:
        raise InputError("Losses must lie in [0, 1].")
    return strands.rule(float(losses.mean()), complexity, 1, {}).value()


def margin_rule(
    margins: Array,
    complexity: Complexity,
    strands: Strands,
    classes: int = 2,
    nats: Mapping[str, float] | None = None,
) -> tuple[Uniform, float]:
    """The best rule over the grid of margins, and that margin."""
    paid = {**(nats or {}), "choice of margin": math.log(len(MARGINS))}
    factor = 1 if classes == 2 else 2 * classes
    options = [
        (
            strands.rule(
                float(np.clip(1 - margins / m, 0, 1).mean()), complexity, factor / m, paid
            ),
            m,
        )
        for m in MARGINS
    ]
    return min(options, key=lambda option: option[0].mean + option[0].complexity)


def margin_bound(
    margins: Any, complexity: Complexity, strands: Strands, *, classes: int = 2
) -> float:
    """The error of any score function in a class fixed in advance, from its margins.

    With two classes `complexity` is that of the logit difference, otherwise that of each logit.
    For a convex vote pass the complexity of the voters. For weights that are random with a law
    fixed in advance, pass margins of shape (rows, outcomes) over equally likely outcomes, and
    the complexity averaged over them; the bound is then on the randomised predictor.
    """
    _check_complexity(complexity, strands)
    margins = _rows_of(margins, "margins", strands)
    return margin_rule(margins, complexity, strands, check_count("classes", classes, 2))[0].value()


def theorem_p(
    losses: Any,
    divergence: float,
    dependence: Dependence,
    *,
    prefix: int = 0,
    confidence: float = 0.95,
) -> float:
    """PAC-Bayes on a trajectory: the risk of any posterior at that KL divergence from the prior.

    `losses` is each row's exact mean loss under the posterior, for the whole stream. The prior
    may depend on the first `prefix` rows; they and a gap after them are left out. With groups,
    the prefix must be whole groups, whose number was fixed in advance.
    """
    check_dependence(dependence)
    values = as_floats(losses, "losses")
    if values.ndim != 1 or not values.size or values.min() < 0 or values.max() > 1:
        raise InputError("Pass one loss in [0, 1] for each row.")
    divergence = check_number("The divergence", divergence)
    for notice in dependence.warnings:
        warnings.warn(str(notice), SeqcertWarning, stacklevel=2)
    seen = np.arange(len(values)) < prefix if check_count("prefix", prefix, 0) else None
    plan = layout(dependence, len(values), failure_of(confidence), seen)
    return plan.rule(plan.mean(values[plan.rows]), {"KL": divergence}, posterior=True).value()
