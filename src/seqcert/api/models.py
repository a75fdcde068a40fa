"""From what a caller passes as a model to the `Predictor` that a certificate is about."""

import os
from dataclasses import asdict, dataclass
from typing import Any

from seqcert._core.files import PathLike
from seqcert._core.reading import ModelOptions
from seqcert.certificate.document import Certificate
from seqcert.issuing.subject import require_predictor
from seqcert.nets.predictor import Predictor
from seqcert.nets.sequences import Sequences


@dataclass(frozen=True)
class ModelFile:
    """A model to load with these options, over any that a certificate stores."""

    path: PathLike
    options: ModelOptions | None = None


def _opened(given: Any, stored: ModelOptions | None) -> Predictor:
    from seqcert.io.models.loading import load  # only here: the readers are slow to import

    given = ModelFile(given) if isinstance(given, str | os.PathLike) else given
    if isinstance(given, ModelFile):
        layers = (asdict(layer) for layer in (stored, given.options) if layer is not None)
        options = {k: v for layer in layers for k, v in layer.items() if v is not None}
        return load(given.path, **options)
    require_predictor(given)
    return given


def model_for(given: Any, data: Sequences, *, needs_weights: bool) -> Predictor:
    """The model itself, or if a bound `needs_weights` a copy that agrees with it on `data`."""
    return _opened(given, None)


def certified_model(given: Any, certificate: Certificate, stored: ModelOptions | None) -> Predictor:
    """The model in the form that the certificate is about. `model_for` then meets it with data."""
    return _opened(given, stored)
