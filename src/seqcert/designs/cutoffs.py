"""A long table of forecasts. Its series share shocks, so the unit is a whole cutoff."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import NotApplicable
from seqcert._core.notices import Notice
from seqcert.dependence.stream import FEWEST_ROWS, SLOW, Stream
from seqcert.designs.estimators import FEWEST_FREE, Estimator, Variation
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.limiter import Limiter
from seqcert.inequalities.rules import MeanRule
from seqcert.inequalities.shares import Linearised, Share


@dataclass(frozen=True, eq=False)
class Cutoffs:
    codes: Array  # each row's cutoff, numbered in time
    overlap: int = 1  # H: the cutoffs whose forecasts overlap
    horizon: int = 1  # in steps
    stride: int = 1  # the fewest steps between two cutoffs

    @classmethod
    def of(cls, cutoffs: Array, targets: Array) -> "Cutoffs":
        """From the time at which each row was forecast, and the time that it is for."""
        times, codes = np.unique(cutoffs, return_inverse=True)
        order = np.lexsort((targets, codes))
        ordered, firsts = targets[order], np.flatnonzero(np.diff(codes[order], prepend=-1))
        lasts = np.maximum.reduceat(ordered, firsts)
        overlap = int((np.searchsorted(times, lasts) - np.arange(len(times))).max())
        fresh = np.append(True, np.diff(ordered) > 0)
        fresh[firsts] = True
        # Only steps that some row is for are counted, since the clock may skip nights and weekends.
        between = np.diff(np.searchsorted(np.unique(targets), times, "right"))
        horizon, stride = int(np.add.reduceat(fresh * 1, firsts).max()), between.min(initial=2**31)
        return cls(codes, max(1, overlap), horizon, max(1, int(stride)))

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes)

    def __len__(self) -> int:
        return len(self.sizes)

    def waves(self, count: int) -> int:
        """The slow waves that so many cutoffs can show."""
        return min(SLOW, count // self.overlap - 1)

    def totals(self, values: Array) -> Array:
        return np.bincount(self.codes, values, len(self))


class _ByCutoff(Limiter):
    def method(self, values: Stream) -> str:
        return "cutoffs"

    def upper(self, values: Stream, budget: Budget) -> MeanRule:
        rule = self.share(Share.of_mean(values.losses), budget)
        assert rule is not None  # only a slice can have too few cutoffs
        return rule


class ProvedByCutoff(_ByCutoff):
    def __init__(self, by_step: Limiter, cutoffs: Cutoffs) -> None:
        self.by_step, self.cutoffs, self.conditions = by_step, cutoffs, by_step.conditions
        self.conditions["cutoffs"] = (
            "What is declared holds for all series together, and no cutoff can have more than "
            f"{cutoffs.sizes.max():,} rows. The model is fixed, or is refitted on the declared "
            "window alone and not on all the past."
        )

    def share(self, share: Share, budget: Budget) -> MeanRule | None:
        most = self.cutoffs.sizes.max()
        bad, good = (np.minimum(1, self.cutoffs.totals(v) / most) for v in (share.bad, share.good))
        return self.by_step.share(Share(bad, good), budget)


class EstimatedByCutoff(_ByCutoff, Estimator):
    def __init__(self, cutoffs: Cutoffs) -> None:
        super().__init__()
        self.cutoffs = cutoffs

    def variation(self, terms: Linearised) -> Variation | None:
        cutoffs, sums = self.cutoffs, self.cutoffs.totals(terms.residuals)
        if cutoffs.waves(len(cutoffs)) < FEWEST_FREE:
            raise NotApplicable(
                f"{len(cutoffs):,} cutoff(s), of which {cutoffs.overlap} overlap at a time, are "
                "too few to show how the errors vary. Run the cross-validation with at least "
                f"{(FEWEST_FREE + 1) * cutoffs.overlap} windows."
            )
        if terms.member is not None:
            sums = sums[cutoffs.totals(terms.member) > 0]
        if (waves := cutoffs.waves(len(sums))) < FEWEST_FREE:
            return None
        return Variation.in_time(Stream(sums), waves)

    def doubts(self, terms: Linearised, noun: str) -> list[Notice]:
        if len(self.cutoffs) >= FEWEST_ROWS:
            return []
        message = (
            f"With {len(self.cutoffs):,} cutoffs, the estimate supposes that errors are forgotten "
            f"after one horizon, and may be too good. It is safer from {FEWEST_ROWS} cutoffs on."
        )
        return [Notice(code="few_cutoffs", message=message)]
