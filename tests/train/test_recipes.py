import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from torch import nn

import seqcert as sc
from seqcert import markov, train
from seqcert.automata import prove, sample_words, tomita
from seqcert.nets.sequences import Sequences
from seqcert.train import engine
from seqcert.train.job import blank_net, filled

from support import IID, U, codes, sample_of

QUICK = {"effort": 0.04, "hidden": 3}


def readings(rows, noise, seed=0):
    """Sequences far from unit scale, of unequal lengths; the last value decides the class."""
    rng = np.random.default_rng(seed)
    x, lengths = 1000 + 50 * rng.choice([-1.0, 1.0], (rows, 4, 2)), rng.integers(1, 5, rows)
    y = (x[np.arange(rows), lengths - 1, 0] > 1000) ^ (rng.random(rows) < noise)
    return Sequences.of(x, np.where(y, "high", "low"), lengths)


def risk_of(model, noise):
    clean = model.errors(model.sample(readings(20_000, 0, seed=9))).mean()
    return clean * (1 - noise) + (1 - clean) * noise


@pytest.mark.parametrize("kind", ["rnn", "gru", "lstm", "mlp"])
def test_the_training_pass_equals_the_core(kind):
    rng = np.random.default_rng(0)
    data = Sequences.of(rng.normal(size=(30, 4, 2)), np.arange(30) % 3, np.arange(30) % 5)
    blank = blank_net(data, kind, 3, None, None)
    weights, sample = engine.initial_weights(blank, 2, "cpu"), blank.sample(data)
    scores = engine.forward(blank, weights, engine.Feed(sample, None, "cpu").rows(np.arange(30)))
    assert scores[1].T.detach().numpy() == pytest.approx(
        filled(blank, engine.member(weights, 1)).run(sample), abs=1e-5
    )


@pytest.mark.parametrize("noise", [0.1, 0.5])
@pytest.mark.parametrize(
    ("recipe", "options"),
    [
        ("quantised", {"model": "gru", "restarts": 2}),
        ("stochastic", {"model": "lstm", "effort": 0.2}),
        ("stochastic", {"model": "rnn", "prior": "data-free"}),
        ("stable", {"effort": 0.1}),
    ],
)
def test_recipes_cover_the_risk_and_their_files_certify_alike(recipe, options, noise, tmp_path):
    data = readings(2500, noise)
    trained = train.fit(data, recipe=recipe, dependence=IID, **{**QUICK, **options})
    certificate = trained.certificate
    assert risk_of(trained.model, noise) <= certificate.bound < noise + 0.3
    assert (certificate.predictor == "randomised") == (recipe == "stochastic")
    sc.save(trained.model, tmp_path / "model.safetensors")
    loaded = sc.load(tmp_path / "model.safetensors")
    assert sc.certify(loaded, data, data="training", dependence=IID).bound == certificate.bound
    assert sc.check(certificate, loaded, data) and set(loaded.predict(data)) <= {"high", "low"}
    if recipe == "quantised":
        assert certificate.method == "lattice" and certificate.terms["nats"]["input scaling"] > 10
    if recipe == "stable":
        assert sc.saturation(loaded, data).regime == "stable"


def test_a_saturated_net_is_its_language_and_loads_into_torch(tmp_path):
    x, y = sample_words(tomita(4), 5000, 10)
    trained = train.fit(x, y, recipe="saturated", dependence=IID, effort=0.4, restarts=8)
    assert trained.certificate.method == "dfa" and trained.certificate.bound < 0.015
    sc.save(trained.model, tmp_path / "model.safetensors")
    module = nn.ModuleDict({"rnn": nn.RNN(2, 8), "fc": nn.Linear(8, 2)})
    module.load_state_dict(load_file(tmp_path / "model.safetensors"))
    words = sample_words(tomita(4), 100, 500)[0]
    theirs = module["fc"](module["rnn"](torch.eye(2)[words.T])[1][0]).argmax(1).numpy()
    assert (theirs == prove(trained.model).dfa.classify(words)).all()


