"""From what a caller passes for a bound through a surrogate, to the layers below."""

import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from seqcert._core.errors import InputError, check_choice, check_count
from seqcert._core.frames import columns_of
from seqcert._core.labels import Labels
from seqcert._core.notices import Notice
from seqcert._core.reading import Columns
from seqcert.api.models import ModelFile, model_for, rows_of
from seqcert.certificate.document import Certificate
from seqcert.certificate.evidence import Surrogate
from seqcert.designs.resolve import Declaration
from seqcert.generalisation.surrogates import twin as twins
from seqcert.generalisation.surrogates.case import Case, Labelled, Model
from seqcert.generalisation.surrogates.certificate import (
    Search,
    best_automaton,
    surrogate_certificate,
)
from seqcert.generalisation.surrogates.rows import has_word_form
from seqcert.inequalities.budget import Budget
from seqcert.issuing.request import Request
from seqcert.nets.sequences import Sequences

TWIN, AUTOMATON = SURROGATES = ("twin", "dfa-surrogate")


@dataclass(frozen=True)
class Unlabelled:
    """The unlabelled inputs: a path, what `read_sequences` gives, or anything that `x` may be."""

    given: Any = None
    lengths: Any = None
    groups: Any = None

    def __post_init__(self) -> None:
        if self.given is None and (self.lengths is not None or self.groups is not None):
            raise InputError("unlabelled_lengths and unlabelled_groups go with `unlabelled=`.")

    def rows(self, labelled: Sequences) -> Sequences:
        given = self.given
        if isinstance(given, str | os.PathLike):
            from seqcert.io.datasets.sequences import read_unlabelled  # polars is slow to import

            given = read_unlabelled(given, labelled)
        try:
            read = Sequences.of if labelled.given is None else partial(rows_of, None)
            rows = read(given, None, self.lengths, labelled.spelling)
        except InputError as error:
            raise InputError(f"In `unlabelled=`: {error}") from error
        if rows.ignore:
            raise InputError("The unlabelled inputs cannot be chosen by label. Drop `ignore=`.")
        if self.groups is not None:
            rows = replace(rows, groups=Labels.of(self.groups, "unlabelled_groups"))
        return rows.unlabelled()


def _answers(given: Any, labelled: Sequences, whose: str) -> Labels:
    source = f"{whose.capitalize()} answers"
    if isinstance(given, str | os.PathLike) or columns_of(given) is not None:
        from seqcert.io.tables.answers import read_answers

        given = replace(read_answers(given, labelled.columns or Columns(), whose), source=source)
    return Labels.of(given, source)


def table_in(model: Any) -> Any:
    """What holds the model's answers, if that stands in its place. Otherwise None."""
    given = model.path if isinstance(model, ModelFile) else model
    if isinstance(given, str | os.PathLike):
        from seqcert.io.tables.answers import is_table

        return given if is_table(given) else None
    is_array = any(hasattr(type(given), name) for name in ("__array__", "to_numpy"))
    return given if is_array or isinstance(given, list | tuple) else None


def answering(model: Any, labelled: Sequences, expect: Any = None) -> Model:
    if (table := table_in(model)) is None:
        return lambda rows: model_for(model, labelled, rows, needs_weights=False, expect=expect)
    if expect is not None:
        raise InputError("`expect=` confirms a model's weights, not a table of answers. Drop it.")
    return _answers(table, labelled, "the model's")


def default_twin() -> twins.Fit:
    """Refuses if scikit-learn is not installed."""
    from seqcert.train import twin

    twin.library()
    return twin.default_twin


def _own_twin(twin: Any, model: Any, labelled: Sequences) -> twins.Fit | tuple[Labels, Labels]:
    if callable(twin):
        return twins.from_function(twin, model.path if isinstance(model, ModelFile) else model)
    if not isinstance(twin, list | tuple) or len(twin) != 2:
        fix = " For an estimator, pass its .fit." if hasattr(twin, "fit") else ""
        raise InputError(
            "`twin=` takes a function fit(x, y), or two tables of the twin's answers: on the "
            f"labelled rows and on the unlabelled inputs.{fix}"
        )
    first, second = (_answers(table, labelled, "the twin's") for table in twin)
    return first, second


def _twin(
    given: twins.Fit | tuple[Labels, Labels], own: bool, case: Case, _: Budget, best: float
) -> Surrogate | None:
    if not isinstance(given, tuple):
        source: Any = "function" if own else "default"
        return twins.fit_twin(given, source, case.labelled, case.inputs, best)
    if case.drawn:
        raise InputError("`draw_words=` needs a twin that can be run. Pass a function as `twin=`.")
    return twins.from_tables(*given, case.labelled, case.inputs)


def _methods(method: Any, twin: Any, labelled: Labelled) -> tuple[list[str], list[Notice]]:
    """They depend on the inputs' type and never on their values, so their shares are fixed."""
    if method is not None:
        check_choice("surrogate method", method, SURROGATES)
    if twin is not None and method == AUTOMATON:
        raise InputError("`twin=` goes with `method='twin'`. Drop one of them.")
    if method is not None or twin is not None:
        return [method or TWIN], []
    if not (has_word_form(labelled.data) and labelled.design.declares):
        return [TWIN], []
    try:
        default_twin()
    except InputError as missing:
        message = f"Only an automaton was tried. {missing}"
        return [AUTOMATON], [Notice(code="twin_unavailable", message=message)]
    return [AUTOMATON, TWIN], []


def through_surrogate(
    model: Any,
    rows: Sequences,
    declaration: Declaration,
    request: Request,
    *,
    unlabelled: Unlabelled,
    draw_words: int | None,
    method: Any,
    twin: Any,
    expect: Any,
    seed: int,
) -> Certificate:
    if (unlabelled.given is None) == (draw_words is None):
        raise InputError(
            "A surrogate needs inputs that the model has not seen. Pass either `unlabelled=` or, "
            "for uniformly random words, `draw_words=100000`."
        )
    if rows.given is not None and rows.given.opaque and not isinstance(twin, list | tuple):
        raise InputError(
            "A surrogate reads arrays of numbers, or texts. For other inputs, fit a twin yourself "
            "and pass two tables of its answers as `twin=`."
        )
    labelled = Labelled.of(rows, declaration, seed)
    names, notices = _methods(method, twin, labelled)
    given = None
    if TWIN in names:  # before the model is run, which may take long
        given = default_twin() if twin is None else _own_twin(twin, model, rows)
    inputs = (
        unlabelled.rows(rows) if draw_words is None else check_count("`draw_words=`", draw_words)
    )
    case = Case.of(answering(model, rows, expect), labelled, inputs)
    case = replace(case, subject=replace(case.subject, warnings=(*case.subject.warnings, *notices)))
    searches: dict[str, Search] = {}
    if AUTOMATON in names:
        searches[AUTOMATON] = lambda budget, _: best_automaton(case, budget)
    if given is not None:
        searches[TWIN] = partial(_twin, given, twin is not None, case)
    return surrogate_certificate(case, searches, request)
