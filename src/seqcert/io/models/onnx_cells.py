"""ONNX's RNN, GRU and LSTM nodes in torch's layout."""

from typing import Any

import numpy as np

from seqcert._core.arrays import Array
from seqcert.io.models.state_dict import unknown_layer
from seqcert.nets import equations
from seqcert.nets.architecture import HARD_SIGMOID_SLOPES, Direction, Recurrent, recurrent_name
from seqcert.nets.points import Points

# The cell, the place of each of torch's gates in ONNX's order, and the default activations.
RECURRENT_OPS: dict[str, tuple[Any, list[int], list[str]]] = {
    "RNN": ("rnn", [0], ["tanh"]),
    "GRU": ("gru", [1, 0, 2], ["sigmoid", "tanh"]),
    "LSTM": ("lstm", [0, 2, 3, 1], ["sigmoid", "tanh", "tanh"]),
}


def _activations(options: dict[str, Any], defaults: list[str], label: str) -> list[Any]:
    names = [name.decode().lower() for name in options.get("activations", [])] or defaults
    slopes, offsets = (
        iter(options.get("activation_alpha", [])),
        iter(options.get("activation_beta", [])),
    )
    for index, name in enumerate(names):
        if name == "hardsigmoid":
            slope, offset = next(slopes, 0.2), next(offsets, 0.5)
            known = (
                k for k, s in HARD_SIGMOID_SLOPES.items() if abs(s - slope) < 1e-7 and offset == 0.5
            )
            names[index] = next(known, name)
    own = names[: len(defaults)]
    supported = {"tanh", "relu", "sigmoid", *HARD_SIGMOID_SLOPES}
    if names != own * (len(names) // len(own)) or len(set(own[1:])) > 1 or set(own) - supported:
        raise unknown_layer(f"{label} with the activations {', '.join(names)}")
    return own


def read_cell(
    kind: str, label: str, options: dict[str, Any], inputs: list[Any], layer: int
) -> tuple[Recurrent, dict[str, Array]]:
    cell, gates, defaults = RECURRENT_OPS[kind]
    x, first, second, bias, lengths, h0, c0, peepholes = inputs + [None] * (8 - len(inputs))
    layout, direction = options.get("layout", 0), options.get("direction", b"forward").decode()
    refused = {
        "clipping": options.get("clip"),
        "coupled gates": options.get("input_forget"),
        "peepholes": peepholes is not None and peepholes.any(),
        "only a backward direction": direction == "reverse",
        "fixed sequence lengths": lengths is not None and (lengths != x.shape[layout]).any(),
    }
    for reason, present in refused.items():
        if present:
            raise unknown_layer(f"{label} with {reason}")
    activations, size = _activations(options, defaults, label), second.shape[2]
    order = (np.array(gates)[:, None] * size + np.arange(size)).ravel()
    parts = {"weight_ih": first[:, order], "weight_hh": second[:, order]}
    if bias is not None:
        parts |= {"bias_ih": bias[:, order], "bias_hh": bias[:, len(order) + order]}
    for name, state in (("h0", h0), ("c0", c0)):
        if state is not None and state.any():
            state = state.swapaxes(0, 1) if layout else state
            if (state != state[:, :1]).any():
                raise unknown_layer(f"{label} with an initial state that differs between rows")
            parts[name] = state[:, 0]
    spec = Recurrent(
        cell=cell,
        activation=activations[-1],
        gate=activations[0] if cell != "rnn" else "sigmoid",
        bidirectional=direction == "bidirectional",
        reset_after=cell != "gru" or bool(options.get("linear_before_reset")),
    )
    # Exporters pad a single bias with zeros, which would cost nats without being weights.
    return spec, {
        recurrent_name(part, layer, bool(backward)): values
        for part, both in parts.items()
        for backward, values in enumerate(both)
        if part != "bias_hh" or both.any()
    }


def run_cell(
    spec: Recurrent, weights: dict[str, Array], layer: int, x: Array, layout: int
) -> list[Array]:
    """The node's outputs: every hidden state, and the final states."""
    steps = (x.swapaxes(0, 1) if layout else x).swapaxes(1, 2)
    ops, outputs, finals = Points(weights), [], []
    for backward in (False, True)[: 1 + spec.bidirectional]:
        size = weights[recurrent_name("weight_hh", layer, backward)].shape[1]
        direction, way = Direction(spec, layer, backward, size), -1 if backward else 1
        state, hidden = equations.initial_state(ops, direction, steps.shape[2]), []
        for values in steps[::way]:
            state = equations.step(ops, direction, values, state)
            hidden.append(state[0].T)
        outputs.append(hidden[::way])
        finals.append([part.T for part in state])
    every, ends = np.array(outputs).swapaxes(0, 1), np.array(finals).swapaxes(0, 1)
    return [every.transpose(2, 0, 1, 3), *ends.swapaxes(1, 2)] if layout else [every, *ends]
