"""Learns an automaton by asking a model about words (Angluin's L*).

The answers are kept in a tree of suffixes (Kearns and Vazirani 1994), and each counterexample is
cut as by Rivest and Schapire (1993). So a guess has one state more than the last, even when the
model is only nearly an automaton, where a full table of answers would soon have hundreds.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from seqcert._core.arrays import Array, as_array
from seqcert._core.errors import InputError
from seqcert.automata.dfa import DFA
from seqcert.automata.examples import Examples, minimal
from seqcert.automata.shrinking import shrunk

Ask = Callable[[Array, Array], Array]  # words and their lengths -> classes
Word = tuple[int, ...]

_MOST_STATES = 64
_MOST_ROWS, _MOST_STEPS = 20_000, 1_000_000  # on which guesses are tested
_MOST_ASKED = 20_000_000  # symbols, over all questions
_CUTS = 64  # the places in a counterexample that are asked about together
_UNASKED = -1  # the class of the empty word, where the model may not be asked for it


class _OutOfWorkError(Exception):
    pass


def _marker(examples: Examples, places: Array) -> Word:
    """The symbol that every word has at that place and nowhere else, if there is one."""
    if examples.lengths.min() < 2:
        return ()
    found = examples.words[np.arange(len(examples)), places]
    everywhere = examples.symbol_counts[found[0]]
    return (int(found[0]),) if (found == found[0]).all() and everywhere == len(found) else ()


class _Teacher:
    """Asks once about each word, between the start and end markers that the model is used to."""

    def __init__(self, ask: Ask, examples: Examples) -> None:
        self._ask, self._classes, self._asked = ask, examples.classes, 0
        self._start = _marker(examples, 0 * examples.lengths)
        self._end = _marker(examples, examples.lengths - 1)
        markers, used = self._start + self._end, np.flatnonzero(examples.symbol_counts).tolist()
        self.letters = [symbol for symbol in used if symbol not in markers]
        takes_empty = markers or examples.lengths.min() == 0
        self._known: dict[Word, int] = {} if takes_empty else {(): _UNASKED}

    def bare(self, word: Array) -> Word:
        return tuple(word[len(self._start) : len(word) - len(self._end)].tolist())

    def on_rows(self, words: Array, lengths: Array) -> Array:
        answers = as_array(self._ask(words, lengths), "The model's answers")
        if answers.shape != lengths.shape or not np.isin(answers, range(self._classes)).all():
            raise InputError(
                f"The model must give each of {len(words):,} words one class number from 0 to "
                f"{self._classes - 1}. Return its decisions, not its scores or class names."
            )
        return answers.astype(np.intp)

    def on(self, words: Sequence[Word]) -> list[int]:
        if new := [word for word in dict.fromkeys(words) if word not in self._known]:
            framed = [self._start + word + self._end for word in new]
            lengths = np.array([len(word) for word in framed])
            rows = np.zeros((len(new), max(1, lengths.max())), np.int32)
            self._asked += rows.size
            if self._asked > _MOST_ASKED:
                raise _OutOfWorkError
            for row, word in zip(rows, framed, strict=True):
                row[: len(word)] = word
            self._known.update(zip(new, self.on_rows(rows, lengths).tolist(), strict=True))
        return [self._known[word] for word in words]


@dataclass
class _Test:
    """Tells words apart by the answer after `suffix`, which leads to a state or another test."""

    suffix: Word
    outcomes: dict[int, "_Test | int"] = field(default_factory=dict)


class _Learner:
    def __init__(self, teacher: _Teacher, symbols: int) -> None:
        self.teacher, self.symbols = teacher, symbols
        self.root = _Test(())
        self.access: list[Word] = []  # a word that leads to each state
        self._leaves: list[tuple[_Test, int]] = []  # the outcome that names each state
        self._add_state((), self.root, teacher.on([()])[0])

    def _add_state(self, word: Word, test: _Test, outcome: int) -> None:
        test.outcomes[outcome] = len(self.access)
        self.access.append(word)
        self._leaves.append((test, outcome))

    def _states_of(self, words: Sequence[Word]) -> list[int]:
        """Takes all words down the tree together. An outcome not met before is a new state."""
        places: list[_Test | int] = [self.root] * len(words)
        while tests := {i: at for i, at in enumerate(places) if isinstance(at, _Test)}:
            answers = self.teacher.on([words[i] + test.suffix for i, test in tests.items()])
            for (i, test), answer in zip(tests.items(), answers, strict=True):
                if answer not in test.outcomes:
                    self._add_state(words[i], test, answer)
                places[i] = test.outcomes[answer]
        return [place for place in places if isinstance(place, int)]

    def table(self) -> Array:
        """A marker, or a symbol that no labelled word has, leaves the state as it is."""
        letters, targets, count = self.teacher.letters, list[int](), 0
        while count < len(self.access):
            if len(self.access) > _MOST_STATES:
                raise _OutOfWorkError
            new, count = self.access[count:], len(self.access)
            targets += self._states_of([(*word, letter) for word in new for letter in letters])
        table = np.repeat(np.arange(count)[:, None], self.symbols, axis=1)
        table[:, letters] = np.reshape(targets, (count, len(letters)))
        return table

    def learn_from(self, word: Word, table: Array) -> None:
        """Splits a state, given a word that the guess and the model answer differently.

        Replace ever more of the word by the word that leads to the same state. At first the
        model gives its own answer, and at last the guess's. A change marks a wrong transition.
        """
        states = [0]
        for symbol in word:
            states.append(int(table[states[-1], symbol]))
        low, high = 0, len(word)
        while high - low > 1:
            cuts = np.unique(np.linspace(low, high, _CUTS).round().astype(int)).tolist()
            answers = self.teacher.on([self.access[states[cut]] + word[cut:] for cut in cuts])
            change = next(i for i, answer in enumerate(answers) if answer != answers[0])
            low, high = cuts[change - 1], cuts[change]
        old, new, test = states[high], (*self.access[states[low]], word[low]), _Test(word[high:])
        outcomes = self.teacher.on([self.access[old] + test.suffix, new + test.suffix])
        parent, outcome = self._leaves[old]
        parent.outcomes[outcome], test.outcomes[outcomes[0]] = test, old
        self._leaves[old] = test, outcomes[0]
        self._add_state(new, test, outcomes[1])


def _guesses(teacher: _Teacher, examples: Examples) -> Iterator[DFA]:
    # Where the model is wrong, following it would only cost states and errors.
    is_right = teacher.on_rows(examples.words, examples.lengths) == examples.labels
    learner = _Learner(teacher, examples.symbols)
    while True:
        table = learner.table()
        labels = np.array(teacher.on(learner.access))
        starts = range(examples.classes) if labels[0] == _UNASKED else labels[:1]
        options = (minimal(table, np.array([start, *labels[1:]])) for start in starts)
        yield min(options, key=lambda dfa: len(dfa.next))
        wrong = np.flatnonzero(is_right & (labels[examples.final_states(table)] != examples.labels))
        if not len(wrong):
            return
        row = wrong[examples.lengths[wrong].argmin()]
        word = teacher.bare(examples.words[row, : examples.lengths[row]])
        if teacher.on([word]) != [examples.labels[row]]:  # rounding can depend on the batch
            return
        learner.learn_from(word, table)


def learn_by_asking(
    ask: Ask, words: Array, lengths: Array, labels: Array, *, symbols: int, classes: int
) -> Iterator[DFA]:
    """Minimal automata, at least one. A later guess need not be better, so keep the best.

    `ask(words, lengths)` returns the model's class numbers, for words of any length. It gets an
    empty word only if the labelled words include one.
    """
    examples = Examples.of(words, lengths, labels, symbols, classes)
    examples = examples.thinned(_MOST_ROWS, _MOST_STEPS)
    best = examples.labelled(np.zeros((1, examples.symbols), np.intp))
    least = examples.promise_of(best)
    yield best
    if examples.promise(0, 2) >= least:  # the alphabet is too large for so few words
        return
    try:
        for guess in _guesses(_Teacher(ask, examples), examples):
            yield guess
            if (promise := examples.promise_of(guess)) < least:
                best, least = guess, promise
            if examples.promise(0, max(1, len(guess.next) // 2)) >= least:
                break  # even half of its states would cost too much
    except _OutOfWorkError:
        pass
    if (smaller := shrunk(best, examples)) != best:
        yield smaller
