"""The file of a `fit_module` result: every number, and none of the module's code."""

import numpy as np

from seqcert._core.errors import InputError
from seqcert._core.files import PathLike, Record, parse_record
from seqcert.io.models import safetensors_files as files
from seqcert.io.source import Source
from seqcert.nets.randomised import ModuleState, Prior

FORMAT_VERSION = 1
_TENSORS = "module."  # so that no name of the user's can be taken for a part of the posterior


class _Header(Record):
    format_version: int
    name: str
    fingerprint: str
    classes: tuple[str, ...]
    flat: bool
    with_lengths: bool
    prior_width: dict[str, float]
    prior_data: str | None
    prior_split: str | None


def module_bytes(state: ModuleState) -> bytes:
    from safetensors.numpy import save

    tensors = {_TENSORS + name: values for name, values in state.tensors.items()}
    for name, values in state.tensors.items():
        if values.dtype not in map(np.dtype, files.TYPES.values()):
            raise InputError(
                f"The module's {name} has the type {values.dtype}, which cannot be saved. Make it "
                "float32, int64 or bool."
            )
    tensors |= files.posterior_tensors(state.spread, state.prior)
    header = _Header(
        format_version=FORMAT_VERSION,
        name=state.name,
        fingerprint=state.fingerprint,
        classes=state.classes,
        flat=state.flat,
        with_lengths=state.with_lengths,
        prior_width=dict(state.prior.width),
        prior_data=state.prior.data,
        prior_split=state.prior.split,
    )
    contiguous = {name: np.array(values, order="C") for name, values in tensors.items()}
    return save(contiguous, {files.MODULE_KEY: header.model_dump_json()})


def read_module(path: PathLike) -> ModuleState:
    source = Source.open(path)
    tensors, metadata = files.tensors_in(source) if source.head(9)[8:] == b"{" else ({}, {})
    if files.MODULE_KEY not in metadata:
        raise InputError(f"{source.name} is no saved result of fit_module. Use seqcert.load.")
    what = f"the model {source.name}"
    header = parse_record(_Header, metadata[files.MODULE_KEY], what, FORMAT_VERSION)
    spread, mean, rows = files.take_posterior(tensors)
    return ModuleState(
        name=header.name,
        fingerprint=header.fingerprint,
        tensors={name.removeprefix(_TENSORS): values for name, values in tensors.items()},
        spread=spread,
        prior=Prior(mean, header.prior_width, rows, header.prior_data, header.prior_split),
        classes=header.classes,
        flat=header.flat,
        with_lengths=header.with_lengths,
    )
