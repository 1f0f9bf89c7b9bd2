import numpy as np
import pytest
from pyunfold import iterative_unfold

from lyaviz.unfolding import ibu


@pytest.mark.parametrize("iterations", [1, 10])
@pytest.mark.parametrize("prior", [None, np.arange(1, 21) / 210])
def test_it_agrees_with_pyunfold(blur, spectrum, iterations, prior):
    response = blur() * np.linspace(0.3, 0.9, 20)
    counts = np.random.default_rng(0).poisson(response @ spectrum)
    theirs = iterative_unfold(
        data=counts,
        data_err=np.sqrt(counts),
        response=response,
        response_err=response / 100,
        efficiencies=response.sum(axis=0),
        efficiencies_err=np.full(20, 0.01),
        prior=prior,
        ts_stopping=0,
        max_iter=iterations,
    )
    ours = ibu(response, counts, iterations, prior=prior)
    assert ours.history.shape == (iterations + 1, 20)
    assert ours.estimate == pytest.approx(theirs["unfolded"], rel=1e-10)


def test_the_covariance_is_that_of_the_numerical_derivative(blur, spectrum):
    counts = blur() @ spectrum + 50

    def estimate(counts):
        return ibu(blur(), counts, 7, background=50).estimate

    slopes = np.array([estimate(counts + h) - estimate(counts - h) for h in np.eye(30) / 2])
    found = ibu(blur(), counts, 7, background=50).scatter_covariance
    assert found == pytest.approx(slopes.T * counts @ slopes, abs=1e-4 * found.max())


def test_the_stopping_rule_follows_its_tolerance(blur, spectrum):
    counts = blur() @ spectrum
    loose, tight = (ibu(blur(), counts, tolerance=tolerance) for tolerance in (1, 1e-3))
    assert 1 < loose.iterations < tight.iterations
    assert not ibu(blur(), counts, iterations=1).converged


def test_the_history_holds_the_errors_of_stopping_early(blur, spectrum):
    early, late = (ibu(blur(), blur() @ spectrum, iterations) for iterations in (3, 9))
    assert np.allclose(late.at(3), (early.estimate, early.errors))


def test_a_prior_of_zero_is_refused_since_it_could_never_grow():
    with pytest.raises(ValueError, match="bin 1 is 0"):
        ibu(np.eye(2), [5, 5], prior=[1, 0])
