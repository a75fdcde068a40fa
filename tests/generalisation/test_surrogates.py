"""Bounds through a twin or an automaton: what they count, and what must not leak into them."""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import seqcert as sc
from seqcert.automata import sample_words, tomita
from seqcert.generalisation.surrogates import automaton
from seqcert.generalisation.surrogates.rows import plain
from seqcert.inequalities.rules import Binomial, Joint
from seqcert.nets.predictor import Predictor
from seqcert.nets.sequences import Sample, Sequences, class_indices

from stored_inputs import SIGN
from support import DEMO_NET, IID, assert_covers, codes, golden, shared

certify = partial(sc.certify, data="training", dependence=IID)
NET = sc.load(DEMO_NET)  # Tomita 4


class Scoring(Predictor):
    """Any function from rows to two scores."""

    classes, warnings = None, ()

    def __init__(self, function):
        self.function = function

    def sample(self, data):
        lengths = np.full(len(data), data.x.shape[1]) if data.lengths is None else data.lengths
        return Sample(data.x, lengths, class_indices(data.y, None, 2)[0])

    def run(self, sample, seed=0):
        return self.function(sample.x)

    def describe(self):
        return "a function"

    fingerprint = describe


def words(count, seed, length=12):
    return sample_words(tomita(4), count, length, balanced=False, seed=seed)


def points(count, seed):
    x = np.random.default_rng(seed).normal(size=(count, 1))
    return x, (x[:, 0] > 0).astype(int)


def above(cut):
    """A fit function whose twin ignores its rows."""
    return lambda x, y: lambda inputs: (inputs[:, 0] > cut).astype(int)


def lookup(x, y):
    known = {row.tobytes(): label for row, label in zip(x, y, strict=True)}
    return lambda inputs: np.array([known.get(row.tobytes(), 0) for row in inputs])


def counts(certificate):
    return [certificate.evidence[k] for k in ("errors", "scored", "disagreements", "unlabelled")]


def status(certificate):
    return {item.code: item.status for item in certificate.assumptions}


X, Y = points(1000, 0)
U = points(500, 1)[0]


def test_tables_give_the_golden_value():
    (x, y), (u, answers) = points(8000, 0), points(2992, 1)
    first = np.where(np.arange(8000) % 2, y ^ (np.arange(8000) % 400 == 1), np.nan)
    second = answers ^ (np.arange(2992) % 176 == 0)
    certificate = certify(answers, x, y, unlabelled=u, twin=(first, second))
    assert counts(certificate) == [20, 4000, 17, 2992] and certificate.bound == golden(0.0148763)
    assert (certificate.method, certificate.basis, certificate.n) == ("twin", "proved", 8000)
    assert status(certificate)["twin"] == "declared" and not certificate.warnings
    for text in (str(certificate), sc.report.to_html(certificate)):
        assert "20 of 4,000 labelled rows" in text and "17 of 2,992 unlabelled inputs" in text
        assert "hold-out is tighter" in text


def test_a_twin_is_fitted_on_half_of_the_rows_and_scored_on_the_others():
    given, asked = [], []

    def fit(x, y):
        given.append(x[:, 0])
        assert ((x[:, 0] > 0) == y).all()
        return lambda inputs: asked.append(inputs[:, 0]) or (inputs[:, 0] > 0.1).astype(int)

    certificate = certify(SIGN, X, Y, unlabelled=U, twin=fit)
    (fitted,), (scored, inputs) = given, asked
    assert len(fitted) == 500 and sorted([*fitted, *scored]) == sorted(X[:, 0])
    k, d = (int(((values > 0) & (values <= 0.1)).sum()) for values in (scored, inputs))
    assert counts(certificate) == [k, 500, d, 500] and min(k, d) > 5
    parts = (Binomial(errors=errors, trials=500, failure_probability=0.025) for errors in (k, d))
    assert certificate.bound == pytest.approx(Joint(parts=tuple(parts)).value())
    certify(SIGN, -X, 1 - Y, unlabelled=U, twin=fit)
    assert (given[1] == -fitted).all()  # the labels do not choose the rows
    assert certify(SIGN, X, Y, unlabelled=U, twin=fit, candidates=4).bound > certificate.bound


