from dataclasses import replace

import numpy as np
import pytest

import lyaviz
from lyaviz.analysis.distribution import TAU_EDGES, ForestProblem
from lyaviz.mocks.matched import MatchedMock
from lyaviz.physics import flux_weights
from lyaviz.unfolding import METHODS, emd


def shares(spectra, edges=TAU_EDGES):
    return np.histogram(spectra.truth[~spectra.mask], edges)[0] / np.sum(~spectra.mask)


@pytest.fixture(scope="module")
def spectra():
    lines = lyaviz.simulate(900, seed=0)
    return lyaviz.observe(replace(lines, tau=0.7 * lines.tau), snr=5)


@pytest.fixture(scope="module")
def problem(spectra):
    return ForestProblem(spectra, mock=1200)


@pytest.mark.parametrize("method", METHODS)
def test_it_beats_the_histogram_of_estimates(spectra, problem, method):
    result, truth = problem.unfold(method), shares(spectra)
    assert problem.scale == pytest.approx(0.7, rel=0.04)
    assert result.converged
    assert result.estimate.sum() == pytest.approx(truth.sum(), abs=0.002)
    assert emd(result.estimate, truth) < emd(problem.naive(), truth) / 5


def test_an_unmatched_mock_fails(spectra):
    result = ForestProblem(spectra, mock=300, match=False).unfold()
    assert emd(result.estimate, shares(spectra)) > 0.04


def test_the_data_and_not_the_mock_set_the_shape():
    lines = lyaviz.simulate(400, seed=1)
    spectra = lyaviz.observe(replace(lines, tau=lines.tau**1.2), snr=5)
    problem = ForestProblem(spectra, mock=500)
    mock = emd(problem.shown(problem.prior), shares(spectra))
    assert emd(problem.unfold().estimate, shares(spectra)) < mock / 6


def test_the_true_tau_is_never_read(spectra):
    few = spectra[:20]
    variants = few, replace(few, truth=None, clean_flux=None), replace(few, truth=9 * few.truth)
    first, *others = (ForestProblem(each, mock=60).unfold().estimate for each in variants)
    assert all((other == first).all() for other in others)


@pytest.mark.parametrize("scenario", ["paper-tables", "paper-text", "survey"])
def test_the_mock_matches_the_data_and_shares_no_sightline_with_it(scenario):
    lines = lyaviz.simulate(100, scenario, seed=0)
    data = lyaviz.observe(lines, scenario, snr=8, sigma=3, seed=0)
    matched = MatchedMock(data, 3, 100, seed=0)
    (mock,) = matched.observe(matched.scale_for(0.5))
    assert np.average(mock.flux, weights=flux_weights(mock.noise)) == pytest.approx(0.5, abs=0.006)
    assert np.array_equal(np.sort(mock.noise, None), np.sort(data.noise, None))
    assert np.abs(np.corrcoef(np.log(mock.truth), np.log(data.truth))[:100, 100:]).max() < 0.8


def test_a_survey_mock_follows_the_redshift_along_each_sightline():
    z = np.linspace(2.6, 3.6, 400)
    data = lyaviz.Spectra(np.full((3, 400), 0.7), 0.05, pixel_kms=69.0, z=z, resolution_kms=70.0)
    (mock,) = MatchedMock(data, 3, 300, seed=0).observe(1.0)
    expected = lyaviz.physics.mean_flux(z).reshape(4, -1).mean(axis=1)
    assert mock.flux.reshape(300, 4, -1).mean(axis=(0, 2)) == pytest.approx(expected, abs=0.02)


def test_survey_spectra_with_gaps():
    spectra = lyaviz.observe(lyaviz.simulate(150, "survey", seed=3), "survey", snr=5)
    edges = [0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, np.inf]
    result = ForestProblem(spectra, edges, mock=300).unfold()
    assert result.estimate.sum() == pytest.approx(1)
    assert np.abs((result.estimate - shares(spectra, edges)) / result.errors).max() < 3


def test_bins_beyond_any_tau_come_out_empty_and_finite(spectra):
    problem = ForestProblem(spectra[:100], np.geomspace(1e-4, 1e4, 17), mock=100)
    for method in METHODS:
        result = problem.unfold(method)
        assert result.estimate[[0, -1]].max() < 1e-3
        assert 0 < result.errors.min() < result.errors.max() < 0.2


def test_a_real_quasar(real_data):
    spectra = lyaviz.read_spectra(real_data / "sdss" / "spec-3655-55240-0388.fits")
    result = lyaviz.tau_distribution(spectra, [0, 0.2, 0.5, 1, 2, np.inf])
    assert result.estimate.sum() == pytest.approx(1)
    assert 0.005 < result.errors.min() < result.errors.max() < 0.2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"edges": [1, 0.5, 2]}, "increasing"),
        ({"edges": [-2, -1, 0]}, "from 0 up"),
        ({"method": "svd"}, "unknown method"),
        ({"sigma": 40}, "σ"),
        ({"spectra": np.ones(9)}, "takes Spectra"),
        ({"spectra": lyaviz.Spectra(np.full(60, 0.7), 0.1, 69.0, 3.0)}, "too few"),
    ],
)
def test_bad_input_names_its_cause(spectra, change, cause):
    with pytest.raises(ValueError, match=cause):
        lyaviz.tau_distribution(**{"spectra": spectra[:40]} | change)
