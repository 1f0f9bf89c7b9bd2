import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lyaviz.records import Quantiles, Reconstruction
from lyaviz.records.distribution import KNOTS

steps = st.lists(st.floats(0.01, 2), min_size=7, max_size=7)


def distribution(log_tau):
    return Quantiles(np.array(log_tau, np.float32).reshape(7, 1, 1))


def test_equal_steps_are_a_lognormal():
    ours, theirs = distribution(0.3 + 0.4 * KNOTS), stats.lognorm(0.4, scale=np.exp(0.3))
    for level in (1e-4, 0.16, 0.5, 0.975):
        assert ours.quantile(level).item() == pytest.approx(theirs.ppf(level), rel=1e-5)
    assert ours.cdf(2.0).item() == pytest.approx(theirs.cdf(2.0), rel=1e-5)
    assert ours.mean().item() == pytest.approx(theirs.mean(), rel=1e-3)


@given(steps, st.floats(0.001, 0.999))
def test_cdf_inverts_quantile(increments, level):
    ours = distribution(np.cumsum(increments) - 3)
    assert ours.cdf(ours.quantile(level)).item() == pytest.approx(level, abs=1e-4)


@given(steps)
def test_mean_is_the_integral_of_the_quantiles(increments):
    log_tau = np.cumsum(increments) - 3
    x = np.linspace(-8, 8, 20_001)
    curve = np.interp(x, KNOTS, log_tau) + np.minimum(x + 3, 0) * increments[1]
    expected = np.average(np.exp(curve), weights=stats.norm.pdf(x))
    assert distribution(log_tau).mean().item() == pytest.approx(expected, rel=1e-3)


def test_bin_probabilities_sum_to_one():
    result = Reconstruction([1.0], "posterior", 6, distribution=distribution(KNOTS))
    shares = result.bin_probabilities([0, 1, np.e, np.inf])
    np.testing.assert_allclose(shares[0, 0], [0.5, 0.3413, 0.1587], atol=1e-4)


def test_a_point_estimate_has_no_bands():
    with pytest.raises(ValueError, match="use posterior"):
        Reconstruction([1.0], "log", 6).quantile(0.84)