def test_a_seed_reproduces_and_leaves_torch_alone():
    data, before = readings(300, 0), torch.get_rng_state()
    runs = [
        train.fit(
            data, recipe="stable", dependence=IID, seed=s, effort=0.01, initial_state="random"
        )
        for s in (1, 1, 2)
    ]
    first, again, other = (run.model.fingerprint() for run in runs)
    assert first == again != other and (torch.get_rng_state() == before).all()
    assert set(runs[0].model.weights["rnn.h0_l0"]) == {-1, 1}


def test_the_prior_sees_only_its_own_rows():
    data = readings(600, 0.1)
    prior = train.fit(data, recipe="stochastic", dependence=IID, **QUICK).model.prior
    x = np.where(prior.rows[:, None, None], data.x, 7.0)
    y = np.where(prior.rows, np.array(data.y.names)[data.y.codes], "low")
    model = train.fit(
        x, y, lengths=data.lengths, recipe="stochastic", dependence=IID, **QUICK
    ).model
    assert model.prior.width == prior.width
    assert all((model.prior.mean[name] == prior.mean[name]).all() for name in prior.mean)
    with pytest.raises(sc.NotApplicable, match="other data"):
        sc.certify(model, data, data="training", dependence=IID)
    with pytest.raises(sc.NotApplicable, match="start of the stream"):
        sc.certify(
            model, x, y, lengths=data.lengths, data="training", dependence=markov.from_kernel(U)
        )
    with pytest.raises(sc.InputError, match="these very data"):
        sc.certify(model, x, y, lengths=data.lengths, data="holdout")


