import math
from decimal import ROUND_FLOOR, Context
from typing import Annotated, Any

import typer

from seqcert.cli import options as o

_LISTED_STATES = 12
_DBAR_STATES = 400  # past this, comparing all pairs of rows is too slow for a summary


def _down(value: float) -> str:
    return f"{Context(prec=4, rounding=ROUND_FLOOR).create_decimal(repr(value)):f}"


def _summary(chain: Any) -> dict[str, Any]:
    small, time = len(chain.states) <= _DBAR_STATES, chain.mixing_time
    return {
        "states": list(chain.states),
        "stationary": chain.stationary.tolist(),
        "reversible": chain.reversible,
        "absolute_gap": chain.absolute_gap,
        "operator_norm": chain.operator_norm(),
        "pseudo_spectral_gap": chain.pseudo_spectral_gap,
        "mixing_time": time,
        "tau_min": chain.tau_min,
        "tau_bar": chain.tau_bar if small else None,
        "start_distance": chain.start_distance(),
        "start_chi": chain.start_chi,
        "distances": [
            {
                "lag": t,
                "d": chain.distance(t),
                "dbar": chain.dbar(t) if small else None,
                "beta": chain.beta(t),
            }
            for t in sorted({1, math.ceil(time / 2), time, 2 * time, 4 * time})
        ],
    }


def _fit_summary(fit: Any, confidence: float) -> dict[str, Any]:
    limits = fit.limits(confidence)
    return {
        "order": fit.order,
        "moves": int(fit.counts.sum()),
        "suggested_order": fit.suggested_order,
        "rejected": fit.rejection is not None,
        "confidence": confidence,
        "mixing_time_upper": limits.mixing_time,
        "absolute_gap_lower": limits.absolute_gap,
        "pseudo_spectral_gap_lower": limits.pseudo_spectral_gap,
    }


def _advice(result: dict[str, Any], file: str, state: str | None) -> str:
    if result.get("rejected"):
        return (
            "The figures and limits above hold only for such a chain, and the fit check rejects "
            "it. Pass none of them to the other commands."
        )
    if "order" not in result:
        gap = 1 - result["operator_norm"]
        also = f"--gap {_down(gap)} or " if gap > 1e-9 else ""
        caution = (
            ""
            if result["reversible"]
            else " It is not reversible, so its absolute gap is no valid --gap."
        )
        return (
            f"Pass --kernel {file} to holdout, certify or train. Looser: {also}--mixing-time "
            f"{result['mixing_time']}.{caution}"
        )
    if result["mixing_time_upper"] is None:
        return (
            "The data are too few to limit the mixing time. Collect more, merge rare states, or "
            "declare --mixing-time from what you know of the process."
        )
    flags = f"--markov-order {result['order']} --state {state}" if state else f"--kernel {file}"
    return (
        f"Pass {flags} to holdout, certify or train: the bound then pays for the fit. "
        f"--mixing-time {result['mixing_time_upper']} also works, but adds this limit's own "
        f"{100 * (1 - result['confidence']):g}% chance of failure to the bound's."
    )


def _text(result: dict[str, Any]) -> str:
    law = sorted(zip(result["stationary"], result["states"], strict=True), reverse=True)
    rows = {
        "States": f"{len(law):,}",
        "Stationary law": ", ".join(f"{name}: {mass:.4g}" for mass, name in law[:_LISTED_STATES])
        + (", ..." if len(law) > _LISTED_STATES else ""),
        "Reversible": "yes" if result["reversible"] else "no",
        "Mixing time": f"{result['mixing_time']:,} step(s)",
        "Operator norm": f"{result['operator_norm']:.6g}",
        "Absolute gap": f"{result['absolute_gap']:.6g}",
        "Pseudo-spectral gap": f"{result['pseudo_spectral_gap']:.6g}",
        "tau_min": f"{result['tau_min']:.6g} from d"
        + (f", {result['tau_bar']:.6g} from dbar" if result["tau_bar"] else ""),
    }
    if result["start_distance"]:
        rows["Start"] = (
            f"{result['start_distance']:.4g} from stationarity (chi {result['start_chi']:.4g})"
        )
    if "order" in result:
        rows = {"Fitted chain": f"order {result['order']}, from {result['moves']:,} moves", **rows}
        if result["suggested_order"] is not None:
            rows["Suggested order"] = str(result["suggested_order"])
        rows[f"With {100 * result['confidence']:g}% confidence"] = (
            "no limit"
            if result["mixing_time_upper"] is None
            else f"mixing time at most {result['mixing_time_upper']:,}, absolute gap at least "
            f"{_down(result['absolute_gap_lower'])}, pseudo-spectral gap at least "
            f"{_down(result['pseudo_spectral_gap_lower'])}"
        )
    from seqcert.certificate.text import paragraph

    lines = [paragraph(value, f"{name:<22}") for name, value in rows.items()]
    lines += ["", f"{'lag':>12}{'d':>12}{'dbar':>12}{'beta':>12}"]
    for row in result["distances"]:
        values = ("-" if row[key] is None else f"{row[key]:.4g}" for key in ("d", "dbar", "beta"))
        lines.append(f"{row['lag']:>12,}" + "".join(f"{value:>12}" for value in values))
    return "\n".join([*lines, "", paragraph(result["advice"])])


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
    confidence: o.Confidence = 0.95,
    as_json: o.Json = False,
    output: o.Output = None,
) -> None:
    """Show how fast a Markov chain forgets, and what to pass to the other commands."""
    from seqcert import InputError, markov
    from seqcert.certificate import Notice
    from seqcert.cli import console, inputs
    from seqcert.io.chains import read_trajectories

    console.check_request([output], [file], confidence)
    if (state or groups or time or order != 1) if matrix else start:
        raise InputError(
            "--start goes with --matrix; --state, --groups, --time and --order go without."
        )
    notices: list[Notice] = []
    if matrix:
        mixing = inputs.kernel_from(file, start=start)
    else:
        path, ids, notices = read_trajectories(file, state, groups, time, time_format)
        mixing = markov.from_trajectory(path, order=order, groups=ids)
    result, fit = _summary(mixing.source), getattr(mixing.source, "fit", None)
    notices += mixing.warnings
    if fit is not None:
        result |= _fit_summary(fit, confidence)
        if fit.rejection:
            notices.append(Notice(code="not_markov", message=fit.rejection))
    result["advice"] = _advice(result, file, None if matrix else state or "COL")
    result["warnings"] = [notice.model_dump() for notice in notices]
    console.show(result, _text(result), as_json, output)
    console.warn(notices)
