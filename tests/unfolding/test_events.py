import numpy as np
import pytest

from lyaviz.unfolding import METHODS, EventProblem


@pytest.fixture(scope="module")
def sample():
    rng = np.random.default_rng(0)
    true, values = rng.exponential(3, 4000), rng.uniform(0, 25, 12_000)
    values = values[(values < 8) | (values > 9)]
    true = true[(true < 8) | (true > 9)]
    return true, *(x + rng.normal(0, 0.5, len(x)) for x in (true, values)), values


@pytest.mark.parametrize("method", METHODS)
def test_events_beyond_the_edges_stay_out_and_an_untrained_bin_is_marked(sample, method):
    true, *inputs = sample
    edges = [2, 3, 4, 6, 8, 9, 11]
    result = EventProblem(*inputs, edges, classifier="naive-bayes").unfold(method)
    assert result.unconstrained.tolist() == [False] * 4 + [True, False]
    pulls = (result.estimate - np.histogram(true, edges)[0]) / result.errors
    assert np.nanmax(np.abs(pulls)) < 4
    assert result.table().columns.tolist()[:4] == ["low", "high", "estimate", "error"]


@pytest.mark.parametrize("method", METHODS)
def test_an_empty_bin_keeps_an_error_of_about_one_event(sample, method):
    true, observed, train, values = sample
    problem = EventProblem(observed[true < 8], train, values, [0, 2, 4, 6, 8, 15, 20, 25])
    result = problem.unfold(method)
    assert result.estimate[-1] < 3
    assert 0.5 < result.errors[-1] < 5


def test_edges_in_the_wrong_unit_are_refused(sample):
    with pytest.raises(ValueError, match="check the edges and their unit"):
        EventProblem(*sample[1:], [1000, 2000, 3000])
