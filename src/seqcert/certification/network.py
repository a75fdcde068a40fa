"""Certificates for a model together with its data."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from seqcert.announce import announced
from seqcert.blocks import workers
from seqcert.bounds.rules import Chernoff, Uniform, terms_of
from seqcert.bounds.spectrum import Stream
from seqcert.certificate import Assumption, Certificate, Diagnostics, Notice
from seqcert.certification import outlook
from seqcert.certification.as_published import published_values
from seqcert.certification.contradictions import Rows
from seqcert.certification.doubts import sampling_doubts
from seqcert.certification.holdout import (
    ROW_ORDER,
    candidate_share,
    estimand,
    holdout,
    kind_of,
    unequal_groups,
)
from seqcert.certification.laws import guarded
from seqcert.certification.losses import Losses
from seqcert.certification.methods import (
    DRAWS,
    METHODS,
    ONE_DRAW,
    REPEATABLE,
    Outcome,
    Task,
    default_methods,
)
from seqcert.dependence import Dependence, Independent, Mixing, check_dependence
from seqcert.errors import (
    GuardFailed,
    InputError,
    NotApplicable,
    check_choice,
    check_count,
    check_fraction,
)
from seqcert.labels import Labels
from seqcert.nets.classifier import Classifier, errors_and_predictions, per_class
from seqcert.nets.net import Net
from seqcert.nets.randomised import Randomised
from seqcert.nets.sequences import Sample, Sequences
from seqcert.recurrent.saturation import measure

_HISTOGRAM_ROWS = 1000
_CHEAP_CODE = 150.0  # nats; about the least that a cell of a trained recurrent net costs


def sample_for(model: Classifier, x: Any, y: Any = None, lengths: Any = None) -> Sample:
    if not isinstance(model, Classifier):
        raise InputError(
            f"Expected a seqcert model, not {type(model).__name__}. Pass it through "
            "seqcert.load(...) first."
        )
    return model.sample(Sequences.of(x, y, lengths))


def _best_outcome(task: Task, methods: list[str]) -> tuple[str, Outcome, dict[str, float | None]]:
    outcomes: dict[str, Outcome] = {}
    for name in methods:
        # A skipped method's share is lost, so skipping is always safe. A cell is slow, and is
        # no match for a short automaton or for a net that was trained on a lattice.
        if name == "cell" and any(
            known == "lattice" or sum(outcome.rule.nats.values()) < _CHEAP_CODE
            for known, outcome in outcomes.items()
            if known != "counting"
        ):
            continue
        try:
            outcomes[name] = METHODS[name](task)
        except NotApplicable as reason:
            if isinstance(reason, GuardFailed) or (name == methods[-1] and not outcomes):
                raise
    values = {name: outcomes[name].rule.value() if name in outcomes else None for name in methods}
    best = min(outcomes, key=lambda name: outcomes[name].rule.value())
    return best, outcomes[best], values


def _vacuous(rule: Chernoff | Uniform, task: Task, empirical: float) -> list[Notice]:
    commonest = float(np.bincount(task.sample.labels).max()) / len(task.sample)
    if rule.value() < max(0.5, 1 - commonest):
        return []
    if empirical > 0.5 * rule.value():
        cause = f"the model is wrong on {empirical:.0%} of its own training rows"
    elif isinstance(rule, Uniform):
        cause = (
            f"the complexity term, which grows with the weights' norms, is {rule.complexity:.2f}"
        )
    elif rule.mean > 0.5 * rule.value():
        cause = f"{rule.mean:.0%} of the rows change class too easily under small weight changes"
    else:
        cause = (
            f"describing the model takes {sum(rule.nats.values()):,.0f} nats, against "
            f"{rule.worth:,.0f} effectively independent rows"
        )
    message = (
        f"The bound is no better than guessing: {cause}. Use held-out data (--data holdout), a "
        "smaller net or more rows, or train for the bound with `seqcert train`."
    )
    return [Notice(code="vacuous", message=message)]


def _from_training(
    task: Task, methods: list[str], confidence: float, candidates: int, max_risk: float | None
) -> Certificate:
    stream = Stream(task.errors)
    name, outcome, values = _best_outcome(task, methods)
    rule, dependence = outcome.rule, task.dependence
    budget = {**candidate_share(confidence, candidates)[1], **outcome.spent}
    budget |= dict.fromkeys(methods, rule.spent)
    examined = Rows(stream, task.sample.labels, task.predictions).examine(dependence)
    # A restart of a learned prior is picked with the help of the rows that certify it.
    free = "" if "prior" in outcome.assumptions else " Weights and restarts are free."
    tried = "were" if candidates == 1 else f"are among {candidates} choices that were"
    texts = {
        "fixed_in_advance": "The architecture, the classes, the input encoding and the number of "
        f"rows {tried} fixed before seeing the data.{free}",
        **outcome.assumptions,
    }
    if isinstance(dependence, Mixing):
        texts["row_order"] = ROW_ORDER
    assumptions = [Assumption(code=code, statement=text) for code, text in texts.items()]
    notices = [*examined.warnings, *unequal_groups(dependence, outcome.observed, stream.mean)]
    worth, sizes = None, tuple[tuple[int, float], ...]()
    if isinstance(rule, Chernoff):
        worth, sizes = rule.worth, outlook.by_sample_size(rule, len(stream))
    return Certificate.issue(
        bound=rule.value(),
        empirical=stream.mean,
        confidence=float(confidence),
        n=len(stream),
        method=name,
        basis="estimate" if dependence.estimated else "proved",
        predictor="fixed",
        data="training",
        estimand=estimand(dependence),
        assumptions=(*examined.assumptions, *assumptions),
        warnings=(*notices, *_vacuous(rule, task, stream.mean)),
        terms=terms_of(rule),
        budget=budget,
        hashes={},
        evidence={
            "dependence": kind_of(dependence),
            "candidates": candidates,
            "share": task.share,
            "draws": task.draws,
            "method": outcome.evidence,
            "contradicted_by": list(examined.contradicted_by),
        },
        diagnostics=Diagnostics(
            effective_sample_size=worth,
            error_over_time=outlook.error_over_time(stream),
            autocorrelation=outlook.autocorrelation(stream),
            by_sample_size=sizes,
            methods=values,
            plan=outlook.plan(rule, stream, max_risk) if max_risk else None,
        ),
    )


def _held_out_losses(model: Classifier, sample: Sample, seed: int) -> Losses:
    if isinstance(model, Randomised) and model.prior.data == sample.fingerprint():
        raise InputError("The model was trained on these very data. Pass --data training.")
    scores = per_class(model.run(sample, seed))
    names = model.classes or tuple(map(str, range(scores.shape[1])))
    errors, predictions = errors_and_predictions(scores, sample.labels)
    return Losses(errors, None, Labels(names, sample.labels), predictions)


def _with_model(
    certificate: Certificate, model: Classifier, sample: Sample, seed: int, iid: bool
) -> Certificate:
    histogram: tuple[int, ...] = ()
    if isinstance(model, Net) and model.layers:
        top = measure(model, sample.take(slice(_HISTOGRAM_ROWS)), 0.9, 1)[-len(model.layers[-1]) :]
        histogram = tuple(np.sum([direction.histogram for direction in top], axis=0).tolist())
    statement = f"The deployed model is the one that was read: {model.describe()}."
    if certificate.data == "holdout":  # training data list these with their method
        statement += f" {ONE_DRAW if isinstance(model, Randomised) else REPEATABLE}"
    listed = {notice.code for notice in certificate.warnings}
    doubts = (
        [notice for notice in sampling_doubts(sample) if notice.code not in listed] if iid else []
    )
    return certificate.amended(
        predictor="randomised" if isinstance(model, Randomised) else "fixed",
        assumptions=(
            *certificate.assumptions,
            Assumption(code="model", statement=statement),
            *model.assumptions,
        ),
        warnings=(*model.warnings, *sample.warnings, *doubts, *certificate.warnings),
        hashes={"model": model.fingerprint(), "data": sample.fingerprint()},
        evidence={**certificate.evidence, "seed": seed},
        diagnostics=certificate.diagnostics.model_copy(update={"hidden_values": histogram}),
    )


def certify_sample(
    model: Classifier,
    sample: Sample,
    *,
    data: str,
    dependence: Dependence | None,
    confidence: float = 0.95,
    method: str | None = None,
    candidates: int = 1,
    seed: int = 0,
    draws: int = DRAWS,
    max_risk: float | None = None,
    recorded: Mapping[str, Any] | None = None,
) -> Certificate:
    """`certify` on prepared data. With `recorded` evidence, one method is replayed at its share."""
    check_choice("data", data, ("training", "holdout"))
    seed, candidates = check_count("The seed", seed, 0), check_count("candidates", candidates)
    max_risk = None if max_risk is None else check_fraction("max_risk", max_risk)
    if data == "holdout":
        if method is not None:
            raise InputError(
                "--method is for training data; on held-out data the dependence decides."
            )
        certificate = holdout(
            _held_out_losses(model, sample, seed),
            dependence=dependence,
            confidence=confidence,
            candidates=candidates,
            max_risk=max_risk,
        )
    else:
        dependence = check_dependence(dependence)
        if method is not None:
            check_choice("method", method, METHODS)
        methods = default_methods(model) if method is None else [method]
        own = candidate_share(confidence, candidates)[0]
        share, evidence = (
            (recorded["share"], recorded["method"]) if recorded else (1 / len(methods), {})
        )
        task = Task(
            model, sample, dependence, own, share, seed, check_count("draws", draws), evidence
        )
        certificate = _from_training(task, methods, confidence, candidates, max_risk)
    iid = isinstance(dependence, Independent)
    return guarded(_with_model(certificate, model, sample, seed, iid))


@announced
def certify(
    model: Classifier,
    x: Any,
    y: Any = None,
    *,
    data: Literal["training", "holdout"],
    dependence: Dependence | None = None,
    lengths: Any = None,
    confidence: float = 0.95,
    method: str | None = None,
    published: bool = False,
    candidates: int = 1,
    max_risk: float | None = None,
    seed: int = 0,
    jobs: int = 1,
) -> Certificate:
    """Bound the error of a model from `seqcert.load`, on its training data or on held-out data.

    Training data need a `dependence`. The methods that suit the architecture then share the
    failure probability and the best one is reported; `method` gives all of it to one. Held-out
    data go to `seqcert.holdout`. `published` adds the papers' formulas for comparison.
    `candidates` counts the architectures (or, on held-out data, the models) that were tried.
    `max_risk` adds how many rows would reach that target.
    """
    sample = sample_for(model, x, y, lengths)
    with workers(jobs):
        certificate = certify_sample(
            model,
            sample,
            data=data,
            dependence=dependence,
            confidence=confidence,
            method=method,
            candidates=candidates,
            seed=seed,
            max_risk=max_risk,
        )
        if not published:
            return certificate
        try:
            return certificate.amended(
                published=published_values(model, sample, dependence, confidence)
            )
        except NotApplicable as reason:
            notice = Notice(code="no_published_value", message=str(reason))
            return certificate.amended(warnings=(*certificate.warnings, notice))
