"""Loads a model from a file or a live object, by its content."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from seqcert._core.errors import InputError, check_choice
from seqcert._core.files import PathLike
from seqcert._core.labels import spell
from seqcert._core.notices import announced
from seqcert.io.models import (
    keras_files,
    onnx_files,
    safetensors_files,
    sklearn_models,
    torch_models,
)
from seqcert.io.models.state_dict import Hints, from_state_dict
from seqcert.io.source import Source
from seqcert.nets.architecture import READOUTS, Readout
from seqcert.nets.net import Net
from seqcert.nets.predictor import Predictor
from seqcert.nets.randomised import RandomisedNet


def _from_file(path: PathLike, hints: Hints) -> Predictor:
    source = Source.open(path)
    head, members = source.head(9), source.members()
    if head[8:] == b"{":
        return safetensors_files.read_model(source, hints)
    if "config.json" in members or head.startswith(b"\x89HDF"):
        return keras_files.read_keras(source)
    if head.startswith(b"\x80") or any(name.endswith("data.pkl") for name in members):
        return from_state_dict(torch_models.read_checkpoint(source), hints)
    if head.startswith(b"\x08") or source.name.lower().endswith(".onnx"):
        return onnx_files.read_onnx(source)
    raise InputError(
        f"{source.name} is no model file that seqcert reads: safetensors, a torch state dict, "
        "ONNX, .keras or .h5. For other models, run `seqcert holdout` on their predictions."
    )


def _from_object(model: Any, hints: Hints) -> Predictor:
    if isinstance(model, Predictor):
        return model
    if hasattr(model, "named_modules") and hasattr(model, "state_dict"):
        return torch_models.from_module(model, hints)
    if isinstance(model, dict):
        return from_state_dict(torch_models.arrays_in(model, "The dictionary"), hints)
    if hasattr(model, "get_params"):
        return sklearn_models.from_estimator(model)
    raise InputError(
        f"Cannot load a {type(model).__name__}. Pass a path, a torch module, a state dict or a "
        "scikit-learn classifier. Save a Keras model as .keras and pass the path."
    )


@announced
def load(
    model: Any,
    *,
    cell: Literal["tanh", "relu"] | None = None,
    head_activation: Literal["none", "relu", "tanh"] | None = None,
    readout: Readout | None = None,
    classes: Sequence[Any] | None = None,
    symbols: Sequence[Any] | None = None,
) -> Predictor:
    """Load a path, a torch module, a state dict or a scikit-learn classifier. No code is run.

    A weights file cannot say a plain RNN's `cell`, the `head_activation` between dense layers,
    or the `readout`; other sources say it themselves. `classes` and `symbols` name the outputs
    and the alphabet, in the model's order.
    """
    check_choice("cell", cell or "tanh", ("tanh", "relu"))
    check_choice("head activation", head_activation or "none", ("none", "relu", "tanh"))
    check_choice("read-out", readout or "final", READOUTS)
    hints = Hints(cell, head_activation, readout)
    is_path = isinstance(model, str | os.PathLike)
    loaded = _from_file(model, hints) if is_path else _from_object(model, hints)
    if isinstance(loaded, Net | RandomisedNet):
        hints.check_against((loaded if isinstance(loaded, Net) else loaded.mean).architecture)
    names = {
        key: tuple(map(spell, value))
        for key, value in (("classes", classes), ("symbols", symbols))
        if value is not None
    }
    if not isinstance(loaded, Net | RandomisedNet):
        if names:
            raise InputError("This model names its classes itself. Drop classes and symbols.")
        return loaded
    given: Any = {**{key: value for key, value in vars(hints).items() if value}, **names}
    if not given:
        return loaded
    net = loaded if isinstance(loaded, Net) else loaded.mean
    net = replace(
        net,
        classes=names.get("classes", net.classes),
        symbols=names.get("symbols", net.symbols),
        options=replace(net.options, **given),
    )
    return net if isinstance(loaded, Net) else replace(loaded, mean=net)
