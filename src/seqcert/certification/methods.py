"""The ways to bound a model from its own training data.

Each method may search as it likes, records what it found as evidence, and takes its numbers from
a check of that evidence alone. A re-check passes the evidence back in and skips the search.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from seqcert.arrays import Array, generator
from seqcert.automata.proof import Proof, verify
from seqcert.automata.search import GaveUp, find_proof
from seqcert.blocks import showing, tracked
from seqcert.bounds import cell, codes, margins, occam, perturbation
from seqcert.bounds.rules import Chernoff, Uniform
from seqcert.bounds.uniform import strands
from seqcert.dependence import Dependence
from seqcert.errors import GuardFailed, NotApplicable
from seqcert.nets.classifier import Classifier, errors_and_predictions, margins_of
from seqcert.nets.lattice import WIDTHS, StepIndex
from seqcert.nets.net import Net
from seqcert.nets.randomised import Randomised
from seqcert.nets.sequences import Sample
from seqcert.nets.stumps import Vote
from seqcert.recurrent.srn import SRN

DRAWS = 150_000
_DRAW_WORK = 2e9  # weights drawn, above which fewer passes are made

ROUNDED = (
    "Inference is in float32 or better, with tanh and sigmoid right to 2^-20, and decides on the "
    "logits. Half precision, TF32 and fast approximations are not covered."
)
REPEATABLE = (
    "The deployed runtime is deterministic, and gives the same classes on these rows as "
    "`seqcert predict`."
)
ONE_DRAW = "The weights were drawn once: no seed was picked for its result."
EXACT = "The model is evaluated in exact arithmetic: this method has no allowance for rounding."


@dataclass(frozen=True, eq=False)
class Task:
    model: Classifier
    sample: Sample
    dependence: Dependence
    failure_probability: float
    share: float = 1.0  # of each method
    seed: int = 0
    draws: int = DRAWS
    evidence: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def layout(self) -> occam.Layout:
        return occam.layout(self.dependence, len(self.sample), self.failure_probability)

    @cached_property
    def counted(self) -> Sample:
        if not self.layout.count or self.layout.operator_norm >= 1:
            raise NotApplicable("The stream is too short for how slowly it mixes.")
        return self.sample.take(self.layout.rows)

    @cached_property
    def _answers(self) -> tuple[Array, Array]:
        return errors_and_predictions(self.model.run(self.sample, self.seed), self.sample.labels)

    @property
    def errors(self) -> Array:
        return self._answers[0]

    @property
    def predictions(self) -> Array:
        return self._answers[1]

    @property
    def net(self) -> Net:
        if not isinstance(self.model, Net):
            raise NotApplicable("This method is for deterministic networks.")
        return self.model

    def rule(self, flagged: Array, nats: Mapping[str, float], posterior: bool = False) -> Chernoff:
        return self.layout.rule(self.layout.mean(flagged), nats, self.share, posterior)

    def observed(self, layout: occam.Layout) -> float:
        """The model's error on the rows that count, weighted as the bound weights them."""
        return layout.mean(self.errors[layout.rows]) if layout.count else float(self.errors.mean())

    def outcome(
        self, rule: Chernoff, assumptions: dict[str, str], evidence: dict[str, Any] | None = None
    ) -> "Outcome":
        observed = self.observed(self.layout)
        return Outcome(rule, observed, self.layout.spent, assumptions, evidence or {})

    def counting(self, nats: Mapping[str, float]) -> "Outcome":
        rule = self.layout.rule(self.observed(self.layout), nats, self.share)
        return self.outcome(rule, {"arithmetic": REPEATABLE})


@dataclass(frozen=True)
class Outcome:
    rule: Chernoff | Uniform
    observed: float  # the error that the rule covers
    spent: dict[str, float]  # by the dependence
    assumptions: dict[str, str]
    evidence: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.rule.value() < self.observed:
            raise GuardFailed(
                f"the bound, {self.rule.value():.2%}, is below the observed {self.observed:.2%}"
            )


def _require_flagged(errors: Array, flagged: Array) -> None:
    if missed := int(np.count_nonzero(errors & ~flagged)):
        raise GuardFailed(f"{missed:,} row(s) that the net gets wrong were verified as right")


