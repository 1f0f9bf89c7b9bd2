"""SDSS, DESI, picca and LyaCoLoRe files."""

import gzip

import numpy as np
import pytest
from astropy.io import fits

from lyaviz import io, physics, read_spectra
from tests import spectrum_files as files


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_sdss_reader_agrees_with_astropy(tmp_path, case):
    flags = np.zeros(len(files.arrays()[0]), "i4")
    flags[900:905] = 2**25
    path = files.sdss(tmp_path / "any-name.dat", case=case, and_mask=flags)
    (raw,), pixels = io.read_raw(path), fits.getdata(path, 1)
    np.testing.assert_allclose(raw.wavelength, 10 ** pixels["LOGLAM"].astype(float))
    np.testing.assert_array_equal(raw.flux[flags == 0], pixels["FLUX"][flags == 0])
    np.testing.assert_allclose(raw.noise[flags == 0], pixels["IVAR"][flags == 0] ** -0.5, 1e-6)
    np.testing.assert_array_equal(raw.mask, flags != 0)
    for air in None, False, True:
        (again,) = io.read_raw(path, air=air)
        assert (again.id, again.z_qso) == ("4000-55000-0001", 3)
        assert (again.wavelength[0] > raw.wavelength[0] + 0.5) == bool(air)


def test_sdss_with_unsigned_masks_and_no_row_on_the_object(tmp_path):
    path = files.sdss(tmp_path / "a.fits", and_mask=np.zeros(len(files.arrays()[0]), "u4"))
    with fits.open(path) as hdus:
        hdus[:2].writeto(tmp_path / "trimmed.fits")
    np.testing.assert_array_equal(
        read_spectra(tmp_path / "trimmed.fits", 3.0).flux, read_spectra(path).flux
    )


def test_float32_loglam_keeps_its_pixels(tmp_path):
    path = files.sdss(tmp_path / "spec.fits")
    (tmp_path / "spec.gz").write_bytes(gzip.compress(path.read_bytes()))
    spectra, (wavelength, flux, _) = read_spectra(tmp_path / "spec.gz"), files.arrays()
    start = np.abs(wavelength - spectra.wavelength[0, 0]).argmin()
    assert spectra.pixel_kms == 69.03
    np.testing.assert_allclose(np.diff(np.log10(spectra.wavelength)), 1e-4, rtol=1e-4)
    restored = (spectra.flux * spectra.continuum)[0]
    np.testing.assert_allclose(restored, flux[start : start + len(restored)], rtol=1e-5)


def test_a_galaxy_is_named_unless_a_redshift_is_given(tmp_path):
    path = files.sdss(tmp_path / "spec.fits", z=0.05, kind="GALAXY")
    with pytest.raises(ValueError, match=r"spec\.fits: it is a galaxy at z = 0\.050"):
        read_spectra(path)
    assert len(read_spectra(path, 3.0)) == 1


def test_desi_joins_arms_and_measures_resolution(tmp_path):
    raw = io.read_raw(files.desi(tmp_path / "coadd.fits"))[1]
    wavelength, _, error = files.arrays(12)
    ratio = raw.noise / np.interp(raw.wavelength, wavelength, error)
    assert raw.id == "12" and np.flatnonzero(raw.mask).tolist() == [1000]
    np.testing.assert_allclose(ratio[[900, 1360, 1500]], [1, 0.5**0.5, 1], rtol=1e-5)
    assert raw.resolution_kms[0] == pytest.approx(0.9 * 0.8 / 3600 * physics.LIGHT_KMS, rel=1e-3)


