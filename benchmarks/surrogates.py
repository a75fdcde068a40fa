"""Bounds through a surrogate for fixed models that were trained on all their labelled rows."""

import csv
import warnings
from collections import Counter
from functools import partial

import numpy as np

import seqcert as sc
from seqcert.automata import sample_words, tomita

from common import data, header, row, run_parts, timed

IID = sc.Independent()
SEEDS = range(10)
COLUMNS = "Bound, %", "Surrogate's error, %", "Disagreement, %", "Surrogate", "Most seconds"
certify = partial(sc.certify, data="training", dependence=IID)


def spread(values, digits=2):
    low, mean, high = (f"{100 * f(values):.{digits}f}" for f in (np.min, np.mean, np.max))
    return f"{mean} ({low}-{high})"


def cells(runs, digits=2):
    """From (certificate, seconds) pairs: the mean and the range of each figure."""
    evidence = [certificate.evidence for certificate, _ in runs]
    methods = Counter(certificate.method for certificate, _ in runs)
    contradicted = sum(certificate.contradicted for certificate, _ in runs)
    return (
        spread([certificate.bound for certificate, _ in runs], digits),
        spread([found["errors"] / found["scored"] for found in evidence], digits),
        spread([found["disagreements"] / found["unlabelled"] for found in evidence], digits),
        ", ".join(f"{name} x {count}" for name, count in methods.items())
        + f"; {contradicted} contradicted" * bool(contradicted),
        f"{max(seconds for _, seconds in runs):.0f}",
    )


def split(rows, labelled, seed):
    return np.split(np.random.default_rng(seed).permutation(rows), [labelled])


def fitted_gru(x, y, seed):
    import torch

    class Classifier(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn, self.fc = torch.nn.GRU(2, 64, batch_first=True), torch.nn.Linear(64, 10)

        def forward(self, steps):
            return self.fc(self.rnn(steps)[0][:, -1])

    torch.manual_seed(seed)
    module, x, y, epochs, batch = Classifier(), torch.tensor(x), torch.tensor(y), 40, 128
    optimiser = torch.optim.Adam(module.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, epochs * -(-len(x) // batch))
    for _ in range(epochs):
        for rows in torch.randperm(len(x)).split(batch):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(module(x[rows]), y[rows]).backward()
            optimiser.step()
            schedule.step()
    return sc.load(module)


def fitted_mlp(x, y, seed):
    from sklearn.neural_network import MLPClassifier

    return sc.load(MLPClassifier((256,), random_state=seed).fit(x, y))


def real_data(name, x, y, labelled, fit):
    runs, errors, if_labelled = [], [], []
    for seed in SEEDS:
        first, second = split(len(y), labelled, seed)
        model = fit(x[first], y[first], seed)
        runs.append(timed(partial(certify, model, x[first], y[first], unlabelled=x[second])))
        held_out = sc.certify(model, x[second], y[second], data="holdout", dependence=IID)
        errors.append(held_out.empirical)
        if_labelled.append(held_out.bound)
    above = [
        certificate.bound - error for (certificate, _), error in zip(runs, errors, strict=True)
    ]
    header(
        "Model (labelled; unlabelled)", *COLUMNS, "Test error, %", "Points above it", "Hold-out, %"
    )
    name = f"{name} ({labelled:,}; {len(y) - labelled:,})"
    row(name, *cells(runs), spread(errors), spread(above), spread(if_labelled))


def pen_digits():
    table = np.loadtxt(data("sequences/pendigits.csv"), delimiter=",", skiprows=1)
    x = (table[:, :16].reshape(-1, 8, 2) / 50 - 1).astype(np.float32)
    real_data("Pen digits, GRU(64)", x, table[:, 16].astype(np.int64), 8000, fitted_gru)


def splice():
    words = sc.read_sequences(data("sequences/splice.csv"))
    x = np.eye(len(words.symbols), dtype=np.float32)[words.x].reshape(len(words), -1)
    real_data("Splice, MLP(256)", x, words.y.codes.astype(np.int64), 2616, fitted_mlp)


def tomita_3():
    header("Tomita 3 net (20,000; 100,000 drawn)", *COLUMNS, "True error, %")
    for item in csv.DictReader(data("tomita/exact_errors.csv").read_text().splitlines()):
        if not item["file"].startswith("tomita3"):
            continue
        cell = item["cell"] if item["cell"] in ("tanh", "relu") else None
        net, runs = sc.load(data(f"tomita/{item['file']}"), cell=cell), []
        for seed in SEEDS:
            x, y = sample_words(tomita(3), 20_000, 18, balanced=False, seed=seed)
            runs.append(timed(partial(certify, net, x, y, draw_words=100_000, seed=seed)))
        name = f"{item['cell']}, {item['layers']} x {item['hidden']}"
        row(name, *cells(runs, 3), f"{100 * int(item['errors_len18']) / 2**18:.4f}")


def taysir():
    """There are no true labels, so each model's own outputs stand for them."""
    header("TAYSIR model (labelled; unlabelled)", *COLUMNS)
    for name in ("1.2", "1.1", "1.6", "1.9", "1.11"):
        net = sc.load(data(f"taysir/{name}.safetensors"), cell="tanh", head_activation="none")
        words = sc.read_sequences(next(data("taysir").glob(f"{name}.*words")))
        x, lengths = np.array(list(map(int, words.symbols)))[words.x], words.lengths
        y, runs = np.loadtxt(data(f"taysir/{name}.outputs.txt"), dtype=int), []
        for seed in SEEDS:
            first, second = split(len(y), len(y) // 2, seed)
            inputs = {"unlabelled": x[second], "unlabelled_lengths": lengths[second]}
            runs.append(
                timed(partial(certify, net, x[first], y[first], lengths=lengths[first], **inputs))
            )
        row(f"{name} ({len(first):,}; {len(second):,})", *cells(runs))


if __name__ == "__main__":
    warnings.simplefilter("ignore", sc.SeqcertWarning)  # a contradiction shows in the table
    run_parts(pen_digits, splice, tomita_3, taysir)
