"""The two parts of the bound, counted from a stored surrogate. This is what must be right."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import GuardFailed, NotApplicable
from seqcert.certificate.evidence import LearnedAutomaton, Surrogate, Twin
from seqcert.certificate.packing import FITTED, unpacked
from seqcert.dependence.stream import Stream
from seqcert.designs.design import Design
from seqcert.generalisation.surrogates.answers import differ
from seqcert.generalisation.surrogates.automaton import classified
from seqcert.generalisation.surrogates.case import Case, Labelled
from seqcert.generalisation.surrogates.twin import fitted_rows
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.rules import Halves, Joint, MeanRule, Triangle


@dataclass(frozen=True, eq=False)
class Part:
    """The surrogate's `answers` on the rows of a `design`, and a limit on the share `marked`."""

    design: Design[Any]
    answers: Array
    marked: Array
    rule: MeanRule


@dataclass(frozen=True, eq=False)
class Counted:
    surrogate: Surrogate
    scored: Array  # a mask of the labelled rows
    error: Part
    disagreement: Part
    rule: Triangle


def _twin_error(twin: Twin, labelled: Labelled, budget: Budget) -> tuple[Array, Part]:
    answers = unpacked(twin.labelled, len(labelled.data))
    scored = answers != FITTED
    if twin.source != "tables" and not np.array_equal(scored, ~fitted_rows(labelled)):
        raise NotApplicable("The twin was fitted on other rows than its seed and dependence give.")
    design, wrong = (
        labelled.design.of_unseen(~scored),
        differ(answers, labelled.truth.codes)[scored],
    )
    rule = design.limiter_after(budget).upper(Stream(wrong), budget)
    return scored, Part(design, answers[scored], wrong, rule)


def automaton_error(automaton: LearnedAutomaton, labelled: Labelled, budget: Budget) -> Part:
    """Occam's bound, which holds for all automata at once."""
    if automaton.classes < len(labelled.truth.names):
        raise GuardFailed("the automaton was paid for among too few classes")
    answers = classified(automaton.dfa, labelled.alphabet("An automaton"), labelled.data)
    wrong, layout = differ(answers, labelled.truth.codes), labelled.design.layout(budget)
    layout.require_rows()
    rule = layout.rule(layout.mean(wrong[layout.rows]), {"automaton": automaton.nats}, budget)
    return Part(labelled.design, answers, wrong, rule)


def counted(surrogate: Surrogate, case: Case, budget: Budget) -> Counted:
    labelled, (first, second) = case.labelled, budget.split(2)
    if isinstance(surrogate, Twin):
        scored, error = _twin_error(surrogate, labelled, first)
        answers = unpacked(surrogate.unlabelled, len(case.inputs))
    else:
        scored, error = (
            np.ones(len(labelled.data), bool),
            automaton_error(surrogate, labelled, first),
        )
        answers = classified(surrogate.dfa, labelled.alphabet("An automaton"), case.inputs)
    design, differs = case.inputs_design, differ(answers, case.answers)
    limit = design.limiter_after(second).upper(Stream(differs), second)
    # The declaration picks the rule. Taking the smaller of the two would hold at neither level.
    kind = Joint if labelled.design.independent_rows else Halves
    rule = kind.model_validate({"parts": (error.rule, limit)})
    return Counted(surrogate, scored, error, Part(design, answers, differs, limit), rule)
