"""Keras .keras and .h5 models, read without Keras."""

import io
import json
import math
import re
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np

from seqcert._core import limits
from seqcert._core.arrays import Array
from seqcert._core.errors import InputError, listing, reading, require_extra
from seqcert.io.models.running.functions import REGRESSION_LOSSES, Keras, no_classifier
from seqcert.io.models.running.model import Unmet
from seqcert.io.models.state_dict import USE_HOLDOUT, unknown_layer
from seqcert.io.source import Source
from seqcert.nets.architecture import EMBEDDING, Architecture, Recurrent, recurrent_name
from seqcert.nets.net import Net
from seqcert.nets.predictor import Origin

_CELLS: dict[str, Literal["rnn", "gru", "lstm"]] = {
    "SimpleRNN": "rnn",
    "GRU": "gru",
    "LSTM": "lstm",
}
_ONLY_IN_TRAINING = ("Dropout", "SpatialDropout1D", "GaussianNoise", "GaussianDropout")
_WITH_WEIGHTS = ("Embedding", "Bidirectional", "Dense", *_CELLS)
_ENDINGS = ("none", "sigmoid", "tanh", "softmax", "log_softmax")


class _Layer(TypedDict):
    """As Keras writes a layer, or a whole model."""

    class_name: str
    config: Any
    inbound_nodes: list[object]


def _datasets(h5py: Any, group: Any, name: str) -> dict[str, Any]:
    """Every array in the file, by path. Links and virtual storage could name other files."""
    found, pending, visited = {}, [("", group)], 0
    while pending:
        prefix, node = pending.pop()
        for key in node:
            if (visited := visited + 1) > 100_000:
                raise InputError(f"{name} has too many entries for a model. Save it again.")
            linked = not isinstance(node.get(key, getlink=True), h5py.HardLink)
            item = None if linked else node[key]
            if isinstance(item, h5py.Group):
                pending.append((f"{prefix}{key}/", item))
            elif item is None or item.external or item.is_virtual:
                raise InputError(
                    f"{name} links to data elsewhere ({prefix}{key}), which is never followed. "
                    "Save the model as one self-contained file."
                )
            else:
                found[prefix + key] = item
    return found


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _arrays(datasets: list[Any]) -> list[Array]:
    limits.WEIGHTS.check(sum(math.prod(item.shape) for item in datasets), "A layer")
    if any(item.dtype.kind != "f" for item in datasets):
        raise unknown_layer("quantised or half-precision weights")
    return [item[()] for item in datasets]


def _layers(config: _Layer) -> list[_Layer]:
    inner = config["config"]
    layers = inner if isinstance(inner, list) else inner.get("layers")
    if layers is None:
        raise unknown_layer(f"the subclassed model {config['class_name']}")
    if config["class_name"] != "Sequential":
        names = [layer["config"]["name"] for layer in layers]
        for index, layer in enumerate(layers[1:]):
            inbound = json.dumps(layer["inbound_nodes"])
            if [name for name in names for _ in range(inbound.count(f'["{name}",'))] != [
                names[index]
            ]:
                raise unknown_layer(
                    f"{layer['class_name']} '{names[index + 1]}', which joins or skips layers"
                )
        if [name for name in names if f'"{name}"' in json.dumps(inner["output_layers"])] != names[
            -1:
        ]:
            raise unknown_layer("several outputs")
    return list(layers)


