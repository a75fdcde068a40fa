"""A researcher's own `Method`, and a model whose weights cannot be read."""

import math
from dataclasses import replace

import numpy as np
import pytest

import seqcert as sc
from seqcert import markov
from seqcert.generalisation.method import built_in
from seqcert.nets.predictor import Predictor

from stored_inputs import ROWS, SIGN, trained, with_prior
from support import IID, U, codes

INPUTS = trained(IID)


class Listed(sc.Method):
    name = "listed"

    def search(self, task):
        return {"index": 7, "proof": "none"}

    def verify(self, task, evidence):
        nats = {"index": math.log(evidence["index"] * (evidence["index"] + 1))}
        return task.outcome(task.errors, nats, {"list": "The list came first."})


def method(**parts):
    return type("Own", (Listed,), parts)()


def certify(own, inputs=INPUTS):
    return sc.certify(**inputs, data="training", method=own)


@pytest.mark.parametrize(
    "dependence", [IID, sc.Groups(ROWS // 3), markov.from_kernel(U).windowed(2)]
)
def test_it_gets_the_bound_that_a_built_in_one_gets_for_that_cost(dependence):
    bits = method(verify=lambda _, task, e: task.outcome(task.errors, {"w": 32 * math.log(2)}))
    ours, theirs = (certify(m, trained(dependence)) for m in ("counting", bits))
    assert theirs.bound == ours.bound and theirs.outside and not ours.outside
    listed = [{item.code for item in result.assumptions} for result in (ours, theirs)]
    assert listed[1] == listed[0] | {"outside_method"}


def test_it_is_saved_reported_and_compared_as_outside_code(tmp_path):
    certify(Listed()).save(tmp_path / "c.json")
    opened = sc.Certificate.load(tmp_path / "c.json")
    compared = sc.compare(**INPUTS, methods=[Listed()])
    assert compared.bounds["listed"] == opened.bound < compared.bounds["counting"]
    assert compared.outside == ("listed",) and opened.evidence["method"]["index"] == 7
    axis = sc.report.plot_comparison(compared)
    labels = " ".join(label.get_text() for label in axis.get_yticklabels())
    for shown in (
        opened,
        repr(opened),
        sc.report.to_html(opened),
        sc.check(opened),
        compared,
        labels,
    ):
        assert "outside code" in " ".join(str(shown).split())


def test_check_takes_it_from_the_caller_and_never_searches(cli):
    issued = certify(Listed())
    result = sc.check(issued, **INPUTS, method=method(search=None))
    assert result.passed and result.from_scratch and sc.check(issued, SIGN)
    for missing in (None, method(name="other"), built_in()["counting"]):
        with pytest.raises(sc.InputError, match="never loaded from a file"):
            sc.check(issued, **INPUTS, method=missing)
    issued.save("c.json")
    sc.save(SIGN, "m.safetensors")
    np.savez("d.npz", x=INPUTS["x"], y=INPUTS["y"])
    assert "outside code" in cli("check", "c.json", "--model", "m.safetensors").text
    run = cli("check", "c.json", "--model", "m.safetensors", "--data", "d.npz", code=2)
    assert "in Python" in run.text


def test_neither_its_mark_nor_its_evidence_can_be_changed():
    issued = certify(Listed())
    kept = tuple(item for item in issued.assumptions if item.code != "outside_method")
    assert not sc.check(issued.amended(assumptions=kept))
    renamed = issued.amended(assumptions=kept, method="counting", budget={"counting": 0.05})
    assert not sc.check(renamed, **INPUTS)
    edited = issued.amended(evidence={**issued.evidence, "method": {"index": 8}})
    assert not sc.check(edited, **INPUTS, method=Listed())


def test_a_search_may_offer_several():
    def verify(self, task, evidence):
        outcome = Listed.verify(self, task, evidence)
        if evidence["index"] < 3:
            raise sc.NotApplicable("Too early.")
        return outcome

    def offering(count):
        return method(search=lambda *_: ({"index": i + 1} for i in range(count)), verify=verify)

    assert certify(offering(9)).evidence["method"] == {"index": 3}
    with pytest.raises(sc.NotApplicable, match="Too early"):
        certify(offering(2))


def outcome(*arguments):
    return {
        "verify": lambda _, task, e: task.outcome(
            *(a(task) if callable(a) else a for a in arguments)
        )
    }


def errors(task):
    return task.errors


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"name": None}, "a name of at most"),
        ({"name": "cell"}, "uses the name 'cell' itself"),
        ({"name": "gap"}, "uses the name 'gap' itself"),
        ({"search": lambda *_: None}, "not NoneType"),
        ({"search": lambda *_: {"index": np.arange(2)}}, "tolist"),
        ({"verify": lambda *_: 0.01}, "must return task.outcome"),
        (outcome(lambda task: task.errors[1:], {}), "each of the task's 3,000 rows"),
        (outcome(lambda task: task.errors * 1.0, {}), "True or False"),
        (outcome(errors, 3.0), "name each part"),
        (outcome(errors, {"w": -1}), "at least 0"),
        (outcome(errors, {"w": math.nan}), "finite"),
        (outcome(errors, {}, ["a sentence"]), "codes to sentences"),
        (outcome(errors, {}, {"dependence": "None."}), "lists 'dependence' itself"),
        (outcome(errors, {}, {"outside_method": "None."}), "lists 'outside_method' itself"),
    ],
)
def test_slips_name_their_cause(parts, message):
    with pytest.raises(sc.InputError, match=message):
        certify(method(**parts))


