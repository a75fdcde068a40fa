"""Torch checkpoints, read without running their code, and live modules, checked by replay."""

import argparse
import copy
import inspect
import pickle
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from seqcert._core import limits
from seqcert._core.arrays import Array, as_array
from seqcert._core.errors import InputError, listing, reading, require_extra
from seqcert.io.models import replay
from seqcert.io.models.running.model import Unmet
from seqcert.io.models.running.modules import Module
from seqcert.io.models.state_dict import USE_HOLDOUT, Hints, from_state_dict, unknown_layer
from seqcert.io.source import Source
from seqcert.nets.architecture import READOUTS
from seqcert.nets.net import Net
from seqcert.nets.predictor import Origin

_SAVE_WEIGHTS = "Save its weights instead: torch.save(model.state_dict(), 'model.pt')."
_WRAPPERS = ("state_dict", "model_state_dict", "model_state", "model", "net", "weights")
_KNOWN = ("RNN", "GRU", "LSTM", "RNNCell", "GRUCell", "LSTMCell", "Linear", "Embedding")
_ACTIVATIONS = ("relu", "tanh", "none", "sigmoid")


def _state_dicts(item: Any, path: str, depth: int = 3) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if not isinstance(item, Mapping) or not depth:
        return
    if any("weight" in str(key) and hasattr(value, "shape") for key, value in item.items()):
        yield path, item
    else:
        for key, value in item.items():
            yield from _state_dicts(value, str(key), depth - 1)


def arrays_in(checkpoint: Any, name: str) -> dict[str, Array]:
    """The state dict, also from inside a training checkpoint."""
    found = list(_state_dicts(checkpoint, ""))
    if len(found) > 1:
        named = [pair for pair in found if pair[0] in _WRAPPERS]
        raise InputError(
            f"{name} holds several sets of weights ({listing(path for path, _ in found)}). Save "
            f"the one you deploy by itself{f', such as {named[0][0]!r}' if named else ''}."
        )
    if not found:
        raise InputError(f"{name} holds no state dict. {_SAVE_WEIGHTS}")
    tensors = {str(key): value for key, value in found[0][1].items() if hasattr(value, "shape")}
    # A tensor of stride zero can claim any shape, so count before copying.
    limits.WEIGHTS.check(sum(int(np.prod(t.shape, dtype=object)) for t in tensors.values()), name)
    with reading(name, "Save dense floating-point tensors."):
        return {key: as_array(value, key) for key, value in tensors.items()}


