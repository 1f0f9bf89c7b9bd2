import numpy as np
import pytest

import lyaviz
from lyaviz import metrics, mocks, physics
from lyaviz.mocks.gas import gas
from lyaviz.physics import eboss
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
    cold, hot = (gas(8, temperature=t, gamma=1.3) for t in (4000, 40_000))
    np.testing.assert_array_equal(cold.density, hot.density)
    assert np.diff(np.log(hot.tau)).std() < 0.8 * np.diff(np.log(cold.tau)).std()


def test_rescaling_and_rebinning():
    lines = lyaviz.simulate(20)
    assert np.exp(-mocks.rescale(lines, 0.7).tau).mean() == pytest.approx(0.7, rel=1e-4)
    coarse = mocks.rebin(lines, 300)
    assert coarse.pixel_kms * 300 == pytest.approx(90 * 512)
    np.testing.assert_allclose(coarse.tau.mean(axis=1), lines.tau.mean(axis=1), rtol=1e-5)
