import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import wasserstein_distance

from lyaviz.unfolding import emd

histograms = st.lists(st.floats(0.01, 100), min_size=6, max_size=6)


@given(histograms, histograms, histograms)
def test_it_agrees_with_scipy(first, second, gaps):
    for centres, given_centres in ((np.arange(6), None), (np.cumsum(gaps), np.cumsum(gaps))):
        expected = wasserstein_distance(centres, centres, first, second)
        assert emd(first, second, given_centres) == pytest.approx(expected, abs=1e-9)


def test_a_history_gives_one_distance_per_iteration():
    assert emd([[1, 0, 0], [0, 7, 0], [np.nan, 0, 1]], [0, 0, 3]).tolist() == [2, 1, 0]


@pytest.mark.parametrize("other", [[1, 1], [0, 0, 0], [1, -1, 1]])
def test_what_is_no_histogram_is_refused(other):
    with pytest.raises(ValueError, match="histogram"):
        emd([1, 2, 3], other)
