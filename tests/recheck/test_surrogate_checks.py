"""A bound through a surrogate, saved and checked: in Python and by the command."""

import copy
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import seqcert as sc
from seqcert.automata import sample_words, tomita
from seqcert.certificate.contents import rule_of
from seqcert.certificate.packing import FITTED, packed, unpacked

from stored_inputs import SIGN, scattered
from support import DEMO_NET, IID, ROOT, codes

NET = sc.load(DEMO_NET)
WORDS, LABELS = sample_words(tomita(4), 1000, 14, balanced=False)
FRESH = sample_words(tomita(4), 600, 14, balanced=False, seed=1)[0]
X, U = np.split(np.random.RandomState(0).normal(size=(1600, 1)), [1000])
Y = ((X[:, 0] > 0) ^ scattered(1000, 0.05, 1)).astype(int)


def off_by_a_little(x, y):
    return lambda inputs: (inputs[:, 0] > 0.1).astype(int)


def twinned(**options):
    return sc.certify(SIGN, X, Y, data="training", dependence=IID, unlabelled=U, **options)


def by_automaton():
    options = {"dependence": IID, "unlabelled": FRESH, "method": "dfa-surrogate"}
    return sc.certify(NET, WORDS, LABELS, data="training", **options)


def failures(result):
    return " ".join(
        f"{what} {result.reasons.get(what)}" for what, held in result.findings.items() if not held
    )


def forged(certificate, edit):
    """As a careful forger would leave it: the bound follows from the terms, and the digest fits."""
    terms, evidence = copy.deepcopy((certificate.terms, certificate.evidence))
    edit(terms, evidence)
    rule = rule_of(terms)
    return certificate.amended(
        terms=terms, evidence=evidence, bound=rule.value(), empirical=rule.mean
    )


def test_it_is_reproduced_only_from_its_own_inputs(tmp_path):
    twinned(twin=off_by_a_little).save(tmp_path / "c.json")
    certificate = sc.Certificate.load(tmp_path / "c.json")
    result = sc.check(certificate, SIGN, X, Y, unlabelled=U)
    assert result.passed and result.from_scratch and sc.check(certificate, SIGN)
    other = replace(SIGN, weights={"fc.weight": -SIGN.weights["fc.weight"]})
    assert "model is" in failures(sc.check(certificate, other, X, Y, unlabelled=U))
    assert "data are" in failures(sc.check(certificate, SIGN, X, 1 - Y, unlabelled=U))
    assert "unlabelled inputs" in failures(sc.check(certificate, SIGN, X, Y, unlabelled=U[1:]))
    assert "losses were given" in failures(sc.check(certificate, losses=Y))
    with pytest.raises(sc.InputError, match="`unlabelled=`"):
        sc.check(certificate, SIGN, X, Y)
    with pytest.raises(sc.InputError, match="the model itself"):
        sc.check(certificate, SIGN.predict(U), X, Y, unlabelled=U)


def test_a_table_of_answers_is_held_to_its_hash():
    answers, inputs = SIGN.predict(U), {"x": X, "y": Y, "unlabelled": U}
    certificate = sc.certify(
        answers, **inputs, data="training", dependence=IID, twin=off_by_a_little
    )
    assert sc.check(certificate, answers, **inputs).passed
    assert "certified answers" in failures(sc.check(certificate, answers[::-1], **inputs))
    with pytest.raises(sc.InputError, match="`model=`"):
        sc.check(certificate, **inputs)


def fewer_disagreements(terms, evidence):
    terms["parts"][1]["errors"] = evidence["disagreements"] = 0


def more_inputs(terms, evidence):
    terms["parts"][1]["trials"] = evidence["unlabelled"] = 60_000


