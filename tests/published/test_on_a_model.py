"""Which published values `certify` reports for a recurrent net."""

import numpy as np
import pytest

import seqcert as sc
from seqcert.published import SRN

from support import IID, NET_B, codes


def certified(srn, x):
    net = srn.to_net(np.float32)
    options = {"data": "training", "dependence": IID, "method": "counting", "published": True}
    return sc.certify(net, x, net.predict(x), **options)


def one_unit(inputs):
    """Symbol k drives the unit by `inputs[k]`."""
    return SRN(U=[inputs], W=[[1.2]], b=[0], V=[[1], [-1]], c=[0, 0.1])


def taus(certificate):
    return {value.name.split()[5]: value.terms["tau"] for value in certificate.published}


def test_saturated_sequences_get_both_theorems():
    result = certified(NET_B, np.random.default_rng(0).integers(2, size=(200, 8)))
    assert taus(result) == {"3.3": 0, "3.4": 0} and "no_published_value" not in codes(result)


def test_tau_is_the_unsaturated_share():
    x = np.repeat([[0] * 8, [1] * 8], [199, 1], axis=0)
    assert taus(certified(one_unit([0, 9]), x)) == pytest.approx({"3.3": 0.995, "3.4": 0.995})


def test_a_theorem_that_covers_no_sequence_is_left_out():
    # The first state is 0 and all later ones saturate, which only a window forgives.
    result = certified(one_unit([0, 9]), np.tile([0, 1, 1, 1, 1, 1], (200, 1)))
    assert taus(result) == {"3.4": 0} and "no_published_value" not in codes(result)


def test_without_any_value_each_theorem_gives_its_reason():
    result = certified(one_unit([0, 9]), np.zeros((200, 8), int))
    (message,) = (item.message for item in result.warnings if item.code == "no_published_value")
    assert not result.published and message.count("none is saturated") == 2
    assert all(f"Theorem {number}" in message for number in ("3.2", "3.3", "3.4"))
