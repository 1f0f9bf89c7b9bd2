"""What a spectrum tells of its own instrument, and whether it has a forest."""

import numpy as np
import pytest

from benchmarks.accuracy_reading import interpolated
from lyaviz import Refused, io, read_spectra, reconstruct, write_reconstruction
from lyaviz.mocks.quasar import simulate_quasar
from tests import spectrum_files as files

W, F, E = files.arrays(snr=12.0)


def noted(spectra):
    return {note.code: note.values for note in spectra.facts[0].notes}


def median_tau(spectra, **options):
    return np.nanmedian(reconstruct(spectra, **options).tau)


def unstated(seed, snr=12, **instrument):
    quasar = simulate_quasar(3, snr, seed, None, **instrument)
    return quasar, io.Raw("", quasar.raw.wavelength, quasar.raw.flux, quasar.raw.noise, 3.0)


@pytest.mark.parametrize(("pixel_kms", "true"), [(17, 25), (26, 70), (69, 70), (69, 105)])
def test_an_unstated_line_spread_is_measured_and_the_bands_hold(pixel_kms, true):
    found, inside = [], []
    for seed in range(10):
        quasar, raw = unstated(seed, pixel_kms=pixel_kms, resolution_kms=true)
        spectra = read_spectra(raw)
        found.append(noted(spectra)["resolution_measured"]["kms"])
        assert (spectra.resolution_error > 0).all()
        (low, high), truth = reconstruct(spectra).band(), quasar.truth(spectra)
        inside += list(((low < truth) & (truth < high))[~spectra.mask])
    assert np.mean(np.abs(np.divide(found, true) - 1) < 0.25) >= 0.8
    assert 0.58 < np.mean(inside) < 0.8


def test_a_line_spread_that_is_too_wide_is_refused_although_unstated():
    with pytest.raises(Refused, match="resolution"):
        read_spectra(unstated(0, resolution_kms=200)[1])


def test_a_stated_line_spread_wins_unless_it_is_plainly_wrong():
    near = read_spectra((W, F, E), 3.0, resolution_kms=55)
    assert (near.resolution_kms == 55).all() and not near.resolution_error.any()
    wrong = read_spectra((W, F, E), 3.0, resolution_kms=10)
    assert noted(wrong)["resolution_contradicted"]["kms"] == pytest.approx(70, rel=0.25)
    kept = read_spectra((W, F, E), 3.0, resolution_kms=10, check_noise=False)
    assert (kept.resolution_kms == 10).all()


@pytest.mark.parametrize("step", [0.15, 0.4])
@pytest.mark.parametrize("stated", [None, 70])
def test_interpolation_onto_finer_pixels_changes_little(step, stated):
    fine = np.arange(W[0], W[-1], step)
    source = fine, np.interp(fine, W, F), np.interp(fine, W, E)
    spectra, native = (
        read_spectra(each, 3.0, resolution_kms=stated) for each in (source, (W, F, E))
    )
    assert spectra.pixel_kms == 69.03 and "noise_shared" in noted(spectra)
    assert spectra.snr[0] == pytest.approx(native.snr[0], rel=0.2)
    assert median_tau(spectra) == pytest.approx(median_tau(native), rel=0.15)


@pytest.mark.parametrize("zero", [-0.06, 0.1])
def test_black_troughs_give_away_the_zero_level(zero):
    quasar, raw = unstated(1, snr=30, pixel_kms=8.6, resolution_kms=3)
    flux = raw.flux + zero * quasar.continuum[np.searchsorted(raw.wavelength, 4480)]
    spectra = read_spectra((raw.wavelength, flux, raw.noise), 3.0)
    assert noted(spectra)["zero_level"]["share"] == pytest.approx(zero / (1 + zero), abs=0.025)
    assert median_tau(spectra) == pytest.approx(median_tau(read_spectra(raw)), rel=0.1)


@pytest.mark.parametrize("line", [0, 3], ids=["flat", "another emission line"])
def test_a_spectrum_without_a_forest_is_refused_unless_the_user_insists(line):
    flux = 10 * (1 + line * np.exp(-0.5 * ((W - 4863) / 25) ** 2))
    source = W, flux + np.random.default_rng(0).normal(0, 1, len(W)), 1
    with pytest.raises(Refused, match="there is no forest"):
        read_spectra(source, 3.0)
    stated = {**files.AS_STATED, "normalised": False}
    assert "no_structure" in noted(read_spectra(source, 3.0, **stated))


def test_real_objects_without_a_forest_are_refused(real_data):
    paths = sorted(real_data.glob("no_forest/*"))
    assert len(paths) == 2
    for path in paths:
        with pytest.raises(Refused, match="there is no forest"):
            read_spectra(path)


def test_a_survey_spectrum_gives_the_same_tau_beside_an_echelle_spectrum(tmp_path):
    fine = unstated(2, snr=30, pixel_kms=8.6, resolution_kms=3)[1]
    good = ~fine.mask
    tables = {"a": (W, F, E), "b": (fine.wavelength[good], fine.flux[good], fine.noise[good])}
    for name, columns in tables.items():
        np.savetxt(tmp_path / f"{name}.txt", np.transpose(columns), header="wave flux err")
    both = read_spectra(tmp_path, 3.0)
    together = reconstruct(both, sigma_kms=207)
    assert both.pixel_kms < 20 and reconstruct(both).sigma * both.pixel_kms == pytest.approx(
        207, 0.1
    )
    for row, name in enumerate(tables):
        alone = median_tau(read_spectra(tmp_path / f"{name}.txt", 3.0), sigma_kms=207)
        assert np.nanmedian(together.tau[row]) == pytest.approx(alone, rel=0.01)
    write_reconstruction(tmp_path / "tau.fits", both, together)
    again = reconstruct(read_spectra(tmp_path / "tau.fits"), sigma_kms=207)
    np.testing.assert_allclose(again.tau, together.tau, rtol=0.05)


@pytest.mark.parametrize("fibre", ["0170", "0388", "0472", "0890"])
def test_a_real_spectrum_gives_its_tau_after_interpolation(real_data, fibre):
    (raw,) = io.read_raw(real_data / "sdss" / f"spec-3655-55240-{fibre}.fits")
    native = median_tau(read_spectra(raw))
    assert median_tau(read_spectra(interpolated(raw))) == pytest.approx(native, rel=0.15)
