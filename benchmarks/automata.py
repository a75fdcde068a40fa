"""The saturated recipe and the learners over ten seeds, and third-party nets' wrong words."""

import csv
from dataclasses import replace
from functools import partial

import numpy as np

import seqcert as sc
from seqcert.automata import DFA, prove, sample_words, tomita
from seqcert.automata.learning import learn_dfa
from seqcert.automata.queries import learn_by_asking
from seqcert.inequalities.codes import dfa_nats
from seqcert.inequalities.tails import invert_rate
from seqcert.nets.sequences import Sequences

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
    tight = sum(bound <= 0.0015 for bound in bounds)
    row(
        name,
        proved,
        tight,
        exact,
        f"{np.median(bounds):.3%} / {max(bounds):.3%}",
        f"{np.median(times):.0f} / {max(times):.0f}",
    )


def any_length(number, seed):
    rng = np.random.default_rng(seed)
    words, lengths = rng.integers(2, size=(20_000, 22)), rng.integers(1, 23, 20_000)
    return (Sequences.of(words, tomita(number).classify(words, lengths=lengths), lengths),)


def recipe():
    header(
        "Data",
        "Proved a DFA",
        "At most 0.15%",
        "DFA is the language",
        "Bound, median / most",
        "Seconds, median / most",
    )
    for number in range(1, 8):
        language = tomita(number)
        ten_seeds(
            f"Tomita {number}",
            language,
            lambda seed, dfa=language: sample_words(dfa, 20_000, 22, seed=seed),
        )
    for number in (5, 6):
        ten_seeds(f"Tomita {number}, lengths 1 to 22", tomita(number), partial(any_length, number))
    words = sc.read_sequences(data("sequences/mlregtest_SP.4.2.1_Training.txt"))
    ten_seeds("SP.4.2.1", NO_B_AFTER_A, lambda _: (words,))


def merged(_, *labelled, **sizes):
    return [learn_dfa(*labelled, **sizes)]


def learners():
    """A net's recorded outputs are the labels. Half of the words teach, and the others test."""
    header(
        "TAYSIR net (labelled words)",
        "Learner",
        "States",
        "The automaton's own bound, median / most",
        "Differs on the other words, most",
        "Most seconds",
    )
    for name in ("1.1", "1.2", "1.6", "1.9", "1.11"):
        cell = None if name in ("1.6", "1.11") else "tanh"
        options = {"cell": cell, "head_activation": "none", "readout": "final"}
        net = sc.load(data(f"taysir/{name}.safetensors"), **options)
        words = net.sample(sc.read_sequences(next(data("taysir").glob(f"{name}.*words"))))
        words = replace(words, y=np.loadtxt(data(f"taysir/{name}.outputs.txt"), int))
        for title, learn in (("merging", merged), ("asking", learn_by_asking)):
            runs = [timed(partial(one_split, net, words, learn, seed)) for seed in range(10)]
            states, bounds, differences = zip(*(result for result, _ in runs), strict=True)
            row(
                f"{name} ({len(words) // 2:,})",
                title,
                f"{min(states)} to {max(states)}",
                f"{np.median(bounds):.2%} / {max(bounds):.2%}",
                f"{max(differences):.2%}",
                f"{max(seconds for _, seconds in runs):.1f}",
            )


def one_split(net, words, learn, seed):
    order, sizes = np.random.default_rng(seed).permutation(len(words)), (net.inputs, 2)
    ours, others = map(words.take, np.split(order, [len(words) // 2]))

    def error(dfa, part):
        return np.mean(dfa.classify(part.x, lengths=part.lengths) != part.y)

    def bound(dfa):
        nats = dfa_nats(len(dfa.next), *sizes) + np.log(20)
        return invert_rate(error(dfa, ours), nats / len(ours))

    def ask(x, lengths):
        return net.predict(x, lengths=lengths)

    dfa = min(learn(ask, ours.x, ours.lengths, ours.y, symbols=net.inputs, classes=2), key=bound)
    return len(dfa.next), bound(dfa), error(dfa, others)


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
    run_parts(recipe, learners, third_party)