def test_it_cannot_hide_an_error_or_change_the_rows():
    with pytest.raises(sc.NotApplicable, match=r"flags of 'listed' must include task\.errors"):
        certify(method(**outcome(lambda task: ~task.errors, {})))
    for part in ("x", "y", "errors"):
        with pytest.raises(ValueError, match="read-only"):
            certify(method(search=lambda _, task, part=part: getattr(task, part).fill(0)))
    pruning = method(
        search=lambda _, task: task.model.weights.update({"fc.weight": np.zeros((1, 1))}) or {}
    )
    with pytest.raises(sc.NotApplicable, match="changed the model"):
        certify(pruning, {**INPUTS, "model": replace(SIGN)})
    with pytest.raises(sc.NotApplicable, match="draws its weights"):
        certify(Listed(), with_prior(IID, ROWS < 500))


def test_one_that_does_not_apply_says_why():
    unfit = method(applies=lambda *_: False, needs="It needs a tree.")
    with pytest.raises(sc.NotApplicable, match="needs a tree"):
        certify(unfit)
    assert "method_not_applicable" in codes(sc.compare(**INPUTS, methods=[unfit]))


def test_a_default_with_a_layout_of_its_own_shares_the_budget(monkeypatch):
    monkeypatch.setattr(built_in()["margin"], "is_default", lambda _: True)
    inputs = trained(markov.declared(mixing_time=2, stationary=False))
    issued = certify(None, inputs)
    assert issued.budget["margin"] == pytest.approx(0.05 / 4) and issued.evidence["own_layouts"]
    monkeypatch.undo()  # a later release may have other defaults
    assert sc.check(issued, **inputs).passed


class BlackBox(Predictor):
    classes, warnings = None, ()
    sample, run = staticmethod(SIGN.sample), staticmethod(SIGN.run)

    def fingerprint(self):
        return "sha256:box"

    def describe(self):
        return "a black box"


def test_a_predictor_needs_no_weights_for_hold_out_or_for_a_method_that_reads_none():
    inputs = {**INPUTS, "model": BlackBox()}
    held_out = sc.certify(**inputs, data="holdout")
    assert held_out.bound == sc.certify(**INPUTS, data="holdout").bound
    assert sc.check(held_out, **inputs) and certify(Listed(), inputs).bound < 0.15
    with pytest.raises(sc.NotApplicable, match="weights of this model cannot be read"):
        certify(None, inputs)
