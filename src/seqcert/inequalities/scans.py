"""Tests of nested sets of rows, from the safe end: for thresholds, quantiles and the ROC curve."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from seqcert._core.arrays import Array
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.limiter import Exceeding
from seqcert.inequalities.rules import MeanRule
from seqcert.inequalities.share_rules import Bet

_LEVELS = (np.arange(1, 51) / 51) ** 2
_ESTIMATED_CUTS = 32


def _passes(rule: MeanRule | None, target: float) -> bool:
    if isinstance(rule, Bet):
        return rule.is_at_most(target)
    return rule is not None and rule.value() <= target


def _least(cuts: Array, passes: Callable[[float], bool]) -> int:
    """The place of the least ascending cut that passes, if all above a passing one do."""
    return bisect_left(range(len(cuts)), True, key=lambda place: passes(float(cuts[place])))


def scan(
    values: Array, target: float, limit: Exceeding, budget: Budget, monotone: bool
) -> tuple[float, MeanRule] | None:
    """The least cut, walking down, above which a share of at most `target` of such values lies.

    Every cut is tested at the whole budget: to return a bad one, the first bad one must pass.
    """

    def passes(cut: float) -> bool:
        return _passes(limit(cut, budget.separate()), target)

    ordered = np.sort(values)
    if not len(ordered):
        return None
    if monotone:
        passed = ordered[_least(ordered, passes) :]
    else:  # an estimate, which must not be bisected
        most = min(int(target * len(ordered)), len(ordered) - 1)
        cuts = np.unique(ordered[-1 - np.arange(_ESTIMATED_CUTS + 1) * most // _ESTIMATED_CUTS])
        failures = (place for place in reversed(range(len(cuts))) if not passes(cuts[place]))
        passed = cuts[next(failures, -1) + 1 :]
    rule = limit(float(passed[0]), budget) if len(passed) else None
    return None if rule is None else (float(passed[0]), rule)


def outranking_chances(negatives: Array, at: Array, limit: Exceeding, budget: Budget) -> Array:
    """For scores `at`, limits on the chance that a negative is above, with ties counting half.

    They hold together. Each level gets a part of the budget, and serves all cuts with it.
    """
    cuts, least = np.append(-np.inf, np.sort(negatives)), []
    for level, part in zip(_LEVELS, budget.split(len(_LEVELS)), strict=True):

        def passes(cut: float, level: float = level, part: Budget = part) -> bool:
            return _passes(limit(cut, part.separate()), level)

        least.append(np.append(cuts, np.inf)[_least(cuts, passes)])
        part.spend()
    # The negatives that score at least s are those above the largest cut below s.
    sets = (cuts[np.searchsorted(cuts, at, side) - 1] for side in ("left", "right"))
    first_passed = -np.minimum.accumulate(least)
    return np.mean([np.append(_LEVELS, 1)[np.searchsorted(first_passed, -c)] for c in sets], axis=0)
