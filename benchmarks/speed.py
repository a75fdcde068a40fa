"""Each job beside its peer in one run, after checking that their answers agree."""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import torch

import seqcert as sc
from seqcert.audit import PROCESSES
from seqcert.inequalities.cell import unverified
from seqcert.nets.sequences import Sequences

from common import header, row, run_parts, timed

ROWS, STEPS, FEATURES = 20_000, 200, 4
COLUMNS = ("Job", "Beside", "Ours, s", "Theirs, s", "Ratio", "Target")


class Classifier(torch.nn.Module):
    def __init__(self, kind, units):
        super().__init__()
        self.rnn, self.fc = kind(FEATURES, units, batch_first=True), torch.nn.Linear(units, 2)

    def forward(self, x):
        return self.fc(self.rnn(x)[0][:, -1])


def sequences():
    torch.manual_seed(0)
    torch.set_num_threads(1)  # one core on each side
    return torch.randn(ROWS, STEPS, FEATURES)


def ratio(job, peer, ours, theirs, target):
    row(job, peer, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.3g}x", target)


def torch_saturation(model, x):
    """The same statistics as seqcert.saturation, as one would write them."""
    histogram, least, windowed, runs = 0, [], [], []
    for batch in x.split(500):
        states = model.rnn(batch)[0].numpy()
        sizes = np.abs(states)
        histogram += np.histogram(states, 40, (-1, 1))[0]
        least.append(sizes.min(axis=(1, 2)))
        windowed.append(np.maximum(sizes[:, 1:], sizes[:, :-1]).min(axis=(1, 2)))
        run = longest = np.zeros(states[:, 0].shape, np.int32)
        for below in (sizes <= 0.9).swapaxes(0, 1):
            run = (run + 1) * below
            longest = np.maximum(longest, run)
        runs.append(longest.max(axis=0))
    return histogram, np.concatenate(least), np.concatenate(windowed), np.max(runs, axis=0)


@torch.no_grad()
def nets():
    import onnxruntime

    header(*COLUMNS)
    x = sequences()
    for units, target in ((16, "4x"), (128, "2.5x")):
        model = Classifier(torch.nn.RNN, units)
        ours, seconds = timed(partial(sc.saturation, sc.load(model), x), 2)
        (histogram, _, windowed, runs), theirs = timed(partial(torch_saturation, model, x))
        layer = ours.layers[0]
        assert np.abs(layer.histogram - histogram).sum() < 1e-4 * histogram.sum()
        assert (
            np.allclose(layer.window_least, windowed, atol=1e-4)
            and (layer.longest_runs == runs).all()
        )
        ratio(f"Tanh RNN with saturation, {units} units", "torch + NumPy", seconds, theirs, target)
    for kind, target in ((torch.nn.GRU, "3x"), (torch.nn.LSTM, "1x")):
        model, job = Classifier(kind, 16).eval(), f"{kind.__name__} forward, 16 units"
        ours, seconds = timed(partial(sc.load(model).scores, x), 3)
        scores, theirs = timed(lambda m=model: torch.cat([m(b) for b in x.split(1000)]), 3)
        assert np.allclose(ours, scores, atol=1e-4)
        ratio(job, "torch", seconds, theirs, target)
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                model, (x[:1000],), f"{folder}/m.onnx", input_names=["x"], dynamo=False
            )
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1
            run = onnxruntime.InferenceSession(f"{folder}/m.onnx", options).run
        scores, theirs = timed(
            lambda r=run: np.vstack([r(None, {"x": b.numpy()})[0] for b in x.split(1000)]), 3
        )
        assert np.allclose(ours, scores, atol=1e-4)
        ratio(job, "onnxruntime", seconds, theirs, "none")


