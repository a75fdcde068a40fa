"""The search for an automaton. It is untrusted, and never sees the unlabelled inputs."""

from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, NotApplicable
from seqcert.automata.dfa import DFA
from seqcert.automata.learning import learn_dfa
from seqcert.automata.queries import learn_by_asking
from seqcert.certificate.evidence import LearnedAutomaton
from seqcert.certificate.packing import NO_CLASS
from seqcert.generalisation.surrogates.case import Labelled
from seqcert.generalisation.surrogates.rows import Alphabet
from seqcert.nets.sequences import Sequences

_MOST_SYMBOLS = 256  # past this, even two states cost hundreds of nats


def classified(dfa: DFA, alphabet: Alphabet, data: Sequences) -> Array:
    """A row that is no word over the alphabet gets no class."""
    if dfa.symbols != alphabet.names:
        raise NotApplicable("The automaton is over other symbols than the labelled words.")
    words, readable = alphabet.read(data)
    classes = dfa.classify(words.x * readable[:, None], lengths=words.lengths)
    return np.where(readable, classes, NO_CLASS)


def candidates(
    labelled: Labelled, ask: Callable[[Sequences], Array] | None
) -> Iterator[LearnedAutomaton]:
    """One from the labels alone and then, unless that fits them all, from the model's answers."""
    alphabet, labels = labelled.alphabet("An automaton"), labelled.truth.codes.astype(np.int64)
    if len(alphabet) > _MOST_SYMBOLS:
        raise NotApplicable(
            f"{len(alphabet):,} symbols are too many for an automaton. Use `method='twin'`."
        )
    words, classes = alphabet.read(labelled.data)[0], max(2, len(labelled.truth.names))
    examples, symbols = (words.x, words.lengths, labels), len(alphabet)

    def stored(dfa: DFA) -> LearnedAutomaton:
        minimal = dfa.quotient()[0].model_copy(update={"symbols": alphabet.names})
        return LearnedAutomaton(kind="dfa-surrogate", dfa=minimal, classes=classes)

    yield (merged := stored(learn_dfa(*examples, symbols=symbols, classes=classes)))
    if ask is None or (classified(merged.dfa, alphabet, labelled.data) == labels).all():
        return

    def asked(words: Array, lengths: Array) -> Array:
        return np.maximum(ask(alphabet.written(words, lengths)), 0)

    with suppress(InputError):  # the model may read only words of one length
        yield from map(stored, learn_by_asking(asked, *examples, symbols=symbols, classes=classes))
