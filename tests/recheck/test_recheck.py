import json
from dataclasses import replace

import numpy as np
import pytest

import seqcert as sc
from seqcert.automata import sample_words, tomita

from support import DEMO_NET, IID, U

NET = sc.load(DEMO_NET)
X, Y = sample_words(tomita(4), 1000, 10)
LOSSES = np.random.default_rng(0).random(2000) < 0.1
DEPENDENCES = [
    None,
    IID,
    sc.Groups(np.arange(2000) // 10),
    sc.markov.from_kernel(U, stationary=False),
    sc.markov.declared(beta=lambda k: 0.5**k),
]


@pytest.mark.parametrize("dependence", DEPENDENCES)
def test_a_saved_holdout_recomputes_to_itself(dependence, tmp_path):
    inputs = {
        "losses": LOSSES,
        "y_true": np.arange(2000) % 3,
        "against": LOSSES[::-1],
        "dependence": dependence,
    }
    issued = sc.holdout(**inputs, per_class=True, side="two-sided", max_risk=0.11, candidates=3)
    issued.save(tmp_path / "c.json")
    loaded = sc.Certificate.load(tmp_path / "c.json")
    assert loaded == issued and sc.check(loaded) and sc.check(loaded, **inputs).from_scratch
    assert sc.check(loaded, **inputs) and not sc.check(
        loaded, **{**inputs, "losses": np.roll(LOSSES, 1)}
    )


@pytest.mark.parametrize("method", [None, "cell", "counting", "perturbation"])
def test_a_training_certificate_recomputes_from_scratch(method):
    issued = sc.certify(NET, X, Y, data="training", dependence=IID, method=method)
    other = replace(
        NET, weights={**NET.weights, "fc.bias": NET.weights["fc.bias"] + np.float32(1e-3)}
    )
    assert sc.check(issued, NET, X, Y) and sc.check(issued, NET)
    assert not sc.check(issued, other) and not sc.check(issued, NET, X[:-1], Y[:-1])


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else list(enumerate(value))[:1]:
            yield from leaves(item, (*path, key))
    elif value is not None:
        yield path, value


def test_every_edit_is_caught(tmp_path):
    text = sc.certify(NET, X, Y, data="training", dependence=IID, published=True).to_json()
    caught = 0
    for path, value in leaves(json.loads(text)):
        holder = document = json.loads(text)
        for key in path[:-1]:
            holder = holder[key]
        holder[path[-1]] = value + "x" if isinstance(value, str) else value + 1
        (tmp_path / "c.json").write_text(json.dumps(document))
        try:
            certificate = sc.Certificate.load(tmp_path / "c.json")
        except sc.InputError:
            continue
        assert not sc.check(certificate), path
        caught += 1
    assert caught > 40


def test_reformatting_is_no_edit(tmp_path):
    document = json.loads(
        sc.holdout(LOSSES, dependence=DEPENDENCES[2]).to_json(),
        parse_float=lambda s: int(float(s)) if float(s).is_integer() else float(s),
    )
    (tmp_path / "c.json").write_text(json.dumps(document, sort_keys=True, indent=8))
    assert sc.check(sc.Certificate.load(tmp_path / "c.json"))


def test_edits_with_a_fresh_digest_are_caught_by_recomputation():
    estimate = sc.holdout(LOSSES)
    for change in (
        {"bound": 0.1},
        {"basis": "proved"},
        {"confidence": 0.99},
        {"n": 9000},
        {"empirical": 0.0},
        {"terms": {"rule": "x"}},
    ):
        assert not sc.check(estimate.amended(**change))
    honest = sc.certify(NET, X, 1 - Y, data="training", dependence=IID, method="counting")
    better = sc.certify(NET, X, Y, data="training", dependence=IID, method="counting")
    forged = better.amended(hashes=honest.hashes)
    assert sc.check(forged) and not sc.check(forged, NET, X, 1 - Y)
    proved = sc.certify(NET, X, Y, data="training", dependence=IID)
    evidence = json.loads(json.dumps(proved.evidence))
    evidence["method"]["proof"]["dfa"]["label"][0] ^= 1
    assert not sc.check(proved.amended(evidence=evidence), NET)


def rewritten(certificate, code, **changes):
    items = [a.model_copy(update=changes) if a.code == code else a for a in certificate.assumptions]
    return {"assumptions": tuple(items)}


def test_with_the_data_all_that_a_certificate_says_is_derived_again():
    ramp = np.random.default_rng(0).random(2000) < np.linspace(0, 0.4, 2000)
    inputs = {
        "losses": ramp,
        "y_true": np.array(["cat", "dog"])[np.arange(2000) % 2],
        "dependence": sc.markov.declared(mixing_time=3),
    }
    issued = sc.holdout(**inputs, per_class=True)
    (cat, dog), process = issued.per_class, {"stationary": True, "mixing_time": 50}
    declaration = issued.assumptions[0].statement
    assert [w.code for w in issued.warnings] == ["drift"] and sc.check(issued, **inputs)
    for what, change in (
        ("assumptions", {"assumptions": issued.assumptions[:-1]}),
        ("assumptions", rewritten(issued, "dependence", statement=declaration.replace("3", "50"))),
        ("assumptions", rewritten(issued, "held_out", statement="Nothing more.")),
        ("assumptions", rewritten(issued, "start", status="declared")),
        (
            "assumptions",
            {"evidence": {**issued.evidence, "dependence": {"kind": "mixing", "process": process}}},
        ),
        (
            "assumptions",
            rewritten(issued, "start", statement=f'{issued.assumptions[1].statement}"Or not."'),
        ),
        ("warning", {"warnings": ()}),
        ("warning", {"warnings": (issued.warnings[0].model_copy(update={"message": "None."}),)}),
        ("claims", {"hashes": {**issued.hashes, "model": "sha256:0"}}),
        (
            "names",
            {
                "per_class": (
                    cat.model_copy(update={"name": "dog"}),
                    dog.model_copy(update={"name": "cat"}),
                )
            },
        ),
        ("claims", {"estimand": "the error next month"}),
    ):
        forged = issued.amended(**change)
        (failed,) = sc.check(forged, **inputs).reasons
        assert sc.check(forged) and what in failed


@pytest.mark.parametrize("version", [1, 2])
def test_a_contradiction_cannot_be_removed_whole(version):
    losses = np.arange(2000) // 100 % 5 == 0
    issued = sc.holdout(losses, dependence=IID)
    kept = tuple(w for w in issued.warnings if w.code != "dependence_contradicted")
    changes = rewritten(issued, "dependence", status="declared")
    evidence = {k: v for k, v in issued.evidence.items() if version > 1 or k != "contradicted_by"}
    assert not sc.check(issued.amended(format_version=1))
    forged = issued.amended(**changes, warnings=kept, format_version=version, evidence=evidence)
    assert (
        sc.check(forged)
        and not sc.check(forged, losses=losses).findings["No contradiction was removed."]
    )


def test_a_metric_or_its_parameter_cannot_be_changed():
    issued = sc.saturation(NET, X, threshold=0.999, dependence=IID).unsaturated_limit
    assert "at most 0.999 in magnitude" in issued.estimand and sc.check(issued, NET, X, Y)
    for change in (
        {"evidence": {**issued.evidence, "metric_parameters": {"threshold": 0.5}}},
        {"estimand": issued.estimand.replace("0.999", "0.9999")},
        {"wording": issued.wording.model_copy(update={"label": "Observed error"})},
    ):
        assert not sc.check(issued.amended(**change), NET, X)
    assert "It has no metric 'mae'" in str(sc.check(issued.amended(metric="mae")))


def test_further_claims_may_not_spend_what_the_dependence_took():
    inputs = {"y_true": np.arange(2000) % 2, "per_class": True, "against": LOSSES[::-1]}
    issued, alone = (sc.holdout(LOSSES, **inputs, dependence=IID, candidates=n) for n in (2, 1))
    for key in ("per_class", "against"):
        assert "further claims spend" in str(sc.check(issued.amended(**{key: getattr(alone, key)})))


def test_held_out_rows_cannot_be_called_training_rows():
    issued = sc.holdout(LOSSES, dependence=IID)
    forged = issued.amended(data="training", budget={issued.method: 0.05})
    assert not sc.check(forged) and not sc.check(forged, losses=LOSSES)


def test_inputs_in_another_form_or_under_another_name_still_match():
    import pandas as pd

    truth = np.arange(2000) % 2
    fitted = [sc.markov.from_trajectory(pd.Series(LOSSES, name=name)) for name in ("a", "b")]
    for first, second in ((IID, IID), fitted):
        issued = sc.holdout(y_true=truth, y_pred=truth ^ LOSSES, dependence=first)
        assert sc.check(issued, losses=LOSSES, y_true=truth, dependence=second)


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "c.json").write_text("old")
    monkeypatch.setattr("os.fsync", interrupt)
    for save in (sc.holdout(LOSSES).save, lambda path: sc.save(NET, path)):
        with pytest.raises(KeyboardInterrupt):
            save(tmp_path / "c.json")
        assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
