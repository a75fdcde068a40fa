"""Growth of time with size, peak memory on large files, and the gain from two workers."""

import tempfile
from dataclasses import replace
from functools import partial

import numpy as np

import seqcert as sc
from seqcert._core.blocks import workers
from seqcert.inequalities.cell import unverified
from seqcert.nets.sequences import Sequences
from seqcert.train.job import blank_net

from common import header, measured, row, run_parts, timed

RNG = np.random.default_rng(0)


def task(rows, steps, units=8):
    x = RNG.standard_normal((rows, steps, 2), np.float32)
    blank = blank_net(Sequences.of(x[:10], np.arange(10) % 2), "gru", units, None, None)
    net = replace(
        blank,
        weights={k: RNG.normal(0, 0.3, w.shape).astype("f4") for k, w in blank.weights.items()},
    )
    return net, x, net.predict(x)


def verify(net, x, y):
    sample = net.sample(Sequences.of(x, y))
    return partial(unverified, net, dict.fromkeys(net.weights, 50), sample, False)


def growth():
    header("Ten times the", "Seconds", "Seconds, ten times larger", "Ratio", "Target")
    jobs = {
        "rows of a hold-out (10^6)": lambda k: partial(sc.holdout, RNG.random(k * 10**6) < 0.05),
        "sequences verified (10^4)": lambda k: verify(*task(k * 10**4, 20)),
        "length verified (100)": lambda k: verify(*task(2000, k * 100)),
    }
    for name, job in jobs.items():
        small, large = (timed(job(factor), 2)[1] for factor in (1, 10))
        row(name, f"{small:.3g}", f"{large:.3g}", f"{large / small:.1f}", "at most 13")


def memory():
    import polars as pl

    header("Job", "Seconds", "Peak memory, GB", "Target")
    with tempfile.TemporaryDirectory() as folder:
        truth = RNG.integers(2, size=10**8, dtype=np.uint8)
        columns = {"y_true": truth, "y_pred": truth ^ (RNG.random(10**8, np.float32) < 0.05)}
        pl.LazyFrame(columns).with_row_index("time").cast(pl.Int64).sink_parquet(
            f"{folder}/p.parquet"
        )
        measured("Hold-out, 10^8 rows of Parquet", "holdout", f"{folder}/p.parquet")
        measured("The same with `--time`", "holdout", f"{folder}/p.parquet", "--time", "time")
        net, x, y = task(10**6, 30)
        np.savez(f"{folder}/data.npz", x=x, y=y)
        sc.save(net, f"{folder}/net.safetensors")
        files = f"{folder}/net.safetensors", f"{folder}/data.npz"
        measured(
            "Certificate, 10^6 mapped sequences of 30 steps",
            "certify",
            *files,
            "--data",
            "training",
            "--iid",
        )


def jobs():
    header("Job", "One worker, s", "Two, s", "Ratio", "Target")
    verification = verify(*task(50_000, 100, 16))

    def verified(count):
        with workers(count):
            return verification().tolist()

    for name, job in (
        ("Verification", verified),
        ("Audit, 150 runs", lambda n: sc.audit.run(runs=150, jobs=n)),
    ):
        (one, alone), (two, together) = (timed(partial(job, count)) for count in (1, 2))
        assert one == two
        row(name, f"{alone:.1f}", f"{together:.1f}", f"{alone / together:.2f}x", "1.6x")


if __name__ == "__main__":
    run_parts(growth, memory, jobs)
