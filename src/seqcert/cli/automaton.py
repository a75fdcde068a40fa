import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from seqcert.cli import options as o


def dfa_table(dfa: Any) -> str:
    rows = [["state", "class", *(f"on {name}" for name in dfa.symbol_names[:12])]]
    for state, (label, targets) in enumerate(zip(dfa.label, dfa.next, strict=True)):
        name = f"{'-> ' * (state == dfa.start)}s{state}"
        rows.append([name, str(label), *(f"s{target}" for target in targets[:12])])
    return "\n".join("".join(f"{cell:>8}" for cell in row) for row in rows[:41])


def command(
    model: o.ModelFile,
    *,
    against: Annotated[Path | None, o.option("The intended automaton.", metavar="DFA.csv")] = None,
    saved: Annotated[
        Path | None,
        o.option("Verify this saved proof instead of searching.", "--proof", metavar="FILE"),
    ] = None,
    reading: o.FileFlags,
    hints: o.ModelFlags,
    seed: o.Seed = 0,
    dot: Annotated[
        Path | None, o.option("Save the automaton for Graphviz.", metavar="FILE")
    ] = None,
    csv: Annotated[Path | None, o.option("Save it as --against reads it.", metavar="FILE")] = None,
    plot: o.Plot = None,
    as_json: o.Json = False,
    output: Annotated[
        Path | None, o.option("Save the proof.", "-o", "--output", metavar="FILE")
    ] = None,
) -> None:
    """Prove that a net equals an automaton on every string, or find one that breaks it.

    Exits with 1 on a counterexample or a rejected proof. 'unknown' exits with 0 and proves
    nothing, so scripts should read the status.
    """
    from seqcert import SeqcertWarning, automata, read_dfa
    from seqcert._core.files import write_atomically
    from seqcert._core.text import paragraph
    from seqcert.cli import console, inputs
    from seqcert.report import figures, plot_automaton

    console.check_request([output, dot, csv, plot], [model, against, saved])
    if plot:
        figures.figure_kind(plot)
    net: Any = inputs.load_model(model, hints)  # `prove` refuses one that is no plain net
    with warnings.catch_warnings(record=True) as noted:  # an automaton has no place for them
        warnings.simplefilter("always", SeqcertWarning)
        target = None if against is None else read_dfa(against, **reading.given())
    console.warn(str(warning.message) for warning in noted if warning.category is SeqcertWarning)
    try:
        with console.working():
            proof = None if saved is None else automata.Proof.load(saved)
            verdict = automata.prove(net, against=target, proof=proof, seed=seed)
    except automata.ProofRejected as failure:
        console.note(f"The proof was rejected. {failure}")
        raise typer.Exit(1) from None
    result: dict[str, object] = {"status": verdict.status, "reason": verdict.reason}
    sections = [paragraph(str(verdict))]
    if verdict.word is not None:
        named = net.symbols not in (None, tuple(map(str, range(net.inputs))))
        result["word"] = [net.symbols[symbol] if named else symbol for symbol in verdict.word]
    if verdict.proof is not None:
        dfa = verdict.proof.dfa
        result |= {
            "dfa": dfa.model_dump(),
            "classes": net.classes,
            "saturation": verdict.saturation,
        }
        sections.append(dfa_table(dfa))
        if verdict.saturation:
            beta = int(verdict.saturation * 1e4) / 1e4
            sections.append(f"On every string, every hidden value is at least {beta} in magnitude.")
        if output:
            verdict.proof.save(output)
        for path, text in ((dot, dfa.to_dot(net.classes)), (csv, dfa.to_csv())):
            if path:
                write_atomically(path, text)
        if plot:
            figures.save_figure(
                plot, lambda ax: plot_automaton(dfa, ax, classes=net.classes), (5.5, 5.2)
            )
    elif output or dot or csv or plot:
        console.note("There is no proof, so no file was written.")
    console.show(result, "\n\n".join(sections), as_json, None)
    console.warn(net.warnings)
    if verdict.status == "counterexample":
        raise typer.Exit(1)
