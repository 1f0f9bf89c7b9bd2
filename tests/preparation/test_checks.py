"""What a file says of its noise and its continuum, held against its flux."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from lyaviz import Refused, io, read_spectra, reconstruct
from tests import spectrum_files as files

W, F, E = files.arrays()
FOREST = np.abs(W / 4 - 1120) < 85


def noted(spectra):
    return {note.code: note.values for note in spectra.table.notes[0]}


def median_tau(spectra):
    return np.median(reconstruct(spectra).tau)


@given(factor=st.one_of(st.floats(1e-3, 0.6), st.floats(1.7, 1e3)), seed=st.integers(0, 3))
def test_a_plain_mismatch_is_rescaled_and_recorded(factor, seed):
    w, f, e = files.arrays(seed)
    spectra = read_spectra((w, f, e * factor), 3.0)
    assert noted(spectra)["noise_rescaled"]["factor"] * factor == pytest.approx(1, abs=0.1)
    assert median_tau(spectra) == pytest.approx(median_tau(read_spectra((w, f, e), 3.0)), rel=0.1)
    assert "noise_rescaled" not in noted(read_spectra((w, f, e * factor**0.01), 3.0))


@pytest.mark.parametrize("factor", [0.5, 2])
def test_the_forest_alone_shows_a_mismatch(factor):
    w, f, e = (a[FOREST] for a in files.arrays(snr=3.0))
    found = noted(read_spectra((w, f, e * factor), 3.0))["noise_rescaled"]["factor"]
    assert found * factor == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("part", [slice(None), FOREST], ids=["whole", "forest"])
@pytest.mark.parametrize("snr", [1.0, 8.0, 60.0])
def test_honest_errors_are_kept_even_if_resampling_has_smoothed_the_noise(part, snr):
    w, f, e = (a[part] for a in files.arrays(snr=snr))
    for flux in f, np.convolve(f, [0.1, 0.8, 0.1], "same"), gaussian_filter1d(f, 1):
        assert "noise_rescaled" not in noted(read_spectra((w, flux, e), 3.0))


def test_a_finer_grid_adds_no_information():
    fine = np.geomspace(W[0], W[-1], 3 * len(W))
    spectra = read_spectra(
        (fine, CubicSpline(W, F)(fine), np.interp(fine, W, E)), 3.0, pixel_kms=69
    )
    assert spectra.snr[0] == pytest.approx(read_spectra((W, F, E), 3.0).snr[0], rel=0.15)


def test_huge_errors_in_bad_pixels_do_not_shrink_the_others():
    bad = np.arange(len(W)) % 17 == 0
    assert "noise_rescaled" not in noted(read_spectra((W, F * ~bad, np.where(bad, 1e10, E)), 3.0))


def test_the_user_can_insist():
    kept, checked = (read_spectra((W, F, 2 * E), 3.0, check_noise=on) for on in (False, True))
    assert checked.snr[0] == pytest.approx(2 * kept.snr[0], rel=0.1)


def forest_only(seed, power=1.0, continuum=1.0, snr=8):
    quasar, rng = files.quasar(seed, 1e4), np.random.default_rng(seed)
    flux = np.clip(quasar.raw.flux / quasar.continuum, 0, None) ** power
    noisy = flux + rng.normal(size=len(W)) / snr
    return W[FOREST], (noisy * continuum)[FOREST], (continuum / snr + 0 * W)[FOREST]


@pytest.mark.parametrize("power", [0.5, 1, 2])
def test_a_normalised_forest_is_left_alone_however_much_it_absorbs(power):
    for seed in range(12):
        assert "normalised" in noted(read_spectra(forest_only(seed, power), 3.0))


@pytest.mark.parametrize("level", [1e-17, 0.4, 2])
def test_a_raw_forest_is_fitted(level):
    for seed in range(6):
        shape = files.quasar(seed, 1e4).continuum
        source = forest_only(seed, continuum=level * shape / np.median(shape[FOREST]))
        assert "continuum_learned" in noted(read_spectra(source, 3.0))


@pytest.mark.parametrize("level", [0.85, 1.15])
def test_the_error_of_the_continuum_covers_a_forest_that_could_be_either(level):
    pulls = []
    for seed in range(12):
        spectra = read_spectra(forest_only(seed, continuum=level, snr=4), 3.0)
        pulls.append(np.log(spectra.continuum / level) / spectra.continuum_error)
    assert np.mean(np.abs(pulls) < 2) > 0.75


def test_the_user_settles_a_forest_that_could_be_either():
    source = forest_only(0, continuum=0.7, snr=2)
    assert "continuum_learned" in noted(read_spectra(source, 3.0, normalised=False))
    assert "continuum_learned" in noted(read_spectra(source, 3.0))
    named = dict(zip(["wave", "norm_flux", "norm_err"], source, strict=True))
    assert "normalised" in noted(read_spectra(named, 3.0))


def test_a_files_name_never_changes_tau(tmp_path):
    results = []
    for name in "qso.csv", "qso_unnormalised.csv", "qso_norm.csv":
        table = np.transpose(forest_only(0, continuum=0.75, snr=3))
        np.savetxt(tmp_path / name, table, delimiter=",", header="wave,flux,err", comments="")
        results.append(reconstruct(read_spectra(tmp_path / name, 3.0)).tau)
    np.testing.assert_array_equal(results[1:], [results[0]] * 2)


def test_a_carelessly_normalised_spectrum_is_not_normalised_again():
    rest, level = W / 4, files.quasar().continuum
    level = level * (1 + 0.07 * np.sin(rest / 40)) / np.where(np.abs(rest - 1510) < 35, 0.4, 1)
    assert "normalised" in noted(read_spectra((W, F / level, E / level), 3.0))


def test_a_statement_that_the_flux_contradicts_is_refused():
    with pytest.raises(Refused, match="far above its flux"):
        read_spectra((W, F * 1e-17, E * 1e-17), 3.0, normalised=True)


def test_a_cut_window_is_noted_and_lyman_beta_is_refused():
    clipped = noted(read_spectra(files.arrays(z=6.2), 6.2))["window_clipped"]
    assert clipped["share"] == pytest.approx(0.64, abs=0.01)
    half = [a[W > 4480] for a in (W, F, E)]
    assert noted(read_spectra(half, 3.0))["window_uncovered"]["share"] == pytest.approx(0.5, 0.01)
    with pytest.raises(Refused, match="Lyβ absorbs too"):
        io.Options(window=(975, 1020))
