"""Labelled words, and how the learners rank automata on them. No certificate rests on that."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize, special

from seqcert._core.arrays import Array, as_array, as_vector
from seqcert._core.errors import InputError, check_count
from seqcert.automata.dfa import DFA

_LEVEL_NATS = 3.0  # ln(1 / 0.05)


@dataclass(frozen=True, eq=False)
class Examples:
    """Words padded with the symbol 0. A table is `next[state, symbol]`, and state 0 starts."""

    words: Array
    lengths: Array
    labels: Array
    symbols: int
    classes: int

    @classmethod
    def of(cls, words: Any, lengths: Any, labels: Any, symbols: int, classes: int) -> "Examples":
        symbols, classes = check_count("symbols", symbols), check_count("classes", classes)
        words = as_array(words, "words")
        lengths, labels = as_vector(lengths, "lengths"), as_vector(labels, "labels")
        if words.ndim != 2 or not 0 < len(words) == len(lengths) == len(labels):
            raise InputError(
                f"The words have shape {words.shape}, with {len(lengths):,} lengths and "
                f"{len(labels):,} labels. Pass at least one row, and one of each for every row."
            )
        lengths = _below(lengths, words.shape[1] + 1, "lengths").astype(np.intp)
        words = np.where(np.arange(words.shape[1]) < lengths[:, None], words, 0)
        words, labels = _below(words, symbols, "symbols"), _below(labels, classes, "labels")
        return cls(words, lengths, labels.astype(np.intp), symbols, classes)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def symbol_counts(self) -> Array:
        inside = np.arange(self.words.shape[1]) < self.lengths[:, None]
        return np.bincount(self.words[inside].astype(np.intp), minlength=self.symbols)

    def thinned(self, most_rows: int, most_steps: int) -> "Examples":
        """Rows drawn with a fixed seed, since a stride could fall in step with the labels."""
        count = max(1, min(most_rows, most_steps // max(1, self.words.shape[1])))
        if count >= len(self):
            return self
        rows = np.random.default_rng(0).choice(len(self), count, replace=False)
        return replace(
            self, words=self.words[rows], lengths=self.lengths[rows], labels=self.labels[rows]
        )

    def final_states(self, table: Array) -> Array:
        states = np.zeros(len(self), np.intp)
        for time in range(int(self.lengths.max())):
            states = np.where(self.lengths > time, table[states, self.words[:, time]], states)
        return states

    def labelled(self, table: Array) -> DFA:
        """The smallest automaton for this table, with each state in its words' commonest class."""
        votes = np.zeros((len(table), self.classes), np.intp)
        np.add.at(votes, (self.final_states(table), self.labels), 1)
        return minimal(table, votes.argmax(axis=1))

    def errors(self, dfa: DFA) -> int:
        answers = np.array(dfa.label)[self.final_states(np.array(dfa.next))]
        return int(np.count_nonzero(answers != self.labels))

    def promise(self, errors: float, states: int) -> float:
        """About the bound that so many errors and states would get, were the rows independent."""
        tables = states * (self.symbols * math.log(states) + math.log(self.classes))
        nats = tables - math.lgamma(states) + math.log(states * (states + 1)) + _LEVEL_NATS
        observed, highest = errors / len(self), 1 - 1e-12

        def excess(risk: float) -> float:
            kl = special.rel_entr(observed, risk) + special.rel_entr(1 - observed, 1 - risk)
            return float(kl) - nats / len(self)

        if observed >= highest or excess(highest) <= 0:
            return 1.0
        return float(optimize.brentq(excess, max(observed, 1e-15), highest))

    def promise_of(self, dfa: DFA) -> float:
        return self.promise(self.errors(dfa), len(dfa.next))


def _below(values: Array, limit: int, name: str) -> Array:
    if values.size and (
        values.dtype.kind not in "biu" or values.min() < 0 or values.max() >= limit
    ):
        raise InputError(f"The {name} must be whole numbers from 0 to {limit - 1}. Renumber them.")
    return values if values.dtype.kind in "iu" else values.astype(np.intp)


def minimal(table: Array, labels: Array) -> DFA:
    rows = tuple(map(tuple, table.tolist()))
    return DFA(start=0, next=rows, label=tuple(labels.tolist())).quotient()[0]
