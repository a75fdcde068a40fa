from pathlib import Path
from typing import Annotated

from seqcert.cli import options as o


def command(
    *,
    output: Annotated[
        Path,
        o.option(
            "The folder to write to (default: seqcert-demo).", "-o", "--output", metavar="DIR"
        ),
    ] = Path("seqcert-demo"),
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Certify two built-in examples whose true error is known, and write their reports."""
    import json

    from seqcert import InputError, report
    from seqcert._core.files import write_atomically
    from seqcert._core.text import at_most, percent
    from seqcert.api import demo
    from seqcert.certificate.text import claim
    from seqcert.cli import console
    from seqcert.cli.automaton import dfa_table

    if output.exists() and not output.is_dir():
        raise InputError(f"{output} is a file. Name a folder with -o.")
    output.mkdir(parents=True, exist_ok=True)
    sensor, network = demo.sensor(seed), demo.network(seed)
    for case in (sensor, network):
        case.certificate.save(output / f"{case.name}.json")
        files = {**case.files, f"{case.name}.html": report.to_html(case.certificate).encode()}
        for name, content in files.items():
            write_atomically(output / name, content)
    estimate, proof = sensor.certificate, network.certificate
    naive = estimate.diagnostics.independent_rows_bound or 1
    miss = "  <- below the truth" if naive < sensor.true_error else ""
    text = f"""\
1. A sensor classifier that fails in bursts, on {estimate.n:,} held-out readings

   {claim(estimate)} ({estimate.basis})
   True error                     {percent(sensor.true_error)}
   Observed error                 {percent(estimate.empirical)}
   If rows were independent       {at_most(naive)}{miss}
   Proved from the true kernel    {at_most(sensor.other)}

2. An 8-unit recurrent net that spots 000 in a word, from {proof.n:,} noisy training words alone

   {claim(proof)} ({proof.basis})
   True error                     {percent(network.true_error)}
   Observed error                 {percent(proof.empirical)}
   By counting its float32 bits   {at_most(network.other)}

   On every string, the net is proved to equal this automaton:
{dfa_table(network.dfa)}

Reports: {output / "sensor.html"} and {output / "network.html"}
Next:    seqcert holdout {output / "sensor.csv"} --mixing-time 60"""
    result = {
        case.name: {
            "true_error": case.true_error,
            "certificate": json.loads(case.certificate.to_json()),
        }
        for case in (sensor, network)
    }
    console.show(result, text, as_json, None)
