"""Saves a model."""

from seqcert._core.errors import InputError
from seqcert._core.files import PathLike, write_atomically
from seqcert.io.models import safetensors_files
from seqcert.nets.net import Net
from seqcert.nets.predictor import Predictor
from seqcert.nets.randomised import RandomisedNet


def save(model: Predictor, path: PathLike) -> None:
    """Write a network as safetensors, with torch's key names and all that `load` needs."""
    if not isinstance(model, Net | RandomisedNet):
        raise InputError(f"Only networks can be saved, not {type(model).__name__}.")
    write_atomically(path, safetensors_files.model_bytes(model))
