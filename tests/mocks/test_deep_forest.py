import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import lyaviz


@pytest.fixture(scope="module")
def lines():
    return lyaviz.simulate(64 * 64, seed=0)


def test_statistics_are_the_papers(lines):
    assert lines.tau.mean() == pytest.approx(1.107, rel=1e-3)
    assert np.sqrt(np.exp(-2 * lines.tau).mean()) == pytest.approx(0.635, rel=0.02)
    assert (lines.tau >= 2).mean() == pytest.approx(0.115, rel=0.05)
    assert (lines.tau > 10).mean() == pytest.approx(0.0116, rel=0.1)


def test_neighbours_are_correlated_and_distant_sightlines_are_not(lines):
    field = np.log(gaussian_filter1d(lines.tau, 6, mode="wrap")).reshape(*lines.grid, -1)
    for axis in (0, 1):
        near, far = (np.corrcoef(field.ravel(), np.roll(field, n, axis).ravel()) for n in (1, 32))
        assert near[0, 1] > 0.3
        assert abs(far[0, 1]) < 0.05


@pytest.mark.parametrize("scenario", ["paper-tables", "survey"])
def test_the_seed_decides_everything(scenario):
    first, again, other = (
        lyaviz.observe(lyaviz.simulate(3, scenario, seed), scenario, seed=seed)
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first.flux, again.flux)
    assert not np.allclose(first.truth, other.truth)


def test_each_paper_scenario_follows_its_formula(lines):
    few = lines[:50]
    smoothed = gaussian_filter1d(few.tau, 4, mode="wrap")
    for scenario, tau in (("paper-tables", smoothed), ("paper-text", few.tau)):
        spectra = lyaviz.observe(few, scenario, snr=5, sigma=4)
        np.testing.assert_allclose(spectra.truth, smoothed, rtol=1e-6)
        assert (spectra.flux - np.exp(-tau)).std() == pytest.approx(0.635 / 5, rel=0.02)
    assert spectra.axis("Mpc/h")[256] == pytest.approx(200)


@pytest.mark.parametrize("scenario", ["paper-text", "survey"])
def test_changing_snr_rescales_one_noise_draw(lines, scenario):
    noisy, quiet = (lyaviz.observe(lines[:3], scenario, snr) for snr in (2, 20))
    residuals = [(s.flux - s.clean_flux)[~s.mask] for s in (noisy, quiet)]
    np.testing.assert_allclose(residuals[0], 10 * residuals[1], atol=1e-5)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: lyaviz.simulate(0), "at least 1"),
        (lambda: lyaviz.simulate(10**9), "exceed the limit"),
        (lambda: lyaviz.simulate(2, z=4), "use the survey scenario"),
        (lambda: lyaviz.simulate(2, "survey", z=6), "from 2 to 5.5"),
        (lambda: lyaviz.observe(lyaviz.simulate(2), snr=0), "snr"),
        (lambda: lyaviz.observe(lyaviz.simulate(2), resolution_kms=70), "no instrument"),
    ],
)
def test_bad_settings_name_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
