"""Limits on shares for rows of one law, from what their design says of lags."""

from abc import abstractmethod

import numpy as np

from seqcert._core.arrays import Array
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.limiter import Exceeding, Limiter
from seqcert.inequalities.rules import MeanRule
from seqcert.inequalities.share_rules import Bet
from seqcert.inequalities.shares import Episodes, Pairs, Share


def bet(pairs: Pairs, budget: Budget, lag: int = 1, norm: float = 0.0, skipped: int = 0) -> Bet:
    return Bet(
        **vars(pairs),
        lag=lag,
        operator_norm=norm,
        skipped=skipped,
        failure_probability=budget.spend(),
    )


class RowBets(Limiter):
    """A bet reads only how often each pair of values occurs, so nested sets need one sort."""

    @abstractmethod
    def bet_on(self, pairs: Pairs, rows: int, budget: Budget) -> MeanRule:
        """`pairs` are those of a stream of `rows`, without the ones that it skips."""

    def skips(self, rows: int, budget: Budget) -> int:
        return 0

    def on_counts(self, bad: int, good: int, rows: int, budget: Budget) -> MeanRule:
        return self.bet_on(Pairs.of_counts(bad, good), rows, budget)

    def share(self, share: Share, budget: Budget) -> MeanRule:
        rows = len(share.bad)
        share = share.after(self.skips(rows, budget))
        if share.counts_rows:
            bad, good = map(int, share.totals)
            return self.on_counts(bad, good, rows, budget)
        return self.bet_on(share.pairs(), rows, budget)

    def exceeding(
        self,
        values: Array,
        counted: Array,
        member: Array | None = None,
        episodes: Episodes | None = None,
    ) -> Exceeding:
        ordered: dict[int, Array] = {}

        def limit(cut: float, budget: Budget) -> MeanRule:
            if (skipped := self.skips(len(values), budget)) not in ordered:
                ordered[skipped] = np.sort(values[skipped:][counted[skipped:]])
            good = int(np.searchsorted(ordered[skipped], cut, "right"))
            return self.on_counts(len(ordered[skipped]) - good, good, len(values), budget)

        return limit
