"""Saves a model."""

from seqcert._core.errors import InputError
from seqcert._core.files import PathLike, write_atomically
from seqcert.io.models import module_files, safetensors_files
from seqcert.nets.net import Net
from seqcert.nets.predictor import Predictor
from seqcert.nets.randomised import Randomised, RandomisedNet


def save(model: Predictor, path: PathLike) -> None:
    """Write a network as safetensors, with torch's key names and all that `load` needs.

    A result of `train.fit_module` is saved without its code, and opened by `train.load_module`.
    """
    if isinstance(model, Net | RandomisedNet):
        content = safetensors_files.model_bytes(model)
    elif isinstance(model, Randomised) and (state := model.module_state()) is not None:
        content = module_files.module_bytes(state)
    else:
        raise InputError(f"Only networks can be saved, not {type(model).__name__}.")
    write_atomically(path, content)
