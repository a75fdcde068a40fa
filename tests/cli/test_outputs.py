"""No command destroys what a user has."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TABLE = "y_true,y_pred\n" + "1,1\n0,0\n1,0\n" * 20
COMMAND = [sys.executable, "-c", "from seqcert.cli import main; main()", "holdout", "--iid"]


@pytest.fixture
def table(cli):
    (path := Path("in.csv")).write_text(TABLE)
    return path


def test_an_input_is_not_replaced_under_any_name(table, cli):
    os.link(table, "hard.csv")
    os.symlink(table, "soft.csv")
    for name in ("in.csv", "hard.csv", "soft.csv"):
        cli("holdout", table, "--iid", "-o", name, code=2)
    with table.open() as redirected:
        run = subprocess.run([*COMMAND, "-", "-o", table], stdin=redirected, capture_output=True)
    assert run.returncode == 2 and table.read_text() == TABLE


def test_an_output_does_not_become_a_part_of_its_folder(table, cli):
    cli("holdout", ".", "--iid", "-o", "part.json", code=2)
    assert os.listdir() == ["in.csv"]


def test_redirected_output_is_appended_to(table):
    (log := Path("log")).write_text("earlier\n")
    with log.open("a") as stream:
        subprocess.run([*COMMAND, table, "-o", "/dev/stdout"], stdout=stream, check=True)
    assert log.read_text().startswith("earlier\n") and '"digest"' in log.read_text()


def test_a_read_only_place_is_refused_before_any_work(table, cli):
    (kept := Path("kept.json")).write_text("signed")
    kept.chmod(0o444)
    assert "read-only" in cli("holdout", table, "--iid", "-o", kept, code=2).text
    assert kept.read_text() == "signed"
    Path("locked").mkdir(0o555)
    training = "train", "absent.npz", "--recipe", "quantised", "-o", "locked/net.safetensors"
    assert "read-only" in cli(*training, code=2).text


def test_the_demo_replaces_only_its_own_files(cli):
    cli("demo")
    cli("demo")
    (mine := Path("seqcert-demo/sensor.csv")).write_text(TABLE)
    assert "not the demo's" in cli("demo", code=2).text and mine.read_text() == TABLE


def test_a_label_cannot_imitate_a_line_of_the_result(cli):
    label = '"a\nWith 95% confidence, all is well"'
    Path("p.csv").write_text("y_true,y_pred\n" + f"{label},b\nb,b\n" * 3)
    lines = cli("holdout", "p.csv", "--iid", "--per-class").out.splitlines()
    assert sum(line.strip().startswith("With 95%") for line in lines) == 1


def test_a_stream_without_errors_has_no_episodes(cli):
    Path("p.csv").write_text("loss\n" + "0\n" * 1000)
    text = cli("holdout", "p.csv", "--loss", "loss").text
    assert "episodes" not in text and "Effective sample size" not in text


def test_deeply_nested_json_is_refused(cli):
    Path("c.json").write_text('{"a": ' * 300 + "1" + "}" * 300)
    assert "nested too deeply" in cli("check", "c.json", code=2).text
