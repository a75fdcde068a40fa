"""The files beside this one were written by the first release, and then edited or not."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import seqcert as sc

FILES = Path(__file__).parent / "files"


@pytest.mark.parametrize(
    ("name", "data", "code", "words"),
    [
        ("assumptions_swapped", "pred600.csv", 1, "lists what the bound was not computed for"),
        ("contradiction_hidden", "pred600_bursts.csv", 1, "FAILED The assumptions' status"),
        ("n_times_100", None, 1, "600 units, but there are 60,000 rows"),
        ("contradicted_unedited", "pred600_bursts.csv", 0, "An assumption is contradicted"),
        ("contradicted_unedited", None, 0, "An assumption is contradicted"),
        ("assumptions_swapped", None, 0, "the assumptions and the warnings were not checked"),
    ],
)
def test_check_claims_only_what_it_checked(name, data, code, words, cli):
    arguments = ["check", FILES / f"cert_{name}.json", *(["--data", FILES / data] if data else [])]
    text, result = cli(*arguments, code=code).text, cli(*arguments, "--json", code=code).json
    assert words in text and ("reproduced" in text) == (code == 0 and data is not None)
    assert result["contradicted"] == ("contradicted" in words)
    assert result["from_scratch"] == (data is not None and name != "contradiction_hidden")


def test_a_warning_about_a_files_layout_fails_nothing(cli):
    cli("holdout", FILES / "pred600.csv", "--iid", "-o", "c.json")
    Path("p.csv").write_text("Exported on Monday\n\n" + (FILES / "pred600.csv").read_text())
    assert "rows_skipped" in cli("check", "c.json", "--data", "p.csv").err


@pytest.mark.parametrize(("flags", "name"), [("", "losses"), ("--state y_true", "y_true")])
def test_the_fitted_column_cannot_be_renamed(flags, name, cli):
    table = FILES / "pred600.csv"
    cli("holdout", table, "--markov-order", 1, *flags.split(), "-o", "c.json")
    cli("check", "c.json", "--data", table)
    issued = sc.Certificate.load("c.json")
    first, *rest = issued.assumptions
    renamed = first.model_copy(update={"statement": first.statement.replace(name, "mode")})
    issued.amended(assumptions=(renamed, *rest)).save("c.json")
    assert "FAILED The assumptions" in cli("check", "c.json", "--data", table, code=1).text


def test_flags_that_would_be_ignored(cli):
    table = FILES / "pred600.csv"
    assert "--window goes with" in cli("holdout", table, "--window", 50, code=2).err
    for flags in ("--groups y_true --window 5", "--markov-order 1 --window 5", "--time-format %d"):
        assert "argument_unused" in cli("holdout", table, *flags.split(), "--json").codes
    assert "argument_unused" not in cli("holdout", table, "--iid", "--window", 5, "--json").codes
    assert "no effect" in cli("check", FILES / "cert_contradicted_unedited.json", "--iid").err


@pytest.mark.parametrize(
    ("flags", "code"),
    [("--max-risk 0.9", 0), ("--max-risk 0.01", 1), ("--window 0", 2), ("--help", 141)],
)
def test_a_closed_pipe_is_no_failed_bound(flags, code):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "seqcert", "holdout", FILES / "pred600.csv", *flags.split()]
    try:
        assert subprocess.run(command, stdout=writer, stderr=writer).returncode == code
    finally:
        os.close(writer)
