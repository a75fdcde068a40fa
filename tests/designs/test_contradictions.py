import json
from pathlib import Path

import numpy as np
import pytest

import seqcert as sc
from seqcert import markov
from seqcert.audit import PROCESSES

from stored_inputs import SIGN
from support import DEMO_NET, IID, assert_covers, codes, shared

ROWS = 20_000
RNG = np.random.default_rng(0)
NOISE, COINS = RNG.random(ROWS) < 0.05, RNG.integers(2, size=ROWS)
RUNS = np.cumsum(RNG.random(ROWS) < 1 / 199)  # numbers the runs, which last 199 rows on average
BURSTS = PROCESSES["mk100_20"].simulate(ROWS, RNG)
TOO_FAST = {
    "independent": IID,
    "windows of independent points": IID.windowed(3),
    "groups": sc.Groups(np.arange(ROWS) // 20),
    "gap": markov.declared(gap=0.5),
    "pseudo-gap": markov.declared(pseudo_gap=0.5),
    "mixing time": markov.declared(mixing_time=3),
    "beta": markov.declared(beta=lambda lag: 0.5**lag),
    "kernel": markov.from_kernel([[0.6, 0.4], [0.4, 0.6]]),
    "fitted": markov.from_trajectory(COINS),
}


def found(certificate):
    assert certificate.contradicted == (certificate.assumptions[0].status == "contradicted")
    assert certificate.contradicted == ("dependence_contradicted" in codes(certificate))
    return certificate.evidence["contradicted_by"]


@pytest.mark.parametrize("name", TOO_FAST)
def test_each_kind_of_declaration_is_tested_against_each_column(name):
    dependence, labels = TOO_FAST[name], RUNS % 2
    assert found(sc.holdout(BURSTS, dependence=dependence)) == ["errors"]
    assert found(sc.holdout(BURSTS * 0.5, dependence=dependence)) == ["errors"]
    assert found(sc.holdout(NOISE, y_true=labels, dependence=dependence)) == ["labels"]
    assert found(sc.holdout(y_true=labels, y_pred=labels, dependence=dependence)) == [
        "labels",
        "predictions",
    ]
    assert found(sc.holdout(y_true=COINS, y_pred=labels, dependence=dependence)) == ["predictions"]
    assert not found(sc.holdout(y_true=COINS, y_pred=COINS ^ NOISE, dependence=dependence))


@pytest.mark.parametrize(
    "labels",
    [RUNS, RUNS % 30 == 7, np.where(RUNS % 10 == 3, 2, COINS)],
    ids=["a class for each run", "a rare class", "one slow class of three"],
)
def test_slow_classes_are_found_among_others(labels):
    assert found(sc.holdout(NOISE, y_true=labels, dependence=TOO_FAST["mixing time"])) == ["labels"]


def test_the_mixing_times_that_the_rows_rule_out_are_named():
    def holdout(steps, **options):
        dependence = steps and markov.declared(mixing_time=steps)
        return sc.holdout(NOISE, y_true=RUNS % 2, dependence=dependence, **options)

    least = holdout(None).diagnostics.least_mixing_time
    assert found(holdout(least - 1)) and not found(holdout(least)) and least <= 69  # the true one
    text = " ".join(str(holdout(None, max_risk=0.062)).split())
    assert f"below {least} steps" in text and "which the data rule out" in text
    assert "target of 6.20% is not met" in " ".join(str(holdout(70, max_risk=0.062)).split())
    assert "These rows prove" in str(holdout(None, max_risk=0.2))


def test_sorting_by_class_is_harmless_only_without_time():
    for dependence in (IID, TOO_FAST["groups"]):
        harder = NOISE | (np.sort(COINS) > 0) & NOISE[::-1]  # the second class errs twice as often
        result = sc.holdout(harder, y_true=np.sort(COINS), dependence=dependence)
        assert not found(result) and "class_blocks" in codes(result)
    assert found(sc.holdout(NOISE, y_true=np.sort(COINS), dependence=TOO_FAST["gap"]))
    for dependence in (IID, TOO_FAST["groups"]):
        assert found(sc.holdout(BURSTS, y_true=np.sort(COINS), dependence=dependence)) == ["errors"]


def test_a_chain_of_the_losses_says_nothing_of_the_labels_unless_they_are_bounded():
    inputs = {"losses": NOISE, "y_true": RUNS % 2, "dependence": markov.from_trajectory(NOISE)}
    assert not found(sc.holdout(**inputs)) and found(sc.holdout(**inputs, per_class=True))


def test_equal_groups_are_not_alike_by_rounding():
    assert not found(
        sc.holdout(np.arange(3000) % 10 == 0, dependence=sc.Groups(np.arange(3000) // 10))
    )


@pytest.mark.parametrize(
    ("process", "dependence"),
    [("iid_01", IID), ("iid_20", TOO_FAST["groups"]), ("mk10_20", None), ("mk100_01", None)],
)
def test_true_declarations_are_rarely_contradicted(process, dependence):
    process, rng, runs = PROCESSES[process], np.random.default_rng(0), 160
    dependence = dependence or process.mixing
    flagged = sum(
        sc.holdout(
            rng.random(ROWS) < 0.05,
            y_true=process.simulate(ROWS, rng),
            dependence=dependence,
            side="lower",
        ).contradicted
        for _ in range(runs)
    )
    assert_covers(flagged, runs, 0.02)


def test_a_contradiction_shows_wherever_the_result_does():
    bad, good = (sc.holdout(x, dependence=IID, max_risk=0.21) for x in (BURSTS, NOISE))
    for show in (str, repr, sc.Certificate._repr_html_):
        assert "ontradicted" in show(bad) and "proved" not in show(bad).lower()
        assert "ontradicted" not in show(good) and "proved" in show(good).lower()
    assert [json.loads(c.to_json())["contradicted"] for c in (bad, good)] == [True, False]
    page = sc.report.to_html(bad)
    assert 'class="tag contradicted">contradicted</span> <span' in page and "tag proved" not in page
    assert "tag proved" in sc.report.to_html(good)
    for result in (sc.check(bad), sc.check(bad, losses=BURSTS)):
        assert result.passed and result.contradicted and "contradicted" in str(result)
    assert not sc.check(good).contradicted


def test_models_show_a_contradiction_too():
    x = (2.0 * (RUNS % 2) - 1)[:, None]
    for data in ("training", "holdout"):
        certificate = sc.certify(SIGN, x, RUNS % 2 ^ NOISE, data=data, dependence=IID)
        assert found(certificate) == ["labels", "predictions"]
    assert "Contradicted" in str(sc.compare(SIGN, x, RUNS % 2, dependence=IID))
    words = np.where(BURSTS, 0, 1)[:, None]
    net = sc.load(DEMO_NET)
    middle = np.unique(sc.saturation(net, words).layers[0].least).mean()
    assert "(contradicted;" in str(sc.saturation(net, words, threshold=middle, dependence=IID))


def test_the_gate_fails_on_a_contradiction(cli):
    labels = RUNS % 2
    np.savetxt(
        "p.csv", np.c_[labels, labels ^ NOISE], "%d", ",", header="y_true,y_pred", comments=""
    )
    assert (
        "contradict" in cli("holdout", "p.csv", "--mixing-time", 3, "--max-risk", 0.9, code=1).err
    )
    assert "Contradicted" in cli("holdout", "p.csv", "--mixing-time", 3).out
    assert "Proved" in cli("holdout", "p.csv", "--mixing-time", 70, "--max-risk", 0.9).out
    sc.save(SIGN, "m.safetensors")
    np.savez("d.npz", x=2.0 * labels[:, None] - 1, y=labels)
    gate = ["--iid", "--max-risk", 0.9, "-o", "c.json"]
    cli("certify", "m.safetensors", "d.npz", "--data", "training", *gate, code=1)
    assert json.loads(Path("c.json").read_text())["contradicted"]


@pytest.mark.parametrize("name", ["occupancy", "elec2", "chest_activity"])
def test_real_streams_fit_no_order_and_are_pointed_to_the_estimate(name, cli):
    path = shared(f"predictions/{name}.csv")
    text = cli("holdout", path, "--markov-order", 1, code=3).text
    assert "No order fits" in text and "estimate" in text and "rder 2" not in text
    cli("holdout", path, "--mixing-time", 3, "--max-risk", 0.99, code=1)
