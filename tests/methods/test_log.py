import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

import lyaviz
from lyaviz import Spectra


def scipy_log(flux, periodic):
    x = np.flatnonzero(flux > 0)
    y, everywhere = -np.log(flux[x].astype(float)), np.arange(len(flux))
    if len(x) == 1:
        return np.full(len(flux), y[0])
    if not periodic:
        return CubicSpline(x, y, bc_type="natural")(everywhere.clip(x[0], x[-1]))
    return CubicSpline([*x, x[0] + len(flux)], [*y, y[0]], bc_type="periodic")(everywhere)


@given(st.integers(0, 999), st.integers(1, 60), st.floats(-1.5, 1.5), st.booleans())
def test_log_equals_scipys_spline(seed, pixels, level, periodic):
    rng = np.random.default_rng(seed)
    flux = rng.normal(level, 1, (6, pixels)).astype(np.float32)
    flux[np.arange(6), rng.integers(pixels, size=6)] = 0.5
    tau = lyaviz.reconstruct(Spectra(flux, 1, 90, 3, periodic=periodic), "log").tau
    np.testing.assert_allclose(tau, [scipy_log(row, periodic) for row in flux], atol=1e-4)


def test_both_logs_equal_scipy_on_a_noisy_mock():
    spectra = lyaviz.observe(lyaviz.simulate(100), snr=2.5)
    smoothed = gaussian_filter1d(spectra.flux, 6, mode="wrap")
    for method, flux in (("log", spectra.flux), ("smoothed-log", smoothed)):
        expected = [scipy_log(row, True) for row in flux]
        np.testing.assert_allclose(lyaviz.reconstruct(spectra, method).tau, expected, atol=1e-4)


@pytest.mark.parametrize("method", ["log", "smoothed-log"])
def test_gaps_and_open_ends_do_not_bias_a_flat_spectrum(method):
    mask = (np.arange(200) < 5) | (np.arange(200) // 50 == 2)
    spectra = Spectra(np.full(200, 0.5), 0.1, 69, 3, mask=mask)
    np.testing.assert_allclose(lyaviz.reconstruct(spectra, method).tau, np.log(2), rtol=1e-5)


def test_open_ends_do_not_see_each_other():
    flux = np.repeat([0.9, 0.1], 100)
    tau = lyaviz.reconstruct(Spectra(flux, 0.1, 69, 3), "smoothed-log").tau[0]
    np.testing.assert_allclose(tau[[0, -1]], -np.log([0.9, 0.1]), rtol=1e-5)


def test_a_wide_masked_gap_stays_between_its_edges():
    flux = np.random.default_rng(0).uniform(0.05, 1, 300)
    spectra = Spectra(flux, 0.1, 69, 3, mask=np.arange(300) // 100 == 1)
    tau = lyaviz.reconstruct(spectra, "log").tau[0]
    np.testing.assert_allclose(tau[99:201], np.linspace(tau[99], tau[200], 102), atol=1e-5)


def test_no_positive_pixel_is_named():
    with pytest.raises(ValueError, match="sightline 1 has no pixel of positive flux"):
        lyaviz.reconstruct(Spectra([[1, 1], [0, -1]], 1, 69, 3), "log")
