from typing import Annotated, Any

from seqcert.cli import options as o


def command(
    model: o.ModelFile,
    file: o.DataFile,
    *,
    data: Annotated[
        str, o.option("Whether the model has seen these data.", metavar="training|holdout")
    ],
    declared: o.DependenceFlags,
    method: Annotated[
        str | None,
        o.option(
            "One method alone: cell, interval, affine, counting, lattice, dfa, perturbation, "
            "margin, margin-r, margin-m or pac-bayes.",
            metavar="NAME",
        ),
    ] = None,
    published: Annotated[bool, o.option("Add the papers' values.", "--published")] = False,
    hints: o.ModelFlags,
    columns: o.DataFlags,
    confidence: o.Confidence = 0.95,
    max_risk: o.MaxRisk = None,
    candidates: o.Candidates = 1,
    seed: o.Seed = 0,
    work: o.WorkFlags,
    as_json: o.Json = False,
    output: o.Output = None,
) -> None:
    """Bound a network's error from its training data or from held-out data.

    Training data need a dependence flag, such as --iid.
    """
    from seqcert import certify
    from seqcert.cli import console, inputs

    console.check_request([output], [model, file, declared.kernel], confidence, max_risk)
    net, dataset = inputs.load_model(model, hints), inputs.load_data(file, columns, declared)
    request: dict[str, Any] = {"data": data, "method": method, "published": published}
    with console.working(work) as jobs:
        certificate = certify(
            net,
            dataset.sequences,
            dependence=inputs.dataset_dependence(
                declared, dataset, net if data == "holdout" else None, seed
            ),
            confidence=confidence,
            max_risk=max_risk,
            candidates=candidates,
            seed=seed,
            jobs=jobs,
            **request,
        )
    options = {
        "model": o.given(hints),
        "columns": o.given(columns),
        "dependence": o.given(declared),
    }
    console.show_certificate(certificate.amended(options=options), as_json, output, max_risk)
