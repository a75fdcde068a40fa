"""What in the rows speaks against the conditions of a bound through a surrogate."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import NotApplicable
from seqcert._core.notices import Notice
from seqcert.certificate.evidence import Twin
from seqcert.dependence.stream import Stream
from seqcert.designs.contradictions import Contradiction, Rows
from seqcert.designs.design import Design, Examined
from seqcert.generalisation.surrogates.case import Case
from seqcert.generalisation.surrogates.parts import Counted
from seqcert.generalisation.surrogates.rows import Alphabet, has_word_form, plain
from seqcert.inequalities.budget import Budget
from seqcert.issuing.sampling import row_keys
from seqcert.metrics.error import Error
from seqcert.nets.sequences import Sample

UNLIKE = "unlabelled_unlike"
_LEVEL = 1e-4  # of each limit in a comparison
_TESTED = 4  # classes, and symbols
_TESTED_COLUMNS = 16
# Named values in [0, 1], on labelled rows and on the inputs. One law gives them one mean.
_Feature = tuple[str, Array, Array]


def examined(case: Case, found: Counted) -> Examined:
    """The declared dependence against the labels, the surrogate's errors and the disagreements."""
    design, labels = case.labelled.design, case.labelled.truth.codes
    error, disagreement = found.error, found.disagreement
    in_errors = error.design.contradiction(Rows(Stream(error.marked), labels[found.scored]))
    in_inputs = Contradiction()
    # Inputs that were sorted by class, as the labelled rows were, would only seem to cluster.
    if not case.drawn and not in_errors.warnings:
        answers = case.answers - case.answers.min()
        in_inputs = disagreement.design.contradiction(
            Rows(Stream(disagreement.marked), None, answers)
        )
    only_labels = Rows(Stream(np.zeros(len(labels), bool)), labels)
    return design.examine(only_labels, Error.words, (in_errors, in_inputs))


def _limits(design: Design[Any], values: Array) -> tuple[float, float]:
    budget = Budget(2 * _LEVEL)
    limiter, (below, above) = design.limiter(budget), budget.split(2)
    return limiter.mean(Stream(values), below, True).value(), limiter.mean(
        Stream(values), above
    ).value()


def _symbol_share(words: Sample, symbol: int) -> Array:
    inside = np.arange(words.x.shape[1]) < words.lengths[:, None]
    return ((words.x == symbol) & inside).sum(axis=1) / np.maximum(1, words.lengths)


def _commonest(values: Array) -> list[int]:
    distinct, counts = np.unique(values, return_counts=True)
    return list(distinct[np.argsort(-counts, kind="stable")[:_TESTED]])


def _word_features(alphabet: Alphabet, case: Case) -> Iterator[_Feature]:
    words, others = alphabet.read(case.labelled.data)[0], alphabet.read(case.inputs)[0]
    for symbol in _commonest(words.x[words.lengths > 0, 0]):
        yield "symbols", _symbol_share(words, symbol), _symbol_share(others, symbol)
        yield "first symbols", words.x[:, 0] == symbol, others.x[:, 0] == symbol


def _number_features(ours: Sample, theirs: Sample) -> Iterator[_Feature]:
    """They show columns in another order, or inputs that were scaled otherwise."""
    steps = min(ours.lengths.min(), theirs.lengths.min())
    width = ours.x[0, :steps].size
    for column in np.unique(np.linspace(0, width - 1, min(width, _TESTED_COLUMNS)).astype(int)):
        place: Any = (slice(None), *np.unravel_index(column, (steps, *ours.x.shape[2:])))
        # As a model reads them, so that a file's precision makes no difference.
        values, others = ours.x[place].astype(np.float32), theirs.x[place].astype(np.float32)
        middle = np.median(values)
        yield f"values of feature {column + 1:,}", values > middle, others > middle


def _input_features(case: Case) -> Iterator[_Feature]:
    data = case.labelled.data
    ours, theirs = plain(data), plain(case.inputs)
    cuts = [ours.lengths.min() - 1, *np.quantile(ours.lengths, [0.25, 0.5, 0.75, 1])]
    for length in np.unique(cuts):
        yield "lengths", ours.lengths <= length, theirs.lengths <= length
    if (case.drawn or has_word_form(data)) and (alphabet := Alphabet.of(data)):
        yield from _word_features(alphabet, case)
    else:
        yield from _number_features(ours, theirs)


