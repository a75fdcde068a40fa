"""What a method is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from seqcert._core.arrays import Array, as_array, frozen
from seqcert._core.errors import GuardFailed, InputError, NotApplicable, check_number
from seqcert._core.files import Record
from seqcert.dependence.stream import Stream
from seqcert.designs.contradictions import Rows
from seqcert.designs.design import Design
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.layout import Layout
from seqcert.inequalities.rules import Chernoff, Uniform
from seqcert.issuing.subject import Trial
from seqcert.metrics.losses import Losses
from seqcert.nets.predictor import Predictor
from seqcert.nets.sequences import Sample

DRAWS = 150_000
# What a method may assume of the deployed arithmetic, in place of the model's own `runtime`.
ROUNDED = {
    "arithmetic": "Inference is in float32 or better, with tanh and sigmoid right to 2^-20, and "
    "decides on the logits. Half precision, TF32 and fast approximations are not covered."
}
EXACT = {
    "arithmetic": "The model is evaluated in exact arithmetic: this method has no allowance for "
    "rounding."
}


@dataclass(frozen=True, eq=False)
class Training:
    """What all methods share. The model is run once, before any of them."""

    trial: Trial
    design: Design[Any]
    draws: int = DRAWS
    rows: Rows = field(init=False)
    fingerprint: str = field(init=False)  # of the model that gave those rows

    def __post_init__(self) -> None:
        trial = self.trial
        losses = Losses.of_model(trial.model, trial.sample, trial.seed)
        rows = Rows(Stream(frozen(losses.ours)), trial.sample.labels, losses.predicted)
        object.__setattr__(self, "rows", rows)
        object.__setattr__(self, "fingerprint", trial.model.fingerprint())


@dataclass(frozen=True)
class Outcome:
    rule: Chernoff | Uniform
    observed: float  # the error that the rule covers
    assumptions: Mapping[str, str]
    chosen: Record | None = None  # by `verify`, from a grid that it paid for

    def __post_init__(self) -> None:
        if self.rule.value() < self.observed:
            raise GuardFailed(
                f"the bound, {self.rule.value():.2%}, is below the observed {self.observed:.2%}"
            )


@dataclass(frozen=True, eq=False)
class Task:
    """A model on the training rows that count, which under mixing may not be all.

    `x`, `lengths` and `y` hold those rows as the model reads them, and `errors` marks the wrong
    ones. `bound` tries a cost, and `outcome` ends `Method.verify`.
    """

    training: Training
    layout: Layout
    budget: Budget

    @property
    def model(self) -> Predictor:
        return self.training.trial.model

    @property
    def seed(self) -> int:
        return self.training.trial.seed

    @cached_property
    def sample(self) -> Sample:
        self.layout.require_rows()
        rows = self.training.trial.sample.take(self.layout.rows)
        # A search must not change what its own result is held against.
        return Sample(_read_only(rows.x), _read_only(rows.lengths), _read_only(rows.labels))

    @property
    def x(self) -> Array:
        return self.sample.x

    @property
    def lengths(self) -> Array:
        return self.sample.lengths

    @property
    def y(self) -> Array:
        return self.sample.labels

    @property
    def errors(self) -> Array:
        return self.training.rows.errors.losses[self.layout.rows]

    def _mean(self, flagged: Array) -> float:
        """Weighted as the bound weights the rows. If none counts, the bound is 1 anyway."""
        return self.layout.mean(flagged) if self.layout.count else self.training.rows.errors.mean

    @property
    def observed(self) -> float:
        return self._mean(self.errors)

    def bound(self, flagged: Any, nats: Mapping[str, float], *, posterior: bool = False) -> float:
        """What `outcome` would give for those flags, or for that share of flagged rows."""
        mean = float(flagged) if np.ndim(flagged) == 0 else self._mean(self._checked(flagged))
        return self.layout.bound(mean, _costs(nats), self.budget, posterior=posterior)

    def _checked(self, flagged: Any) -> Array:
        flags = as_array(flagged, "flagged")
        if flags.dtype != bool or flags.shape != self.errors.shape:
            raise InputError(
                f"Flag each of the task's {len(self.errors):,} rows with True or False, as "
                f"task.errors does; these flags are {flags.dtype} of shape {flags.shape}."
            )
        return flags

    def outcome(
        self,
        flagged: Any,
        nats: Mapping[str, float],
        assumptions: Mapping[str, str] | None = None,
        *,
        posterior: bool = False,
        chosen: Record | None = None,
        exact_errors: Array | None = None,
    ) -> Outcome:
        """Occam's bound, for a rule that marks the `flagged` rows and whose code costs `nats`.

        That rule must mark every row on which the model is wrong, seen or not, and must come from
        a list that was fixed in advance, in which exp(-nats) sums to at most 1. `nats` names the
        parts of the cost, and `assumptions` what else must hold, by code. The named arguments
        serve the perturbation bound: a KL divergence (Theorem P), for a net in exact arithmetic.
        """
        if self.model.kind != "fixed":
            raise NotApplicable("Flagged rows bound a fixed model, not one that draws its weights.")
        flagged, stated = self._checked(flagged), {} if assumptions is None else assumptions
        if not isinstance(stated, Mapping) or not all(
            isinstance(text, str) for pair in stated.items() for text in pair
        ):
            raise InputError("assumptions must map short codes to sentences.")
        errors = self.errors if exact_errors is None else exact_errors
        if missed := int(np.count_nonzero(errors & ~flagged)):
            raise GuardFailed(f"{missed:,} row(s) that the net gets wrong were verified as right")
        # The bound holds for all rules of that list at once, so asking for several is free.
        budget = self.budget.separate()
        rule = self.layout.rule(self._mean(flagged), _costs(nats), budget, posterior=posterior)
        return Outcome(rule, self.observed, {"arithmetic": self.model.runtime, **stated}, chosen)


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view


def _costs(nats: Mapping[str, float]) -> dict[str, float]:
    if not isinstance(nats, Mapping):
        raise InputError("nats must name each part of the cost, as in {'choice of model': 4.6}.")
    return {str(name): check_number(f"The cost of '{name}'", cost) for name, cost in nats.items()}