def read_checkpoint(source: Source) -> dict[str, Array]:
    if any(name.endswith("constants.pkl") for name in source.members()):
        raise InputError(
            f"{source.name} is a TorchScript program, which is never run. {_SAVE_WEIGHTS}"
        )
    torch = require_extra("torch", "torch", "Reading a torch checkpoint")
    # Training scripts store their arguments and NumPy metrics too; these hold data and no code.
    scalars = (np.float64, np.float32, np.int64, np.int32)
    harmless = [argparse.Namespace, np.dtype, np.float64(0).__reduce__()[0]]
    harmless += [type(np.dtype(scalar)) for scalar in scalars]
    with reading(source.name, _SAVE_WEIGHTS), source.stream() as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            with torch.serialization.safe_globals(harmless):
                checkpoint = torch.load(file, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            culprit = re.search(r"GLOBAL (\S+)", str(error))
            named = f" ({culprit[1]})" if culprit else ""
            raise InputError(
                f"{source.name} holds pickled Python objects{named}, "
                f"as a whole saved model does. Loading them could run code. {_SAVE_WEIGHTS}"
            ) from error
    return arrays_in(checkpoint, source.name)


def _check_layers(torch: Any, module: Any) -> None:
    known = tuple(getattr(torch.nn, name) for name in _KNOWN)
    for name, child in module.named_modules():
        own = [*child.parameters(recurse=False), *child.buffers(recurse=False)]
        if own and child is not module and not isinstance(child, known):
            raise unknown_layer(f"{name} ({type(child).__name__})")


def _callers(torch: Any, module: Any, recurrent: bool) -> Iterator[Callable[[Array], Array]]:
    """The ways in which people's forward methods take a batch."""
    parameters = inspect.signature(module.forward).parameters.values()
    needed = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    forms = ("batch", "time", "symbols", "flat") if recurrent else ("batch",)
    for form, second in product(forms, ("lengths", None) if needed > 1 else ("absent",)):

        def call(x: Array, form: str = form, second: str | None = second) -> Array:
            shaped = {"time": x.swapaxes(0, 1), "flat": x.reshape(len(x), -1)}.get(form, x)
            inputs = [torch.from_numpy(x.argmax(-1) if form == "symbols" else shaped.copy())]
            if second != "absent":
                inputs.append(torch.full((len(x),), x.shape[1]) if second else None)
            with torch.no_grad():
                output = module(*inputs)
            output = as_array(output[0] if isinstance(output, tuple | list) else output, "output")
            if output.ndim == 3:  # one answer per step: the last one counts
                return output[-1] if form == "time" else output[:, -1]
            return output

        call.one_hot = form == "symbols"  # type: ignore[attr-defined]
        yield call


def _variants(first: Net, hints: Hints) -> Iterator[Net]:
    """Every reading of what the weights leave open."""
    spec = first.architecture
    count = len(spec.activations)
    heads: list[Any] = [(name,) * count for name in _ACTIVATIONS]
    heads += list(product(_ACTIVATIONS, repeat=count)) if count <= 3 else []
    readouts = [hints.readout] if hints.readout else READOUTS if first.layers else ["final"]
    for activations, readout in product(dict.fromkeys(heads), readouts):
        with suppress(InputError):
            update = {"activations": activations, "readout": readout}
            net = replace(first, architecture=spec.model_copy(update=update), warnings=())
            if net.fixed_length != 1:
                yield net


def _replays(net: Net, call: Callable[[Array], Array]) -> bool:
    rng = np.random.default_rng(0)
    # Large inputs show clipping; short ones keep rounding from growing.
    for steps, scale in ((5, 1.0), (2, 30.0), (3, 0.1), (9, 1.0)):
        x = replay.probe(net, rng, net.fixed_length or steps, scale)
        if getattr(call, "one_hot", False) and x.ndim == 3:
            x = np.eye(net.inputs, dtype=net.dtype)[x.argmax(-1)]
        try:
            output = call(x)
        except Exception:  # the module does not take this form of input
            return False
        if not replay.same_output(replay.scores_on(net, x), output):
            return False
    return True


def _snapshot(torch: Any, live: Any) -> Any:
    """A deep copy. Tensors that a pass or a pruning hook left on it must be detached for that."""
    kept = (value for part in live.modules() for value in vars(part).values())
    values = (v for value in kept for v in (value if isinstance(value, list | tuple) else [value]))
    memo = {id(v): v.detach().clone() for v in values if torch.is_tensor(v) and not v.is_leaf}
    with reading("the module", USE_HOLDOUT):
        return copy.deepcopy(live, memo).cpu().eval()


def from_module(live: Any, hints: Hints) -> Net:
    torch = require_extra("torch", "torch", "Reading a torch module")
    _check_layers(torch, live)
    module = _snapshot(torch, live)
    if any(p.dtype in (torch.float16, torch.bfloat16) for p in module.parameters()):
        raise InputError("Half-precision inference is not covered. Deploy and load model.float().")
    state = module.state_dict()
    for name, child in module.named_modules():
        if isinstance(child, torch.nn.Embedding):
            state = {
                f"embedding of {key}" if key == f"{name}.weight" else key: values
                for key, values in state.items()
            }
    cells = [child.nonlinearity for child in module.modules() if hasattr(child, "nonlinearity")]
    given = Hints(cells[0] if cells else None, "none", hints.readout)
    first = from_state_dict(arrays_in(state, "The module"), given)
    callers = list(_callers(torch, module, bool(first.layers)))
    for net in _variants(first, hints):
        if any(_replays(net, call) for call in callers):
            return replace(net, origin=Origin(Unmet(Module(module))))
    raise InputError(
        "Replaying the module does not give the outputs of its layers run in order, so its "
        "forward method does more (scaling, pooling, a skip connection or another activation). "
        f"Move any preprocessing out of it. {USE_HOLDOUT}"
    )
