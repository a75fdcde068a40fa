"""A certificate for a model from its own training data."""

from collections.abc import Sequence

import numpy as np

from seqcert._core.errors import GuardFailed, InputError, NotApplicable
from seqcert._core.notices import Notice
from seqcert.certificate.claims import Claim
from seqcert.certificate.document import Certificate
from seqcert.certificate.evidence import TrainingEvidence
from seqcert.certificate.stored import OUTSIDE_METHOD, Diagnostics
from seqcert.generalisation.method import (
    BuiltIn,
    Method,
    Verified,
    built_in,
    is_outside,
    lay_out,
    require_applies,
    run,
    verified,
)
from seqcert.generalisation.task import Outcome, Task, Training
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.rules import Chernoff, Uniform
from seqcert.issuing import forecasts
from seqcert.issuing.issue import issue
from seqcert.issuing.request import Request
from seqcert.metrics.error import Error
from seqcert.nets.net import is_sized_by_data
from seqcert.nets.predictor import Predictor


def _default_methods(model: Predictor) -> list[Method]:
    methods: list[Method] = [method for method in built_in().values() if method.is_default(model)]
    if not methods:
        raise NotApplicable(
            "The weights of this model cannot be read, so no built-in bound from training data "
            "applies. Use held-out data (`data='holdout'`), or add unlabelled inputs "
            "(`unlabelled=`) to certify it through a surrogate."
        )
    return methods


def _needs_layouts(methods: Sequence[Method]) -> bool:
    """Otherwise they share one, whose cost is paid once, before the budget is split."""
    return any(isinstance(method, BuiltIn) and method.own_layout for method in methods)


def _outcomes(
    training: Training, methods: Sequence[Method], budget: Budget, replayed: TrainingEvidence | None
) -> dict[str, Verified]:
    """Of those that give one, each at an equal share that was fixed before the data."""
    own = _needs_layouts(methods) or (replayed is not None and replayed.own_layouts)
    shared = None if own else training.design.layout(budget)
    if replayed is not None:
        budget.keep(replayed.share, "other methods")
    results: dict[str, Verified] = {}
    for method, part in zip(methods, budget.split([m.name for m in methods]), strict=True):
        earlier = {name: outcome for name, (outcome, _) in results.items()}
        if isinstance(method, BuiltIn) and not method.is_worth_trying(earlier):
            continue
        try:
            require_applies(method, training.trial.model)
            task = Task(training, shared or lay_out(method, training, part), part)
            results[method.name] = (
                run(method, task) if replayed is None else verified(method, task, replayed.method)
            )
        except NotApplicable as reason:
            if isinstance(reason, GuardFailed) or (method is methods[-1] and not results):
                raise
    return results


def _vacuous(rule: Chernoff | Uniform, training: Training) -> list[Notice]:
    labels, empirical = training.trial.sample.labels, training.rows.errors.mean
    commonest = float(np.bincount(labels).max()) / len(labels)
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
        f"The bound is no better than guessing: {cause}. Use held-out data (`data='holdout'`), "
        "a smaller net or more rows, or train for the bound with `seqcert train`. With "
        "unlabelled inputs (`unlabelled=`), a surrogate can certify this model as it is."
    )
    return [Notice(code="vacuous", message=message)]


def _conditions(
    method: Method, outcome: Outcome, candidates: int, model: Predictor
) -> dict[str, str]:
    tried = "were" if candidates == 1 else f"are among {candidates} choices that were"
    # A restart of a learned prior is picked with the help of the rows that certify it.
    free = not (is_outside(method) or "prior" in outcome.assumptions)
    shape = "The" if is_sized_by_data(model) else "The architecture, the"
    ours = {
        "fixed_in_advance": f"{shape} classes, the input encoding and the number of "
        f"rows {tried} fixed before seeing the data."
        + (" Weights and restarts are free." if free else "")
    }
    if is_outside(method):
        ours[OUTSIDE_METHOD] = (
            f"The method '{method.name}', which is no part of seqcert, is right and was fixed "
            "before seeing the data: what it flags covers every error of the model, also on new "
            "rows, and its cost in nats pays for all that the data chose."
        )
    if taken := set(ours) & set(outcome.assumptions):
        raise InputError(
            f"seqcert lists '{taken.pop()}' itself. Give your assumption another code."
        )
    return {**ours, **outcome.assumptions}


def training_certificate(
    training: Training,
    request: Request,
    method: Method | None = None,
    replayed: TrainingEvidence | None = None,
) -> Certificate:
    """With `replayed` evidence, `method` only verifies that, at the share that it had."""
    design, budget, metric = training.design, request.budget(), Error()
    methods = _default_methods(training.trial.model) if method is None else [method]
    subject = training.trial.subject(design.independent_rows)  # before any method has the model
    results = _outcomes(training, methods, budget, replayed)
    values = {name: outcome.rule.value() for name, (outcome, _) in results.items()}
    best = min((m for m in methods if m.name in values), key=lambda m: values[m.name])
    (outcome, found), errors = results[best.name], training.rows.errors
    rule, examined = outcome.rule, design.examine(training.rows, metric.words)
    plain = rule if isinstance(rule, Chernoff) else None
    return issue(
        metric=metric,
        design=design,
        examined=examined,
        subject=subject,
        method=best.name,
        conditions=_conditions(best, outcome, request.candidates, training.trial.model),
        confidence=request.confidence,
        budget=budget,
        main=Claim.of(len(errors), errors.mean, rule),
        evidence=TrainingEvidence(
            dependence=design.record(),
            candidates=request.candidates,
            contradicted_by=examined.contradicted_by,
            share=1 / len(methods) if replayed is None else replayed.share,
            own_layouts=len(methods) > 1 and _needs_layouts(methods),
            draws=training.draws,
            seed=training.trial.seed,
            method=found,
        ),
        warnings=[
            *design.weighting_notices(outcome.observed, errors.mean, metric.words.noun),
            *_vacuous(rule, training),
        ],
        diagnostics=Diagnostics(
            effective_sample_size=None if plain is None else plain.worth,
            error_over_time=forecasts.error_over_time(errors),
            autocorrelation=forecasts.autocorrelation(errors),
            by_sample_size=() if plain is None else forecasts.by_sample_size(plain, len(errors)),
            methods={m.name: values.get(m.name) for m in methods},
            hidden_values=subject.hidden_values,
            plan=forecasts.plan(rule, errors, request.max_risk) if request.max_risk else None,
        ),
    )
