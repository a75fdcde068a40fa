"""What a network's arrays cannot say, and the names under which they are kept (torch's own)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, listing
from seqcert._core.files import Record

Activation = Literal["none", "tanh", "relu", "sigmoid", "hard_sigmoid", "hard_sigmoid_keras2"]
Readout = Literal["final", "last", "all", "mean"]
READOUTS = ("final", "last", "all", "mean")
GATES = {"rnn": 1, "gru": 3, "lstm": 4}
HARD_SIGMOID_SLOPES = {"hard_sigmoid": 1 / 6, "hard_sigmoid_keras2": 0.2}
EMBEDDING = "embedding.weight"


class Recurrent(Record):
    cell: Literal["rnn", "gru", "lstm"]
    activation: Activation = "tanh"
    gate: Activation = "sigmoid"
    bidirectional: bool = False
    reset_after: bool = True  # a GRU's reset gate acts after the recurrent product, as in torch


class Architecture(Record):
    """An optional embedding, recurrent layers, a read-out, then dense layers.

    The read-out takes each direction's `final` state, the outputs at the `last` step (they
    differ for a backward direction), `all` outputs side by side, or their `mean`.
    """

    recurrent: tuple[Recurrent, ...] = ()
    readout: Readout = "final"
    activations: tuple[Activation, ...] = ()  # between the dense layers
    mask_value: float | None = None  # steps equal to this are skipped

    @property
    def dense_names(self) -> list[str]:
        # Even numbers, as in a torch Sequential with activations between its layers.
        count = len(self.activations) + 1
        return ["fc"] if count == 1 else [f"fc.{2 * i}" for i in range(count)]


@dataclass(frozen=True)
class Direction:
    """One direction of one recurrent layer."""

    spec: Recurrent
    layer: int
    backward: bool
    size: int

    def name(self, part: str) -> str:
        return recurrent_name(part, self.layer, self.backward)

    @property
    def state_names(self) -> list[str]:
        return [self.name(part) for part in (("h0", "c0") if self.spec.cell == "lstm" else ("h0",))]


def recurrent_name(part: str, layer: int, backward: bool = False) -> str:
    return f"rnn.{part}_l{layer}{'_reverse' if backward else ''}"


def layer_of(name: str) -> str:
    """The layer that a weight belongs to."""
    if name.startswith("rnn."):
        return "rnn." + name.removesuffix("_reverse").rsplit("_", 1)[1]
    return name.rsplit(".", 1)[0]


class _Shapes:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.left = {name: array.shape for name, array in weights.items()}

    def matrix(self, name: str, columns: int | None, rows: int | None = None) -> tuple[int, int]:
        shape = self.left.pop(name, None)
        if shape is None:
            raise InputError(f"The model lacks the weight {name}. Save all of its weights.")
        if (
            len(shape) != 2
            or 0 in shape
            or rows not in (None, shape[0])
            or (columns not in (None, shape[1]))
        ):
            raise InputError(
                f"{name} has shape {shape}, but the layers around it need "
                f"({rows or 'any'}, {columns or 'any'}). Only a plain chain of layers can be "
                "certified; for other models use `seqcert holdout` on their predictions."
            )
        return shape[0], shape[1]

    def vector(self, name: str, size: int) -> None:
        if (shape := self.left.pop(name, (size,))) != (size,):
            raise InputError(f"{name} has shape {shape}, but its layer needs ({size},).")


def check_shapes(spec: Architecture, weights: Mapping[str, Array]) -> list[list[Direction]]:
    """Check that the arrays fit each other, and list each layer's directions."""
    shapes = _Shapes(weights)
    width = shapes.matrix(EMBEDDING, None)[1] if EMBEDDING in weights and spec.recurrent else None
    layers = []
    for index, layer in enumerate(spec.recurrent):
        directions, size = [], None
        for backward in (False, True)[: 1 + layer.bidirectional]:
            rows, size = shapes.matrix(recurrent_name("weight_hh", index, backward), size)
            direction = Direction(layer, index, backward, size)
            if rows != GATES[layer.cell] * size:
                raise InputError(
                    f"{direction.name('weight_hh')} has shape {(rows, size)}, which no "
                    f"{layer.cell.upper()} layer has. Check the cell type."
                )
            width = shapes.matrix(direction.name("weight_ih"), width, rows)[1]
            shapes.vector(direction.name("bias_ih"), rows)
            shapes.vector(direction.name("bias_hh"), rows)
            for name in direction.state_names:
                shapes.vector(name, size)
            directions.append(direction)
        layers.append(directions)
        width = sum(direction.size for direction in directions)
    first = shapes.left.get(f"{spec.dense_names[0]}.weight", (0,))
    if spec.readout == "all" and width and first and first[-1] % width == 0:
        width = first[-1]
    for name in spec.dense_names:
        width = shapes.matrix(f"{name}.weight", width)[0]
        shapes.vector(f"{name}.bias", width)
    if shapes.left:
        raise InputError(f"The model has weights that no layer uses: {listing(shapes.left)}.")
    return layers
