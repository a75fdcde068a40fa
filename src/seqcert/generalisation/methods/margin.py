"""The repaired margin bounds of Truong (2022)."""

from typing import Any

from seqcert._core.files import Record
from seqcert.designs.design import Design
from seqcert.generalisation.method import BuiltIn
from seqcert.generalisation.task import EXACT, Outcome, Task, Training
from seqcert.inequalities import margins
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.uniform import Theorem, UniformLayout
from seqcert.nets.net import Net, as_net
from seqcert.nets.predictor import Predictor
from seqcert.nets.stumps import Vote


class Chosen(Record):
    margin: float | None = None


class Margin(BuiltIn):
    evidence_type, own_layout = Chosen, True
    needs = "Margin bounds are for deterministic feed-forward nets, and for votes of stumps."

    def __init__(self, name: str, rank: int, theorem: Theorem | None) -> None:
        self.name, self.rank, self._theorem = name, rank, theorem

    def applies(self, model: Predictor) -> bool:
        return isinstance(model, Vote) or (isinstance(model, Net) and not model.layers)

    def is_default(self, model: Predictor) -> bool:
        return isinstance(model, Vote) and self._theorem is None

    def is_suggested(self, model: Predictor) -> bool:
        return self.applies(model) and self._theorem is None

    def is_compared(self, design: Design[Any]) -> bool:
        return design.offers_theorems == (self._theorem is not None)

    def lay_out(self, training: Training, budget: Budget) -> UniformLayout:
        return training.design.uniform_layout(budget, self._theorem)

    def verify(self, task: Task, evidence: Chosen) -> Outcome:
        """It chooses the margin itself, since a search would repeat the pass over the data."""
        model, sample, layout = task.model, task.training.trial.sample, task.layout
        assert isinstance(layout, UniformLayout)
        if isinstance(model, Vote):
            rule, margin = margins.vote_margin_rule(model, sample, layout, task.budget, task.seed)
        else:
            rule, margin = margins.network_margin_rule(as_net(model), sample, layout, task.budget)
        return Outcome(rule, task.observed, EXACT, Chosen(margin=margin))


METHODS = [Margin("margin", 60, None), Margin("margin-r", 61, "R"), Margin("margin-m", 62, "M")]
