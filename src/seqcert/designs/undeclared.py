"""Nothing declared: an estimate from how much the stream's mean is seen to vary."""

from typing import NoReturn

import numpy as np
from scipy import special

from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, NotApplicable
from seqcert._core.notices import Notice
from seqcert.certificate.claims import Wording
from seqcert.dependence.kinds import Dependence
from seqcert.dependence.spec import DependenceSpec
from seqcert.dependence.stream import FEWEST_ROWS, SLOW, WAVES, Stream
from seqcert.designs.contradictions import Contradiction, Rows
from seqcert.designs.design import ROW_ORDER, Design
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.limiter import Limiter
from seqcert.inequalities.rules import Estimate, EstimatedDifference, Rule

DECLARATIONS = "`dependence=Independent(), Groups(ids), a Mixing or a DependenceSpec`"


class Undeclared(Dependence):
    """What `dependence=None` stands for."""

    assumptions, estimated, spec = (), True, DependenceSpec()


class _Limiter(Limiter):
    def method(self, values: Stream) -> str:
        return "effective-size"

    def upper(self, values: Stream, budget: Budget) -> Estimate:
        n, worst = len(values), values.mean * (1 - values.mean)
        if n < FEWEST_ROWS:
            raise NotApplicable(
                f"{n} rows are too few to estimate dependence from; that takes {FEWEST_ROWS}. "
                f"Add rows, or declare it with {DECLARATIONS}."
            )
        inflation = 1.0
        if worst:
            level = min(budget.left, 0.499)
            student = (special.stdtrit(SLOW, level) / special.ndtri(level)) ** 2
            inflation = max(values.variance, values.power() * student, worst / n) / worst
        if values.label_persistence > 1:
            inflation = max(inflation, values.label_inflation)
        return Estimate(
            mean=values.mean,
            rows=n,
            inflation=float(inflation),
            episode=values.episode_size,
            failure_probability=budget.spend(),
        )

    def within(
        self, values: Stream, member: Array, budget: Budget, lower: bool = False
    ) -> Rule | None:
        self._assume_classes()
        own = Stream(values.losses[member], values.label_persistence)
        return self.mean(own, budget, lower) if len(own) >= FEWEST_ROWS else None

    def difference(self, ours: Stream, theirs: Array, budget: Budget, lower: bool = False) -> Rule:
        """Splitting the difference by sign keeps the skew of each part, which bursts create."""
        first, second = (theirs, ours.losses) if lower else (ours.losses, theirs)
        if first.dtype.kind in "bu" and second.dtype.kind in "bu":
            parts = first > second, second > first
        else:
            difference = first.astype(np.float64) - second
            parts = np.maximum(difference, 0), np.maximum(-difference, 0)
        worse, better = Stream(parts[0], ours.label_persistence), Stream(parts[1])
        a, b = worse.waves[:SLOW], better.waves[:SLOW]
        scale = float(np.linalg.norm(a) * np.linalg.norm(b))
        return EstimatedDifference(
            # The two margins are combined into one at this level; neither is a claim.
            not_better=self.upper(better.flipped(), budget.separate()),
            worse=self.upper(worse, budget),
            correlation=float(np.clip(a @ b / scale, -1, 1)) if scale > 1e-18 else 0.0,
            sign=-1 if lower else 1,
        )


class UndeclaredDesign(Design[Undeclared]):
    kind, declaration = "none", Undeclared
    drops_rows = True  # the estimate reads how the counted ones vary

    def estimand(self, noun: str) -> str:
        return f"the long-run {noun}"

    def conditions(self, words: Wording) -> dict[str, str]:
        most = f"up to 3L/{self.rows:,}"
        effect = f"take {most} from" if words.higher_is_better else f"add {most} to"
        return {
            "stationary": "The stream's behaviour does not change, and it forgets its past.",
            "unseen_failures": "The stream contains the model's failures. A failure mode rarer "
            "than about 3 per stream of this length may be absent; one that lasts L rows would "
            f"{effect} the {words.noun}.",
            **ROW_ORDER,
        }

    def limiter(self, budget: Budget) -> Limiter:
        return _Limiter()

    limiter_after = limiter

    def contradiction(self, rows: Rows) -> Contradiction:
        return Contradiction()

    def doubts(self, values: Stream, words: Wording, budget: Budget) -> list[Notice]:
        notices, estimate = super().doubts(values, words, budget), _Limiter().upper(values, budget)
        fast = special.fdtri(SLOW, WAVES - SLOW, 0.99) * values.power(SLOW, WAVES)
        if values.power() > fast + 1e-18:
            message = (
                f"The stream is short for how slowly its {words.plural} come and go, so the "
                f"estimate may be {words.too_good}. Use a longer one, or declare a mixing time."
            )
            notices.append(Notice(code="too_short", message=message))
        # Fractional losses that are never zero form one run, which says nothing about episodes.
        few_runs = values.episodes < 10 and (values.binary or values.losses.min() == 0)
        if not values.variance:  # there is no episode to count; `constant_losses` says so
            return notices
        if few_runs or len(values) * values.mean / estimate.inflation < 5 or estimate.skew > 0.25:
            message = (
                f"The {words.plural} come from few separate episodes, so one more or less would "
                "move the estimate a lot. Use a longer stream, or declare a mixing time."
            )
            notices.append(Notice(code="few_episodes", message=message))
        return notices

    def _refuse(self, *arguments: object, **named: object) -> NoReturn:
        raise InputError(
            f"Say how the rows depend on each other, with {DECLARATIONS}. Independence is never "
            "assumed for you."
        )

    _layout = uniform_layout = _refuse


DESIGNS = [UndeclaredDesign]
