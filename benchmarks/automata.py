"""The saturated recipe over ten seeds, and the bounds and wrong words of third-party nets."""

import csv
from functools import partial

import numpy as np

import seqcert as sc
from seqcert.automata import DFA, prove, sample_words, tomita

from common import data, header, row, run_parts, timed

IID = sc.Independent()
NO_B_AFTER_A = DFA(start=0, next=((1, 0, 0, 0), (1, 2, 1, 1), (2, 2, 2, 2)), label=(1, 1, 0))


def ten_seeds(name, language, sample):
    bounds, times, proved, exact = [], [], 0, 0
    for seed in range(10):
        trained, seconds = timed(
            partial(sc.train.fit, *sample(seed), recipe="saturated", dependence=IID, seed=seed)
        )
        bounds.append(trained.certificate.bound)
        times.append(seconds)
        if trained.certificate.method == "dfa":
            proved += 1
            exact += prove(trained.model).dfa.first_difference(language) is None
    tight = sum(bound <= 0.003 for bound in bounds)
    row(
        name,
        proved,
        tight,
        exact,
        f"{np.median(bounds):.2%}",
        f"{np.median(times):.0f} / {max(times):.0f}",
    )


def recipe():
    header(
        "Data",
        "Proved a DFA",
        "At most 0.3%",
        "DFA is the language",
        "Median bound",
        "Seconds, median / most",
    )
    for number in (3, 4, 7, 1, 2, 5, 6):
        language = tomita(number)
        ten_seeds(
            f"Tomita {number}",
            language,
            lambda seed, dfa=language: sample_words(dfa, 20_000, 22, seed=seed),
        )
    words = sc.read_sequences(data("sequences/mlregtest_SP.4.2.1_Training.txt"))
    ten_seeds("SP.4.2.1", NO_B_AFTER_A, lambda _: (words,))


def third_party():
    header("Net", "Float32 count", "Intervals (s)", "Default (s)", "Wrong word's length (s)")
    for item in csv.DictReader(data("tomita/exact_errors.csv").read_text().splitlines()):
        cell = item["cell"] if item["cell"] in ("tanh", "relu") else None
        net, language = (
            sc.load(data(f"tomita/{item['file']}"), cell=cell),
            tomita(int(item["file"][6])),
        )
        x, y = sample_words(language, 20_000, 18, balanced=False)
        certify = partial(sc.certify, net, x, y, data="training", dependence=IID)
        runs = [timed(partial(certify, method=method)) for method in ("interval", None)]
        verdict, seconds = timed(partial(prove, net, against=language))
        row(
            f"Tomita {item['file'][6]}, {item['cell']}, {item['layers']} x {item['hidden']}",
            f"{certify(method='counting').bound:.1%}",
            *(f"{certificate.bound:.1%} ({time:.0f})" for certificate, time in runs),
            f"{len(verdict.word)} ({seconds:.1f})",
        )


if __name__ == "__main__":
    run_parts(recipe, third_party)