def _cell(task: Task, affine: bool | None) -> Outcome:
    net, sample = task.net, task.counted
    if task.evidence:
        steps = TypeAdapter(dict[str, StepIndex]).validate_python(task.evidence["steps"])
        affine = bool(task.evidence["affine"])
    else:
        affine = cell.affine_pays(net, sample) if affine is None else affine
        steps = cell.search_steps(
            net, sample, affine, lambda mean, nats: task.layout.rule(mean, nats, task.share).value()
        )
    flagged = cell.unverified(net, steps, sample, affine)
    _require_flagged(task.errors[task.layout.rows], flagged)
    rule = task.rule(flagged, cell.cell_nats(net, steps))
    return task.outcome(rule, {"arithmetic": ROUNDED}, {"steps": steps, "affine": affine})


def _counting(task: Task) -> Outcome:
    nats = {"weights": codes.float_nats(task.net.size, 8 * task.net.dtype.itemsize)}
    return task.counting(nats)


def _lattice(task: Task) -> Outcome:
    net, lattice = task.net, task.net.lattice
    integers = None if lattice is None else lattice.integers(net.weights, net.architecture)
    if lattice is None or integers is None:
        raise NotApplicable(
            "The weights are not on a recorded lattice. `seqcert train --recipe quantised` "
            "makes nets that are."
        )
    nats = codes.lattice_nats(integers, lattice.steps)
    nats["input scaling"] = math.log(2) + (lattice.scaling.nats if lattice.scaling else 0)
    return task.counting(nats)


def _as_symbols(sample: Sample) -> tuple[Array, Array]:
    """Each step's symbol, and which rows are not words because a step is not one-hot."""
    x = sample.filled(slice(None))
    if x.ndim == 2:
        return x, np.zeros(len(x), bool)
    symbols = x.argmax(axis=2)
    one_hot = (x == (np.arange(x.shape[2]) == symbols[..., None])).all(axis=2)
    return symbols, (~one_hot & (np.arange(x.shape[1]) < sample.lengths[:, None])).any(axis=1)


def _dfa(task: Task) -> Outcome:
    net, sample = task.net, task.counted
    if not net.reads_forward or _as_symbols(sample.take(slice(0, 100)))[1].all():
        raise NotApplicable("An automaton needs a forward recurrent net that reads symbols.")
    try:
        proof = Proof.model_validate(task.evidence["proof"]) if task.evidence else find_proof(net)
    except GaveUp as failure:
        raise NotApplicable(f"No automaton proof was found: {failure}.") from failure
    verify(net, proof)
    flagged = sample.lengths == 0  # the proof leaves the empty string open
    for rows in sample.chunks():
        part = sample.take(rows)
        words, others = _as_symbols(part)
        flagged[rows] |= others | (proof.dfa.classify(words, lengths=part.lengths) != part.labels)
    _require_flagged(task.errors[task.layout.rows], flagged)
    nats = {"automaton": codes.dfa_nats(len(proof.dfa.next), net.inputs, max(2, net.outputs))}
    evidence = {"proof": proof.model_dump(mode="json")}
    return task.outcome(task.rule(flagged, nats), {"arithmetic": ROUNDED}, evidence)


def _perturbation(task: Task) -> Outcome:
    srn, sample = SRN.from_net(task.net), task.counted
    trace = srn.trace(sample)
    best = perturbation.best_perturbation(
        srn, trace, sample.labels, lambda flags, nats: task.rule(flags, nats, True).value()
    )
    flagged = best.flagged(trace, sample.labels)
    _require_flagged(trace.errors(sample.labels), flagged)
    rule = task.rule(flagged, best.nats(), posterior=True)
    assumptions = {"arithmetic": EXACT}
    if srn.h0.any():
        assumptions["initial_state"] = "The initial state was fixed before seeing the data."
    return task.outcome(rule, assumptions, {"noise": best.noise})


