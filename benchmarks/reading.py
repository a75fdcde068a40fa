"""Large tables: speed beside the first release, peak memory, and input past a limit."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl

from common import ROOT, first_release, header, measured, row, run_parts

RNG = np.random.default_rng(0)
DEMO_NET = ROOT / "src/seqcert/api/demo_net.safetensors"
CAP = 3_800_000_000
READ = """
import json, sys, time, zlib
try:
    from seqcert.io.predictions import read_predictions  # where the first release has it
except ImportError:
    from seqcert import read_predictions
times = []
for _ in range(3):
    start = time.perf_counter()
    rows = read_predictions(sys.argv[1], **json.loads(sys.argv[2]))
    times.append(time.perf_counter() - start)
losses = rows.ours if hasattr(rows, "ours") else rows.losses.ours
print(json.dumps([min(times), zlib.crc32(losses.astype(float))]))
"""


def predictions(rows, classes=2):
    truth = RNG.integers(classes, size=rows, dtype=np.uint16)
    wrong = RNG.random(rows, np.float32) < 0.05
    return pl.LazyFrame({"y_true": truth, "y_pred": truth ^ wrong}).with_row_index("time")


def speed():
    header("Five million CSV rows", "Ours, s", "First release, s", "Ratio", "Target")
    plain = predictions(5 * 10**6)
    wordy = plain.with_columns(
        pl.from_epoch(pl.col("time") + 1_700_000_000),
        pl.col("y_true", "y_pred").replace_strict({0: "normal", 1: "fault"}),
        score=RNG.random(5 * 10**6).round(6),
    )
    with tempfile.TemporaryDirectory() as folder:
        release = first_release(folder)
        for name, frame, options in (
            ("Whole numbers", plain, {}),
            ("Words and ISO times", wordy, {}),
            ("The same with `--time`", wordy, {"time": "time"}),
            ("The same with `--loss`", wordy, {"loss": "score"}),
        ):
            frame.sink_csv(file := f"{folder}/p.csv")
            command = [sys.executable, "-W", "ignore", "-c", READ, file, json.dumps(options)]
            (ours, losses), (theirs, expected) = (
                json.loads(subprocess.check_output(command, env=env)) for env in (None, release)
            )
            assert losses == expected
            row(name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x", "3x")


def memory():
    header("Hold-out from CSV", "Seconds", "Peak memory, GB", "Target")
    with tempfile.TemporaryDirectory() as folder:
        predictions(10**8).sink_csv(file := Path(folder, "p.csv"))
        size = f"10^8 rows, {file.stat().st_size / 1e9:.1f} GB"
        measured(size, "holdout", file, cap=CAP)
        measured("The same with `--time`", "holdout", file, "--time", "time", cap=CAP)
        predictions(10**6, 10_000).with_columns(g=pl.col("time") // 100).sink_csv(file)
        flags = "--per-class", "--groups", "g"
        measured("10^6 rows, 10,000 classes and groups", "holdout", file, *flags, cap=CAP)


def refusals():
    header("Refused", "Seconds", "Peak memory, GB", "Target")
    with tempfile.TemporaryDirectory() as folder:
        book = openpyxl.Workbook()
        book.active.append(["y_true", "y_pred"])
        book.active["XFD1048576"] = 1
        book.save(sheet := f"{folder}/far.xlsx")
        np.savez(empty := f"{folder}/empty.npz", x=np.zeros((10**8, 0, 2)))
        (line := Path(folder, "line.csv")).write_text("1," * 10**8)
        for name, *arguments in (
            ("A workbook with one far-off cell", "holdout", sheet),
            ("10^8 sequences of no steps", "predict", DEMO_NET, empty),
            ("A line of 200 MB", "holdout", line),
        ):
            measured(name, *arguments, target="seconds", cap=CAP, code=2)


if __name__ == "__main__":
    run_parts(speed, memory, refusals)
