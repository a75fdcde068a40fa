import pytest
from hypothesis import given
from hypothesis import strategies as st

from seqcert._core.errors import GuardFailed
from seqcert.inequalities.budget import Budget
from seqcert.inequalities.layout import Layout
from seqcert.inequalities.rules import Binomial, Complement, Sum, rule_adapter

moves = st.tuples(
    st.sampled_from(["take", "keep", "split"]), st.floats(0.01, 1), st.integers(0, 99)
)


@given(st.lists(moves, max_size=12))
def test_however_it_is_split_the_parts_are_the_whole(steps):
    whole = Budget(0.05)
    parts, given_up = whole.split(["first"]), 0.0
    for number, (move, share, index) in enumerate(steps):
        part = parts[index % len(parts)]
        if move == "take":
            parts.append(part.take(share * part.left, f"part {number}"))
        elif move == "keep":
            given_up += part.left * (1 - share)
            part.keep(share, "others")
        else:
            parts += part.split(1 + index % 3)
    assert sum(part.spend() for part in parts if part.left) + given_up == pytest.approx(0.05)
    assert sum(whole.ledger.values()) == pytest.approx(0.05)


def test_the_ledger_says_where_it_went():
    budget = Budget.of(0.9, candidates=2)
    budget.take(0.01, "fit")
    upper, _ = budget.split(["upper", "lower"])
    upper.take(0.005, "coupling")
    assert upper.separate().spend() == upper.spend() == pytest.approx(0.015)
    assert budget.ledger == pytest.approx(
        {"other candidates": 0.05, "fit": 0.01, "upper": 0.015, "lower": 0.02, "coupling": 0.005}
    )


def test_nothing_is_spent_twice_or_overdrawn():
    spent, divided = Budget(0.05), Budget(0.05)
    spent.spend()
    divided.split(2)
    for again in (
        spent.spend,
        divided.spend,
        lambda: Budget(0.05).take(0.06),
        lambda: spent.take(-1),
    ):
        with pytest.raises(GuardFailed):
            again()


def test_a_cost_of_the_same_name_is_added_and_not_lost():
    layout, nats = Layout.strands(100, lag_choices=5), {"choice of lag": 7, "PAC-Bayes constant": 7}
    paid = layout.rule(0, nats, Budget(0.05), posterior=True).nats
    assert paid == pytest.approx({"choice of lag": 8.609438, "PAC-Bayes constant": 9.995732})


def test_a_sum_of_rules_is_a_rule():
    parts = [Binomial(errors=k, trials=100, failure_probability=0.025) for k in (0, 10)]
    upper = Sum(parts=parts, weights=(0.5, 0.5))
    lower = Sum(parts=[Complement(parts=(part,)) for part in parts], weights=(0.5, 0.5), lower=True)
    exact = (parts[0].value() + parts[1].value()) / 2
    assert exact < upper.value() == pytest.approx((0.0362167 + 0.1762226) / 2)
    assert 1 - exact > lower.value() == pytest.approx(1 - exact)
    assert (upper.mean, upper.spent, upper.proved) == (0.05, 0.05, True)
    assert rule_adapter().validate_python(upper.model_dump(mode="json")) == upper
