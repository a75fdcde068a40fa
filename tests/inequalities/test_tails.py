import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from seqcert._core.integers import least_integer
from seqcert.inequalities import tails as q

from support import golden

mpmath.mp.dps = 60
fractions = st.floats(0, 0.999)
costs = st.floats(1e-9, 3)
norms = st.one_of(st.just(0.0), st.floats(0, 0.99999))


def exact_rate(x, mu, lam):
    x, mu, lam = map(mpmath.mpf, (x, mu, lam))

    def kl(a, b):
        return sum(p * mpmath.log(p / r) for p, r in ((a, b), (1 - a, 1 - b)) if p)

    h = 2 / (1 + mpmath.sqrt(1 + 4 * lam * x * (1 - x) / (mu * (1 - mu) * (1 - lam) ** 2)))
    return (1 - x) * kl(h * x, (1 - lam) * mu) + x * kl(h * (1 - x), (1 - lam) * (1 - mu))


def test_golden_values():
    assert q.rate(0.1, 0.2) == golden(0.0366900)
    assert q.rate(0.1, 0.2, 0.7) == golden(0.00703653)
    assert q.binomial_upper(0, 2000, 0.05) == golden(0.00149674)


@given(fractions, costs, norms)
def test_inverse_is_never_below_the_root_and_close_to_it(x, cost, lam):
    bound = q.invert_rate(x, cost, lam)
    assert bound == 1 or exact_rate(x, bound, lam) >= cost
    assert exact_rate(x, max(x, bound * (1 - 1e-9)), lam) <= cost


@given(st.integers(0, 60), st.integers(1, 10**8), st.floats(1e-6, 0.5))
def test_binomial_limit_is_never_below_the_exact_one(errors, successes, alpha):
    n = errors + successes

    def tail(p):
        p = mpmath.mpf(p)
        return sum(mpmath.binomial(n, k) * p**k * (1 - p) ** (n - k) for k in range(errors + 1))

    bound = q.binomial_upper(errors, n, alpha)
    assert tail(bound) <= alpha <= tail(bound * (1 - 1e-6))


@given(fractions, costs, norms)
def test_inverse_grows_with_mean_cost_and_dependence(x, cost, lam):
    bound = q.invert_rate(x, cost, lam) * (1 - 1e-9)
    assert q.invert_rate((1 + x) / 2, cost, lam) >= bound
    assert q.invert_rate(x, 2 * cost, lam) >= bound
    assert q.invert_rate(x, cost, (1 + lam) / 2) >= bound


@pytest.mark.parametrize(("x", "mu", "lam"), [(0.05, 0.2, 0.9), (0.3, 0.35, 0.2), (0.6, 0.9, 0.6)])
def test_rate_is_the_legendre_transform_of_the_two_state_chain(x, mu, lam):
    def negative(theta):
        y = mpmath.exp(theta)
        a = 1 - (1 - lam) * mu + (lam + (1 - lam) * mu) * y
        return float(mpmath.log((a + mpmath.sqrt(a * a - 4 * lam * y)) / 2) - theta * x)

    assert q.rate(x, mu, lam) == pytest.approx(-optimize.minimize_scalar(negative).fun, rel=1e-8)


@given(st.integers(0, 500), st.integers(0, 500), st.integers(0, 500))
def test_least_integer(answer, most, least):
    expected = max(answer, least) if max(answer, least) <= most else None
    assert least_integer(lambda n: n >= answer, most, least) == expected
