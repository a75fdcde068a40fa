from seqcert.cli import options as o


def command(
    model: o.ModelFile,
    file: o.DataFile,
    *,
    declared: o.DependenceFlags,
    hints: o.ModelFlags,
    columns: o.DataFlags,
    confidence: o.Confidence = 0.95,
    seed: o.Seed = 0,
    work: o.WorkFlags,
    plot: o.Plot = None,
    as_json: o.Json = False,
    output: o.Output = None,
) -> None:
    """Show every training-data bound that applies, split into its terms.

    The least of them is not a certificate.
    """
    from seqcert import compare
    from seqcert.certification.comparison import CAUTION
    from seqcert.cli import console, inputs
    from seqcert.dependence import check_dependence
    from seqcert.report import figures, plot_comparison

    console.check_request([output, plot], [model, file, declared.kernel], confidence)
    if plot:
        figures.figure_kind(plot)
    net, dataset = inputs.load_model(model, hints), inputs.load_data(file, columns, declared)
    dependence = check_dependence(inputs.dataset_dependence(declared, dataset))
    with console.working(work) as jobs:
        result = compare(
            net,
            dataset.sequences,
            dependence=dependence,
            confidence=confidence,
            seed=seed,
            jobs=jobs,
        )
    if plot:
        figures.save_figure(plot, lambda ax: plot_comparison(result, ax), (8.5, 4.5))
    published = [value.model_dump() for value in result.published]
    notices = [notice.model_dump() for notice in result.warnings]
    document = {**vars(result), "published": published, "warnings": notices, "caution": CAUTION}
    console.show(document, str(result), as_json, output)
    console.warn(result.warnings)
