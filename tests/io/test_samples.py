"""Many files as one batch."""

import numpy as np
import pytest

import lyaviz
from lyaviz import io, read_spectra, reconstruct
from tests import spectrum_files as files


@pytest.fixture
def folder(tmp_path):
    for seed in range(2):
        files.sdss(tmp_path / f"spec-{seed}.fits", seed)
    return tmp_path


def coarse(path, seed=5):
    """Three BOSS pixels in each of its own."""
    wavelength, flux, error = (a[:3900].reshape(-1, 3).mean(axis=1) for a in files.arrays(seed))
    np.savetxt(path, np.c_[wavelength, flux, error / 3**0.5], header="z = 3\nwave flux error")
    return path


def test_a_list_a_folder_and_a_glob_give_the_same(folder):
    paths = sorted(folder.iterdir())
    alone = read_spectra(paths[1])
    for source in paths, tuple(map(str, paths)), folder, folder / "spec-*", [f"{folder}/**/*.fits"]:
        spectra = read_spectra(source)
        assert spectra.table.file.tolist() == ["spec-0.fits", "spec-1.fits"]
        np.testing.assert_array_equal(spectra.flux[1], alone.flux[0])
    with pytest.raises(lyaviz.Refused, match="No such file"):
        read_spectra(folder / "*.txt")


def test_a_bad_file_is_listed_and_the_rest_go_on(folder):
    (folder / "notes.txt").write_text("nothing")
    files.sdss(folder / "galaxy.fits", z=0.1, kind="GALAXY")
    with pytest.warns(io.SkippedWarning, match="2 of 4"):
        skipped = read_spectra(folder).meta["skipped"]
    assert "galaxy" in skipped["galaxy.fits"] and "no rows of numbers" in skipped["notes.txt"]


def test_one_redshift_fills_in_for_a_sample_however_small(folder):
    path = folder / "spec-0.fits"
    assert read_spectra(path, 2.98).table.z_qso[0] == 2.98
    assert read_spectra([path], 2.98).table.z_qso[0] == 3
    assert read_spectra(folder, {"spec-1": 2.98}).table.z_qso.tolist() == [3, 2.98]
    with pytest.raises(lyaviz.Refused, match="names none"):
        read_spectra(folder, {"spec-9": 2.98})


def test_coarse_files_change_no_other_and_keep_their_own_answer(folder):
    before, alone = read_spectra(folder), read_spectra(coarse(folder / "x.txt"))
    for name in "yz":
        coarse(folder / f"{name}.txt")
    after = read_spectra(folder)
    assert alone.pixel_kms > 200 and after.pixel_kms == before.pixel_kms
    np.testing.assert_array_equal(after.flux[:2, : before.shape[1]], before.flux)
    assert after.table.masked[2] == 0 and after.snr[2] == pytest.approx(alone.snr[0] / 3**0.5, 0.1)

    def error(spectra):
        truth = files.quasar(5).truth(spectra, 400 / spectra.pixel_kms)
        return np.abs(np.log(reconstruct(spectra, sigma_kms=400).tau / truth))[~spectra.mask].mean()

    assert error(after[2]) < 1.15 * error(alone)


def test_smoothing_in_km_s(folder):
    spectra = read_spectra(folder)
    result = reconstruct(spectra, sigma_kms=4 * spectra.pixel_kms)
    np.testing.assert_allclose(result.tau, reconstruct(spectra, sigma=4).tau, rtol=1e-5)
    with pytest.raises(ValueError, match="not both"):
        reconstruct(spectra, sigma=4, sigma_kms=300)


@pytest.mark.parametrize("pixel_kms", [8.7, 17.25, 69.03])
@pytest.mark.parametrize("method", ["posterior", "smoothed-log", "log"])
def test_appended_masked_pixels_change_nothing(pixel_kms, method):
    mock = lyaviz.observe(lyaviz.simulate(2, "survey"), "survey", 20, pixel_kms=pixel_kms)
    flux, noise = mock.flux[:, :501], mock.noise[:, :501]

    def tau(more):
        padding = (0, 0), (0, more)
        pixels = np.pad(flux, padding), np.pad(noise, padding, constant_values=np.inf)
        z = np.linspace(3, 3 + (500 + more) * 1e-4, 501 + more)
        return reconstruct(lyaviz.Spectra(*pixels, pixel_kms, z, 20), method).tau[:, :501]

    for more in 1, 2, 7, 300:
        np.testing.assert_allclose(tau(more), tau(0), rtol=2e-3, atol=1e-5)