def another_split(terms, evidence):
    twin = evidence["surrogate"]
    answers = unpacked(twin["labelled"], 1000)
    answers = np.where(answers == Y, answers, FITTED)  # only the rows that it got right are scored
    twin["labelled"], scored = packed(answers), int((answers != FITTED).sum())
    terms["parts"][0].update(errors=0, trials=scored)
    evidence.update(errors=0, scored=scored)


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (fewer_disagreements, "same claims"),
        (more_inputs, "same claims"),
        (another_split, "other rows than its seed"),
        (lambda _, found: found["surrogate"].update(labelled="AAAA"), "well formed"),
        (lambda _, found: found["surrogate"].update(unlabelled=packed(Y)), "well formed"),
        (lambda _, found: found.update(errors=0) or _["parts"][0].update(errors=0), "counted"),
    ],
)
def test_a_forgery_that_fits_its_terms_fails_with_the_data(edit, reason):
    certificate = forged(twinned(twin=off_by_a_little), edit)
    assert sc.check(certificate)
    assert reason in failures(sc.check(certificate, SIGN, X, Y, unlabelled=U))


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda terms, _: terms["parts"][0].update(nats={}), "pay for the automaton"),
        (lambda terms, _: terms["parts"][0].update(count=9000), "9,000 units"),
        (lambda terms, _: terms["parts"][1].update(trials=9000), "9,000 units"),
        (lambda terms, _: terms["parts"][1].update(failure_probability=0.05), "budget"),
        (lambda _, found: found.update(disagreements=9), "9 of 600"),
        (lambda _, found: found.update(share=0.5), "share"),
        (lambda _, found: found["dependence"].update(kind="mixing"), "independent rows"),
        (lambda _, found: found["surrogate"]["dfa"].update(label=[0, 1, 2, 3]), "well formed"),
    ],
)
def test_a_forgery_that_breaks_a_law_fails_alone(edit, reason):
    certificate = forged(by_automaton(), edit)
    assert reason in failures(sc.check(certificate))
    with pytest.raises(sc.InputError, match="fails its check"):
        sc.report.to_html(certificate)


def test_another_automaton_or_a_dropped_assumption_or_warning_fails():
    certificate = by_automaton()
    flipped = forged(certificate, lambda _, found: found["surrogate"]["dfa"]["label"].reverse())
    assert "same claims" in failures(sc.check(flipped, NET, WORDS, LABELS, unlabelled=FRESH))
    for item in certificate.assumptions:
        kept = tuple(other for other in certificate.assumptions if other != item)
        result = sc.check(
            certificate.amended(assumptions=kept), NET, WORDS, LABELS, unlabelled=FRESH
        )
        assert item.code in failures(result)
    options = {"data": "training", "dependence": IID, "twin": off_by_a_little}
    silent = sc.certify(SIGN, X, Y, unlabelled=X, **options).amended(warnings=())
    assert "unlabelled_seen" in failures(sc.check(silent, SIGN, X, Y, unlabelled=X))


def test_the_terms_of_a_surrogate_serve_no_other_certificate():
    ours, certificate = by_automaton(), sc.holdout(np.zeros(1000), dependence=IID)
    assert "none is recorded" in failures(
        sc.check(certificate.amended(terms=ours.terms, bound=ours.bound))
    )
    assert not sc.check(ours.amended(format_version=1))


def test_the_default_twin_is_fitted_again_but_its_stored_answers_are_enough(monkeypatch):
    import sklearn
    from sklearn.svm import SVC

    certificate, inputs = twinned(), {"model": SIGN, "x": X, "y": Y, "unlabelled": U}
    result = sc.check(certificate, **inputs)
    assert result.findings["Fitting the default twin again gives its answers."]
    assert result.passed and not result.warnings
    monkeypatch.setattr(SVC, "predict", lambda self, x: (x[:, 0] > 0.5).astype(int))
    assert "gives other answers" in failures(sc.check(certificate, **inputs))
    monkeypatch.setattr(sklearn, "__version__", "99.0")
    upgraded = sc.check(certificate, **inputs)
    monkeypatch.setitem(sys.modules, "sklearn", None)
    for result in (upgraded, sc.check(certificate, **inputs)):
        assert result.passed and result.from_scratch and codes(result) == {"twin_not_reproduced"}


@pytest.mark.parametrize("name", ["twin", "dfa_surrogate"])
def test_the_stored_samples_pass_from_scratch(name):
    folder = ROOT / "tests/formats"
    certificate = sc.Certificate.load(folder / f"certificate_v2_{name}.json")
    inputs = {"model": SIGN, "x": X, "y": Y, "unlabelled": U}
    if name != "twin":
        words = np.random.RandomState(0).randint(2, size=(1000, 14))
        inputs = {"model": NET, "x": words, "y": tomita(4).classify(words)}
    result = sc.check(certificate, **inputs)
    assert result.passed and result.from_scratch, str(result)


