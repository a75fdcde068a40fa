import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import seqcert as sc
from seqcert.automata import DFA, learning, queries, sample_words, tomita
from seqcert.automata.examples import Examples
from seqcert.automata.learning import learn_dfa
from seqcert.automata.queries import learn_by_asking
from seqcert.automata.shrinking import shrunk
from seqcert.inequalities.codes import dfa_nats
from seqcert.inequalities.tails import invert_rate

from support import shared

BINARY = {"symbols": 2, "classes": 2}


def random_dfa(rng, states, symbols, classes):
    table = rng.integers(states, size=(states, symbols)).tolist()
    labels = rng.integers(classes, size=states).tolist()
    return DFA(start=0, next=tuple(map(tuple, table)), label=tuple(labels))


def labelled_words(dfa, count, longest, rng, shortest=1):
    """The padding is no symbol."""
    words = rng.integers(len(dfa.next[0]), size=(count, longest))
    lengths = rng.integers(shortest, longest + 1, count)
    labels = dfa.classify(words, lengths=lengths)
    return np.where(np.arange(longest) < lengths[:, None], words, -7), lengths, labels


def teacher(dfa):
    def ask(words, lengths):
        assert lengths.min() > 0
        return dfa.classify(words, lengths=lengths)

    return ask


def best_guess(ask, *data, **sizes):
    return min(learn_by_asking(ask, *data, **sizes), key=Examples.of(*data, **sizes).promise_of)


@pytest.mark.parametrize("number", range(3, 8))
def test_both_learners_find_a_tomita_language_from_words_of_many_lengths(number):
    language = tomita(number)
    data = labelled_words(language, 3000, 12, np.random.default_rng(number))
    for dfa in (learn_dfa(*data, **BINARY), best_guess(teacher(language), *data, **BINARY)):
        assert dfa.first_difference(language) is None and len(dfa.next) == len(language.next)


def test_merging_bears_flipped_labels_and_is_deterministic():
    words, labels = sample_words(tomita(4), 3000, 12)
    data = words, np.full(3000, 12), labels ^ (np.random.default_rng(1).random(3000) < 0.05)
    dfa = learn_dfa(*data, **BINARY)
    assert dfa.first_difference(tomita(4)) is None and dfa == learn_dfa(*data, **BINARY)


def test_coin_flips_get_one_state():
    rng = np.random.default_rng(0)
    data = rng.integers(2, size=(400, 12)), np.full(400, 12), rng.integers(2, size=400)
    assert len(learn_dfa(*data, **BINARY).next) == 1


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 3), st.integers(2, 3))
def test_asking_ends_with_every_word_right_and_no_spare_state(seed, states, symbols, classes):
    rng, sizes = np.random.default_rng(seed), {"symbols": symbols, "classes": classes}
    truth = random_dfa(rng, states, symbols, classes)
    data = labelled_words(truth, 2000, 8, rng)
    examples, guesses = Examples.of(*data, **sizes), learn_by_asking(teacher(truth), *data, **sizes)
    right = [dfa for dfa in guesses if not examples.errors(dfa)]
    assert right and len(right[0].next) <= len(truth.quotient()[0].next)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 60), st.integers(1, 3), st.integers(1, 3))
def test_any_words_get_a_minimal_automaton_no_worse_than_a_constant(seed, rows, symbols, classes):
    rng, sizes = np.random.default_rng(seed), {"symbols": symbols, "classes": classes}
    model = random_dfa(rng, 4, symbols, classes)
    words, lengths, labels = labelled_words(model, rows, 5, rng, shortest=0)
    data = words, lengths, np.where(rng.random(rows) < 0.2, 0, labels)
    examples = Examples.of(*data, **sizes)
    constant = examples.promise(rows - np.bincount(examples.labels).max(), 1)
    asked = best_guess(lambda x, lengths: model.classify(x, lengths=lengths), *data, **sizes)
    for dfa in (learn_dfa(*data, **sizes), asked):
        assert dfa == dfa.quotient()[0] and len(dfa.next[0]) == symbols
        assert examples.promise_of(dfa) <= constant