@dataclass
class _Builder:
    major: int | None
    weights: dict[str, Array] = field(default_factory=dict)
    recurrent: list[Recurrent] = field(default_factory=list)
    dense: list[list[Array]] = field(default_factory=list)
    activations: list[Any] = field(default_factory=list)
    readout: Any = None  # set once the time axis is gone
    mask_value: float | None = None
    reshapes: bool = False  # its input, before any weights

    def activation(self, name: Any) -> Any:
        if name == "hard_sigmoid":
            if self.major is None:
                raise InputError(
                    "The model uses hard_sigmoid, whose slope changed in Keras 3, and the file "
                    "does not give its version. Save it again with model.save()."
                )
            return "hard_sigmoid" if self.major >= 3 else "hard_sigmoid_keras2"
        if name in ("linear", None):
            return "none"
        if name not in ("tanh", "relu", "sigmoid", "softmax", "log_softmax"):
            raise unknown_layer(f"the activation {name}")
        return name

    def _direction(
        self, kind: str, config: dict[str, Any], arrays: list[Array], back: bool
    ) -> Recurrent:
        for option in ("stateful", "time_major", *(() if back else ("go_backwards",))):
            if config.get(option):
                raise unknown_layer(f"{kind} '{config['name']}' with {option}")
        kernel, recurrent, *bias = arrays
        size = len(recurrent)
        order = np.arange(kernel.shape[1])
        if kind == "GRU":  # Keras has z r n, torch r z n
            order = np.r_[size : 2 * size, :size, 2 * size : 3 * size]
        if bias and bias[0].shape[-1] != len(order):
            raise unknown_layer(f"{kind} '{config['name']}' with weights in the CuDNN layout")
        parts = {"weight_ih": kernel.T, "weight_hh": recurrent.T}
        if bias:
            parts |= dict(zip(("bias_ih", "bias_hh"), np.atleast_2d(bias[0]), strict=False))
        for part, values in parts.items():
            self.weights[recurrent_name(part, len(self.recurrent), back)] = values[order]
        return Recurrent(
            cell=_CELLS[kind],
            activation=self.activation(config.get("activation", "tanh")),
            gate=self.activation(config.get("recurrent_activation", "sigmoid")),
            reset_after=kind != "GRU" or bool(config.get("reset_after", False)),
        )

    def _add_recurrent(self, layer: _Layer, arrays: list[Array]) -> bool:
        both = layer["class_name"] == "Bidirectional"
        inner = layer["config"]["layer"] if both else layer
        kind, config, half = inner["class_name"], inner["config"], len(arrays) // (1 + both)
        if kind not in _CELLS or layer["config"].get("merge_mode", "concat") != "concat":
            return False
        spec = self._direction(kind, config, arrays[:half], False)
        if both:
            other = layer["config"].get("backward_layer") or inner
            if self._direction(other["class_name"], other["config"], arrays[half:], True) != spec:
                return False
        if self.mask_value is not None and config.get("return_sequences"):
            raise unknown_layer(
                f"a mask that passes through '{config['name']}' to later layers, which Keras "
                "releases treat differently"
            )
        self.recurrent.append(spec.model_copy(update={"bidirectional": both}))
        self.readout = None if config.get("return_sequences") else "final"
        return not config.get("return_state")

    def add(self, layer: _Layer, arrays: list[Array]) -> bool:
        """False if this layer is unknown, or stands where it cannot be run."""
        kind, config = layer["class_name"], layer["config"]
        before = not (self.recurrent or self.dense or self.weights)
        sequence = bool(self.recurrent) and self.readout is None
        if kind in ("InputLayer", *_ONLY_IN_TRAINING):
            return True
        if kind in ("Reshape", "Flatten", "Dense") and before and self.mask_value is not None:
            # Masked steps become zeros, and the mask is lost.
            if self.mask_value != 0:
                return False
            self.mask_value = None
        if kind in ("Reshape", "Flatten") and before:
            self.reshapes = True
        elif kind == "Masking" and before:
            self.mask_value = float(config["mask_value"])
        elif kind == "Embedding" and before and self.mask_value is None:
            (self.weights[EMBEDDING],) = arrays
            self.mask_value = 0.0 if config.get("mask_zero") else None
        elif kind in (*_CELLS, "Bidirectional") and self.readout is None and not self.dense:
            return self._add_recurrent(layer, arrays)
        elif kind == "Flatten":
            self.readout = "all" if sequence else self.readout
        elif kind == "GlobalAveragePooling1D" and sequence:
            self.readout = "mean"
        elif kind == "Dense" and not sequence and (self.recurrent or not self.weights):
            self.dense.append(arrays)
            self.activations.append(self.activation(config.get("activation")))
        elif kind in ("Activation", "ReLU", "Softmax") and self.activations[-1:] == ["none"]:
            self.activations[-1] = self.activation(config.get("activation", kind.lower()))
            return not any(config.get(key) for key in ("max_value", "negative_slope", "threshold"))
        else:
            return False
        return config.get("data_format") != "channels_first"

    def net(self) -> Net:
        if not self.dense:
            raise InputError("The model has no dense output layer, so it gives no classes.")
        *between, last = self.activations
        single = self.dense[-1][0].shape[1] == 1
        if (
            last not in _ENDINGS
            or (single and "softmax" in last)
            or any("softmax" in a for a in between)
        ):
            raise unknown_layer(f"the activations {listing(self.activations)} in its head")
        spec = Architecture(
            recurrent=tuple(self.recurrent),
            readout=self.readout or "final",
            activations=tuple(between),
            mask_value=self.mask_value if self.recurrent else None,
        )
        for name, (kernel, *bias) in zip(spec.dense_names, self.dense, strict=True):
            self.weights |= {f"{name}.weight": kernel.T} | {f"{name}.bias": b for b in bias}
        net = Net(self.weights, spec)
        cuts = self.reshapes and self.recurrent and EMBEDDING not in self.weights
        return replace(net, origin=Origin(step_width=net.inputs if cuts else None))


