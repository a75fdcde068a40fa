"""Which rows a bound counts, and in what order. A design fixes that before any loss is seen."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import GuardFailed, NotApplicable
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.rules import Chernoff

DRAW_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Layout:
    """The `rows` that count: `lag` interleaved strands of `count` rows, or `count` groups."""

    rows: Array | slice
    count: int
    lag: int = 1
    operator_norm: float = 0.0
    slack: float = 0.0
    lag_choices: int = 1  # above 1 if the lag depends on a fitted chain
    row_weights: Array | None = None  # they average to 1

    def __post_init__(self) -> None:
        rows = self.rows.stop - self.rows.start if isinstance(self.rows, slice) else len(self.rows)
        if self.count * self.lag > rows:
            raise GuardFailed(f"{self.count * self.lag:,} units were counted in {rows:,} rows")

    @classmethod
    def strands(cls, rows: int, skipped: int = 0, lag: int = 1, **terms: Any) -> Self:
        """As many whole strands as fit into a stream of `rows`, after its first `skipped`."""
        count = (rows - skipped) // lag
        return cls(slice(skipped, skipped + count * lag), count, lag, **terms)

    @property
    def skipped(self) -> int:
        return self.rows.start if isinstance(self.rows, slice) else 0

    @property
    def lag_nats(self) -> dict[str, float]:
        return {"choice of lag": math.log(self.lag_choices)} if self.lag_choices > 1 else {}

    @property
    def worth(self) -> float:
        """About how many independent rows would give the same bound."""
        return self.count * (1 - self.operator_norm) / (1 + self.operator_norm)

    def require_rows(self) -> None:
        if not self.worth:
            raise NotApplicable(
                "The stream is too short for how slowly it mixes. It needs more rows."
            )

    def mean(self, flags: Array) -> float:
        """Of values for the counted rows."""
        return min(1.0, float(np.average(flags, weights=self.row_weights)))

    def rule(
        self,
        mean: float,
        nats: Mapping[str, float],
        budget: Budget,
        *,
        posterior: bool = False,
        draws: int = 0,
    ) -> Chernoff:
        """Occam's bound for a predictor whose code costs `nats`, or Theorem P for a `posterior`.

        The nats of a posterior hold its KL divergence, and its `mean` may come from that many
        independent `draws`.
        """
        paid: defaultdict[str, float] = defaultdict(float, nats)
        if posterior:  # a code length needs only a union bound, under any dependence
            # 2 sqrt(m) bounds the moment at every m >= 1 (docs/mathematics.md, Theorem P).
            paid["PAC-Bayes constant"] += math.log(2 * math.sqrt(max(1, self.count)))
        for name, cost in self.lag_nats.items():
            paid[name] += cost
        return Chernoff(
            mean=mean,
            count=self.count,
            lag=self.lag,
            skipped=self.skipped,
            operator_norm=self.operator_norm,
            slack=self.slack,
            nats=dict(paid),
            draws=draws,
            draw_failure_probability=budget.take(DRAW_SHARE * budget.left).spend() if draws else 0,
            failure_probability=budget.spend(),
        )

    def bound(
        self, mean: float, nats: Mapping[str, float], budget: Budget, *, posterior: bool = False
    ) -> float:
        """What `rule` would give, for a search. It spends nothing."""
        return self.rule(mean, nats, budget.separate(), posterior=posterior).value()
