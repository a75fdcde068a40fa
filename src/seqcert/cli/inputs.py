"""From flags and paths to models, data and dependence."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from seqcert import limits, markov
from seqcert.certificate import Notice
from seqcert.certification.losses import DISTINCT_ROWS, ONE_MODEL
from seqcert.cli.options import DataFlags, DependenceFlags, ModelFlags, names_in
from seqcert.dependence import Dependence, Groups, Independent, Mixing
from seqcert.errors import InputError, check_count
from seqcert.labels import Labels
from seqcert.markov.fit import limits_only
from seqcert.markov.trajectories import TrajectoryFit, fit_trajectories

_KINDS = ("iid", "groups", "gap", "pseudo_gap", "mixing_time", "kernel", "markov_order")


def declared_kind(flags: DependenceFlags) -> str | None:
    """The one dependence flag that was given. Flags that would be ignored are refused."""
    kinds = [
        kind for kind in _KINDS if getattr(flags, kind) is not None and (kind != "iid" or flags.iid)
    ]
    if len(kinds) > 1:
        both = " and ".join(f"--{kind.replace('_', '-')}" for kind in kinds)
        raise InputError(f"{both} each say how the rows depend on each other. Pass only one.")
    kind = kinds[0] if kinds else None
    for flag, used, needs in (
        ("--state", flags.state is not None, ["markov_order"]),
        ("--least-mass", flags.least_mass is not None, ["gap", "pseudo_gap"]),
        ("--by-size", flags.by_size, ["groups"]),
        ("--any-start", flags.any_start, _KINDS[2:]),
    ):
        if used and kind not in needs:
            options = " or ".join(f"--{name.replace('_', '-')}" for name in needs)
            raise InputError(f"{flag} goes with {options}. Add that, or drop it.")
    if flags.window is not None:
        check_count("--window", flags.window)
    return kind


def unused_window(flags: DependenceFlags) -> list[Notice]:
    """For rows that are given whole, so that --window can only widen a declaration."""
    kind = declared_kind(flags)
    if flags.window in (None, 1):
        return []
    if kind == "markov_order" and flags.state is None:
        return [Notice.unused("--window", "the chain is fitted to the rows themselves")]
    reasons = {None: "nothing is declared", "groups": "rows may overlap freely within a group"}
    return [Notice.unused("--window", reasons[kind])] if kind in reasons else []


def kernel_from(path: Path | str, **options: Any) -> Mixing[Any]:
    from seqcert.io.chains import read_matrix

    matrix, states = read_matrix(path)
    return markov.from_kernel(matrix, states=states, **options)


def dependence_from(
    flags: DependenceFlags, groups: Labels | None, states: Labels | None, own: Callable[[], Labels]
) -> Dependence | None:
    """`own` gives the rows' own states, which --markov-order fits unless there are `states`."""
    kind, stationary, window = declared_kind(flags), not flags.any_start, flags.window or 1
    if kind is None:
        return None
    if kind == "iid":
        return Independent() if window == 1 else Independent().windowed(window)
    if kind == "groups":
        return Groups(groups, weighting="size" if flags.by_size else "equal")
    if flags.kernel is not None:
        return kernel_from(flags.kernel, stationary=stationary).windowed(window)
    if flags.markov_order is None:
        value = {kind: getattr(flags, kind)}
        return markov.declared(
            **value, stationary=stationary, least_mass=flags.least_mass
        ).windowed(window)
    if states is not None:
        fit = fit_trajectories(states, flags.markov_order, name=flags.state)
        return limits_only(fit, stationary).windowed(window)
    path = own()
    fit = TrajectoryFit(path, np.zeros(1, np.intp), flags.markov_order, path.source)
    return limits_only(fit, stationary)


def load_model(path: Path, flags: ModelFlags) -> Any:
    from seqcert.io.models import load

    names = {"classes": names_in(flags.classes), "symbols": names_in(flags.symbols)}
    return load(path, **{**asdict(flags), **names})


def load_data(
    path: str, flags: DataFlags, declared: DependenceFlags, unlabelled_for: Any = None
) -> Any:
    """With `unlabelled_for`, a table whose columns are all that model's inputs has no label."""
    from seqcert.io.sequences import Columns, read_dataset

    declared_kind(declared)
    roles = {"window": declared.window, "groups": declared.groups, "state": declared.state}
    columns = Columns(**{**asdict(flags), "features": names_in(flags.features), **roles})

    def fits(count: int) -> bool:
        net = getattr(unlabelled_for, "mean", unlabelled_for)
        steps = net.fixed_length if net.layers else 1
        values = count * (declared.window or 1)
        return bool(values == steps * net.inputs if steps else count % net.inputs == 0)

    dataset = read_dataset(path, columns, None if unlabelled_for is None else fits)
    if not dataset.windowed:
        dataset = replace(dataset, sequences=dataset.sequences.warned(*unused_window(declared)))
    if unlabelled_for is None:
        return dataset
    return replace(dataset, sequences=replace(dataset.sequences, y=None))


def _distinct_rows(data: Any) -> Labels:
    parts = [data.x.reshape(len(data), -1), data.lengths, None if data.y is None else data.y.codes]
    rows = np.column_stack([part for part in parts if part is not None])
    distinct, codes = np.unique(rows, axis=0, return_inverse=True)
    if len(distinct) > min(limits.STATES.most, len(rows) // 10) or len(distinct) < 2:
        raise InputError(
            f"--markov-order treats each distinct row as a state, but there are {len(distinct):,} "
            f"in {len(rows):,} rows. Name the states with --state, or declare --mixing-time."
        )
    return Labels(tuple(map(str, range(len(distinct)))), codes.ravel(), DISTINCT_ROWS)


def dataset_dependence(
    flags: DependenceFlags, dataset: Any, held_out_model: Any = None, seed: int = 0
) -> Dependence | None:
    """A fit on training data must describe the rows; on held-out data the losses are enough."""

    def own() -> Labels:
        if held_out_model is None:
            return _distinct_rows(dataset.sequences)
        errors = held_out_model.errors(held_out_model.sample(dataset.sequences), seed)
        return Labels(("0", "1"), errors.view(np.uint8), ONE_MODEL)

    return dependence_from(flags, dataset.groups, dataset.states, own)