def _check_stock(layer: Any) -> None:
    """A user's class may have a stock layer's name, and a call may keep its dropout on."""
    config, inbound = layer["config"], json.dumps(layer.get("inbound_nodes"))
    what = f"{layer['class_name']} '{config.get('name')}'"
    for part in (layer, config.get("layer") or {}, config.get("backward_layer") or {}):
        if str(part.get("module", "keras")).split(".")[0] not in (
            "keras",
            "tf_keras",
            "tensorflow",
        ):
            raise unknown_layer(f"{what}, which is a class of your own")
    if '"training": true' in inbound:
        raise unknown_layer(f"{what}, which is called with training=True")


def _build(
    config: str, training: object, version: str, weights_of: Callable[[_Layer], list[Any]]
) -> Net:
    major = re.match(r"([0-9]+)\.", version)
    builder = _Builder(int(major[1]) if major else None)
    for layer in _layers(json.loads(config)):
        kind, name = layer["class_name"], layer["config"].get("name")
        _check_stock(layer)
        if "float16" in json.dumps(layer["config"].get("dtype")):
            raise unknown_layer(f"{kind} '{name}' in half precision")
        if not builder.add(layer, _arrays(weights_of(layer)) if kind in _WITH_WEIGHTS else []):
            raise unknown_layer(f"{kind} '{name}'")
    loss = json.dumps(training.get("loss")).lower() if isinstance(training, dict) else ""
    if builder.activations[-1:] == ["none"] and any(word in loss for word in REGRESSION_LOSSES):
        raise no_classifier("The Keras model")
    return builder.net()


def _read_archive(h5py: Any, source: Source) -> Net:
    with source.archive() as archive:
        config, metadata = archive.read("config.json"), json.loads(archive.read("metadata.json"))
        packed = io.BytesIO(archive.read("model.weights.h5"))
    with h5py.File(packed, "r") as file:
        datasets = {k.replace("\\", "/"): v for k, v in _datasets(h5py, file, source.name).items()}
        used: Counter[str] = Counter()

        def weights_of(layer: _Layer) -> list[Any]:
            # Keras files weights under the class name and a count, not under the layer's name.
            stem = {"SimpleRNN": "simple_rnn"}.get(layer["class_name"], layer["class_name"].lower())
            folder = f"{stem}_{used[stem]}" if used[stem] else stem
            used[stem] += 1
            pattern = (
                rf"(layers|_layer_checkpoint_dependencies)/{folder}/(\w+_layer/)?(cell/)?vars/\d"
            )
            paths = [path for path in datasets if re.fullmatch(pattern, path)]
            return [datasets[p] for p in sorted(paths, key=lambda p: ("backward" in p, p))]

        training = json.loads(config).get("compile_config")
        return _build(config.decode(), training, metadata.get("keras_version", ""), weights_of)


def _read_legacy(h5py: Any, source: Source) -> Net:
    with source.stream() as stream, h5py.File(stream, "r") as file:
        datasets = _datasets(h5py, file, source.name)
        if "model_config" not in file.attrs:
            layers = listing(
                sorted({path.split("/")[path.startswith("layers/")] for path in datasets})
            )
            raise InputError(
                f"{source.name} holds weights only (layers: {layers}), without the architecture "
                "that says how they connect and which activations they use. Save the whole model "
                f"with model.save('model.keras'). {USE_HOLDOUT}"
            )

        def weights_of(layer: _Layer) -> list[Any]:
            folder = f"model_weights/{layer['config']['name']}"
            return [datasets[f"{folder}/{_text(n)}"] for n in file[folder].attrs["weight_names"]]

        version = _text(file.attrs.get("keras_version", ""))
        training = json.loads(_text(file.attrs.get("training_config", "null")))
        return _build(_text(file.attrs["model_config"]), training, version, weights_of)


def read_keras(source: Source) -> Net:
    h5py = require_extra("h5py", "keras", "Reading a Keras model")
    with reading(source.name, "Save it again with model.save('model.keras')."):
        return (_read_archive if source.members() else _read_legacy)(h5py, source)


def from_keras(model: Any) -> Net:
    """Through the file that it would save. It is replayed as it is when it is certified."""
    with tempfile.TemporaryDirectory() as folder:
        with reading("the Keras model", USE_HOLDOUT):
            model.save(path := Path(folder, "model.keras"))
        net = read_keras(Source.open(path))
    return replace(net, origin=replace(net.origin or Origin(), original=Unmet(Keras(model))))
