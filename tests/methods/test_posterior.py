from dataclasses import replace

import numpy as np
import pytest

import lyaviz
from lyaviz import Spectra, mocks, physics
from lyaviz.mocks.cosmic_slice import cosmic_slice


@pytest.fixture(scope="module")
def gas():
    return lyaviz.simulate(300, "survey", seed=4)


def assert_calibrated(spectra, slack=0.04, **options):
    row = lyaviz.score(lyaviz.reconstruct(spectra, **options), spectra.truth).iloc[0]
    assert row.coverage_68 == pytest.approx(0.68, abs=slack)
    assert row.coverage_95 == pytest.approx(0.95, abs=slack * 2 / 3)


@pytest.mark.parametrize("scenario", ["paper-tables", "paper-text", "survey"])
@pytest.mark.parametrize(("snr", "sigma"), [(1, 2), (7, 10), (40, 1)])
def test_bands_cover_what_they_claim(gas, scenario, snr, sigma):
    lines = gas if scenario == "survey" else lyaviz.simulate(3000, seed=4)[::10]
    slack = 0.06 if scenario == "survey" else 0.04  # This gas is only one of survey's family.
    assert_calibrated(lyaviz.observe(lines, scenario, snr, sigma), slack)


def test_the_coverage_check_fails_when_the_noise_is_understated():
    spectra = lyaviz.observe(lyaviz.simulate(300))
    with pytest.raises(AssertionError):
        assert_calibrated(replace(spectra, noise=spectra.noise / 2))


def test_finer_and_cleaner_data_is_brought_into_range(gas):
    instrument = {"resolution_kms": 3, "gaps": False}
    for pixel_kms, snr, sigma in (9, 300, 6), (12, 200, 3), (69, 1e5, 3):
        spectra = lyaviz.observe(gas, "survey", snr, sigma, pixel_kms=pixel_kms, **instrument)
        assert_calibrated(spectra, slack=0.07)
    assert_calibrated(lyaviz.observe(lyaviz.simulate(3000)[::10], snr=5000))


@pytest.mark.parametrize(
    ("change", "sigma", "cause"),
    [
        ({"z": 5.7}, 3, "z from 2 to 5.5, not 5.7"),
        ({"continuum_error": 0.5}, 3, "continuum error from 0 to 0.3"),
        ({"noise": 10}, 3, "S/N from 0.3"),
        ({"pixel_kms": 400}, 3, "pixels from 10 to 210"),
        ({"resolution_kms": 300}, 3, "line spread"),
        ({}, 20, "σ from 1 to 12"),
        ({"pixel_kms": 3}, 3, "σ from 4"),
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


def test_a_well_known_continuum_gives_tighter_bands_that_still_hold(gas):
    exact = lyaviz.observe(gas, "survey", snr=30, continuum_error=0)
    assert_calibrated(exact, slack=0.06)
    clear, widths = exact.truth < 0.3, []
    for error in 0, None, 0.15:
        low, high = lyaviz.reconstruct(replace(exact, continuum_error=error)).band()
        widths.append(np.median(np.log(high / low)[clear]))
    assert 1.1 * widths[0] < widths[1] < widths[2]
    with pytest.raises(AssertionError):  # The control: a poor continuum that is called exact.
        poor = lyaviz.observe(gas, "survey", snr=30, continuum_error=0.1)
        assert_calibrated(replace(poor, continuum_error=0))


def test_density_has_bands_that_hold_and_is_saved(tmp_path):
    spectra = lyaviz.observe(cosmic_slice(3), "survey", snr=8)
    result = lyaviz.reconstruct(spectra)
    row = lyaviz.score(result, spectra.truths["density"], "density").iloc[0]
    assert row.mae_log < 0.32 and 0.6 < row.coverage_68 < 0.8
    lyaviz.write_reconstruction(tmp_path / "tau.fits", spectra, result)
    saved = lyaviz.read_reconstruction(tmp_path / "tau.fits")[1]
    np.testing.assert_allclose(saved.density.band(), result.density.band(), rtol=1e-4)


def test_any_positive_field_can_be_learned(tmp_path):
    lines, quick = cosmic_slice(3), {"scenario": "survey", "batch": 16, "progress": False}
    network = lyaviz.train("posterior", lines, fields=["temperature"], steps=120, **quick)
    network.save(tmp_path / "heat.safetensors")
    spectra = lyaviz.observe(lines.split("test"), "survey", snr=20)
    result = lyaviz.reconstruct(spectra, weights=tmp_path / "heat.safetensors")
    truth = np.log(spectra.truths["temperature"])
    assert list(result.fields) == ["temperature"]
    assert np.abs(np.log(result.temperature.median) - truth).mean() < 0.6 * truth.std()
    for name, cause in ("velocity", "must be positive"), ("metals", "not among"):
        with pytest.raises(lyaviz.Refused, match=cause):
            lyaviz.train("posterior", lines, fields=name, **quick)