def test_desi_redshifts_are_joined_by_target(tmp_path):
    coadd = files.desi(tmp_path / "coadd-1-2.fits")
    with pytest.raises(ValueError, match="redshift is needed"):
        read_spectra(coadd)
    with pytest.raises(ValueError, match="a redshift each"):
        read_spectra(coadd, 3.0)
    assert len(read_spectra(coadd, [3.0, 3.0, 3.0])) == 3
    listed = {"TARGETID": [13, 99, 11], "Z": [2.99, 2.0, 0.3], "SPECTYPE": ["QSO", "QSO", "GALAXY"]}
    catalog = files.write(tmp_path / "redrock-1-2.fits", files.table(listed, "REDSHIFTS"))
    (tmp_path / "mine.csv").write_text("TARGETID;Z;SPECTYPE\n13;2,99;QSO\n11;0,3;GALAXY\n")
    uploads = {path.name: path.read_bytes() for path in (catalog, coadd)}
    for source, given in ((coadd, None), (uploads, None), (coadd, tmp_path / "mine.csv")):
        with pytest.warns(io.SkippedWarning, match="2 of 3"):
            spectra = read_spectra(source, catalog=given)
        assert spectra.ids == ("13",) and spectra.table.z_qso[0] == 2.99
        assert spectra.table.z_source[0] == "catalog"
        assert "galaxy" in spectra.meta["skipped"]["11"]
        assert "redshift is needed" in spectra.meta["skipped"]["12"]


@pytest.mark.parametrize("layout", ["bao", "pk1d", "blind", "no noise"])
def test_picca_tables(tmp_path, layout):
    hdus = []
    for seed, length in ((0, 600), (1, 400)):
        kept = np.r_[:100, 130:length]
        wavelength, delta, error, continuum = (a[kept] for a in files.deltas(seed))
        columns = {"LOGLAM": np.log10(wavelength), "DELTA": delta, "CONT": continuum}
        columns["WEIGHT"] = 1 / (error**2 + 0.1)
        if layout == "pk1d":
            columns |= {"IVAR": error**-2, "DIFF": error}
        elif layout != "no noise":
            columns["IVAR"] = (error * continuum) ** -2
        if layout == "blind":
            columns["DELTA_BLIND"], columns["LAMBDA"] = columns.pop("DELTA"), wavelength
            del columns["LOGLAM"]
        hdus.append(files.table(columns, Z=files.Z, LOS_ID=seed + 70, MEANRESO=77.0))
    spectra = read_spectra(files.write(tmp_path / "delta.fits", *hdus))
    assert spectra.ids == ("70", "71") and spectra.shape == (2, 600)
    np.testing.assert_array_equal(np.flatnonzero(~spectra.mask[1]), kept)
    mean = physics.mean_flux(spectra.z[1, kept])
    np.testing.assert_allclose(spectra.flux[1, kept], (1 + delta) * mean, atol=1e-5)
    ratio = np.median(spectra.noise[1, kept] / (error * mean))
    assert ratio == pytest.approx(1, abs=0.2 if layout == "no noise" else 1e-4)
    assert spectra.resolution_kms.max() == 77


def test_picca_images_estimate_the_noise_and_say_so(tmp_path):
    wavelength, delta, error, continuum = files.deltas(0)
    images = {"DELTA": delta, "WEIGHT": 1 / (error**2 + 0.1), "CONT": continuum}
    hdus = [
        fits.ImageHDU(np.array([values, values * np.nan]), name=name)
        for name, values in images.items()
    ]
    facts = files.table({"LOS_ID": [5, 6], "Z": [3.0, 3.0]}, "METADATA")
    path = files.write(tmp_path / "d.fits", fits.ImageHDU(wavelength, name="LAMBDA"), facts, *hdus)
    with pytest.warns(io.SkippedWarning, match="6: every pixel is masked"):
        spectra = read_spectra(path)
    expected = np.median(error * physics.mean_flux(wavelength / physics.LYA - 1))
    assert np.median(spectra.noise) == pytest.approx(expected, rel=0.15)
    assert any("estimated" in note for note in spectra.meta["notes"])


def test_lyacolore_stays_noise_free(tmp_path):
    wavelength = np.arange(3470, 6500, 0.2, dtype="f4")
    flux = np.float32([0.5 + 0.5 * np.sin(wavelength / 3)] * 2)
    hdus = [
        files.table({"Z": [2.5, 3.5], "MOCKID": [1, 2]}, "METADATA"),
        fits.ImageHDU(wavelength, name="WAVELENGTH"),
        fits.ImageHDU(flux, name="F_LYA"),
    ]
    spectra = read_spectra(files.write(tmp_path / "transmission.fits", *hdus))
    good = ~spectra.mask
    assert not spectra.noise[good].any() and spectra.z[good].min() >= 2
    expected = 0.5 + 0.5 * np.sin(spectra.wavelength[good] / 3)
    np.testing.assert_allclose(spectra.flux[good], expected, atol=0.02)
