"""The conditions of the proof that cannot be enforced, in the words of a certificate."""

from seqcert._core.notices import Assumption
from seqcert.certificate.evidence import LearnedAutomaton, Surrogate
from seqcert.generalisation.surrogates.case import Case

_OWN_TWIN = {
    "function": "Your twin was chosen in advance, and depends only on the rows that it was given",
    "tables": "The twin's rows were split off without regard to their values. It depends only on "
    "those",
}


def declarations(case: Case, surrogate: Surrogate, unlike: bool) -> list[Assumption]:
    """What the user states by passing these inputs. `unlike` if the rows contradict it."""
    law = case.labelled.design.unlabelled
    if case.drawn:
        law = (
            "Each word, labelled or still to come, has independent and uniform symbols from those "
            "in the data. Its length has exactly the shares that the labelled words' lengths have."
        )
    status = "contradicted" if unlike else "declared"
    listed = [Assumption.model_validate({"code": "same_law", "statement": law, "status": status})]
    if not isinstance(surrogate, LearnedAutomaton) and surrogate.source != "default":
        statement = (
            f"{_OWN_TWIN[surrogate.source]}, with all its settings and scaling: not on the other "
            "labelled rows, the unlabelled inputs, or the model's weights, features or answers."
        )
        listed.append(Assumption(code="twin", statement=statement, status="declared"))
    return listed


def conditions(case: Case, surrogate: Surrogate, candidates: int) -> dict[str, str]:
    inputs = "drawn words" if case.drawn else "unlabelled inputs"
    tried = (
        "No other model, twin, method or seed was tried on these data."
        if candidates == 1
        else f"At most {candidates} models, twins, methods or seeds were tried on these data."
    )
    listed = {
        "inputs_unseen": f"The model owes nothing to the {inputs}: no pseudo-labels, pre-training, "
        f"scaling or early stopping on them. {tried}",
        "fixed_in_advance": "The seed, the numbers of labelled and unlabelled rows, and which rows "
        "are which, were fixed before seeing any result.",
        "row_by_row": "An answer of the model or of the surrogate depends on its own row alone.",
    }
    if isinstance(surrogate, LearnedAutomaton):
        listed["alphabet"] = (
            f"The {len(surrogate.dfa.next[0]):,} symbols and the {surrogate.classes:,} classes "
            "were known before seeing the data."
        )
    return listed