def verification():
    header(
        "Interval verification of one cell", "Seconds", "Forward pass, s", "Times as long", "Target"
    )
    x = sequences()[:5000]
    for kind in (torch.nn.RNN, torch.nn.GRU, torch.nn.LSTM):
        model = Classifier(kind, 16)
        model.rnn.weight_hh_l0.data *= 0.2  # a contraction, so that 200 steps can be verified
        net = sc.load(model)
        sample = net.sample(Sequences.of(x, net.predict(x)))
        _, forward = timed(partial(net.errors, sample), 3)
        failed, seconds = timed(
            partial(unverified, net, dict.fromkeys(net.weights, 70), sample, False), 2
        )
        assert failed.mean() < 0.1
        row(
            f"{kind.__name__}, 16 units",
            f"{seconds:.3g}",
            f"{forward:.3g}",
            f"{seconds / forward:.1f}x",
            "at most 8x",
        )


def chains():
    from deeptime.markov import TransitionCountEstimator
    from deeptime.markov.msm import MaximumLikelihoodMSM

    def deeptime_gap(path):
        counts = TransitionCountEstimator(1, "sliding").fit_fetch(path)
        return 1 - abs(MaximumLikelihoodMSM(reversible=False).fit_fetch(counts).eigenvalues(2)[1])

    def with_limits(path):
        chain = sc.markov.from_trajectory(path).source
        return chain.absolute_gap, chain.fit.limits().mixing_time, chain.fit.rejection

    header(*COLUMNS)
    for states, target in ((10, "3x"), (1000, "8x")):
        rng = np.random.default_rng(0)
        halves = np.kron([[0.95, 0.05], [0.05, 0.95]], np.ones((states // 2,) * 2))
        kernel = halves * rng.random((states, states))
        path = sc.markov.from_kernel(kernel / kernel.sum(axis=1, keepdims=True)).simulate(10**7)
        ours, seconds = timed(lambda p=path: sc.markov.from_trajectory(p).source.absolute_gap, 3)
        gap, theirs = timed(partial(deeptime_gap, path), 2)
        assert np.isclose(ours, gap)
        ratio(f"Counts and gap, 10^7 steps, {states:,} states", "deeptime", seconds, theirs, target)
        if states == 10:
            (ours, limit, _), seconds = timed(partial(with_limits, path), 3)
            assert np.isclose(ours, gap) and limit is not None
            ratio(
                "The same with limits and the fit check",
                "its point estimate",
                seconds,
                theirs,
                "1x",
            )


def holdout():
    from arch.bootstrap import StationaryBootstrap

    header(*COLUMNS)
    losses = PROCESSES["mk10_05"].simulate(10**6, np.random.default_rng(0)).astype(float)
    ours, seconds = timed(partial(sc.holdout, losses), 3)
    bootstrap = StationaryBootstrap(200, losses, seed=0)
    interval, theirs = timed(partial(bootstrap.conf_int, np.mean, 1000, tail="upper"))
    assert 0.6 < (ours.bound - ours.empirical) / (interval[1, 0] - ours.empirical) < 1.7
    ratio("Default hold-out, 10^6 rows", "arch, 1,000 resamples", seconds, theirs, "100x")


def start_up():
    header("Whole process", "Seconds", "Target")
    command = Path(sys.executable).with_name("seqcert")
    with tempfile.TemporaryDirectory() as folder:
        table = np.random.default_rng(0).random((10_000, 2)) < 0.05
        np.savetxt(f"{folder}/p.csv", table, "%d", ",", header="y_true,y_pred", comments="")
        for name, arguments, target in (
            ("`seqcert --help`", ["--help"], 0.3),
            ("`seqcert holdout`, 10,000 rows", ["holdout", f"{folder}/p.csv"], 1.2),
        ):
            seconds = timed(
                partial(subprocess.run, [command, *arguments], check=True, capture_output=True), 5
            )[1]
            row(name, f"{seconds:.2f}", target)


if __name__ == "__main__":
    run_parts(nets, verification, chains, holdout, start_up)