@pytest.mark.parametrize(
    ("recipe", "dependence"),
    [
        ("stochastic", markov.from_kernel(U)),
        ("stochastic", markov.declared(gap=0.3)),
        ("stochastic", sc.Groups(np.arange(20_000) // 25)),
        ("quantised", markov.from_kernel(U)),
        ("l1", markov.from_kernel(U)),
    ],
)
def test_feed_forward_recipes_under_dependence(recipe, dependence):
    states = markov.from_kernel(U).simulate(20_000)
    points, y = (
        np.array([[1.0, -1], [-1, 1]]),
        states ^ (np.random.default_rng(1).random(20_000) < 0.1),
    )
    trained = train.fit(
        points[states], y, recipe=recipe, model="mlp", dependence=dependence, effort=0.1, hidden=4
    )
    clean = trained.model.errors(sample_of(trained.model, points[states], states)).mean()
    assert 0.1 + 0.8 * clean <= trained.certificate.bound < (0.45 if recipe == "l1" else 0.35)
    assert "data_free_prior" not in codes(trained.certificate)


def test_a_bare_gap_allows_a_learned_prior():
    """The best error is 8%."""
    rng, points = np.random.default_rng(17), np.random.default_rng(1).normal(size=(30, 4))
    path = markov.from_kernel(7 / 8 * np.eye(30) + 1 / 240).simulate(100_000, seed=rng)
    y = (points[path, 0] * points[path, 1] > 0) ^ (rng.random(len(path)) < 0.08)
    request = {"recipe": "stochastic", "model": "mlp", "dependence": markov.declared(gap=1 / 8)}
    assert 0.08 < train.fit(points[path], y, effort=0.3, **request).certificate.bound <= 0.11
    short = train.fit(points[path[:30_000]], y[:30_000], effort=0.01, **request)
    assert "data_free_prior" in codes(short) and short.model.prior.rows is None


def test_a_fitted_chain_does_not_choose_the_prior():
    path = markov.from_kernel([[0.95, 0.05], [0.05, 0.95]]).simulate(1000)
    request = {"recipe": "stochastic", "model": "mlp", "dependence": markov.from_trajectory(path)}
    with pytest.raises(sc.NotApplicable, match="more rows"):
        train.fit(path[:, None] * 1.0, path, effort=0.01, **request)
    named = train.fit(path[:, None] * 1.0, path, effort=0.01, prior="data-free", **request)
    assert named.model.prior.rows is None


def test_a_trained_prior_knows_how_its_rows_were_chosen():
    data, groups = readings(600, 0.1), sc.Groups(np.arange(600) // 3)
    for learned, other in ((IID, groups), (groups, IID)):
        model = train.fit(data, recipe="stochastic", dependence=learned, **QUICK).model
        with pytest.raises(sc.NotApplicable, match=r"Train (it )?again"):
            sc.certify(model, data, data="training", dependence=other)


def test_a_frozen_table_is_part_of_the_model_and_of_its_assumptions():
    x, y, models = np.arange(200)[:, None] % 7, np.arange(200) % 2, []
    for value in (1.0, 2.0):
        torch.manual_seed(0)
        table = nn.Embedding.from_pretrained(torch.tensor([[0.0]] * 7 + [[value]]))
        module = nn.Sequential(table, nn.Flatten(), nn.Linear(1, 2))
        options = {"prior": "data-free", "effort": 0.002, "draws": 200}
        models.append(train.fit_module(module, x, y, dependence=IID, **options).model)
    assert models[0].fingerprint() != models[1].fingerprint()
    again = sc.certify(models[0], x, y, data="training", dependence=IID)
    assert [a.code for a in again.assumptions].count("fresh_module") == 1


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru, self.norm, self.out = (
            nn.GRU(2, 4, batch_first=True),
            nn.LayerNorm(4),
            nn.Linear(4, 2),
        )

    def forward(self, x):
        return self.out(self.norm(self.gru(x)[0][:, -1]))


@pytest.mark.parametrize(
    "build",
    [
        Recurrent,
        lambda: nn.Sequential(nn.Conv1d(3, 2, 2), nn.Flatten(), nn.BatchNorm1d(2), nn.Linear(2, 1)),
    ],
)
def test_a_users_own_module(build):
    torch.manual_seed(0)
    rng, module = np.random.default_rng(0), build()
    x = rng.normal(size=(3000, 3, 2))
    clean, before = x[:, -1, 0] > 0, {k: v.clone() for k, v in module.state_dict().items()}
    trained = train.fit_module(
        module,
        x[:2000],
        (clean ^ (rng.random(3000) < 0.1))[:2000].astype(int),
        dependence=IID,
        effort=0.08,
        draws=1500,
    )
    risk = 0.1 + 0.8 * (trained.model.predict(x[2000:]) != clean[2000:]).mean()
    assert (
        risk <= trained.certificate.bound < 0.35 and trained.certificate.predictor == "randomised"
    )
    again = sc.certify(
        trained.model, x[2000:2050], clean[2000:2050], data="holdout", dependence=IID
    )
    assert all(
        "fresh_module" in [a.code for a in c.assumptions] for c in (trained.certificate, again)
    )
    assert all((value == before[key]).all() for key, value in module.state_dict().items())


@pytest.mark.parametrize("model", ["gru", "lstm"])
def test_gates_start_with_a_long_memory_on_long_sequences(model):
    torch.manual_seed(0)
    x = np.zeros((4, 40), int)
    x[1::2, 0] = 1
    data = Sequences.of(x, x[:, 0])
    blank = blank_net(data, model, 8, None, None)
    weights, sample = engine.initial_weights(blank, 1, "cpu"), blank.sample(data)

    def first_symbols_effect():
        return np.ptp(filled(blank, engine.member(weights, 0)).run(sample), axis=0).max()

    assert first_symbols_effect() < 1e-5
    engine.remember_for(blank, weights, sample.lengths)
    assert first_symbols_effect() > 1e-4


def test_the_plain_functions():
    assert train.saturation_penalty(
        torch.tensor([0.0, -2, 5, 1]), mask=torch.tensor([1, 1, 1, 0])
    ) == pytest.approx(10 / 3)
    weight = nn.Parameter(torch.diag(torch.tensor([3.0, -0.5])))
    train.project_spectral_norm(weight, 0.8)
    assert weight.detach().numpy() == pytest.approx(np.diag([0.8, -0.5]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "fast"}, "Choose one of"),
        ({"recipe": "saturated", "model": "gru"}, "rnn"),
        ({"dependence": None}, "never assumed"),
        ({"device": "abacus"}, "device"),
        ({"hidden": 10**5}, "limit"),
        ({"prior": "learned"}, "Only the stochastic"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(sc.InputError, match=message):
        train.fit(readings(50, 0), **{"recipe": "quantised", "dependence": IID, **options})
