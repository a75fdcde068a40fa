"""All that a bound through a surrogate is computed from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from seqcert._core import limits
from seqcert._core.arrays import Array, Fingerprint, generator
from seqcert._core.errors import InputError, NotApplicable, check_count
from seqcert._core.labels import Labels, placeholders
from seqcert._core.notices import Assumption
from seqcert.dependence.kinds import Independent
from seqcert.designs.design import Design
from seqcert.designs.resolve import Declaration, RowInfo, design_for
from seqcert.generalisation.surrogates import answers as named
from seqcert.generalisation.surrogates.rows import Alphabet, fingerprint, in_form_of, plain
from seqcert.issuing.sampling import sampling_doubts
from seqcert.issuing.subject import Subject, Trial
from seqcert.nets.predictor import Predictor
from seqcert.nets.sequences import Sequences

# The model once it has met the unlabelled inputs, on which a copy is replayed; or its answers.
Model = Callable[[Sequences], Predictor] | Labels
_FROM_A_TABLE = Assumption(
    code="model",
    statement="The table holds the deployed model's answers on the unlabelled inputs, in their "
    "order. seqcert has not run the model.",
)


@dataclass(frozen=True, eq=False)
class Labelled:
    """What a search for a surrogate may see."""

    data: Sequences
    truth: Labels
    design: Design[Any]
    seed: int

    @classmethod
    def of(cls, data: Sequences, declaration: Declaration, seed: int) -> "Labelled":
        if data.y is None:
            raise InputError(
                "The data have no true labels. Add y, or name the column with `label=`."
            )
        if data.ignore:
            raise NotApplicable(
                "`ignore=` goes by the true labels, so it cannot leave the same rows out of the "
                "unlabelled inputs. Use held-out data, or drop it."
            )
        design = design_for(declaration, RowInfo.of(data))
        return cls(data, data.y.merged().present(), design, check_count("The seed", seed, 0))

    def alphabet(self, purpose: str) -> Alphabet:
        if (alphabet := Alphabet.of(self.data)) is None:
            raise NotApplicable(
                f"{purpose} needs words: text, whole numbers or one-hot vectors. For other inputs, "
                "pass `unlabelled=` with `method='twin'`."
            )
        return alphabet

    def drawn_words(self, count: int) -> Sequences:
        limits.UNPACKED.check(
            count * max(8 * self.data.x.shape[1], self.data.x[0].nbytes), "The draw"
        )
        rng = generator(self.seed, "drawn words")
        return self.alphabet("`draw_words=`").drawn(count, rng, self.design.row_chances())


@dataclass(frozen=True, eq=False)
class Case:
    labelled: Labelled
    inputs: Sequences  # the unlabelled ones
    inputs_design: Design[Any]
    drawn: bool
    answers: Array = field(repr=False)  # of the model on them
    subject: Subject
    ask: Callable[[Sequences], Array] | None  # its answers on other inputs, if it can be run

    @classmethod
    def of(cls, model: Model, labelled: Labelled, unlabelled: Sequences | int) -> "Case":
        """`unlabelled` may be a number of words to draw."""
        if drawn := isinstance(unlabelled, int):
            inputs, design = labelled.drawn_words(unlabelled), design_for(Independent(), unlabelled)
        else:
            inputs = in_form_of(labelled.data, unlabelled.unlabelled())
            design = labelled.design.of_unlabelled(len(inputs), inputs.groups)
        if isinstance(model, Labels):
            answers, subject, ask = *_from_table(model, labelled, inputs, drawn), None
        else:
            answers, subject, ask = _from_model(model, labelled, inputs)
        hashes = {
            **subject.hashes,
            "data": fingerprint(replace(labelled.data, y=labelled.truth)),
            "unlabelled": fingerprint(inputs),
            "answers": str(Fingerprint().add(answers)),
        }
        subject = replace(subject, hashes=hashes, warnings=tuple(dict.fromkeys(subject.warnings)))
        return cls(labelled, inputs, design, drawn, answers, subject, ask)


def _from_table(
    table: Labels, labelled: Labelled, inputs: Sequences, drawn: bool
) -> tuple[Array, Subject]:
    data, truth = labelled.data, labelled.truth
    if drawn:
        raise InputError(
            "`draw_words=` needs a model that can be run, not a table of its answers. Pass the "
            "model, or the inputs of those answers with `unlabelled=`."
        )
    require_one_each(table, inputs, "unlabelled inputs")
    replace(table, spelling=truth.spelling).check_complete()
    sample = replace(plain(data), y=truth.codes)
    return named.from_names(table, truth), Subject(
        hashes={},
        warnings=(*data.warnings, *placeholders(truth), *inputs.warnings),
        columns=data.columns,
        assumptions=(_FROM_A_TABLE,),
        doubts=tuple(sampling_doubts(sample)) if labelled.design.independent_rows else (),
    )


def _from_model(
    model_for: Callable[[Sequences], Predictor], labelled: Labelled, inputs: Sequences
) -> tuple[Array, Subject, Callable[[Sequences], Array] | None]:
    seed, model = labelled.seed, model_for(inputs)
    trial = Trial.of(model, labelled.data, seed)
    labels, sample = (
        named.class_names(trial.model, trial.sample, labelled.truth),
        model.sample(inputs),
    )

    def ask(words: Sequences) -> Array:
        return named.from_model(trial.model, trial.model.sample(words), seed, labels)

    subject = trial.subject(labelled.design.independent_rows, model.runtime)
    subject = replace(subject, warnings=(*subject.warnings, *sample.warnings))
    # A randomised model would answer questions with the very draws that it uses on the inputs.
    return (
        named.from_model(model, sample, seed, labels),
        subject,
        ask if model.kind == "fixed" else None,
    )


def require_one_each(answers: Labels, data: Sequences, rows: str) -> None:
    if len(answers) != len(data):
        raise InputError(
            f"{answers.source} are {len(answers):,}, but there are {len(data):,} {rows}. Give one "
            "answer for each, in their order."
        )
    if data.reordered:
        raise InputError(
            f"`time=` reordered the {rows}, so a table of answers no longer matches them. Sort "
            "both files by time first."
        )
