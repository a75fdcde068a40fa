"""A certificate from the best of the surrogates that share the failure probability."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from seqcert._core.errors import GuardFailed, NotApplicable
from seqcert.certificate.claims import Claim
from seqcert.certificate.document import Certificate
from seqcert.certificate.evidence import LearnedAutomaton, Surrogate, SurrogateEvidence
from seqcert.certificate.stored import Diagnostics
from seqcert.generalisation.surrogates import automaton, doubts
from seqcert.generalisation.surrogates.case import Case
from seqcert.generalisation.surrogates.conditions import conditions, declarations
from seqcert.generalisation.surrogates.parts import Counted, automaton_error, counted
from seqcert.inequalities.budget import Budget
from seqcert.issuing.issue import issue
from seqcert.issuing.request import Request
from seqcert.metrics.error import Error

# Gets its budget, to plan with, and the best bound so far. None means that it cannot beat that.
Search = Callable[[Budget, float], Surrogate | None]


def best_automaton(case: Case, budget: Budget) -> LearnedAutomaton:
    """By the labelled rows alone: choosing by the disagreement would void its limit."""
    labelled = case.labelled
    labelled.design.layout(budget.separate()).require_rows()  # refuses before the search

    def limit(candidate: LearnedAutomaton) -> float:
        return automaton_error(candidate, labelled, budget.separate()).rule.value()

    return min(automaton.candidates(labelled, case.ask), key=limit)


def _results(case: Case, searches: Mapping[str, Search], budget: Budget) -> dict[str, Counted]:
    """Each at an equal share. One that gives nothing loses its share."""
    results: dict[str, Counted] = {}
    refusal = None
    for (name, search), part in zip(searches.items(), budget.split(list(searches)), strict=True):
        best = min((found.rule.value() for found in results.values()), default=1.0)
        try:
            if (surrogate := search(part.separate(), best)) is not None:
                results[name] = counted(surrogate, case, part)
        except GuardFailed:
            raise
        except NotApplicable as reason:
            refusal = reason
    if refusal is not None and not results:
        raise refusal
    return results


def surrogate_certificate(
    case: Case, searches: Mapping[str, Search], request: Request, share: float = 1.0
) -> Certificate:
    """The searches have that `share` together. A check replays the winner alone, at its own."""
    budget, labelled = request.budget(), case.labelled
    budget.keep(share, "other methods")
    case.inputs_design.limiter_after(budget.separate())  # refuses before any search
    results = _results(case, searches, budget)
    values = {name: found.rule.value() for name, found in results.items()}
    found = results[method := min(values, key=values.__getitem__)]
    examined, unlike = doubts.examined(case, found), doubts.unlike(case, found)
    declared = declarations(case, found.surrogate, bool(unlike))
    return issue(
        metric=Error(),
        design=labelled.design,
        examined=replace(examined, assumptions=(*examined.assumptions, *declared)),
        subject=case.subject,
        method=method,
        conditions=conditions(case, found.surrogate, request.candidates),
        confidence=request.confidence,
        budget=budget,
        main=Claim.of(len(labelled.data), found.rule.mean, found.rule),
        evidence=SurrogateEvidence(
            dependence=labelled.design.record(),
            candidates=request.candidates,
            contradicted_by=examined.contradicted_by,
            surrogate=found.surrogate,
            share=share / len(searches),
            seed=labelled.seed,
            errors=int(found.error.marked.sum()),
            scored=len(found.error.marked),
            disagreements=int(found.disagreement.marked.sum()),
            unlabelled=len(case.inputs),
            drawn=case.drawn,
        ),
        warnings=[*unlike, *doubts.warnings(case, found)],
        diagnostics=Diagnostics(
            methods={name: values.get(name) for name in searches},
            hidden_values=case.subject.hidden_values,
        ),
    )


def replayed(case: Case, evidence: SurrogateEvidence, confidence: float) -> Certificate:
    surrogate, request = (
        evidence.surrogate,
        Request(confidence=confidence, candidates=evidence.candidates),
    )
    return surrogate_certificate(
        case, {surrogate.kind: lambda *_: surrogate}, request, evidence.share
    )
