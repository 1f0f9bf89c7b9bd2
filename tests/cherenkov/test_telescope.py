import numpy as np
import pytest

from lyaviz.cherenkov import simulate_telescope
from lyaviz.cherenkov.telescope import EDGES, OFF_REGIONS
from lyaviz.unfolding import METHODS, emd


@pytest.fixture(scope="module")
def observation():
    return simulate_telescope(seed=1)


def test_it_shows_the_four_effects(observation):
    size, energy = observation.train["log_size"], np.log10(observation.train_energies)
    assert not any("energy" in name for name in observation.on)
    assert 0.6 < np.corrcoef(size, energy)[0, 1] < 0.95
    assert 0.1 < len(observation.off) / OFF_REGIONS / len(observation.on) < 0.5
    detected, thrown = (
        np.histogram(e, EDGES)[0] for e in (observation.train_energies, observation.thrown)
    )
    assert detected[0] / thrown[0] < 0.4 < 0.8 < detected[-1] / thrown[-1]


def test_a_seed_gives_one_source_whatever_the_training_set(observation):
    assert simulate_telescope(seed=1, train_index=1, train_events=99).on.equals(observation.on)
    assert not simulate_telescope(seed=2).on.equals(observation.on)


def test_every_method_undoes_them(observation):
    problem, truth = observation.problem(), observation.truth()
    for method in METHODS:
        result = problem.unfold(method)
        assert result.converged
        assert emd(result.estimate, truth) < emd(problem.naive(), truth) / 6
        assert result.estimate.sum() == pytest.approx(truth.sum(), rel=0.06)
