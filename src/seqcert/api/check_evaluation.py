"""`check`, for a result of `evaluate`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from seqcert._core.errors import InputError
from seqcert._core.reading import Columns
from seqcert.api.evaluate import evaluated, names_and_arrays
from seqcert.api.inputs import with_files_read
from seqcert.certificate.evaluations.document import Evaluation
from seqcert.certificate.evaluations.stored import Roles
from seqcert.dependence.spec import DependenceSpec
from seqcert.designs.resolve import Declaration, declared_again
from seqcert.recheck.evaluations import reviewed
from seqcert.recheck.findings import Check

_OWN = ("truth", "pred", "time")


def check_evaluation(
    result: Evaluation,
    data: Any,
    given: Mapping[str, Any],
    dependence: Declaration,
    options: Mapping[str, Any],
) -> Check:
    """`given` are columns by their role, and `options` are over those that it was read with."""
    if unknown := set(given) - {*_OWN, *Roles.model_fields}:
        raise InputError(f"An evaluation has no column with the role {min(unknown)!r}. Drop it.")
    Columns(**options)  # refuses one that is unknown
    names, arrays = names_and_arrays(given)
    if not (stored := reviewed(result)).passed or (data is None and not arrays):
        return stored
    spec, asked = result.asked.dependence or DependenceSpec(), result.asked
    if dependence is None or isinstance(dependence, DependenceSpec):
        # A file that only the result names is never opened.
        opens = dependence is not None and dependence.kernel is not None
        spec = spec if dependence is None else dependence.over(spec)
        dependence = declared_again(result.dependence, spec)
        dependence = with_files_read(dependence) if opens else dependence
    else:
        spec = DependenceSpec()
    own = {role: names.pop(role) for role in _OWN if role in names}
    columns = replace(
        asked.columns, groups=spec.groups or spec.subjects, state=spec.state, **own, **options
    )
    asked = asked.model_copy(
        update={"columns": columns, "roles": asked.roles.model_copy(update=names)}
    )
    return reviewed(result, evaluated(data, arrays, asked, dependence, result.name))
