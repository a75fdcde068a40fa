"""Every term of a bound from training data, against a value worked out here by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, special

import seqcert as sc
from seqcert import markov
from seqcert.nets.architecture import Architecture
from seqcert.nets.lattice import Lattice, Scaling
from seqcert.nets.net import Net
from seqcert.nets.randomised import Prior, RandomisedNet

from stored_inputs import ROWS, SIGN, trained, with_prior
from support import IID, NET_B, LaidOut, U, all_words

GRID = math.log(96 * 64)
BIASED = Net({"fc.weight": np.full((1, 1), 2, "f4"), "fc.bias": np.zeros(1, "f4")}, Architecture())


def kl_inverse(mean, cost):
    def excess(p):
        return special.rel_entr(mean, p) + special.rel_entr(1 - mean, 1 - p) - cost

    return optimize.brentq(excess, mean, 1 - 1e-12)


def certify(inputs, **options):
    return sc.certify(**inputs, data="training", **options)


def around(net, prior_width=1.0, scaling=None):
    spread = {name: np.full_like(w, 0.5) for name, w in net.weights.items()}
    zero = {name: np.zeros_like(w) for name, w in net.weights.items()}
    return RandomisedNet(net, spread, Prior(zero, dict.fromkeys(zero, prior_width)), scaling)


def test_a_data_free_prior_pays_for_everything_it_chose():
    scaling = Scaling(exponents=(-1,), shifts=(0,))
    certificate = certify(trained(IID, around(BIASED, scaling=scaling)))
    terms = certificate.terms
    nats = {
        "KL": 2 * (math.log(2) + 0.25 / 2 - 0.5) + 2**2 / 2,
        "prior widths": 2 * math.log(64),
        "input scaling": math.log(2 * 9 * 3),
        "PAC-Bayes constant": math.log(2 * math.sqrt(3000)),
    }
    assert terms["nats"] == pytest.approx(nats) and terms["draws"] == 150_000
    sampled = kl_inverse(terms["mean"], math.log(1 / 0.01) / 150_000)
    cost = sum(nats.values()) + math.log(1 / 0.04)
    assert certificate.bound == pytest.approx(kl_inverse(sampled, cost / 3000))


def test_the_draws_measure_the_posterior_and_not_its_mean():
    inputs = trained(IID, around(SIGN))
    noise, flips = (SIGN.predict(inputs["x"]) != inputs["y"]).mean(), special.ndtr(-2)
    assert certify(inputs).terms["mean"] == pytest.approx(
        noise + flips * (1 - 2 * noise), abs=0.002
    )


def test_draws_weight_groups_equally():
    sizes = [1] * 1000 + [2000]
    groups = sc.Groups(np.repeat(np.arange(1001), sizes))
    inputs = {
        "x": np.ones((3000, 1)),
        "y": np.repeat([0] * 1000 + [1], sizes),
        "dependence": groups,
    }
    for model in (BIASED, around(BIASED)):
        assert certify({"model": model, **inputs}).terms["mean"] > 0.98


def test_a_prior_that_could_hide_the_data_is_refused():
    off_grid, centred = around(SIGN, 0.9), around(SIGN)
    centred = replace(centred, prior=replace(centred.prior, mean=SIGN.weights))
    for model in (off_grid, centred):
        with pytest.raises(sc.NotApplicable, match="data-free"):
            certify(trained(IID, model))


def test_the_rows_of_a_learned_prior_do_not_count():
    inputs = with_prior(IID, ROWS % 3 == 0)
    assert certify(inputs).terms["count"] == 2000
    with pytest.raises(sc.NotApplicable, match="other data"):
        certify({**inputs, "y": 1 - inputs["y"]})


def test_a_lattice_pays_for_its_grid_and_its_scaling():
    lattice = Lattice(
        steps=dict.fromkeys(BIASED.weights, 4), scaling=Scaling(exponents=(1,), shifts=(0,))
    )
    nats = certify(trained(IID, replace(BIASED, lattice=lattice)), method="lattice").terms["nats"]
    widths = 2 ** (4 - np.arange(64) / 4)
    masses = [special.ndtr((j + 0.5) / widths) - special.ndtr((j - 0.5) / widths) for j in (4, 0)]
    assert nats == pytest.approx(
        {
            "weights": -math.log((masses[0] * masses[1]).max()),
            "steps and prior widths": GRID + math.log(3),
            "input scaling": math.log(2 * 9 * 3),
        }
    )


def test_the_repaired_bound_is_a_posterior_on_a_grid():
    net, words = NET_B.to_net(), all_words(8)
    inputs = {"model": net, "x": words, "y": net.predict(words), "dependence": IID}
    nats = certify(inputs, method="perturbation").terms["nats"]
    assert [nats["noise and prior width"], nats["PAC-Bayes constant"]] == [GRID, math.log(32)]


def test_a_margin_bound_pays_for_its_margin_and_norms():
    certificate = certify(trained(IID), method="margin")
    # The norm 1 rounds up to 2^(1/16) and the bias 0 to 2^(-127/16).
    norms = math.log(1.5 * 2 * 3) + math.log(1.5 * 128 * 129)
    nats = {"learned norms": norms, "choice of margin": math.log(41)}
    complexity = 2 * (2 ** (1 / 16) + 2 ** (-127 / 16)) / math.sqrt(3000)
    deviation = math.sqrt(2 * (sum(nats.values()) + math.log(20)) / 3000)
    assert certificate.terms["nats"] == pytest.approx(nats)
    assert certificate.bound == pytest.approx(certificate.empirical + complexity + deviation)


def test_a_tie_is_an_error():
    inputs = {"model": SIGN, "x": np.zeros((100, 1)), "y": ROWS[:100] % 2, "dependence": IID}
    assert (
        certify(inputs, method="counting").bound == sc.certify(**inputs, data="holdout").bound == 1
    )


def test_coupling_adds_the_rows_that_may_differ():
    certificate = certify(trained(markov.declared(beta={5: 1.05e-4})), method="counting")
    slack = 31 / 3000  # floor(3000 beta / 0.01)
    assert certificate.budget == pytest.approx({"coupling": 0.01, "counting": 0.04})
    cost = (32 * math.log(2) + math.log(1 / 0.04)) / 600
    assert certificate.bound == pytest.approx(kl_inverse(certificate.empirical + slack, cost))


def test_a_code_under_mixing_pays_a_union_bound_and_a_posterior_more():
    layout = LaidOut(markov.declared(gap=0.1), 20_000, 0.0125)
    assert layout.rule(0, {"": 12}).value() == pytest.approx(0.00819, abs=1e-5)
    assert layout.rule(0, {"": 12}, posterior=True).value() == pytest.approx(0.0110, abs=1e-4)
    fitted = markov.from_trajectory(markov.from_kernel(U).simulate(20_000))
    assert set(LaidOut(fitted, 20_000, 0.05).rule(0, {"": 12}).nats) == {"", "choice of lag"}


class TestAPriorUnderABareGap:
    BITS = 32 + 64 + 50  # one mean, one width and one feature's scaling

    @pytest.mark.parametrize("window", [1, 5])
    def test_the_gap_pays_for_every_value_that_it_could_take(self, window):
        certificate = certify(with_prior(markov.declared(gap=0.25).windowed(window), ROWS < 500))
        gap = certificate.terms["skipped"] - 500
        needed = (self.BITS * math.log(2) / 2 - math.log(2 * 0.0025)) / -math.log(0.75)
        assert certificate.budget["gap"] == pytest.approx(0.0025)
        assert needed <= gap - (window - 1) < needed * (1.01 if window == 1 else 1.6)

    def test_it_reaches_nothing_that_needs_beta(self):
        for dependence in (markov.declared(gap=0.25, stationary=False), markov.declared(gap=0.01)):
            with pytest.raises(sc.NotApplicable, match="least_mass"):
                certify(with_prior(dependence, ROWS < 500))
        with pytest.raises(sc.NotApplicable, match="least_mass"):
            sc.bounds.theorem_p(np.zeros(3000), 0, markov.declared(gap=0.25), prefix=500)

    @pytest.mark.parametrize("states", [2, 16, 64])
    def test_it_hides_a_prior_that_remembers_the_last_state(self, states):
        """That prior is as far from independent of the later rows as the chain's beta says."""
        chain = markov.from_kernel(0.8 * np.eye(states) + 0.2 / states).source
        layout = LaidOut(markov.declared(gap=0.2), 3000, 0.05, ROWS < 500, math.log(states))
        assert (
            0.1 * layout.budget.ledger["gap"]
            < chain.beta(layout.layout.skipped - 500)
            <= layout.budget.ledger["gap"]
        )