def test_the_learners_rank_by_the_bound_that_is_issued():
    examples = Examples.of(np.zeros((5000, 1), int), np.ones(5000, int), np.zeros(5000, int), 18, 3)
    for errors, states in ((0, 1), (12, 4), (900, 20)):
        bound = invert_rate(errors / 5000, (dfa_nats(states, 18, 3) + np.log(20)) / 5000)
        assert examples.promise(errors, states) == pytest.approx(bound, rel=1e-3)


def test_a_state_that_mends_one_word_is_dropped():
    """All states but one are for the word 111 alone."""
    exact = DFA(start=0, next=((1, 2), (1, 1), (1, 3), (1, 4), (1, 1)), label=(0, 1, 1, 1, 0))
    data = labelled_words(exact, 50, 30, np.random.default_rng(0))
    assert len(shrunk(exact, Examples.of(*data, **BINARY)).next) == 1


def test_questions_keep_the_markers_that_the_model_is_used_to():
    words, labels = sample_words(tomita(4), 3000, 10)
    framed = np.column_stack([np.full(3000, 2), words, np.full(3000, 3)])

    def ask(x, lengths):
        assert (x[:, 0] == 2).all() and (x[np.arange(len(x)), lengths - 1] == 3).all()
        return tomita(4).classify(x[:, 1:], lengths=lengths - 2)

    dfa = best_guess(ask, framed, np.full(3000, 12), labels, symbols=5, classes=2)
    assert len(dfa.next) == 4 and (dfa.classify(framed) == labels).all()


def test_a_model_that_changes_its_answers_still_gives_a_guess():
    words, labels = sample_words(tomita(4), 3000, 10)

    def ask(x, lengths):
        return labels if len(x) == 3000 else np.zeros(len(x), int)

    assert len(best_guess(ask, words, np.full(3000, 10), labels, **BINARY).next) == 1


def test_counted_work_ends_both_searches(monkeypatch):
    monkeypatch.setattr(learning, "_WORK", 0)
    monkeypatch.setattr(queries, "_MOST_ASKED", 0)
    data = labelled_words(tomita(7), 3000, 12, np.random.default_rng(0))
    for dfa in (learn_dfa(*data, **BINARY), best_guess(teacher(tomita(7)), *data, **BINARY)):
        assert len(dfa.next) == 1


@pytest.mark.parametrize(
    ("words", "lengths", "labels", "message"),
    [
        ([[0, 2]], [2], [0], "symbols must be whole numbers from 0 to 1"),
        ([[0.5, 1]], [2], [0], "symbols must be whole"),
        ([[0, 1]], [3], [0], "lengths must be"),
        ([[0, 1]], [2], [2], "labels must be"),
        ([[0, 1]], [2, 2], [0], "one of each"),
    ],
)
def test_bad_words(words, lengths, labels, message):
    with pytest.raises(sc.InputError, match=message):
        learn_dfa(words, lengths, labels, **BINARY)


def test_scores_are_no_answers():
    data = labelled_words(tomita(4), 500, 8, np.random.default_rng(0))
    with pytest.raises(sc.InputError, match="not its scores"):
        list(learn_by_asking(lambda x, _: np.zeros((len(x), 2)), *data, **BINARY))


@pytest.mark.parametrize(("name", "cell"), [("1.2", "tanh"), ("1.6", None)])
def test_asking_finds_a_small_automaton_in_a_taysir_net(name, cell):
    path = shared(f"taysir/{name}.safetensors")
    net = sc.load(path, cell=cell, head_activation="none", readout="final")
    words = net.sample(sc.read_sequences(shared(f"taysir/{name}.taysir.valid.words"))).x
    labels = np.loadtxt(shared(f"taysir/{name}.outputs.txt"), int)
    data, sizes = (words[:5000], np.full(5000, 22), labels[:5000]), (net.inputs, 2)
    dfa = best_guess(
        lambda x, lengths: net.predict(x, lengths=lengths), *data, symbols=net.inputs, classes=2
    )
    assert Examples.of(*data, *sizes).promise_of(dfa) < 0.035
    assert (dfa.classify(words[5000:]) != labels[5000:]).mean() < 0.005
