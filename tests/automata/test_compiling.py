import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seqcert.automata import DFA, prove, sample_words, tomita
from seqcert.automata.compiling import compiled, units_needed


@st.composite
def automata(draw):
    states, symbols = st.integers(0, draw(st.integers(0, 11))), draw(st.integers(1, 4))
    table = draw(st.lists(st.tuples(*[states] * symbols), min_size=12, max_size=12))
    labels = draw(st.lists(st.integers(0, 2), min_size=12, max_size=12))
    return DFA(start=draw(states), next=tuple(table), label=tuple(labels))


def test_tomita_5_compiles_to_nine_units():
    assert compiled(tomita(5), 2).directions[0].size == units_needed(tomita(5)) == 9


@settings(max_examples=40)
@given(automata(), st.sampled_from(["rnn", "gru", "lstm"]), st.integers(0, 20))
def test_a_compiled_net_is_proved_equal_to_its_automaton(dfa, cell, least):
    net = compiled(dfa, 3, cell, least)
    assert net.directions[0].size == max(least, units_needed(dfa))
    assert prove(net, against=dfa).status == "proved"
    assert net.predict([[0]], lengths=[0]) == dfa.label[dfa.start]


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_it_does_not_drift_on_long_words(cell):
    words, labels = sample_words(tomita(6), 20, 3000)
    scores = compiled(tomita(6), 2, cell).scores(words)
    assert scores == pytest.approx(8 * np.eye(2)[labels], abs=1e-3)
