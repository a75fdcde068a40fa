"""The search for a word on which a net differs from an automaton.

Random words rarely find one: the culprits are long runs that let the state drift. So a beam
follows hidden states that it has not seen before, and prefers those near the decision boundary.
"""

from dataclasses import replace

import numpy as np

from seqcert._core.arrays import Array
from seqcert.automata.dfa import DFA
from seqcert.nets import equations
from seqcert.nets.net import Net
from seqcert.nets.points import Points
from seqcert.nets.predictor import margins_of
from seqcert.nets.sequences import Sequences

_LONGEST = 160
_BEAM = 3000  # candidates at each length, over all symbols
_CLEAR = 1e-3  # wrong by this much, so that every runtime agrees


def is_wrong(net: Net, dfa: DFA, words: list[list[int]], by: float = 0.0) -> Array:
    """Whether the net, run in its own precision and in float64, misses the automaton's class."""
    data = Sequences.of([np.array(word) for word in words])
    sample, labels = net.sample(data), dfa.classify(data)
    wide = replace(net, weights={name: w.astype(np.float64) for name, w in net.weights.items()})
    return np.all([margins_of(model.run(sample), labels) < -by for model in (net, wide)], axis=0)


def _beam(net: Net, dfa: DFA, resolution: float, rng: np.random.Generator) -> list[int] | None:
    table, labels = np.array(dfa.next), np.array(dfa.label)
    ops = Points(net.weights)
    state = tuple(part for d in net.directions for part in equations.initial_state(ops, d, 1))
    places, words = np.array([dfa.start]), np.empty((1, 0), np.int32)
    mixers = rng.random(sum(map(len, state)) + 1)
    seen: set[float] = set()
    width = max(2, min(_BEAM, 4_000_000 // net.size) // net.inputs)
    for _ in range(_LONGEST):
        parents, symbols = np.divmod(np.arange(len(places) * net.inputs), net.inputs)
        ops = Points(net.weights)
        state = equations.advance(net, ops, tuple(part[:, parents] for part in state), symbols)
        places, words = table[places[parents], symbols], np.column_stack([words[parents], symbols])
        last = equations.head(net.architecture, ops, equations.top_output(net, state))
        scores = ops.linear(equations.dense(net.architecture.dense_names[-1]), last).T
        margins = margins_of(scores, labels[places])
        order = np.argsort(margins)
        if margins[order[0]] < -_CLEAR and is_wrong(net, dfa, [words[order[0]]], _CLEAR)[0]:
            return words[order[0]].tolist()
        cells = np.vstack([np.round(resolution * np.concatenate(state)), places])
        keys = (mixers[:, None] * cells).sum(axis=0).tolist()
        new = []
        for index in order.tolist():
            if keys[index] not in seen:
                seen.add(keys[index])
                new.append(index)
        if not new:
            return None
        kept = np.array(new)
        if len(kept) > width:  # half for the nearest misses, half for variety
            kept = np.concatenate(
                [kept[: width // 2], rng.permutation(kept[width // 2 :])[: width // 2]]
            )
        state, places, words = tuple(part[:, kept] for part in state), places[kept], words[kept]
    return None


def _shortened(net: Net, dfa: DFA, word: list[int]) -> list[int]:
    """Cut out pieces for as long as the word stays wrong."""
    while len(word) > 1:
        sizes = [size for size in (64, 32, 16, 8, 6, 4, 3, 2, 1) if size < len(word)]
        cuts = [word[:i] + word[i + s :] for s in sizes for i in range(len(word) - s + 1)]
        if not (wrong := is_wrong(net, dfa, cuts, _CLEAR)).any():
            break
        word = cuts[int(wrong.argmax())]
    return word


def find_wrong_word(net: Net, dfa: DFA, seed: int) -> list[int] | None:
    rng = np.random.default_rng(seed)
    with np.errstate(over="ignore", invalid="ignore"):
        for resolution in (8, 64, 512):
            if word := _beam(net, dfa, resolution, rng):
                return _shortened(net, dfa, word)
    return None
