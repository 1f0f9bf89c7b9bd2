from dataclasses import replace

import numpy as np
import pytest

import lyaviz
from lyaviz import Spectra, mocks, physics


@pytest.fixture(scope="module")
def gas():
    return lyaviz.simulate(300, "survey", seed=4)


def assert_calibrated(spectra, slack=0.03, **options):
    row = lyaviz.score(lyaviz.reconstruct(spectra, **options), spectra.truth).iloc[0]
    assert row.coverage_68 == pytest.approx(0.68, abs=slack)
    assert row.coverage_95 == pytest.approx(0.95, abs=slack * 2 / 3)


@pytest.mark.parametrize("scenario", ["paper-tables", "paper-text", "survey"])
@pytest.mark.parametrize(("snr", "sigma"), [(1, 2), (7, 10), (40, 1)])
def test_bands_cover_what_they_claim(gas, scenario, snr, sigma):
    lines = gas if scenario == "survey" else lyaviz.simulate(3000, seed=4)[::10]
    assert_calibrated(lyaviz.observe(lines, scenario, snr, sigma))


def test_the_coverage_check_fails_when_the_noise_is_understated():
    spectra = lyaviz.observe(lyaviz.simulate(300))
    with pytest.raises(AssertionError):
        assert_calibrated(replace(spectra, noise=spectra.noise / 2))


def test_finer_and_cleaner_data_is_brought_into_range(gas):
    instrument = {"resolution_kms": 3, "gaps": False}
    fine = lyaviz.observe(gas, "survey", 300, sigma=24, pixel_kms=9, **instrument)
    in_range = lyaviz.observe(gas, "survey", 100, sigma=6, pixel_kms=36, **instrument)
    measures = ["coverage_68", "coverage_95", "mae_log"]
    scores = (lyaviz.score(lyaviz.reconstruct(s), s.truth)[measures] for s in (fine, in_range))
    np.testing.assert_allclose(*scores, atol=0.01)
    assert_calibrated(lyaviz.observe(lyaviz.simulate(3000)[::10], snr=5000))


@pytest.mark.parametrize(
    ("change", "sigma", "cause"),
    [
        ({"z": 5.2}, 3, "z from 2 to 4.6, not 5.2"),
        ({"noise": 10}, 3, "S/N from 0.3"),
        ({"pixel_kms": 400}, 3, "pixels from 30 to 210"),
        ({"resolution_kms": 300}, 3, "line spread"),
        ({}, 20, "σ from 1 to 12"),
        ({"pixel_kms": 3}, 3, "σ from 10"),
        ({"flux": np.full(400, 17.0)}, 3, "divided by the continuum"),
    ],
)
def test_anything_else_is_refused_with_the_reason(change, sigma, cause):
    spectra = replace(Spectra(np.full(400, 0.7), 0.2, 69, 3), **change)
    with pytest.raises(ValueError, match=cause):
        lyaviz.reconstruct(spectra, sigma=sigma)


def test_masked_padding_changes_nothing(gas):
    one = lyaviz.observe(gas[0], "survey")
    z, padding = np.linspace(2.8, 3.6, 512), np.arange(512) >= 301
    padded = Spectra(one.flux, one.noise, 69, z, 70, mask=padding)
    alone = Spectra(one.flux[:, :301], one.noise[:, :301], 69, z[:301], 70)
    np.testing.assert_allclose(
        lyaviz.reconstruct(padded).tau[:, :301], lyaviz.reconstruct(alone).tau, rtol=1e-4
    )


def test_bands_widen_in_a_gap(gas):
    clear = lyaviz.observe(gas[:50], "survey", snr=10, gaps=False)
    gapped = replace(clear, mask=np.arange(512) // 30 == 8)
    bands = (lyaviz.reconstruct(spectra).band() for spectra in (clear, gapped))
    narrow, wide = (np.median(np.log(high / low)[:, 255]) for low, high in bands)
    assert wide > 1.5 * narrow


@pytest.mark.parametrize("z", [4.5, 3.0])
def test_bands_hold_on_hydrodynamic_gas(real_data, z):
    stored = lyaviz.read_sightlines(real_data / "hydro" / "rand_skewers_z45_ovt_tau.fits")
    lines = replace(mocks.rescale(stored, physics.mean_flux(z)), z=z)[np.arange(50) % 10]
    spectra = lyaviz.observe(lines, "survey", snr=8, sigma=3, continuum_error=0)
    row = lyaviz.score(lyaviz.reconstruct(spectra), spectra.truth).iloc[0]
    assert 0.60 < row.coverage_68 < 0.78
    assert row.coverage_95 > 0.90
