from decimal import ROUND_FLOOR, Context
from typing import TYPE_CHECKING, Annotated

import typer

from seqcert._core.text import paragraph
from seqcert.cli import options as o

if TYPE_CHECKING:
    from seqcert.markov.summaries import Summary

_LISTED_STATES = 12


def _down(value: float) -> str:
    return f"{Context(prec=4, rounding=ROUND_FLOOR).create_decimal(repr(value)):f}"


def _advice(chain: "Summary", file: str, state: str | None) -> str:
    if (fit := chain.fit) is None:
        also = f"--gap {_down(chain.gap)} or " if chain.gap > 1e-9 else ""
        caution = " It is not reversible, so its absolute gap is no valid --gap."
        return (
            f"Pass --kernel {file} to holdout, certify or train. Looser: {also}--mixing-time "
            f"{chain.mixing_time}.{'' if chain.reversible else caution}"
        )
    if fit.rejected:
        return (
            "The figures and limits above hold only for such a chain, and the fit check rejects "
            "it. Pass none of them to the other commands."
        )
    if fit.mixing_time_upper is None:
        return (
            "The data are too few to limit the mixing time. Collect more, merge rare states, or "
            "declare --mixing-time from what you know of the process."
        )
    flags = f"--markov-order {fit.order} --state {state}" if state else f"--kernel {file}"
    return (
        f"Pass {flags} to holdout, certify or train: the bound then pays for the fit. "
        f"--mixing-time {fit.mixing_time_upper} also works, but adds this limit's own "
        f"{100 * (1 - fit.confidence):g}% chance of failure to the bound's."
    )


def _text(chain: "Summary", advice: str) -> str:
    law = sorted(zip(chain.stationary, chain.states, strict=True), reverse=True)
    rows = {
        "States": f"{len(law):,}",
        "Stationary law": ", ".join(f"{name}: {mass:.4g}" for mass, name in law[:_LISTED_STATES])
        + (", ..." if len(law) > _LISTED_STATES else ""),
        "Reversible": "yes" if chain.reversible else "no",
        "Mixing time": f"{chain.mixing_time:,} step(s)",
        "Operator norm": f"{chain.operator_norm:.6g}",
        "Absolute gap": f"{chain.absolute_gap:.6g}",
        "Pseudo-spectral gap": f"{chain.pseudo_spectral_gap:.6g}",
        "tau_min": f"{chain.tau_min:.6g} from d"
        + (f", {chain.tau_bar:.6g} from dbar" if chain.tau_bar else ""),
    }
    if chain.start_distance:
        rows["Start"] = f"{chain.start_distance:.4g} from stationarity (chi {chain.start_chi:.4g})"
    if (fit := chain.fit) is not None:
        rows = {"Fitted chain": f"order {fit.order}, from {fit.moves:,} moves", **rows}
        if fit.suggested_order is not None:
            rows["Suggested order"] = str(fit.suggested_order)
        rows[f"With {100 * fit.confidence:g}% confidence"] = (
            "no limit"
            if fit.mixing_time_upper is None
            else f"mixing time at most {fit.mixing_time_upper:,}, absolute gap at least "
            f"{_down(fit.absolute_gap_lower)}, pseudo-spectral gap at least "
            f"{_down(fit.pseudo_spectral_gap_lower)}"
        )
    lines = [paragraph(value, f"{name:<22}") for name, value in rows.items()]
    lines += ["", f"{'lag':>12}{'d':>12}{'dbar':>12}{'beta':>12}"]
    for row in chain.distances:
        values = ("-" if value is None else f"{value:.4g}" for value in (row.d, row.dbar, row.beta))
        lines.append(f"{row.lag:>12,}" + "".join(f"{value:>12}" for value in values))
    return "\n".join([*lines, "", paragraph(advice)])


def command(
    file: Annotated[str, o.argument("A matrix or a table; - for standard input.", "FILE")],
    *,
    matrix: Annotated[bool, o.option("It holds probabilities or counts.", "--matrix")] = False,
    start: Annotated[
        str | None, o.option("With --matrix: the first state.", metavar="STATE")
    ] = None,
    state: Annotated[
        str | None,
        o.column("The states. For one trajectory a row: A,B,C, or 'time' for time1, time2..."),
    ] = None,
    groups: Annotated[str | None, o.column("Which trajectory each row belongs to.")] = None,
    order: Annotated[int, typer.Option(help="How many past states the next depends on.")] = 1,
    time: o.Time = None,
    time_format: o.TimeFormat = None,
    reading: o.FileFlags,
    confidence: o.Confidence = 0.95,
    as_json: o.Json = False,
    output: o.Output = None,
) -> None:
    """Show how fast a Markov chain forgets, and what to pass to the other commands."""
    from seqcert import InputError, markov, read_kernel, read_trajectories
    from seqcert.cli import console

    console.check_request([output], [file], confidence)
    if (state or groups or time or order != 1) if matrix else start:
        raise InputError(
            "--start goes with --matrix; --state, --groups, --time and --order go without."
        )
    if matrix:
        chain = markov.summary(
            read_kernel(file, start=start, **reading.given()), confidence=confidence
        )
        notices = chain.warnings
    else:
        read = read_trajectories(
            file, state, groups=groups, time=time, time_format=time_format, **reading.given()
        )
        fitted = markov.from_trajectory(read.states, order=order, groups=read.groups)
        chain = markov.summary(fitted, confidence=confidence)
        notices = tuple(dict.fromkeys((*read.warnings, *chain.warnings)))
    advice = _advice(chain, file, None if matrix else state or "COL")
    document = chain.model_dump(mode="json")
    document |= document.pop("fit") or {}
    document |= {"advice": advice, "warnings": console.listed(notices)}
    console.show(document, _text(chain, advice), as_json, output)
    console.warn(notices)
