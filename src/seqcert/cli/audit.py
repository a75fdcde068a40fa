from pathlib import Path
from typing import Annotated, Any

import typer

from seqcert.cli import options as o

_STEPS = 50_000


def command(
    *,
    process: Annotated[
        list[str] | None,
        o.option("Only this process, such as mk100_05; may be repeated.", metavar="NAME"),
    ] = None,
    metric: Annotated[
        list[str] | None,
        o.option(
            "Audit evaluate's limits on this, such as recall, mae, threshold or all; may be "
            "repeated.",
            metavar="NAME",
        ),
    ] = None,
    kernel: Annotated[Path | None, o.option("Audit on your own chain.", metavar="FILE")] = None,
    error_rates: Annotated[
        str | None, o.option("Its error rate in each state.", metavar="P,P")
    ] = None,
    reading: o.FileFlags,
    steps: Annotated[
        int | None, typer.Option(help="The length of each stream.", show_default=str(_STEPS))
    ] = None,
    runs: Annotated[int, typer.Option(help="Streams for each process.")] = 300,
    confidence: o.Confidence = 0.95,
    seed: o.Seed = 0,
    work: o.WorkFlags,
    plot: o.Plot = None,
    as_json: o.Json = False,
    output: o.Output = None,
) -> None:
    """Measure how often the bounds hold, on processes whose true risk is known."""
    from seqcert import InputError, audit, read_kernel
    from seqcert.cli import console
    from seqcert.report import figures, plot_audit

    console.check_request([output, plot], [kernel], confidence)
    if plot:
        figures.figure_kind(plot)
    if metric and (kernel is not None or steps is not None):
        raise InputError("--metric has its own processes and lengths. Drop --kernel and --steps.")
    processes: list[Any] = list(process or ())
    if kernel is not None:
        rates: Any = o.names_in(error_rates)
        try:
            rates = rates and [float(rate) for rate in rates]
        except ValueError:
            raise InputError("--error-rates takes numbers, such as 0.01,0.4.") from None
        mixing = read_kernel(kernel, **reading.given())
        console.warn(mixing.warnings)
        processes.append(audit.kernel_process(mixing, rates))
    elif error_rates is not None:
        raise InputError("--error-rates goes with --kernel. Add that, or drop it.")
    result: Any
    with console.working(work) as jobs:
        shared: dict[str, Any] = {
            "runs": runs,
            "confidence": confidence,
            "seed": seed,
            "jobs": jobs,
        }
        if metric:
            result = audit.run_metrics(
                None if "all" in metric else metric, processes or None, **shared
            )
        else:
            steps = _STEPS if steps is None else steps
            result = audit.run(processes or None, steps=steps, **shared)
    if plot:
        figures.save_figure(plot, lambda ax: plot_audit(result, ax), (9, 4.5))
    console.show(result.model_dump(), str(result), as_json, output)
