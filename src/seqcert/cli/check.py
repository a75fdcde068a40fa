from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from seqcert.cli import options as o
from seqcert.cli.holdout import PredictionFlags, read_inputs


def _stored(certificate: Any, key: str, group: Any) -> Any:
    from pydantic import TypeAdapter

    from seqcert.errors import reading

    with reading("the certificate's options", "Use the file as seqcert wrote it."):
        return TypeAdapter(group).validate_python(certificate.options.get(key, {}))


def _declared(certificate: Any, given: o.DependenceFlags) -> o.DependenceFlags:
    """The stored flags, under any given ones. A file named in a certificate is never opened."""
    from seqcert import InputError

    stored = _stored(certificate, "dependence", o.DependenceFlags)
    if stored.kernel is not None and given.kernel is None:
        raise InputError(
            f"The certificate used the kernel {stored.kernel.name}. Pass it with --kernel."
        )
    return replace(stored, **{key: getattr(given, key) for key in o.given(given)})


def command(
    file: Annotated[Path, o.argument("A saved certificate.", "CERT")],
    *,
    model: Annotated[Path | None, o.option("Also check the model.", metavar="FILE")] = None,
    data: Annotated[str | None, o.option("Recompute from these data.", metavar="FILE")] = None,
    hints: o.ModelFlags,
    declared: o.DependenceFlags,
    work: o.WorkFlags,
    as_json: o.Json = False,
) -> None:
    """Recompute a saved certificate; exit with 1 if it does not hold up.

    The files are read with the options stored in the certificate. Only a kernel, or what a
    certificate made in Python could not store, must be given again.
    """
    from seqcert import Certificate, InputError, check
    from seqcert.certificate import Notice
    from seqcert.cli import console, inputs

    certificate, given = Certificate.load(file), dict[str, Any]()
    if model is None and data is not None and "model" in certificate.hashes:
        raise InputError("This certificate is about a model. Pass it with --model.")
    with console.working(work):
        # An edited certificate fails whatever its stored options would make of the inputs.
        if result := check(certificate):
            if model is not None:
                hints = replace(_stored(certificate, "model", o.ModelFlags), **o.given(hints))
                given["model"] = inputs.load_model(model, hints)
            if data is not None:
                declared = _declared(certificate, declared)
            if data is not None and model is None:
                columns = _stored(certificate, "columns", PredictionFlags)
                given["losses"], given["dependence"] = read_inputs(data, columns, declared)
            elif data is not None:
                dataset = inputs.load_data(
                    data, _stored(certificate, "columns", o.DataFlags), declared
                )
                held_out = given["model"] if certificate.data == "holdout" else None
                seed = certificate.evidence.get("seed", 0)
                given["x"] = dataset.sequences
                given["dependence"] = inputs.dataset_dependence(declared, dataset, held_out, seed)
            result = check(certificate, **given) if given else result
    notices = list(result.warnings)
    if data is None and o.given(declared):
        notices.append(Notice.unused("A dependence flag", "it is checked only with --data"))
    if model is None and o.given(hints):
        notices.append(Notice.unused("A model's flag", "there is no --model"))
    listed = [notice.model_dump() for notice in notices]
    console.show(
        {"passed": result.passed, **vars(result), "warnings": listed}, str(result), as_json, None
    )
    console.warn(notices)
    if not result:
        raise typer.Exit(1)