def _features(case: Case, found: Counted) -> Iterator[tuple[Design[Any], _Feature]]:
    """Each with the design of its labelled rows."""
    yield from ((case.labelled.design, feature) for feature in _input_features(case))
    ours, theirs = found.error.answers, found.disagreement.answers
    for answer in _commonest(ours):
        what = "classes, going by the surrogate"
        yield found.error.design, (what, ours == answer, theirs == answer)


def unlike(case: Case, found: Counted) -> list[Notice]:
    """A warning if some mean differs by more than the limits on both sides allow."""
    for design, (what, ours, theirs) in _features(case, found):
        with suppress(NotApplicable):  # too few rows for such limits
            (low, high), (other_low, other_high) = (
                _limits(design, ours),
                _limits(case.inputs_design, theirs),
            )
            if low > other_high or other_low > high:
                inputs = "drawn words" if case.drawn else "unlabelled inputs"
                message = (
                    f"The {inputs} differ from the labelled rows in their {what}. The bound needs "
                    "both to come from one distribution, and may be too low. Pass inputs that were "
                    "gathered as the labelled rows were (`unlabelled=`)."
                )
                return [Notice(code=UNLIKE, message=message)]
    return []


def _seen_before(case: Case) -> Iterator[Notice]:
    """A new input is among the labelled rows about as often as one of those is among the others."""
    keys, counts = np.unique(row_keys(plain(case.labelled.data)), return_counts=True)
    rows, inputs = int(counts.sum()), len(case.inputs)
    repeats = float(counts[counts > 1].sum()) / rows
    hits = float(np.isin(row_keys(plain(case.inputs)), keys).mean())
    noise = 4 * math.sqrt(repeats * (1 - repeats) * (1 / inputs + 2 / rows))
    if hits > repeats + noise + max(3 / inputs, 6 / rows):
        message = (
            f"{hits:.1%} of the unlabelled inputs occur among the labelled rows, of which only "
            f"{repeats:.1%} repeat. If they are training rows without their labels, the bound is "
            "void. Use inputs that the model has never seen."
        )
        yield Notice(code="unlabelled_seen", message=message)


def _vacuous(case: Case, found: Counted) -> Iterator[Notice]:
    codes, bound = case.labelled.truth.codes, found.rule.value()
    if bound < max(0.5, 1 - float(np.bincount(codes).max()) / len(codes)):
        return
    error, disagreement = found.error.rule.mean, found.disagreement.rule.mean
    if error + disagreement < bound / 2:
        cause = "the rows are worth too few independent ones. Add labelled or unlabelled rows"
    elif error > disagreement / 2:
        cause = f"the surrogate is wrong on {error:.0%} of the rows. Pass a better `twin=`"
    else:
        cause = (
            f"the model differs from its surrogate on {disagreement:.0%} of the inputs. Check the "
            "order of its classes and of the inputs"
        )
    message = (
        f"The bound is no better than guessing: {cause}, or use held-out data (`data='holdout'`)."
    )
    yield Notice(code="vacuous", message=message)


def warnings(case: Case, found: Counted) -> Iterator[Notice]:
    surrogate = found.surrogate
    if not case.drawn:
        yield from _seen_before(case)
    elif np.ptp(plain(case.labelled.data).lengths):
        message = (
            "The words were drawn with the lengths of the labelled ones, in exactly those shares. "
            "If the shares are only a sample too, the bound does not allow for that."
        )
        yield Notice(code="lengths_assumed", message=message)
    own = isinstance(surrogate, Twin) and surrogate.source != "default"
    if own and not found.disagreement.marked.any():
        message = (
            "Your twin gives the model's answer on every input. If it was made from the model, or "
            "tuned on the rows that it is scored on, the bound is void."
        )
        yield Notice(code="twin_repeats_model", message=message)
    yield from _vacuous(case, found)
