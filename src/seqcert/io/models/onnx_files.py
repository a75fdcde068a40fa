"""ONNX graphs: run node by node, collect the layers, then check the copy against the graph.

Exporters wrap each layer in their own reshapes and transposes. Those only move values, so they
are evaluated rather than recognised, and the final comparison shows whether the wiring is ours.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import special

from seqcert._core import limits
from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, listing, reading
from seqcert._core.notices import Notice
from seqcert.io.models import replay
from seqcert.io.models.onnx_cells import RECURRENT_OPS, read_cell, run_cell
from seqcert.io.models.running.graphs import Graph
from seqcert.io.models.running.model import Unmet
from seqcert.io.models.state_dict import USE_HOLDOUT, unknown_layer
from seqcert.io.source import Source
from seqcert.nets.architecture import EMBEDDING, READOUTS, Architecture, Recurrent
from seqcert.nets.net import Net
from seqcert.nets.predictor import Origin

_MOVING = {
    *("Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten", "Concat", "Slice", "Split"),
    *("Gather", "Identity", "Dropout", "Cast", "CastLike", "Expand", "Shape", "Size", "Tile"),
    *("Constant", "ConstantOfShape", "ReduceMean"),
}
_ON_CONSTANTS = {
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Equal",
    "Where",
    "Mod",
    "Neg",
    "ReduceProd",
    "Min",
    "Max",
}
_ACTIVATIONS = {"Relu": "relu", "Tanh": "tanh", "Sigmoid": "sigmoid"}
_COMPARING = ("Less", "Greater", "LessOrEqual", "GreaterOrEqual")
_DECIDING = {"Softmax", "LogSoftmax", "ArgMax", "ReduceMax", "Where", *_COMPARING}
_KNOWN = _MOVING | _ON_CONSTANTS | _DECIDING | {*_ACTIVATIONS, *RECURRENT_OPS, "MatMul", "Gemm"}


def _label(node: Any) -> str:
    return f"{node.op_type} node '{node.name or node.output[0]}'"


@dataclass
class _Run:
    """One evaluation of the graph, which collects the layers that the input passes through."""

    onnx: Any
    opset: int
    values: dict[str, Any]
    live: set[str]  # the values that depend on the input's content
    weights: dict[str, Array] = field(default_factory=dict)
    recurrent: list[Recurrent] = field(default_factory=list)
    dense: list[dict[str, Array]] = field(default_factory=list)
    activations: list[Any] = field(default_factory=list)
    logits: Any = None
    deciding: bool = False
    softmax: bool = False
    threshold: float = 0.0  # as a logit

    def visit(self, node: Any) -> None:
        options = {a.name: self.onnx.helper.get_attribute_value(a) for a in node.attribute}
        inputs: list[Any] = [self.values[name] if name else None for name in node.input]
        live = [name in self.live for name in node.input]
        if node.op_type in RECURRENT_OPS:
            if self.dense or any(live[1:]) or not live[0]:
                raise unknown_layer(f"{_label(node)}, which is not part of a plain stack")
            limits.GRAPH_STEPS.check(max(inputs[0].shape[:2]), _label(node))
            spec, weights = read_cell(
                node.op_type, _label(node), options, inputs, len(self.recurrent)
            )
            outputs = run_cell(
                spec, weights, len(self.recurrent), inputs[0], options.get("layout", 0)
            )
            self.recurrent.append(spec)
            self.weights |= weights
        else:
            outputs = self._evaluate(node, inputs)
        self.values.update(zip(node.output, outputs, strict=False))
        if any(live) and node.op_type not in ("Shape", "Size"):
            self.live.update(node.output)
            if node.op_type not in RECURRENT_OPS and not self._collect(node, options, inputs, live):
                raise unknown_layer(_label(node))

    def _evaluate(self, node: Any, inputs: list[Any]) -> list[Any]:
        from onnx.reference import ReferenceEvaluator

        sizes = [value.size for value in inputs if value is not None]
        if node.op_type in ("Expand", "Tile", "ConstantOfShape"):
            sizes = [math.prod(map(int, inputs[-1])) * max(sizes[:-1], default=1)]
        elif node.op_type in _ON_CONSTANTS:
            sizes = [math.prod(np.broadcast_shapes(*(v.shape for v in inputs if v is not None)))]
        made = node.op_type in ("Expand", "Tile", "ConstantOfShape")
        (limits.GRAPH_CONSTANT if made else limits.WEIGHTS).check(sum(sizes), _label(node))
        feeds = {name: value for name, value in zip(node.input, inputs, strict=True) if name}
        helper = self.onnx.helper
        ends = (
            [helper.make_empty_tensor_value_info(n) for n in side if n]
            for side in (feeds, node.output)
        )
        graph = helper.make_graph([node], "step", *ends)
        return [
            np.asarray(v)
            for v in ReferenceEvaluator(graph, opsets={"": self.opset}).run(None, feeds)
        ]

    def _collect(
        self, node: Any, options: dict[str, Any], inputs: list[Any], live: list[bool]
    ) -> bool:
        """False for an operation that no supported net applies to its data."""
        kind, open_layer = node.op_type, self.activations[-1:] == ["none"] and not self.deciding
        if kind == "Gather" and live == [False, True] and not (self.weights or self.dense):
            self.weights[EMBEDDING] = inputs[0]
        elif (
            kind in ("MatMul", "Gemm")
            and not any(live[1:])
            and inputs[1].ndim == 2
            and not self.deciding
        ):
            matrix = inputs[1] if options.get("transB") else inputs[1].T
            self.dense.append({"weight": matrix})
            if len(inputs) > 2 and inputs[2] is not None:
                self.dense[-1]["bias"] = inputs[2].ravel()
            self.activations.append("none")
            self.logits = self.values[node.output[0]]
        elif kind == "Add" and sum(live) == 1 and open_layer and "bias" not in self.dense[-1]:
            self.dense[-1]["bias"] = inputs[live.index(False)].ravel()
            self.logits = self.values[node.output[0]]
        elif kind in _ACTIVATIONS and open_layer:
            self.activations[-1] = _ACTIVATIONS[kind]
        elif kind in _DECIDING and self.dense:
            self.deciding, self.softmax = True, self.softmax or kind == "Softmax"
            if kind in _COMPARING and sum(live) == 1:
                return self._read_threshold(inputs[live.index(False)])
        elif kind == "Cast":  # any other cast would round the data
            return self.deciding or self.values[node.output[0]].dtype.itemsize >= 4
        else:
            return (kind in _MOVING and not any(live[1:])) or kind == "Concat"
        return True

    def _read_threshold(self, constant: Array) -> bool:
        if constant.size != 1 or len(self.dense[-1]["weight"]) > 2:
            return False
        value, ending = float(constant.item()), self.activations[-1]
        if ending == "sigmoid" or self.softmax:
            value = float(special.logit(value))
        self.threshold = float(np.arctanh(value)) if ending == "tanh" else value
        return math.isfinite(self.threshold)

    def candidates(self) -> Iterator[Net]:
        if not self.dense:
            raise InputError(
                f"The graph has no dense output layer, so it gives no classes. {USE_HOLDOUT}"
            )
        for readout in READOUTS if self.recurrent else ("final",):
            spec = Architecture.model_validate(
                {
                    "recurrent": self.recurrent,
                    "readout": readout,
                    "activations": self.activations[:-1],
                }
            )
            weights = dict(self.weights)
            for name, layer in zip(spec.dense_names, self.dense, strict=True):
                weights |= {f"{name}.{part}": values for part, values in layer.items()}
            with suppress(InputError):
                yield Net(weights, spec)


def _check_graph(graph: Any, name: str) -> None:
    if unknown := [
        n for n in graph.node if n.op_type not in _KNOWN or n.domain not in ("", "ai.onnx")
    ]:
        kinds = listing(dict.fromkeys(node.op_type for node in unknown))
        raise unknown_layer(f"the {_label(unknown[0])} (unknown operations: {kinds})")
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *(a.t for a in attributes if a.HasField("t"))]
    if graph.sparse_initializer or any(
        a.HasField("sparse_tensor") or a.tensors for a in attributes
    ):
        raise unknown_layer("sparse constants")
    limits.WEIGHTS.check(sum(math.prod(tensor.dims) for tensor in tensors), name)


def _feeds(
    onnx: Any, inputs: list[Any], rng: np.random.Generator, free: list[int]
) -> dict[str, Array]:
    """Made-up data for the first input and zeros for any others. `free` fills open dimensions."""
    feeds = {}
    for position, item in enumerate(inputs):
        tensor, sizes = item.type.tensor_type, iter(free)
        shape = [dim.dim_value or next(sizes, 1) for dim in tensor.shape.dim]
        limits.WEIGHTS.check(math.prod(shape), f"The input '{item.name}'")
        dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        if dtype == np.float16:
            raise unknown_layer("half-precision input")
        feeds[item.name] = (rng.standard_normal(shape) * (position == 0)).astype(dtype)
    return feeds


def _symbol_count(graph: Any, constants: dict[str, Array]) -> int | None:
    gathers = (node for node in graph.node if node.op_type == "Gather")
    tables = (constants.get(node.input[0]) for node in gathers)
    return next(
        (len(t) for t in tables if t is not None and t.ndim == 2 and t.dtype.kind == "f"), None
    )


def _with_threshold(net: Net, threshold: float) -> Net:
    """The last class wins when its logit passes the threshold, so that comes off its bias."""
    if not threshold:
        return net
    name = f"{net.architecture.dense_names[-1]}.bias"
    bias = np.array(net.weights.get(name, np.zeros(net.outputs, net.dtype)))
    bias[-1] -= threshold
    return replace(net, weights={**net.weights, name: bias})


def _agrees(net: Net, x: Array, run: _Run, output: Array, time_first: bool) -> bool:
    x = x.swapaxes(0, 1) if time_first else x
    if EMBEDDING in net.weights:
        x = x.astype(np.int64)
    elif net.layers and x[0].size % net.inputs == 0:
        x = x.reshape(len(x), -1, net.inputs)
    elif x[0].size != net.inputs:
        return False
    if net.fixed_length not in (None, x.shape[1]):
        return False
    scores = replay.scores_on(net, x)

    def last(values: Array) -> Array:
        return values if values.ndim < 3 else values[-1] if time_first else values[:, -1]

    if not replay.same_output(scores, last(run.logits)):
        return False
    if output.dtype.kind == "f" and not np.isin(output, (0, 1)).all():
        return not run.threshold and replay.same_output(scores, last(output))
    decided = replay.scores_on(_with_threshold(net, run.threshold), x)
    return replay.same_classes(decided, last(output)) or replay.same_output(decided, last(output))


def _import(original: Graph) -> Net:
    onnx, model, inputs, name = original.onnx, original.model, original.inputs, original.source.name
    graph = model.graph
    _check_graph(graph, name)
    if original.files and original.source.path is not None:
        onnx.load_external_data_for_model(model, str(original.source.path.parent))
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    opset = next(item.version for item in model.opset_import if item.domain in ("", "ai.onnx"))
    rng, symbols, data = np.random.default_rng(0), _symbol_count(graph, constants), inputs[0].name
    options: list[tuple[Net, bool]] | None = None
    for free in ([replay.ROWS, 5], [4, 9], [3, 2]):
        feeds = _feeds(onnx, inputs, rng, free)
        x = feeds[data]
        if symbols is not None:
            x = feeds[data] = rng.integers(symbols, size=x.shape).astype(x.dtype)
        run = _Run(onnx, opset, constants | feeds, {data})
        for node in graph.node:
            run.visit(node)
        output = run.values[original.output]
        if options is None:
            orders = (False, True) if run.recurrent else (False,)
            options = [(net, order) for net in run.candidates() for order in orders]
        options = [(net, order) for net, order in options if _agrees(net, x, run, output, order)]
    if not options:
        raise InputError(
            f"The graph in {name} does not compute what its layers would in a plain chain: it "
            f"reorders, skips or post-processes values. {USE_HOLDOUT}"
        )
    flat = x.ndim == 2 and run.recurrent and symbols is None
    origin = Origin(Unmet(original), step_width=options[0][0].inputs if flat else None)
    net = replace(_with_threshold(options[0][0], run.threshold), origin=origin)
    if len(inputs) == 1:
        return net
    message = (
        f"The graph's other inputs ({listing(item.name for item in inputs[1:])}) were set to "
        "zero. The results hold only for that setting."
    )
    return replace(net, warnings=(Notice(code="inputs_fixed", message=message),))


def read_onnx(source: Source) -> Net:
    original = Graph(source)
    with reading(source.name, "Export the model again."), np.errstate(all="ignore"):
        return _import(original)
