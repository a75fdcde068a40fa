import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import seqcert as sc
from seqcert import markov, train
from seqcert.nets.fitted_rows import FittedRows
from seqcert.nets.sequences import Sequences

from support import IID, ROOT, U, assert_covers, shared

ROWS = 2000
CHAIN = markov.from_kernel(U)
GROUPS = sc.Groups(np.arange(ROWS) // 10)
BY_BETA = markov.declared(beta=lambda lag: 0.7**lag)


def noisy_signs(rows=ROWS, seed=0):
    """The least error is 10%."""
    rng = np.random.default_rng(seed)
    x = rng.choice([-1.0, 1.0], (rows, 3))
    return x, (x[:, 0] > 0) ^ (rng.random(rows) < 0.1)


def fit(x, y=None, dependence=IID, **options):
    options = {"model": "mlp", "hidden": 8, "effort": 0.05, **options}
    return train.fit(x, y, recipe="split", dependence=dependence, **options)


def test_independent_rows_get_the_exact_limit_of_the_other_half():
    x, y = noisy_signs()
    trained = fit(x, y)
    unseen, certificate = ~trained.model.fitted.mask, trained.certificate
    errors = trained.model.errors(trained.model.sample(Sequences.of(x, y)))[unseen].sum()
    assert (certificate.data, certificate.n, certificate.predictor) == ("holdout", 1000, "fixed")
    assert certificate.bound == pytest.approx(stats.beta.ppf(0.95, errors + 1, 1000 - errors))
    assert fit(x, y, candidates=5).certificate.bound > certificate.bound


@pytest.mark.parametrize("dependence", [IID, GROUPS, CHAIN, BY_BETA])
def test_it_is_saved_and_checked_from_scratch(dependence, tmp_path):
    x, y = noisy_signs()
    trained = fit(x, y, dependence)
    sc.save(trained.model, tmp_path / "model.safetensors")
    trained.certificate.save(tmp_path / "c.json")
    net, issued = sc.load(tmp_path / "model.safetensors"), sc.Certificate.load(tmp_path / "c.json")
    result = sc.check(issued, net, x, y, dependence=dependence)
    assert result.passed and result.from_scratch and 0.1 < issued.bound < 0.5, str(result)
    assert not sc.check(issued, net, x, ~y, dependence=dependence)
    for data in ("training", "holdout"):
        again = sc.certify(net, x, y, data=data, dependence=dependence)
        assert (again.bound, again.n) == (issued.bound, ROWS // 2)
    assert "depends only on the 1,000 of the 2,000 rows" in sc.report.to_html(issued)
    assert sc.certify(net, *noisy_signs(seed=1), data="holdout", dependence=dependence).n == ROWS


def test_groups_are_split_whole_and_a_stream_by_time_with_a_gap():
    x, y = noisy_signs()
    assert set(fit(x, y, GROUPS).model.fitted.mask.reshape(-1, 10).sum(axis=1)) == {0, 10}
    for dependence in (CHAIN, BY_BETA):
        trained = fit(x, y, dependence)
        assert (trained.model.fitted.mask == (np.arange(ROWS) < 1000)).all()
        assert trained.certificate.terms["skipped"] >= 10


@pytest.mark.parametrize("dependence", [IID, GROUPS, CHAIN])
def test_the_other_half_has_no_effect_on_the_net(dependence):
    x, y = noisy_signs()
    net = fit(1000 * x, y, dependence, model=None, effort=0.01).model
    seen = net.fitted.mask
    other = fit(
        np.where(seen[:, None], 1000 * x, 7), y ^ ~seen, dependence, model=None, effort=0.01
    )
    assert all((other.model.weights[name] == w).all() for name, w in net.weights.items())


@pytest.mark.parametrize("dependence", [IID, CHAIN])
def test_a_memoriser_of_coin_flips_gets_at_least_a_half(dependence, monkeypatch):
    from seqcert.train import plain_fit

    monkeypatch.setattr(plain_fit, "_rehearsal", lambda *_: (0.0, 150))  # no early stopping
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(400, 100)), rng.integers(2, size=400)
    trained = fit(x, y, dependence, hidden=64)
    assert (trained.model.predict(x) == y)[trained.model.fitted.mask].all()
    assert trained.certificate.bound >= 0.5 and not trained.certificate.contradicted


def test_it_covers_when_the_rows_of_a_group_are_copies():
    """The trap is a split by rows, which would score the copies of what the net has seen."""
    ids, misses = np.arange(600) // 10, 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(60, 40))[ids], rng.integers(2, size=60)[ids]
        misses += fit(x, y, sc.Groups(ids), seed=seed).certificate.bound < 0.5
    assert_covers(misses, 30)
    assert fit(x, y).certificate.bound < 0.4


def test_another_dependence_or_order_is_refused():
    x, y = noisy_signs()
    by_rows, by_groups = fit(x, y).model, fit(x, y, GROUPS).model
    for net, dependence in ((by_rows, CHAIN), (by_rows, GROUPS), (by_groups, IID)):
        for data in ("training", "holdout"):
            with pytest.raises(sc.NotApplicable, match=r"Train (it )?again"):
                sc.certify(net, x, y, data=data, dependence=dependence)
    with pytest.raises(sc.NotApplicable, match="another order"):
        sc.certify(by_rows, x[::-1], y[::-1], data="training", dependence=IID)


@pytest.mark.parametrize(
    ("dependence", "message"),
    [
        (None, "never assumed"),
        (markov.declared(gap=0.5), "gap alone"),
        (sc.Groups(np.arange(ROWS) // 10, weighting="size"), "equally"),
    ],
)
def test_what_cannot_be_certified_is_refused_before_training(dependence, message, monkeypatch):
    monkeypatch.delattr("seqcert.train.plain_fit.best_fit")
    with pytest.raises((sc.InputError, sc.NotApplicable), match=message):
        fit(*noisy_signs(), dependence)


def test_the_command_trains_and_checks_under_a_fitted_chain(cli):
    states = CHAIN.simulate(20_000)
    y = states ^ (np.random.default_rng(1).random(20_000) < 0.1)
    np.savez("rows.npz", x=states[:, None] - 0.5, y=y)
    options = "--recipe split --model mlp --hidden 8,6 --effort 0.1 --markov-order 1 --json"
    files = "rows.npz -o net.safetensors --certificate c.json"
    result = cli("train", *files.split(), *options.split()).json
    assert 0.1 < result["bound"] < 0.2 and result["n"] == 10_000
    assert "dense(8) relu -> dense(6) relu" in sc.load("net.safetensors").describe()
    checked = cli("check", "c.json", "--model", "net.safetensors", "--data", "rows.npz", "--json")
    assert checked.json["passed"] and checked.json["from_scratch"]


def test_without_a_model_the_fitted_half_chooses_one():
    rng = np.random.default_rng(0)
    words = ["".join(row) for row in rng.choice(list("abc"), (600, 30))]
    trained = fit(words, [word[0] for word in words], model=None, hidden=16, effort=0.2)
    assert not trained.model.layers and trained.certificate.bound < 0.1
    with pytest.raises(sc.NotApplicable, match="chose this one from the data"):
        sc.certify(
            trained.model,
            words,
            [w[0] for w in words],
            data="training",
            dependence=IID,
            method="counting",
        )
    cut = [word[: 5 + row % 3] for row, word in enumerate(words)]
    net = fit(cut, [word[-1] for word in cut], model=None).model
    assert net.layers and not net.sized_by_data


@given(st.lists(st.booleans(), min_size=1).filter(any))
def test_the_record_keeps_every_row(seen):
    text = FittedRows.of(np.array(seen), "data", "rows").model_dump_json()
    assert FittedRows.model_validate_json(text).mask.tolist() == seen
    with pytest.raises(ValueError, match="one bit for each row"):
        FittedRows(**{**json.loads(text), "count": len(seen) + 8})


def test_published_formulas_count_all_the_rows():
    x, y = noisy_signs()
    net, request = fit(x, y).model, {"data": "training", "dependence": IID, "published": True}
    theirs = sc.certify(replace(net, fitted=None), x, y, method="counting", **request).published
    assert theirs and sc.certify(net, x, y, **request).published == theirs


def test_a_stored_net_still_knows_its_rows():
    net = sc.load(ROOT / "tests/formats/model_v1_split.safetensors")
    data = sc.read_sequences(ROOT / "tests/formats/words.npz")
    certificate = sc.certify(net, data, data="holdout", dependence=IID)
    assert certificate.n == len(data) // 2 and net.sized_by_data and net.word_length


def test_splice_is_certified_under_eight_percent():
    data = sc.read_sequences(shared("sequences/splice.csv"))
    assert fit(data, hidden=64, effort=0.2).certificate.bound < 0.08
