import math

import numpy as np
import pytest

import seqcert as sc
from seqcert.published import mitarchuk, truong

from support import GOLDEN_WORD, NET_A, NET_B, golden

MARGINS = np.repeat([-0.2, 0.3, 0.9], [5, 10, 85])
CHAIN = truong.Setting(10**6, 0.7, 8.265625, math.sqrt(0.5), deltas=(1, 0.5, 0.25, 0.125))
LAYERS = [(1, 1.5), (1, 2)]
RANDOM = MARGINS[:, None] + [0.1, -0.1]


def setting(srn):
    return mitarchuk.Setting(srn, 20_000, 1, 1, srn.margin_loss(GOLDEN_WORD, [0], 1))


def terms(value, *names):
    return [value.terms[name] for name in names] + [value.value]


def test_golden_recurrent_values():
    assert np.arctanh(NET_A.outputs(GOLDEN_WORD))[0] == golden([1.31770, -0.681212])
    assert [mitarchuk.C0, NET_A.recurrent_norm, NET_B.squared_norm] == golden(
        [0.00826093, 0.512948, 111.56]
    )
    assert terms(mitarchuk.stable(setting(NET_A)), "C", "G") == golden([2.05317, 6.99691, 205.939])
    saturated = mitarchuk.saturated(setting(NET_B), beta=0.99)
    assert terms(saturated, "z", "Delta", "Nabla", "C", "E", "G") == golden(
        [0.474427, 0.523557, 0.332662, 3.08288, 0.107906, 10.0045, 876.101]
    )
    windowed = mitarchuk.desynchronised(setting(NET_B), beta=0.99, window=2)
    assert terms(windowed, "z", "Delta", "Nabla", "C", "alpha", "capped_margin", "G") == golden(
        [0.881917, 0.143066, 0.243187, 2.5, 0.00869796, 0.146126, 10.5, 7660.40]
    )
    assert "erratum E1" in windowed.errata and "NOT a certificate" in str(windowed)


def test_lemma_and_backbone():
    expected = 0.15 + 4 * math.sqrt((20 + math.log(6 * 1001 / 0.05)) / 1000)
    assert mitarchuk.lemma_2_8(0.1, 10, 1001, tau=0.05).value == golden(expected)
    backbone = mitarchuk.backbone(setting(NET_A), gain=2.05317, noise_limit=math.inf)
    assert backbone.value == pytest.approx(205.939 * 2.92081 * 3.05317 / 6.99691, rel=1e-4)


def test_hypotheses_are_enforced():
    for call in (
        lambda: mitarchuk.stable(setting(NET_B)),
        lambda: mitarchuk.saturated(setting(NET_A), beta=0.99),
        lambda: mitarchuk.saturated(setting(NET_B), beta=0.4),
        lambda: mitarchuk.backbone(setting(NET_A), gain=1, noise_limit=1, offset=1),
    ):
        with pytest.raises(sc.NotApplicable):
            call()


@pytest.mark.parametrize(
    ("value", "expected", "delta"),
    [
        (truong.theorem_2(CHAIN, MARGINS, rademacher=0.002), 0.123755, 0.25),
        (truong.theorem_2(CHAIN, MARGINS, gaussian=0.0025), 0.111888, 0.25),
        (truong.voting(CHAIN, MARGINS, vc_dimension=10), 0.160948, 0.25),
        (truong.theorem_3(CHAIN, MARGINS, gaussian=0.0005, layers=LAYERS), 0.199400, 0.5),
        (truong.theorem_5(CHAIN, MARGINS, gaussian=0.0005, layers=LAYERS), 0.379031, 1),
        (truong.theorem_6(CHAIN, RANDOM, rademacher=0.002), 0.131135, 0.5),
        (truong.theorem_6(CHAIN, RANDOM, gaussian=0.0025), 0.121888, 0.25),
    ],
)
def test_golden_markov_values(value, expected, delta):
    assert (value.value, value.terms["delta"]) == (golden(expected), delta)
    assert not hasattr(value, "bound") and "erratum T1" in value.errata


def test_golden_markov_constants():
    lower, upper = truong.lemma_1(CHAIN, 0.002, largest=2)
    assert [upper.terms["A_n"], lower.terms["A_tilde"], CHAIN.b_n, CHAIN.t()] == golden(
        [0.00258226, 0.0161165, 0.00258209, 1.446821]
    )


def test_a_lifted_chain_makes_the_formula_infinite():
    assert truong.theorem_2(truong.Setting(1000, 1.0, 16), MARGINS, rademacher=0).value is None
