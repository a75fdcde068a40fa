"""Drops the states of an automaton that cost more than the errors that they prevent."""

from itertools import permutations

import numpy as np

from seqcert.automata.dfa import DFA
from seqcert.automata.examples import Examples

_WORK = 500_000_000  # symbols read


def shrunk(dfa: DFA, examples: Examples) -> DFA:
    """Lets one state stand in for another, for as long as that improves the promised bound."""
    least, trials = examples.promise_of(dfa), _WORK // max(1, 2 * examples.words.size)
    while trials > 0:
        table, before = np.array(dfa.next), dfa
        for dropped, kept in list(permutations(range(len(table)), 2))[:trials]:
            merged = np.where(table == dropped, kept, table)
            if dropped == 0:  # the start takes the other's place
                merged = np.where(table == kept, 0, table)
                merged[0] = merged[kept]
            option, trials = examples.labelled(merged), trials - 1
            if (promise := examples.promise_of(option)) < least:
                dfa, least = option, promise
        if dfa is before:
            break
    return dfa
