from typing import Annotated, Any

import typer

from seqcert.cli import options as o


def _saturation_json(result: Any) -> dict[str, Any]:
    limit = result.unsaturated_limit
    return {
        "threshold": result.threshold,
        "window": result.window,
        "beta": result.beta,
        "ds_beta": result.ds_beta,
        "unsaturated": result.unsaturated,
        "unsaturated_upper": limit and limit.bound,
        "unsaturated_basis": limit and limit.basis,
        "unsaturated_contradicted": limit and limit.contradicted,
        "layers": [
            {
                "name": layer.name,
                "saturated_share": layer.saturated_share,
                "histogram": layer.histogram.tolist(),
                "longest_runs": layer.longest_runs.tolist(),
                "run_counts": layer.run_counts.tolist(),
            }
            for layer in result.layers
        ],
    }


def command(
    model: o.ModelFile,
    file: Annotated[str | None, o.argument("Sequences, to measure saturation.", "[DATA]")] = None,
    *,
    hints: o.ModelFlags,
    columns: o.DataFlags,
    declared: o.DependenceFlags,
    threshold: Annotated[float, typer.Option(help="Values above this are saturated.")] = 0.9,
    ds_window: Annotated[int, typer.Option(help="The window F of DS saturation.")] = 2,
    confidence: o.Confidence = 0.95,
    work: o.WorkFlags,
    plot: o.Plot = None,
    as_json: o.Json = False,
    output: o.Output = None,
) -> None:
    """Show a model's architecture, norms and saturation, and which bounds apply."""
    from seqcert import InputError, report, saturation
    from seqcert.certificate.text import paragraph
    from seqcert.certification.inspection import regime_of, weight_norms
    from seqcert.certification.methods import applicable_methods
    from seqcert.cli import console, inputs
    from seqcert.report import figures

    console.check_request([output, plot], [model, file], confidence)
    loaded = inputs.load_model(model, hints)
    net, notices = getattr(loaded, "mean", loaded), list(loaded.warnings)
    if plot and figures.figure_kind(plot) and not (file and net is loaded and net.layers):
        raise InputError(
            "--plot draws saturation, which needs DATA and a deterministic recurrent net."
        )
    norms, methods = weight_norms(net), applicable_methods(loaded)
    regime, explanation = regime_of(net, None, ds_window)
    result: dict[str, Any] = {
        "architecture": loaded.describe(),
        "weights": net.size,
        "norms": norms,
    }
    table = [f"{'matrix':<28}{'spectral norm':>14}{'max row sum':>14}"]
    table += [
        f"{name:<28}{n['spectral']:>14.4g}{n['max_row_sum']:>14.4g}" for name, n in norms.items()
    ]
    sections = [paragraph(loaded.describe()), "\n".join(table)]
    if file is not None and net is loaded and net.layers:
        dataset = inputs.load_data(file, columns, declared, net)
        with console.working(work) as jobs:
            measured = saturation(
                net,
                dataset.sequences,
                threshold=threshold,
                window=ds_window,
                dependence=inputs.dataset_dependence(declared, dataset),
                confidence=confidence,
                jobs=jobs,
            )
        regime, explanation = measured.regime, measured.explanation
        result["saturation"] = _saturation_json(measured)
        sections.append(str(measured))
        notices = list(measured.warnings)
        if plot:
            drawings = report.plot_hidden_values, report.plot_unsaturated_runs
            figures.save_figure(
                plot,
                lambda axes: [f(measured, ax) for f, ax in zip(drawings, axes, strict=True)],
                (9, 3.4),
                2,
            )
    elif net.layers:
        sections.append(paragraph(f"Regime: {regime}. {explanation}"))
    sections.append(
        paragraph(f"Methods for training data: {', '.join(methods)}. Hold-out always applies.")
    )
    result |= {"regime": regime, "explanation": explanation, "methods": methods}
    result["warnings"] = [notice.model_dump() for notice in notices]
    console.show(result, "\n\n".join(sections), as_json, output)
    console.warn(notices)
