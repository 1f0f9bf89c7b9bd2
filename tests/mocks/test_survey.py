import numpy as np
import pytest

import lyaviz
from lyaviz import metrics, mocks, physics
from lyaviz.mocks import web
from lyaviz.mocks.cosmic_slice import cosmic_slice
from lyaviz.physics import eboss, redshift_space
from lyaviz.physics.spectrograph import observed_flux


@pytest.mark.parametrize("z", [2.4, 3.0, 3.6])
def test_mean_flux_and_power_match_the_measurements(z):
    clean = lyaviz.observe(lyaviz.simulate(600, "survey", z=z), "survey").clean_flux
    assert clean.mean() == pytest.approx(physics.mean_flux(z), rel=0.02)
    k, measured, _ = eboss.flux_power(z)
    ours = np.interp(k, *metrics.flux_power(clean, physics.BOSS_PIXEL_KMS, 70))
    assert np.mean(ours[:4] / measured[:4]) == pytest.approx(1, abs=0.15)
    assert np.mean(ours[4:] / measured[4:]) == pytest.approx(1, abs=0.15)


def test_the_noise_is_what_the_spectra_claim():
    spectra = lyaviz.observe(lyaviz.simulate(60, "survey"), "survey", snr=4)
    pulls = ((spectra.flux - spectra.clean_flux) / spectra.noise)[~spectra.mask]
    assert pulls.std() == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(spectra.snr, 4, rtol=1e-5)
    assert 0.005 < spectra.mask.mean() < 0.1
    assert not spectra.periodic


def test_the_instrument_acts_on_flux_and_keeps_the_equivalent_width():
    tau = np.zeros((1, 400), np.float32)
    tau[0, 200] = 1e6
    flux = observed_flux(tau, 10, 57, 70)
    assert (1 - flux).sum() * 4000 / 57 == pytest.approx(10, rel=1e-3)
    assert flux.min() > 0.9


def test_hotter_gas_has_smoother_absorption():
    cold, hot = (cosmic_slice(3, temperature) for temperature in (4000, 40_000))
    np.testing.assert_array_equal(cold.fields["density"], hot.fields["density"])
    assert np.diff(np.log(hot.tau)).std() < 0.8 * np.diff(np.log(cold.tau)).std()


def test_rescaling_and_rebinning():
    lines = lyaviz.simulate(20)
    assert np.exp(-mocks.rescale(lines, 0.7).tau).mean() == pytest.approx(0.7, rel=1e-4)
    coarse = mocks.rebin(lines, 300)
    assert coarse.pixel_kms * 300 == pytest.approx(90 * 512)
    np.testing.assert_allclose(coarse.tau.mean(axis=1), lines.tau.mean(axis=1), rtol=1e-5)


def test_the_mean_flux_follows_the_measurements_and_stops_where_they_do():
    depths = -np.log(physics.mean_flux(np.array([3.5, 5.2, 5.4, 6])))
    np.testing.assert_allclose(depths, [0.619, 2.27, 2.54, 5.18])
    assert (np.diff(physics.mean_flux(np.linspace(2, 6, 400))) < 0).all()
    for z in 1.4, 6.5:
        with pytest.raises(lyaviz.Refused, match=f"not {z}"):
            physics.mean_flux(z)


def test_redshift_space_keeps_the_mass_and_follows_the_flow():
    cells = np.arange(200)
    density, heat = np.ones((1, 200)), cells[None] / 1.0
    shifted = redshift_space.moved(density, 30 * density, 10, {"heat": heat})
    np.testing.assert_allclose(shifted["heat"][0, 10:190], cells[10:190] - 3, atol=1e-3)
    infall = -100 * np.sin(2 * np.pi * (cells[None] - 100) / 200)
    moved = redshift_space.moved(density, infall, 10, {})["density"][0]
    assert moved.mean() == pytest.approx(1)
    assert moved[100] == pytest.approx(1 / (1 - np.pi / 10), rel=0.03)


def test_the_training_gas_from_gravity_has_the_mean_flux_and_long_waves():
    batches = web.relabelled(list(web.batches(np.array([2.9, 3, 3.1, 3.2]), 40, 32, 2, 0)), 0)
    for lines in batches:
        assert np.exp(-lines.tau).mean() == pytest.approx(physics.mean_flux(lines.z), abs=1e-3)
    density = np.log(np.vstack([lines.fields["density"][:, :3000] for lines in batches]))
    # These stretches are 5 to 10 boxes long, so only the added waves can tell them apart.
    assert density.reshape(-1, 500).mean(axis=1).std() > 0.15
