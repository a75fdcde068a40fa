"""A posterior's KL divergence, and a Monte-Carlo count of its errors."""

import math

import numpy as np

from seqcert._core.arrays import generator
from seqcert._core.blocks import showing, tracked
from seqcert._core.errors import NotApplicable
from seqcert.generalisation.method import BuiltIn, NoEvidence
from seqcert.generalisation.task import Outcome, Task, Training
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.layout import Layout
from seqcert.nets.lattice import WIDTHS
from seqcert.nets.predictor import Predictor, margins_of
from seqcert.nets.randomised import Randomised

_DRAW_WORK = 2e9  # weights drawn, above which fewer passes are made


def _prior_nats(model: Randomised) -> dict[str, float]:
    prior = model.prior
    if prior.rows is not None:
        return {}
    if any(mean.any() for mean in prior.mean.values()) or set(prior.width.values()) - set(WIDTHS):
        raise NotApplicable("A data-free prior must have mean zero and widths from the grid.")
    return {
        "prior widths": len(prior.width) * math.log(len(WIDTHS)),
        "input scaling": math.log(2) + (model.scaling.nats if model.scaling else 0),
    }


def _sampled_errors(model: Randomised, task: Task) -> tuple[int, int]:
    """How many draws of a row and weights were wrong, and how many there were."""
    sample, layout = task.training.trial.sample, task.layout
    rows = np.arange(len(sample))[layout.rows]
    if not len(rows):
        raise NotApplicable("The stream is too short for how slowly it mixes.")
    size = sum(values.size for values in model.centre.values())
    repeats = math.ceil(min(task.training.draws, _DRAW_WORK / size) / len(rows))
    rng, wrong, kept = generator(task.seed, "rows"), 0, sample.take(layout.rows)
    for repeat in tracked(range(1, repeats + 1), "Drawing weights", repeats):
        if layout.row_weights is not None:  # a uniform group, then a uniform row of it
            kept = sample.take(rng.choice(rows, len(rows), p=layout.row_weights / len(rows)))
        with showing(None):
            wrong += int((margins_of(model.run(kept, task.seed, repeat), kept.labels) <= 0).sum())
    return wrong, repeats * len(rows)


class PacBayes(BuiltIn):
    name, rank, own_layout = "pac-bayes", 70, True
    needs = "This method is for models from the 'stochastic' training recipe."

    def applies(self, model: Predictor) -> bool:
        return isinstance(model, Randomised)

    is_default = applies

    def lay_out(self, training: Training, budget: Budget) -> Layout:
        model, sample = training.trial.model, training.trial.sample
        assert isinstance(model, Randomised)
        prior = model.prior
        if prior.rows is not None and (
            prior.data != sample.fingerprint() or len(prior.rows) != len(sample)
        ):
            raise NotApplicable(
                "The prior was learned on part of other data, or of these in another order, so "
                "the rows it has seen cannot be left out. Pass the training data unchanged, or "
                "use `data='holdout'` on new data."
            )
        layout = training.design.layout(budget, prior.rows, model.prior_nats)
        training.design.check_split(prior.split)
        return layout

    def verify(self, task: Task, evidence: NoEvidence) -> Outcome:
        model = task.model
        assert isinstance(model, Randomised)
        nats = {"KL": model.divergence(), **_prior_nats(model)}
        wrong, draws = _sampled_errors(model, task)
        assumptions = {"one_draw": model.runtime}
        if model.prior.rows is not None:
            assumptions["prior"] = (
                f"The prior, and every setting behind it, depends only on the "
                f"{int(model.prior.rows.sum()):,} rows that the model records, which were chosen "
                "without regard to their content."
            )
        rule = task.layout.rule(wrong / draws, nats, task.budget, posterior=True, draws=draws)
        return Outcome(rule, task.observed, assumptions)


METHODS = [PacBayes()]