def test_a_tie_or_a_broken_score_is_a_disagreement():
    def scores(x):
        tied, broken = x[:, 0] < -1, x[:, 0] > 1
        return np.column_stack([0 * x, np.where(tied, 0, np.where(broken, np.inf, x[:, 0]))])

    certificate = certify(Scoring(scores), X, Y, unlabelled=U, twin=above(0))
    assert counts(certificate) == [0, 500, int((abs(U) > 1).sum()), 500]


def test_no_class_does_not_agree_with_no_class():
    unknown = np.where(U[:, 0] > 1, 7, U[:, 0] > 0)
    first = np.where(np.arange(1000) % 2, Y, np.nan)
    certificate = certify(unknown, X, Y, unlabelled=U, twin=(first, unknown))
    assert counts(certificate)[2] == (U > 1).sum()


def coin_flips(rows=400):
    """The memoriser is perfect on its rows, and wrong on half of all others."""
    rng = np.random.default_rng(0)
    x, u = rng.integers(2, size=(rows, 24)), rng.integers(2, size=(300, 24))
    y = rng.integers(2, size=rows)
    answer = lookup(x, y)
    return Scoring(lambda rows: np.eye(2)[answer(rows)]), x, y, u


@pytest.mark.parametrize(
    "dependence", [IID, "groups", sc.markov.from_kernel([[0.6, 0.4], [0.4, 0.6]])]
)
@pytest.mark.parametrize("route", ["default", "twin", "own", "dfa-surrogate", "drawn", "table"])
def test_a_memoriser_of_coin_flips_gets_at_least_a_half(route, dependence):
    # The search for an automaton is slow to give up on many rows.
    model, x, y, u = coin_flips(400 if route in ("twin", "own") else 60)
    options = {"unlabelled": u, "dependence": dependence}
    if dependence == "groups":
        options["dependence"] = sc.Groups(np.arange(len(y)) // 2)
        options |= {} if route == "drawn" else {"unlabelled_groups": 400 + np.arange(300) // 2}
    options |= {
        "twin": {"method": "twin"},
        "own": {"twin": lookup},
        "dfa-surrogate": {"method": "dfa-surrogate"},
        "drawn": {"unlabelled": None, "draw_words": 2000},
    }.get(route, {})
    assert (model.predict(x) == y).all()
    certificate = certify(model.predict(u) if route == "table" else model, x, y, **options)
    assert certificate.bound >= 0.5 and "vacuous" in codes(certificate)


def test_a_memoriser_cannot_be_its_own_twin():
    model, x, y, u = coin_flips()
    for twin in (lambda x, y: model, lambda x, y: model.predict, model.predict):
        with pytest.raises(sc.InputError, match="cannot be the model"):
            certify(model, x, y, unlabelled=u, twin=twin)
    with pytest.raises(sc.InputError, match="must be missing"):
        certify(model, x, y, unlabelled=u, twin=(model.predict(x), model.predict(u)))
    disguised = certify(model, x, y, unlabelled=u, twin=lambda x, y: lambda v: model.predict(v))
    assert "twin_repeats_model" in codes(disguised) and status(disguised)["twin"] == "declared"


def test_a_memoriser_that_runs_itself_is_not_fitted_again():
    from sklearn.neighbors import KNeighborsClassifier

    _, x, y, u = coin_flips()
    model, labels = KNeighborsClassifier(1), np.array(["heads", "tails"])[y]
    run = partial(certify, model.fit(x, labels), x, labels, unlabelled=u)
    assert run(twin=KNeighborsClassifier(1).fit).bound >= 0.5
    with pytest.raises(sc.InputError, match="cannot be the model"):
        run(twin=model.fit)
    assert (model.predict(x) == labels).all()


def test_training_rows_as_inputs_are_warned_of_but_natural_repeats_are_not():
    model, x, y, u = coin_flips()
    for inputs in (x, np.vstack([x[:30], u])):
        certificate = certify(model, x, y, unlabelled=inputs, twin=lookup)
        assert "unlabelled_seen" in codes(certificate) and certificate.bound >= 0.5
    for seed in range(5):
        (x, y), u = words(2000, seed), words(1000, 10 + seed)[0]
        assert not codes(certify(NET, x, y, unlabelled=u, twin=lookup)) & {
            "unlabelled_seen",
            "unlabelled_unlike",
        }


def test_the_automaton_is_paid_for_and_owes_nothing_to_the_inputs():
    (x, y), u = words(2000, 0), words(1000, 1)[0]
    certificate, other = (
        certify(NET, x, y, unlabelled=inputs, method="dfa-surrogate") for inputs in (u, u[:100])
    )
    assert certificate.evidence["surrogate"] == other.evidence["surrogate"]
    assert counts(certificate) == [0, 2000, 0, 1000] and 0.005 < certificate.bound < 0.015
    assert certificate.terms["parts"][0]["nats"] == {
        "automaton": pytest.approx(np.log(20 * 4**8 * 2**4 / 6))
    }
    assert "The surrogate automaton" in sc.report.to_html(certificate)


def test_the_model_is_asked_where_the_labels_give_no_automaton(monkeypatch):
    trivial = sc.automata.DFA(start=0, next=((0, 0),), label=(0,))
    monkeypatch.setattr(automaton, "learn_dfa", lambda *_, **sizes: trivial)
    (x, y), u = words(1500, 0), words(1000, 1)[0]
    y ^= np.random.default_rng(1).random(1500) < 0.05
    asking, table = (
        certify(model, x, y, unlabelled=u, method="dfa-surrogate")
        for model in (NET, NET.predict(u))
    )
    assert 0.05 < asking.bound < 0.12 and table.bound > 0.5


def test_an_automatic_choice_is_paid_for():
    import sklearn  # noqa: F401

    (x, y), u = words(1000, 0), words(1000, 1)[0]
    chosen = certify(NET, x, y, unlabelled=u)
    assert chosen.budget == pytest.approx({"dfa-surrogate": 0.025, "twin": 0.025})
    alone = partial(certify, NET, x, y, unlabelled=u, method=chosen.method)
    assert alone().bound < chosen.bound == pytest.approx(alone(confidence=0.975).bound)
    assert certify(SIGN, X, Y, unlabelled=U).budget == pytest.approx({"twin": 0.05})


def test_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(sc.InputError, match=r"pip install '\.\[twin\]'"):
        certify(SIGN, X, Y, unlabelled=U)
    certificate = certify(NET, *words(1000, 0), draw_words=1000)
    assert certificate.method == "dfa-surrogate" and "twin_unavailable" in codes(certificate)


def ragged(count, seed):
    rng = np.random.default_rng(seed)
    x = ["".join(rng.choice(list("abc"), rng.integers(4, 12))) for _ in range(count)]
    return x, np.array(["yes" if "ab" in word else "no" for word in x])


def series(count, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=count)
    return [rng.normal(label, 0.3, (rng.integers(5, 15), 2)) for label in y], y


def unlike_scales(count, seed):
    x = np.random.default_rng(seed).normal(size=(count, 3)) * [1, 1, 1000]
    y = (x[:, 0] > 0).astype(int)
    x[::7, 1] = np.nan
    return x, y


def measurements(count, seed):
    x = np.random.default_rng(seed).integers(1000, size=(count, 2))
    return x, (x[:, 0] > x[:, 1]).astype(int)


def tokens(count, seed, steps=3, symbols=9):
    rng = np.random.default_rng(seed)
    x = rng.integers(symbols, size=(count, steps))
    x[:, :3] = rng.integers(9, size=(count, 3))
    return x, x[:, 1] % 2


@pytest.mark.parametrize(
    ("make", "encoding"),
    [
        (ragged, "4-grams"),
        (series, "values"),
        (unlike_scales, "values"),
        (measurements, "values"),
        (tokens, "one-hot"),
        (partial(tokens, steps=9, symbols=300), "one-hot"),
    ],
)
def test_the_default_twin_suits_the_inputs(make, encoding):
    (x, y), (u, answers) = make(800, 0), make(400, 1)
    certificate = certify(answers, x, y, unlabelled=u, method="twin")
    assert encoding in certificate.evidence["surrogate"]["name"] and certificate.bound < 0.12
    assert not certificate.contradicted and sc.check(certificate, answers, x, y, unlabelled=u)


def test_a_fit_function_gets_words_and_labels_as_they_were_given():
    (x, y), (u, answers) = ragged(300, 0), ragged(200, 1)

    def fit(strings, labels):
        assert set(zip(strings, labels, strict=True)) < set(zip(x, y, strict=True))
        return lambda strings: ["yes" if "ab" in word else "no" for word in strings]

    u[0] = "zab"  # so the two have other alphabets
    answers[0] = "yes"
    assert counts(certify(answers, x, y, unlabelled=u, twin=fit)) == [0, 150, 0, 200]


def test_a_word_that_the_automaton_cannot_read_is_a_disagreement():
    (x, y), (u, answers) = ragged(1000, 0), ragged(300, 1)
    u[::60] = [f"{word}z" for word in u[::60]]
    certificate = certify(answers, x, y, unlabelled=u, method="dfa-surrogate")
    assert counts(certificate) == [0, 1000, 5, 300]


def test_words_in_any_form_give_one_bound():
    (x, y), u = words(1000, 0), words(500, 1)[0]
    lengths, own = (np.random.default_rng(2).integers(8, 13, n) for n in (1000, 500))
    y = tomita(4).classify(x, lengths=lengths)

    def strings(rows, sizes):
        return ["".join(map(str, row[:size])) for row, size in zip(rows, sizes, strict=True)]

    bound = partial(certify, NET, y=y, method="dfa-surrogate")
    certificates = [
        bound(x=x, lengths=lengths, unlabelled=u, unlabelled_lengths=own),
        bound(x=x, lengths=lengths, unlabelled=strings(u, own)),
        bound(x=strings(x, lengths), unlabelled=u, unlabelled_lengths=own),
        bound(x=np.eye(2)[x], lengths=lengths, unlabelled=np.eye(2)[u], unlabelled_lengths=own),
    ]
    assert all(counts(certificate) == [0, 1000, 0, 500] for certificate in certificates)
    drawn = bound(x=np.eye(2)[x], lengths=lengths, draw_words=3000)
    assert counts(drawn) == [0, 1000, 0, 3000] and "lengths_assumed" in codes(drawn)


def test_the_models_own_class_order_is_followed():
    named = replace(SIGN, classes=("low", "high"))
    labels = np.array(["low", "high"])

    def fit(x, y):
        return lambda inputs: labels[(inputs[:, 0] > 0).astype(int)]

    assert counts(certify(named, X, labels[Y], unlabelled=U, twin=fit)) == [0, 500, 0, 500]
    swapped = certify(replace(named, classes=("high", "low")), X, labels[Y], unlabelled=U, twin=fit)
    assert swapped.bound == 1 and "order of its classes" in str(swapped)


def test_inputs_from_another_law_contradict_the_certificate():
    x, y = words(2000, 0)
    biased = (np.random.default_rng(0).random((2000, 12)) < 0.6).astype(int)
    for what, certificate in {
        "lengths": certify(NET, x, y, unlabelled=words(500, 1, 9)[0], twin=lookup),
        "symbols": certify(NET, biased, tomita(4).classify(biased), draw_words=5000, twin=lookup),
        "feature 1": certify(SIGN, X, Y, unlabelled=U + 1, twin=above(0)),
    }.items():
        assert certificate.contradicted and not certificate.meets(0.99) and sc.check(certificate)
        assert status(certificate)["same_law"] == "contradicted" and what in str(certificate)


def test_inputs_that_cluster_contradict_independence():
    certificate = certify(SIGN, X, Y, unlabelled=np.repeat(U[:100], 10, axis=0), twin=above(0.3))
    assert status(certificate)["dependence"] == "contradicted"


STICKY = sc.markov.from_kernel(0.9 * np.eye(10) + 0.01)


def drawn_under(kind, rng, rows=3000):
    """States 0 to 9, equally likely, in runs of about ten unless they are independent."""
    if kind == "mixing":
        states, options = STICKY.simulate(2 * rows, seed=rng), {"dependence": STICKY}
    elif kind == "groups":
        ids = np.arange(2 * rows) // 20
        states = rng.integers(10, size=len(ids))[ids]
        options = {"dependence": sc.Groups(ids[:rows]), "unlabelled_groups": ids[rows:]}
    else:
        states, options = rng.integers(10, size=2 * rows), {}
    x, u = np.split(states[:, None] + 0.0, 2)
    # The twin errs in state 5, and the model in 5 and 6: the two parts add up to its error of 20%.
    inputs = (u[:, 0] > 6.5).astype(int), x, (x[:, 0] > 4.5).astype(int)
    return partial(certify, *inputs, unlabelled=u, twin=above(5.5)), options


@pytest.mark.parametrize("kind", ["independent", "groups", "mixing"])
def test_coverage_where_the_two_parts_add_up_exactly(kind):
    rng, bounds, naive = np.random.default_rng(0), [], []
    for _ in range(100):
        run, options = drawn_under(kind, rng)
        certificate = run(**options)
        bounds.append(certificate.bound)
        k, m, d, n = counts(certificate)
        parts = (
            Binomial(errors=e, trials=t, failure_probability=0.025) for e, t in ((k, m), (d, n))
        )
        naive.append(Joint(parts=tuple(parts)).value())
    assert certificate.terms["rule"] == ("joint" if kind == "independent" else "halves")
    assert_covers(sum(bound < 0.2 for bound in bounds), 100)
    assert np.median(bounds) < 0.5
    assert kind == "independent" or sum(bound < 0.2 for bound in naive) > 10


def test_groups_are_split_whole_and_the_inputs_need_new_ones():
    ids, seen = np.arange(1000) // 10, []
    x = np.column_stack([X, ids % 100 / 100])
    u = np.column_stack([U, np.arange(500) // 5 / 100])
    run = partial(certify, (U[:, 0] > 0).astype(int), x, Y, unlabelled=u, dependence=sc.Groups(ids))
    new = 100 + np.arange(500) // 5
    certificate = run(unlabelled_groups=new, twin=lambda x, y: seen.append(x) or above(0.1)(x, y))
    assert set(np.unique(seen[0][:, 1], return_counts=True)[1]) == {10}
    assert [sum(part["repeats"]) for part in certificate.terms["parts"]] == [50, 100]
    for error, message, options in [
        (sc.InputError, "need their groups", {}),
        (sc.InputError, "both have 99", {"unlabelled_groups": new - 1.0}),
        (sc.InputError, "not that of groups", {"unlabelled_groups": new, "dependence": IID}),
        (sc.NotApplicable, "equally", {"dependence": sc.Groups(ids, weighting="size")}),
    ]:
        with pytest.raises(error, match=message):
            run(twin=above(0), **options)
    with pytest.raises(sc.NotApplicable, match="part of a group"):
        run(unlabelled_groups=new, twin=(np.where(np.arange(1000) % 2, Y, np.nan), U[:, 0] > 0))


@pytest.mark.parametrize(
    ("mixing", "cost"),
    [
        (sc.markov.declared(mixing_time=2), "gap"),
        (sc.markov.declared(gap=0.5, least_mass=0.01, stationary=False), "gap"),
        (sc.markov.declared(beta=lambda lag: 0.3**lag), "coupling"),
        (IID.windowed(5), "gap"),
    ],
)
def test_a_stream_is_split_by_time_with_a_gap_before_each_part(mixing, cost):
    seen = []
    run = partial(certify, SIGN, X, Y, unlabelled=U, dependence=mixing)
    certificate = run(twin=lambda x, y: seen.append(x) or above(0.1)(x, y))
    assert (seen[0] == X[:500]).all() and certificate.bound < 0.6
    assert certificate.budget[cost] > 0 and sum(certificate.budget.values()) == pytest.approx(0.05)
    for part in certificate.terms["parts"]:
        assert part["skipped"] > 0 and mixing.beta(part["skipped"]) <= certificate.budget[cost] / 2
    assert sc.check(certificate, SIGN, X, Y, unlabelled=U, dependence=mixing)
    with pytest.raises(sc.NotApplicable, match="fitted on its start"):
        run(twin=(np.where(np.arange(1000) % 2, Y, np.nan), U[:, 0] > 0))


def test_a_fitted_chain_is_paid_for_in_both_parts():
    rng = np.random.default_rng(0)
    x, u = rng.choice([-1.0, 1.0], (2, 4000, 1))
    fitted = sc.DependenceSpec(markov_order=1)
    certificate = certify(SIGN, x, x[:, 0] > 0, unlabelled=u, twin=above(0), dependence=fitted)
    assert certificate.budget["fitted chain"] == pytest.approx(0.01) and certificate.bound < 0.05
    assert sc.check(certificate, SIGN, x, x[:, 0] > 0, unlabelled=u).passed


@pytest.mark.parametrize("kind", ["groups", "mixing"])
def test_an_automaton_under_dependence(kind):
    (x, y), u = words(2000, 0), words(1000, 1)[0]
    options = {"dependence": sc.markov.declared(mixing_time=1), "unlabelled": u}
    if kind == "groups":
        ids = np.arange(3000) // 4
        options |= {"dependence": sc.Groups(ids[:2000]), "unlabelled_groups": ids[2000:]}
    certificate = certify(NET, x, y, method="dfa-surrogate", **options)
    independent = certify(NET, x, y, method="dfa-surrogate", unlabelled=u)
    assert certificate.terms["rule"] == "halves" and 2 * independent.bound < certificate.bound < 0.2
    assert sc.check(certificate, NET, x, y, **options).passed


def test_with_no_declaration_it_is_an_estimate():
    certificate = certify(SIGN, X, Y, unlabelled=U, twin=above(0.1), dependence=None)
    assert certificate.basis == "estimate" and sc.check(certificate, SIGN, X, Y, unlabelled=U)
    with pytest.raises(sc.InputError, match="never assumed"):
        certify(NET, *words(500, 0), draw_words=500, method="dfa-surrogate", dependence=None)


@pytest.mark.parametrize(
    ("error", "message", "changes"),
    [
        (sc.InputError, "either `unlabelled=` or", {"unlabelled": None}),
        (sc.InputError, "either `unlabelled=` or", {"draw_words": 5}),
        (sc.InputError, "data='training'", {"data": "holdout"}),
        (sc.InputError, "twin, dfa-surrogate", {"method": "cell"}),
        (sc.InputError, "Drop one", {"method": "dfa-surrogate"}),
        (sc.InputError, "one form", {"unlabelled": np.ones((9, 3))}),
        (sc.InputError, "one form", {"unlabelled": ["ab", "c"]}),
        (sc.InputError, "In `unlabelled=`", {"unlabelled": np.ones(9)}),
        (sc.InputError, "no true labels", {"y": None}),
        (sc.InputError, "one answer for each", {"model": Y}),
        (sc.InputError, "no class in common", {"model": np.full(500, 0.3)}),
        (sc.InputError, "missing value", {"model": [None, *Y[:499]]}),
        (sc.InputError, "two tables", {"twin": 3}),
        (sc.InputError, "failed to fit: ZeroDivisionError", {"twin": lambda x, y: 1 / 0}),
        (sc.InputError, "failed to predict", {"twin": lambda x, y: None}),
        (sc.InputError, "not scores", {"twin": lambda x, y: lambda v: np.hstack([v, v])}),
        (sc.InputError, "whole number", {"unlabelled": None, "draw_words": 0}),
        (sc.NotApplicable, "needs words", {"unlabelled": None, "draw_words": 9}),
        (sc.NotApplicable, "needs words", {"twin": None, "method": "dfa-surrogate"}),
        (sc.NotApplicable, "gap alone", {"dependence": sc.markov.declared(gap=0.5)}),
        (sc.NotApplicable, "No labelled rows", {"x": X[:1], "y": Y[:1]}),
    ],
)
def test_refusals(error, message, changes):
    given = {"model": SIGN, "x": X, "y": Y, "unlabelled": U, "twin": above(0)}
    with pytest.raises(error, match=message):
        certify(**{**given, **changes})


def test_ignored_rows_are_refused_since_the_inputs_cannot_leave_them_out(tmp_path):
    np.savez(tmp_path / "rows.npz", x=X, y=np.where(X[:, 0] > 1, -1, Y))
    rows = sc.read_sequences(tmp_path / "rows.npz", ignore=-1)
    with pytest.raises(sc.NotApplicable, match="`ignore=`"):
        certify(SIGN, rows, unlabelled=U, twin=above(0))


def test_a_vacuous_bound_from_weights_points_here():
    certificate = certify(NET, *words(100, 0), method="counting")
    assert "`unlabelled=`" in next(w.message for w in certificate.warnings if w.code == "vacuous")


def test_a_third_party_net():
    net = sc.load(shared("tomita/tomita3_gru_1_20_1_gpu.pt"))
    x, y = sample_words(tomita(3), 20_000, 18, balanced=False)
    certificate = certify(net, x, y, draw_words=100_000, method="dfa-surrogate")
    assert 2 / 2**18 < certificate.bound < 0.0013 and not certificate.contradicted


def test_drawn_words_weight_groups_as_the_claim_does():
    sizes = np.where(np.arange(300) % 10 < 3, 1, 30)
    ids = np.repeat(np.arange(300), np.random.default_rng(0).permutation(sizes))
    lengths = np.where(np.bincount(ids)[ids] == 1, 5, 10)
    x = np.random.default_rng(0).integers(2, size=(len(ids), 10))

    def wrong_when_short(x, lengths):
        return x[:, 0] ^ (lengths == 5)

    options = {"dependence": sc.Groups(ids), "method": "dfa-surrogate", "draw_words": 5000}
    assert certify(wrong_when_short, x, x[:, 0], lengths=lengths, **options).bound > 0.3


def test_a_row_is_read_alike_in_any_batch():
    x = np.array([[1, 2, np.nan], [0.5, 2, np.nan]])
    assert [plain(Sequences(rows)).lengths[0] for rows in (x, x[:1], x[1:])] == [2, 2, 3]


def test_numbered_columns_in_another_order_and_the_models_own_fit_are_refused():
    import pandas as pd
    from sklearn.neighbors import KNeighborsClassifier

    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)))
    model = KNeighborsClassifier(1).fit(frame, y := frame[0] > 0)
    with pytest.raises(sc.InputError, match="in the same order"):
        certify(model, frame, y, unlabelled=frame[[1, 0]] + 1)
    with pytest.raises(sc.InputError, match="cannot be the model"):
        certify(model.predict, frame, y, unlabelled=frame + 1, twin=model.fit)
