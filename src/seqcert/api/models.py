"""From what a caller passes as a model to the `Predictor` that a certificate is about."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from seqcert._core.errors import InputError
from seqcert._core.labels import Spelling, spelled
from seqcert._core.notices import Notice
from seqcert._core.reading import ModelOptions
from seqcert.certificate.document import Certificate
from seqcert.nets.predictor import Predictor
from seqcert.nets.sequences import Sequences

# The functions import the readers themselves, which are slow to import.


@dataclass(frozen=True)
class ModelFile:
    """A path or a model, to open with these options, over any that a certificate stores."""

    path: Any
    options: ModelOptions | None = None


def rows_of(model: Any, x: Any, y: Any, lengths: Any, spelling: Spelling | None) -> Sequences:
    """The data. A model that runs itself takes any inputs, and gets them as they were given."""
    from seqcert.io.models.running.model import Unmet
    from seqcert.io.models.running.rows import as_given

    if isinstance(model, Predictor) and not isinstance(model, Unmet):
        return Sequences.of(x, y, lengths, spelling)
    return as_given(x, y, lengths, spelling)


def named(model: Any, classes: Sequence[Any] | None) -> Any:
    return model if classes is None else ModelFile(model, ModelOptions(classes=spelled(classes)))


def opened(given: Any, stored: ModelOptions | None = None, *, needs_weights: bool) -> Predictor:
    """A copy of the weights if those are needed or are all there is, else the model itself."""
    from seqcert.io.models.loading import load, runtime_of
    from seqcert.io.models.running.model import Unmet
    from seqcert.io.source import Source

    model, own = (given.path, given.options) if isinstance(given, ModelFile) else (given, None)
    if isinstance(model, Predictor) and own is None:
        unnamed = stored is not None and stored.classes is not None and model.classes is None
        return load(model, classes=stored.classes) if stored and unnamed else model
    model = Source.open(model) if isinstance(model, str | os.PathLike) else model
    layers = (asdict(layer) for layer in (stored, own) if layer is not None)
    options = {k: v for layer in layers for k, v in layer.items() if v is not None}
    if needs_weights or options.keys() - {"classes", "symbols"}:
        return load(model, **options)
    runtime = runtime_of(model)
    return load(model, **options) if runtime is None else Unmet(runtime, ModelOptions(**options))


def _warned(model: Any, notices: list[Notice]) -> Predictor:
    fresh = [notice for notice in dict.fromkeys(notices) if notice not in model.warnings]
    return replace(model, warnings=(*model.warnings, *fresh)) if fresh else model


def _met(
    model: Predictor, data: Sequences, others: Sequence[Sequences], needs_weights: bool
) -> tuple[Predictor, list[Notice]]:
    from seqcert.io.models import verifying
    from seqcert.io.models.loading import load
    from seqcert.io.models.running.calling import CannotRun
    from seqcert.io.models.running.graphs import Graph
    from seqcert.io.models.running.model import Running, Unmet

    if isinstance(model, Running):
        return model, []
    if isinstance(model, Unmet):
        try:
            return model.meet(data), []
        except CannotRun as refusal:
            if not isinstance(model.source, Graph):
                raise
            try:  # a copy takes rows of any length, and needs no onnxruntime
                model = load(model.source.source, **asdict(model.options))
                model.sample(data)
            except InputError:
                raise refusal from None
    if data.given is not None and data.given.opaque:
        raise InputError(
            "A copy of the weights reads only an array: (rows, steps, features) numbers, (rows, "
            "steps) symbols or (rows, features). Convert x to one."
        )
    if model.origin is None:
        return model, []
    if not isinstance(original := model.origin.original, Unmet):
        return model, [verifying.assumed_forward("The model was read from its weights, not run")]
    try:
        replay = partial(verifying.replayed, model, original, exactly=not needs_weights)
        return model, [notice for rows in (data, *others) for notice in replay(rows)]
    except verifying.Disagreement:
        if needs_weights:
            raise
    message = "The copy from `load` differs from the model on these rows, so the model itself ran."
    running = _original_of(model).meet(data)
    return running, [Notice(code="copy_differs", message=message)]


def _original_of(copy: Any) -> Any:
    names = ModelOptions(classes=copy.options.classes, symbols=copy.options.symbols)
    return replace(copy.origin.original, options=names)


def model_for(
    given: Any, data: Sequences, *others: Sequences, needs_weights: bool, expect: Any = None
) -> Predictor:
    """The model itself, or if a bound `needs_weights` a copy that agrees with it on all rows."""
    model, notices = _met(opened(given, needs_weights=needs_weights), data, others, needs_weights)
    if expect is not None:
        from seqcert.io.models.verifying import confirm

        confirm(model, data, expect)
        notices = [notice for notice in notices if notice.code != "forward_assumed"]
    return _warned(model, notices)


def certified_model(given: Any, certificate: Certificate, stored: ModelOptions | None) -> Predictor:
    """The model in the form that the certificate is about. `model_for` then meets it with data."""
    answered = "answers" in certificate.hashes  # which a copy that agreed with it may have done
    model = opened(given, stored, needs_weights=not answered)
    if not answered or model.fingerprint() == certificate.hashes.get("model"):
        return model
    if model.origin is not None and model.origin.original is not None:
        return _original_of(model)
    with suppress(InputError):
        return opened(given, stored, needs_weights=True)
    return model
