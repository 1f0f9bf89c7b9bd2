"""Joint draws of τ, and the troughs whose errors come from them."""

import numpy as np
import pytest
from scipy.special import voigt_profile

import lyaviz
from lyaviz import physics
from lyaviz.analysis.troughs import log_column
from lyaviz.physics.spectrograph import observed_flux


@pytest.fixture(scope="module", params=["paper-tables", "paper-text", "survey"])
def pair(request):
    spectra = lyaviz.observe(lyaviz.simulate(60, request.param, seed=2, pixels=510), request.param)
    return spectra, lyaviz.reconstruct(spectra)


def test_draws_agree_with_the_bands_and_are_smooth(pair):
    result = pair[1][:2]
    draws = result.sample(1000, seed=1)
    assert draws.shape == (1000, *result.shape)
    for level in 0.025, 0.16, 0.5, 0.84, 0.975:
        below = (draws < result.quantile(level)).mean(axis=0)
        assert np.abs(below - level).max() < 0.08 and below.mean() == pytest.approx(level, abs=0.02)
    roughness = [np.abs(np.diff(np.log(a), 2)).mean() for a in (draws, pair[0].truth)]
    assert roughness[0] < 4 * roughness[1]
    np.testing.assert_array_equal(result.sample(1000, seed=1), draws)
    assert not np.array_equal(result.sample(1000, seed=2), draws)


def test_sums_over_draws_hold_the_truth(pair):
    spectra, result = pair
    truth, sums = (
        a.reshape(*a.shape[:-1], -1, 15).sum(-1) for a in (spectra.truth, result.sample(100))
    )
    low, high = np.quantile(sums, (0.16, 0.84), axis=0)
    assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.68, abs=0.06)


def test_a_saved_result_gives_the_same_draws(pair, tmp_path):
    lyaviz.write_reconstruction(tmp_path / "a.fits", pair[0][:1], pair[1][:1])
    again = lyaviz.read_reconstruction(tmp_path / "a.fits")[1]
    np.testing.assert_allclose(again.sample(5), pair[1][:1].sample(5), rtol=0.01)


def test_too_many_draws_are_refused(pair):
    with pytest.raises(lyaviz.Refused, match="some sightlines at a time"):
        pair[1].sample(10**6)


def two_lines(**settings):
    """Broad lines of 10^14.4 and 10^16 atoms per cm², at pixels 100 and 250."""
    velocity = (np.arange(3200) - 3.5) * 69 / 8
    tau = 0.05 + sum(
        10**log_n * physics.LYA_CROSS_SECTION * voigt_profile(velocity - 69 * pixel, 150, 0)
        for log_n, pixel in ((14.4, 100), (16, 250))
    )
    flux = observed_flux(tau[None], 69 / 8, 400, 30) + np.random.default_rng(0).normal(0, 0.02, 400)
    return lyaviz.Spectra(flux, 0.02, 69, 3, 30, **settings)


def test_troughs_are_found_measured_and_flagged():
    spectra = two_lines()
    table = lyaviz.troughs(spectra, lyaviz.reconstruct(spectra), least_tau=0.4)
    np.testing.assert_allclose(table.wavelength, spectra.axis("Angstrom")[[100, 250]], atol=3)
    weak, black = table.itertuples()
    assert weak.log_n_low < weak.log_n < weak.log_n_high and 400 < weak.width_kms < 800
    assert (weak.lower_limit, black.lower_limit) == (False, True)
    assert black.log_n_high - black.log_n_low > 2 * (weak.log_n_high - weak.log_n_low)


def test_a_masked_trough_is_left_out_and_a_log_method_gives_no_interval():
    spectra = two_lines(mask=np.abs(np.arange(400) - 250) < 20)
    assert len(lyaviz.troughs(spectra, lyaviz.reconstruct(spectra), 0.4)) == 1
    plain = lyaviz.troughs(two_lines(), lyaviz.reconstruct(two_lines(), "smoothed-log"), 0.4)
    assert plain.log_n[0] == pytest.approx(14.4, abs=0.1) and plain.log_n_high.isna().all()
    assert lyaviz.troughs(spectra, lyaviz.reconstruct(spectra), 1e9).empty


def test_a_trough_across_a_periodic_end_is_one_trough():
    spectra = lyaviz.observe(lyaviz.simulate(1), snr=30)
    result = lyaviz.reconstruct(spectra, "smoothed-log")
    flux = np.roll(spectra.flux, -result.tau.argmax())
    turned = lyaviz.Spectra(flux, spectra.noise, 90, 3, periodic=True, scenario="paper-tables")
    before, after = (
        lyaviz.troughs(s, lyaviz.reconstruct(s, "smoothed-log")) for s in (spectra, turned)
    )
    np.testing.assert_allclose(sorted(before.log_n), sorted(after.log_n), atol=1e-3)


def test_a_troughs_interval_is_that_of_the_draws(pair):
    spectra, result = pair[0][:2], pair[1][:2]
    table, draws, wavelength = (
        lyaviz.troughs(spectra, result),
        result.sample(2000),
        spectra.axis("Angstrom"),
    )
    table = table[table.blue < table.red]
    drawn = []
    for trough in table.itertuples():
        sums = draws[
            :, trough.sightline, (wavelength >= trough.blue) & (wavelength <= trough.red)
        ].sum(axis=1)
        drawn.append(np.quantile(log_column(sums, spectra.pixel_kms), (0.16, 0.5, 0.84)))
    quoted = table[["log_n_low", "log_n", "log_n_high"]].to_numpy()
    misses = np.abs(quoted - drawn) / np.ptp(drawn, axis=1, keepdims=True)
    assert len(table) > 10 and np.median(misses) < 0.04 and misses.max() < 0.3


def test_a_sightlines_troughs_do_not_depend_on_its_neighbours(pair):
    together = lyaviz.troughs(pair[0][:8], pair[1][:8])
    for line in range(8):
        alone = lyaviz.troughs(pair[0][line], pair[1][line])
        for name in "blue", "red", "log_n_high":
            np.testing.assert_allclose(
                together[name][together.sightline == line], alone[name], 1e-5
            )
