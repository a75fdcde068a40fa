"""Builds a saturated recurrent net that equals an automaton. The prover checks it like any other.

There is a unit for each state and each symbol that enters it, near 1 just after that step and
near -1 otherwise. A clock unit tells the first step, where all units are 0, from the later ones.
"""

from typing import Literal

import numpy as np

from seqcert._core.arrays import Array
from seqcert.automata.dfa import DFA
from seqcert.nets.architecture import Architecture, Recurrent, recurrent_name
from seqcert.nets.net import Net

Cell = Literal["rnn", "gru", "lstm"]
# Gates held open (1) or shut (-1) leave a tanh RNN (0). They are in torch's order.
_GATES = {"rnn": (0,), "gru": (1, -1, 0), "lstm": (1, -1, 0, 1)}
_GAIN = 8.0  # the least magnitude of a pre-activation; tanh is then within 3e-7 of its limit


def _arrivals(dfa: DFA) -> list[tuple[int, int]]:
    return sorted({(target, symbol) for row in dfa.next for symbol, target in enumerate(row)})


def units_needed(dfa: DFA) -> int:
    return len(_arrivals(dfa)) + 1


def _indicators(dfa: DFA, units: int) -> tuple[Array, Array]:
    """`matrix @ hidden + offset` is near 1 for the present state and near 0 for the others."""
    arrivals = _arrivals(dfa)
    matrix, offset, clock = np.zeros((len(dfa.next), units)), np.zeros(len(dfa.next)), len(arrivals)
    for unit, (state, _) in enumerate(arrivals):
        matrix[state, [unit, clock]] += 0.5
    offset[dfa.start] = 1  # before the first step, which the clock then cancels
    matrix[dfa.start, clock] -= 1
    return matrix, offset


def _transitions(dfa: DFA, matrix: Array, offset: Array) -> tuple[Array, Array, Array]:
    """The weights on the symbol and on the hidden state, and the bias. Spare units are clocks."""
    table, units = np.array(dfa.next), matrix.shape[1]
    reading, recurrent = np.zeros((units, table.shape[1])), np.zeros((units, units))
    bias = np.ones(units)
    for unit, (state, symbol) in enumerate(_arrivals(dfa)):
        # 2 [the symbol is read] + 2 [it leads here from the present state] - 3 is 1, -1 or -3.
        sources = table[:, symbol] == state
        reading[unit, symbol] = 2
        recurrent[unit] = 2 * matrix[sources].sum(axis=0)
        bias[unit] = 2 * offset[sources].sum() - 3
    return reading, recurrent, bias


def compiled(dfa: DFA, classes: int, cell: Cell = "rnn", least_units: int = 0) -> Net:
    """One layer, which starts at 0 and reads one-hot symbols."""
    units = max(units_needed(dfa), least_units)
    matrix, offset = _indicators(dfa, units)
    if cell == "lstm":  # it shows tanh of its memory, which is near 1 or -1
        matrix /= np.tanh(1)
    reading, recurrent, bias = _transitions(dfa, matrix, offset)

    def with_gates(values: Array, strength: float = 0) -> Array:
        blocks = (
            np.full_like(values, strength * sign) if sign else values for sign in _GATES[cell]
        )
        return np.concatenate(list(blocks))

    members = np.arange(classes)[:, None] == np.array(dfa.label)
    weights = {
        recurrent_name("weight_ih", 0): with_gates(reading),
        recurrent_name("weight_hh", 0): with_gates(recurrent),
        recurrent_name("bias_ih", 0): with_gates(bias, 2),  # a sigmoid needs twice the gain
        recurrent_name("bias_hh", 0): with_gates(0 * bias),
        "fc.weight": members @ matrix,
        "fc.bias": members @ offset,
    }
    scaled = {name: (_GAIN * values).astype(np.float32) for name, values in weights.items()}
    return Net(scaled, Architecture(recurrent=(Recurrent(cell=cell),)))
