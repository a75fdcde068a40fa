"""Finds a network in a flat dictionary of weights, whatever its modules were called."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, islice, pairwise, permutations
from typing import Any

import numpy as np

from seqcert._core import limits
from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, listing
from seqcert._core.labels import natural_order
from seqcert._core.notices import Notice
from seqcert.nets.architecture import (
    EMBEDDING,
    GATES,
    Architecture,
    Readout,
    Recurrent,
    recurrent_name,
)
from seqcert.nets.net import Net
from seqcert.nets.predictor import Origin

USE_HOLDOUT = (
    "Such a model needs no copy: give `certify` the model itself (an ONNX file, or any model in "
    "Python) with `data='holdout'` or `unlabelled=`, or run `seqcert holdout` on its predictions."
)
_RECURRENT = re.compile(r"(.*?)((?:weight|bias)_(?:ih|hh))(?:_l([0-9]{1,4}))?(_reverse)?")
_INITIAL = re.compile(r"(?:.*\.)?([hc])_?0")
_Layer = dict[tuple[str, bool], Array]  # by (part, backward)


@dataclass(frozen=True)
class Hints:
    """What the user says where a weights file is silent."""

    cell: Any = None
    head_activation: Any = None
    readout: Readout | None = None

    def check_against(self, spec: Architecture) -> None:
        cells = {layer.activation for layer in spec.recurrent if layer.cell == "rnn"}
        readouts = {spec.readout} if spec.recurrent else set()
        if spec.readout in ("final", "last") and not any(r.bidirectional for r in spec.recurrent):
            readouts = set() if self.readout in ("final", "last") else readouts
        for parameter, given, actual in (
            ("cell", self.cell, cells),
            ("head_activation", self.head_activation, set(spec.activations)),
            ("readout", self.readout, readouts),
        ):
            if given is not None and actual - {given}:
                raise InputError(
                    f"`{parameter}={given!r}` contradicts the model, which says "
                    f"{listing(sorted(actual))}. Drop the option."
                )


def unknown_layer(what: str) -> InputError:
    return InputError(f"The model has a part that seqcert cannot copy: {what}. {USE_HOLDOUT}")


def _numbered(names: Iterable[str]) -> bool:
    """Whether they differ only by a number, as fc1 and fc2 do."""
    return len({re.sub("[0-9]+", "", name) for name in names}) == 1


def _module_order(modules: dict[str, list[_Layer]], heads: set[int], ordered: bool) -> list[str]:
    """The order in which their shapes chain. `heads` are the widths that other matrices read."""

    def width(name: str) -> int:
        top = modules[name][-1]
        return top["weight_hh", False].shape[1] * (1 + (("weight_hh", True) in top))

    def chains(order: Any) -> bool:
        reads = [modules[name][0]["weight_ih", False].shape[1] for name in order[1:]]
        return reads == [width(name) for name in order[:-1]]

    names = list(modules)
    if len(names) < 2 or ((ordered or _numbered(names)) and chains(names)):
        return names
    orders = [list(order) for order in islice(permutations(names), 5040) if chains(order)]
    orders = [order for order in orders if width(order[-1]) in heads] or orders
    if len(orders) > 1 or len(names) > 7:
        raise InputError(
            f"The order of the recurrent modules {listing(names)} is unclear from the file. Number "
            "them (rnn1, rnn2, ...), or load the live module in Python."
        )
    return orders[0] if orders else names


def _recurrent_layers(arrays: dict[str, Array], ordered: bool) -> list[_Layer]:
    """Takes them out of `arrays`."""
    modules: dict[str, dict[int, _Layer]] = {}
    for key in list(arrays):
        if match := _RECURRENT.fullmatch(key):
            layer = modules.setdefault(match[1], {}).setdefault(int(match[3] or 0), {})
            layer[match[2], bool(match[4])] = arrays.pop(key)
    stacks = {name: [module[i] for i in sorted(module)] for name, module in modules.items()}
    for layer in chain(*stacks.values()):
        if any(np.ndim(layer.get((part, False), 0)) != 2 for part in ("weight_ih", "weight_hh")):
            raise InputError("A recurrent layer lacks weight_ih or weight_hh. Save all weights.")
    heads = {values.shape[1] for values in arrays.values() if values.ndim == 2}
    return [layer for name in _module_order(stacks, heads, ordered) for layer in stacks[name]]


def _recurrent_spec(layer: _Layer, hints: Hints) -> Recurrent:
    rows, size = layer["weight_hh", False].shape
    cell: Any = next((name for name, gates in GATES.items() if gates * size == rows), None)
    if cell is None:
        raise unknown_layer(f"a recurrent matrix of shape {(rows, size)}, as a projected LSTM has")
    if cell == "rnn" and hints.cell is None:
        raise InputError(
            "The weights of a plain RNN do not say whether it uses tanh or ReLU. Pass "
            "`cell='tanh'` or `cell='relu'`; torch's default is tanh."
        )
    activation: Any = hints.cell if cell == "rnn" else "tanh"
    return Recurrent(cell=cell, activation=activation, bidirectional=("weight_hh", True) in layer)


def _dense_order(dense: dict[str, Array], width: int | None, ordered: bool) -> list[str]:
    """The order in which the shapes chain. Safetensors does not keep the order of keys."""

    def chains(names: Any, first_fits: bool) -> bool:
        fits = width is None or (
            dense[names[0]].shape[1] == width
            if first_fits
            else dense[names[0]].shape[1] % width == 0
        )
        return fits and all(dense[a].shape[0] == dense[b].shape[1] for a, b in pairwise(names))

    names = list(dense)
    if (ordered or _numbered(names)) and (len(names) > 7 or chains(names, False)):
        return names
    if len(names) > 7:
        raise unknown_layer(
            f"many dense layers whose order the file does not keep ({listing(names)})"
        )
    for exact in (True, False):
        orders = [list(order) for order in permutations(names) if chains(order, exact)]
        # Layers that differ only by a number, such as fc1 and fc2, come in that order.
        orders = [
            order
            for order in orders
            if all(
                names.index(a) < names.index(b)
                for i, a in enumerate(order)
                for b in order[i + 1 :]
                if re.sub("[0-9]+", "", a) == re.sub("[0-9]+", "", b)
            )
        ] or orders
        if len(orders) == 1:
            return orders[0]
        if orders:
            raise InputError(
                f"The order of the dense layers {listing(names)} is unclear from the file. Number "
                "them (fc1, fc2, ...), or load the live module in Python."
            )
    raise unknown_layer(
        f"dense layers that form no chain after the other layers ({listing(names)})"
    )


def _initial_states(arrays: dict[str, Array], layers: list[_Layer]) -> None:
    """Moves h0 and c0, laid out as torch takes them, from `arrays` into the layers."""
    slots = [
        (layer, back) for layer in layers for back in (False, True) if ("weight_hh", back) in layer
    ]
    for key in list(arrays):
        if (match := _INITIAL.fullmatch(key)) and slots and arrays[key].size % len(slots) == 0:
            for (layer, back), state in zip(
                slots, arrays.pop(key).reshape(len(slots), -1), strict=True
            ):
                layer[f"{match[1]}0", back] = state


def _readout(hints: Hints, both_ways: bool, ratio: int) -> tuple[Readout, list[Notice]]:
    if hints.readout is not None or not (both_ways or ratio > 1):
        return hints.readout or "final", []
    if ratio > 1:
        message = (
            f"The head is {ratio} times as wide as the state, so it was taken to read all steps."
        )
    else:
        message = (
            "The net is bidirectional, and its head was taken to read each direction's final "
            "state (h_n). If it reads output[:, -1], pass `readout='last'`."
        )
    message += " Compare `seqcert predict` with your model."
    return "all" if ratio > 1 else "final", [Notice(code="readout_assumed", message=message)]


def from_state_dict(given: Mapping[str, Array], hints: Hints, ordered: bool = True) -> Net:
    limits.WEIGHTS.check(sum(values.size for values in given.values()), "The model")
    arrays = {key: given[key] for key in (given if ordered else sorted(given, key=natural_order))}
    layers = _recurrent_layers(arrays, ordered)
    _initial_states(arrays, layers)
    weights = {
        recurrent_name(part, index, backward): values
        for index, layer in enumerate(layers)
        for (part, backward), values in layer.items()
    }
    dense = {
        key.removesuffix("weight"): arrays.pop(key)
        for key in list(arrays)
        if key.split(".")[-1] == "weight" and arrays[key].ndim == 2
    }
    biases = {name: arrays.pop(f"{name}bias") for name in dense if f"{name}bias" in arrays}
    if arrays:
        raise unknown_layer(listing(f"{key} {values.shape}" for key, values in arrays.items()))
    recurrent = tuple(_recurrent_spec(layer, hints) for layer in layers)
    width = None
    if layers:
        width = layers[-1]["weight_hh", False].shape[1] * (1 + recurrent[-1].bidirectional)
        inputs = layers[0]["weight_ih", False].shape[1]
        tables = [n for n, w in dense.items() if n not in biases and w.shape[1] == inputs]
        tables = [n for n in tables if "emb" in n.lower()] or [
            n for n in tables if len(dense) > 1 and inputs != width and len(dense[n]) != inputs
        ]
        if len(tables) == 1:
            weights[EMBEDDING] = dense.pop(tables[0])
    if stray := [name for name in dense if "emb" in name.lower() and name not in biases]:
        raise unknown_layer(f"{stray[0]}weight, an embedding that no recurrent layer reads")
    if not dense or width == 0:
        raise InputError(
            "The model has no linear output layer, so it gives no classes. Save the whole "
            "classifier's state dict, not only its recurrent module's."
        )
    order = _dense_order(dense, width, ordered)
    if len(order) > 1 and hints.head_activation is None:
        raise InputError(
            f"The weights do not say what lies between the dense layers ({listing(order)}). Pass "
            "`head_activation=` as none, relu or tanh."
        )
    ratio = dense[order[0]].shape[1] // width if width else 1
    readout, notices = _readout(hints, bool(recurrent) and recurrent[-1].bidirectional, ratio)
    activations = (hints.head_activation,) * (len(order) - 1)
    spec = Architecture(
        recurrent=recurrent, readout=readout if layers else "final", activations=activations
    )
    for name, source in zip(spec.dense_names, order, strict=True):
        weights[f"{name}.weight"] = dense[source]
        if source in biases:
            weights[f"{name}.bias"] = biases[source]
    return Net(weights, spec, warnings=tuple(notices), origin=Origin())
