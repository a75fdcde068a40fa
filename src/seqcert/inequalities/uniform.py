"""Bounds that hold for a whole class of losses on mixing data: Theorems R and M."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import InputError
from seqcert.dependence.profiles import Profile
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.complexity import Complexity
from seqcert.inequalities.layout import Layout
from seqcert.inequalities.rules import Uniform

MARGINS = tuple(2 ** (k / 4) for k in range(-20, 21))
Theorem = Literal["R", "M"]


@dataclass(frozen=True, eq=False, kw_only=True)
class UniformLayout(Layout):
    """Strands, with what their dependence adds to a uniform bound."""

    theorem: Theorem
    variance: float
    bias: float

    def uniform_rule(
        self,
        mean: float,
        complexity: Complexity,
        scale: float,
        nats: Mapping[str, float],
        budget: Budget,
    ) -> Uniform:
        """For losses whose Rademacher average is at most `scale` times `complexity`."""
        complexity.check_layout(self.lag, self.count)
        if (sampled := complexity.failure_probability * self.lag_choices) >= budget.left:
            raise InputError("The complexity used up the failure probability. Give it less.")
        if sampled:
            budget.take(sampled, "sampled complexity")
        return Uniform(
            theorem=self.theorem,
            mean=mean,
            complexity=2 * scale * complexity.rademacher,
            variance=self.variance,
            bias=self.bias,
            lag=self.lag,
            skipped=self.skipped,
            nats={**nats, **self.lag_nats},
            failure_probability=budget.spend(),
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


def margin_rule(
    margins: Array,
    complexity: Complexity,
    layout: UniformLayout,
    budget: Budget,
    classes: int = 2,
    nats: Mapping[str, float] | None = None,
) -> tuple[Uniform, float]:
    """The rule at the best margin of the grid, and that margin."""
    paid = {**(nats or {}), "choice of margin": math.log(len(MARGINS))}
    factor = 1 if classes == 2 else 2 * classes
    losses = {m: float(np.clip(1 - margins / m, 0, 1).mean()) for m in MARGINS}
    best = min(MARGINS, key=lambda m: losses[m] + 2 * (factor / m) * complexity.rademacher)
    return layout.uniform_rule(losses[best], complexity, factor / best, paid, budget), best
