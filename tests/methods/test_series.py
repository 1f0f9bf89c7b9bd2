"""The higher Lyman lines, `pod` and metals, on spectra that are already prepared."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lyaviz
from lyaviz import Spectra, observe, reconstruct
from lyaviz.physics import lyman
from lyaviz.records import Series

ECHELLE = {"snr": 30, "sigma": 2, "pixel_kms": 12, "resolution_kms": 3}


@pytest.fixture(scope="module")
def gas():
    return lyaviz.simulate(24, "survey", seed=5)


@pytest.fixture(scope="module")
def echelle(gas):
    return observe(gas, "survey", lyman_lines=8, **ECHELLE)


def saturated_error(spectra, method="posterior"):
    scored = (spectra.truth > 3) & ~spectra.mask
    return np.abs(np.log(reconstruct(spectra, method).tau[scored] / spectra.truth[scored])).mean()


def test_more_lines_leave_the_lower_ones_as_they_were(gas, echelle):
    three = observe(gas, "survey", lyman_lines=3, **ECHELLE)
    np.testing.assert_array_equal(three.flux, observe(gas, "survey", **ECHELLE).flux)
    np.testing.assert_array_equal(three.series.flux, echelle.with_lyman_lines(3).series.flux)
    assert (three.lyman_lines, three[:2].series.flux.shape[:2]) == (3, (2, 2))


@pytest.mark.parametrize(
    ("scenario", "count", "cause"),
    [
        ("survey", 9, "from 1 to 8"),
        ("survey", 0, "lyman_lines"),
        ("paper-text", 2, "no instrument"),
    ],
)
def test_lines_that_cannot_be_observed_are_refused(gas, scenario, count, cause):
    with pytest.raises(ValueError, match=cause):
        observe(gas, scenario, lyman_lines=count)


def test_each_line_lowers_the_error_in_saturated_gas_and_the_bands_hold(echelle):
    errors = [saturated_error(echelle.with_lyman_lines(count)) for count in (1, 2, 3, 8)]
    assert errors == sorted(errors, reverse=True) and errors[-1] < 0.4 * errors[0]
    assert errors[-1] < 0.7 * saturated_error(echelle, "pod")
    low, high = reconstruct(echelle).band()
    inside = (low < echelle.truth) & (echelle.truth < high)
    assert 0.6 < inside[echelle.truth > 3].mean() < 0.8


def test_lines_that_are_masked_or_drowned_leave_the_answer_of_lyman_alpha(echelle):
    alone, series = reconstruct(echelle.with_lyman_lines(1)).tau, echelle.series
    masked = replace(echelle, series=replace(series, noise=np.inf))
    np.testing.assert_allclose(reconstruct(masked).tau, alone, rtol=1e-4)
    loud = series.flux + 10 * np.random.default_rng(0).standard_normal(series.flux.shape)
    drowned = replace(echelle, series=replace(series, flux=loud, noise=10))
    assert np.abs(np.log(reconstruct(drowned).tau / alone)).mean() < 0.02


def test_a_black_line_without_lyman_beta_is_a_metal(echelle):
    one = replace(echelle[0], metal_odds=1)
    clear = np.convolve(
        one.truth[0] + one.mask[0] + (one.series.flux[0, 0] < 0.7), np.ones(21), "same"
    )
    centre = clear[50:-50].argmin() + 50
    line = np.exp(-8 * np.exp(-0.5 * ((np.arange(one.shape[1]) - centre) / 2.5) ** 2))
    noise = (one.flux - one.clean_flux) * ~one.mask
    spectra = replace(one, flux=one.clean_flux * line + noise)
    result = reconstruct(spectra)
    assert result.metal[0, centre] > 0.8 and result.tau[0, centre] < 1
    assert reconstruct(spectra, "smoothed-log").tau[0, centre] > 3
    hydrogen = reconstruct(replace(echelle, metal_odds=1))
    assert hydrogen.is_metal[echelle.truth > 3].mean() < 0.02
    assert not reconstruct(echelle).is_metal.any()


@given(tau=st.floats(0.05, 500), foreground=st.floats(0, 1))
def test_pod_takes_the_tightest_line_that_is_not_black(tau, foreground):
    """Every higher line but the last lies under a foreground, which must not count."""
    depths = tau * lyman.STRENGTHS[1:8] + foreground * (np.arange(7) < 6)
    series = Series(np.exp(-depths)[None, :, None] + np.zeros(30), 1e-3, 0)
    spectra = Spectra(np.full(30, np.exp(-tau)), 1e-3, 10, 3, series=series)
    np.testing.assert_allclose(reconstruct(spectra, "pod").tau, tau, rtol=1e-3)


def test_pod_has_a_fixed_answer_where_every_line_is_black():
    spectra = Spectra(np.zeros(30), 0.02, 10, 3, mask=np.arange(30) == 9)
    np.testing.assert_allclose(reconstruct(spectra, "pod").tau, -3 * np.log(0.06), rtol=1e-5)


def test_a_series_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="does not fit"):
        Spectra(np.ones(30), 0.1, 69, 3, series=Series(np.ones((1, 2, 20)), 0.1, 70))
    with pytest.raises(ValueError, match="finite wherever"):
        Series(np.full((1, 2, 20), np.nan), 0.1, 70)