def _margin(task: Task, theorem: Any = None) -> Outcome:
    confidence = 1 - task.failure_probability * task.share
    layout = strands(task.dependence, len(task.sample), confidence=confidence, theorem=theorem)
    if isinstance(task.model, Vote):
        rule, margin = margins.vote_margin_rule(task.model, task.sample, layout, task.seed)
        spent = {**layout.spent, "sampled complexity": layout.left - rule.failure_probability}
    else:
        rule, margin = margins.network_margin_rule(task.net, task.sample, layout)
        spent = layout.spent
    observed = float(task.errors[layout.rows].mean())
    return Outcome(rule, observed, spent, {"arithmetic": EXACT}, {"margin": margin})


def _prior_nats(model: Randomised, sample: Sample) -> dict[str, float]:
    prior = model.prior
    if prior.rows is not None:
        if prior.data != sample.fingerprint() or len(prior.rows) != len(sample):
            raise NotApplicable(
                "The prior was learned on part of other data, or of these in another order, so "
                "the rows it has seen cannot be left out. Pass the training data unchanged, or "
                "use --data holdout on new data."
            )
        return {}
    if any(mean.any() for mean in prior.mean.values()) or set(prior.width.values()) - set(WIDTHS):
        raise NotApplicable("A data-free prior must have mean zero and widths from the grid.")
    return {
        "prior widths": len(prior.width) * math.log(len(WIDTHS)),
        "input scaling": math.log(2) + (model.scaling.nats if model.scaling else 0),
    }


def _pac_bayes(task: Task) -> Outcome:
    model = task.model
    if not isinstance(model, Randomised):
        raise NotApplicable("This method is for models from `seqcert train --recipe stochastic`.")
    nats = {"KL": model.divergence(), **_prior_nats(model, task.sample)}
    layout = occam.layout(
        task.dependence,
        len(task.sample),
        task.failure_probability,
        model.prior.rows,
        model.prior_nats,
    )
    occam.check_split(model.prior.split, task.dependence)
    rows = np.arange(len(task.sample))[layout.rows]
    if not len(rows):
        raise NotApplicable("The stream is too short for how slowly it mixes.")
    size = sum(values.size for values in model.centre.values())
    repeats = math.ceil(min(task.draws, _DRAW_WORK / size) / len(rows))
    rng, wrong, kept = generator(task.seed, "rows"), 0, task.sample.take(layout.rows)
    for repeat in tracked(range(1, repeats + 1), "Drawing weights", repeats):
        if layout.row_weights is not None:  # a uniform group, then a uniform row of it
            kept = task.sample.take(rng.choice(rows, len(rows), p=layout.row_weights / len(rows)))
        with showing(None):
            wrong += int((margins_of(model.run(kept, task.seed, repeat), kept.labels) <= 0).sum())
    draws = repeats * len(rows)
    assumptions = {"one_draw": ONE_DRAW}
    if model.prior.rows is not None:
        assumptions["prior"] = (
            f"The prior, and every setting behind it, depends only on the "
            f"{int(model.prior.rows.sum()):,} rows that the model records, which were chosen "
            "without regard to their content."
        )
    rule = layout.sampled_rule(wrong / draws, draws, nats, task.share)
    return Outcome(rule, task.observed(layout), layout.spent, assumptions)


METHODS: dict[str, Callable[[Task], Outcome]] = {
    "lattice": _lattice,
    "counting": _counting,
    "dfa": _dfa,
    "cell": lambda task: _cell(task, None),
    "interval": lambda task: _cell(task, False),
    "affine": lambda task: _cell(task, True),
    "perturbation": _perturbation,
    "margin": _margin,
    "margin-r": lambda task: _margin(task, "R"),
    "margin-m": lambda task: _margin(task, "M"),
    "pac-bayes": _pac_bayes,
}


def default_methods(model: Classifier) -> list[str]:
    """They depend on the architecture alone, so their shares are fixed before the data."""
    if isinstance(model, Net):
        return ["lattice", "counting", *["dfa"] * model.reads_forward, "cell"]
    return ["pac-bayes" if isinstance(model, Randomised) else "margin"]


def applicable_methods(model: Classifier) -> list[str]:
    """Those worth asking for by name."""
    if not isinstance(model, Net):
        return default_methods(model)
    names = [name for name in default_methods(model) if name != "lattice" or model.lattice]
    names += ["interval", "affine"] if model.layers else ["margin"]
    with suppress(NotApplicable):
        SRN.from_net(model)
        names.append("perturbation")
    return names