def write(path, **columns):
    rows = zip(*columns.values(), strict=True)
    Path(path).write_text("\n".join([",".join(columns), *(",".join(map(str, r)) for r in rows)]))


def test_the_command_with_words(cli):
    np.savez("words.npz", x=WORDS, y=LABELS)
    write("fresh.csv", word=["".join(map(str, row)) for row in FRESH])
    start = "words.npz", "--data", "training", "--iid", "--method", "dfa-surrogate", "-o", "c.json"
    issued = cli("certify", DEMO_NET, *start, "--unlabelled", "fresh.csv", "--json").json
    assert issued["bound"] == by_automaton().bound
    again = "check", "c.json", "--data", "words.npz"
    assert "--unlabelled" in cli(*again, "--model", DEMO_NET, code=2).text
    assert cli(*again, "--model", DEMO_NET, "--unlabelled", "fresh.csv", "--json").json[
        "from_scratch"
    ]
    cli(*again, "--model", DEMO_NET, "--unlabelled", "words.npz", code=1)
    cli("predict", DEMO_NET, "fresh.csv", "-o", "answers.txt")
    table = cli("certify", "answers.txt", *start, "--unlabelled", "fresh.csv", "--json").json
    assert table["bound"] == issued["bound"] and "model" not in table["hashes"]
    cli(*again, "--model", "answers.txt", "--unlabelled", "fresh.csv")
    assert "can be run" in cli("certify", "answers.txt", *start, "--draw-words", 9, code=2).text
    assert "5,000 drawn words" in cli("certify", DEMO_NET, *start, "--draw-words", 5000).text
    assert cli(*again, "--model", DEMO_NET, "--json").json["from_scratch"]
    cli("report", "c.json", "-o", "page.html")
    assert (
        "already an input"
        in cli("certify", DEMO_NET, *start, "--unlabelled", "c.json", code=2).text
    )


def test_the_command_with_tables_alone(cli):
    """The inputs have no label column, and their last one holds whole numbers like a label."""
    sites, noise = np.arange(1600) // 8, np.random.default_rng(0).integers(3, size=1600)
    names = np.array(["no", "yes"])
    write("rows.csv", a=X[:, 0], b=noise[:1000], site=sites[:1000], fault=names[Y])
    write("inputs.csv", a=U[:, 0], b=noise[1000:], site=sites[1000:])
    write("model.csv", id=range(600), y_pred=names[SIGN.predict(U)])
    write("first.csv", y_pred=np.where(sites[:1000] % 2, names[(X[:, 0] > 0.1) * 1], "NA"))
    write("second.csv", y_pred=names[(U[:, 0] > 0.1) * 1])
    flags = (
        "--data",
        "training",
        "--groups",
        "site",
        "--label",
        "fault",
        "--unlabelled",
        "inputs.csv",
    )
    flags += "--twin", "first.csv", "second.csv"
    issued = cli("certify", "model.csv", "rows.csv", *flags, "-o", "c.json", "--json").json
    assert issued["terms"]["rule"] == "halves" and 0.05 < issued["bound"] < 0.3
    assert issued["evidence"]["disagreements"] == ((U > 0) & (U <= 0.1)).sum()
    files = "--model", "model.csv", "--data", "rows.csv", "--unlabelled", "inputs.csv"
    assert cli("check", "c.json", *files, "--json").json["from_scratch"]
    assert "no column 'y_pred'" in cli("certify", "inputs.csv", "rows.csv", *flags, code=2).text


def test_a_file_of_inputs_is_read_by_the_names_of_the_features(tmp_path):
    other = np.random.default_rng(0).normal(size=1600)
    write(tmp_path / "rows.csv", x=X[:, 0], y=other[:1000], fault=Y)
    rows, inputs = sc.read_sequences(tmp_path / "rows.csv", label="fault"), tmp_path / "inputs.csv"
    run = partial(sc.certify, SIGN.predict(U), rows, data="training", twin=off_by_a_little)
    expected = run(unlabelled=np.column_stack([U, other[1000:]]), dependence=IID).hashes
    for columns in (
        {"x": U[:, 0], "y": other[1000:]},
        {"y": other[1000:], "fault": Y[:600], "x": U[:, 0]},
    ):
        write(inputs, **columns)
        assert run(unlabelled=inputs, dependence=IID).hashes == expected
