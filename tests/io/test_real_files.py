import numpy as np
import pytest

from lyaviz import io, physics, read_spectra, reconstruct


@pytest.mark.filterwarnings("ignore::lyaviz.io.SkippedWarning")
@pytest.mark.parametrize(
    ("pattern", "z", "forests"),
    [
        ("sdss/*-0[!6]??.fits", None, 1),
        ("desi/coadd*", None, 5),
        ("picca/boss*", None, 25),
        ("picca/lin*", None, 49),
        ("picca/pk1d*", None, 3),
        ("lyacolore/*", None, 20),
        ("highres/UM184*", 3.02, 1),
        ("highres/Q1422*", 3.62, 1),
    ],
)
def test_real_forests_reconstruct_with_no_settings(real_data, pattern, z, forests):
    paths = list(real_data.glob(pattern))
    assert paths
    for path in paths:
        spectra = read_spectra(path, z)
        good = ~spectra.mask
        assert len(spectra) == forests
        assert np.mean(spectra.flux[good] / physics.mean_flux(spectra.z[good])) == pytest.approx(
            1, abs=0.12
        )
        residual = (reconstruct(spectra).flux - spectra.flux)[good]
        assert abs(np.median(residual)) < 0.05


@pytest.mark.parametrize(
    ("pattern", "z", "cause"),
    [
        ("sdss/*0660.fits", None, "galaxy"),
        ("highres/XShooter*", None, "no forest"),
        ("highres/HE0940*", 3.09, "no forest"),
        ("highres/UM184_nF*", None, "redshift is needed"),
        ("desi/QSO_cat*", None, "catalogue"),
        ("fact/pha*", None, "not a spectrum"),
        ("tables/Pk1D*", None, "not a spectrum"),
    ],
)
def test_real_files_without_a_forest_say_why(real_data, pattern, z, cause):
    with pytest.raises(ValueError, match=cause):
        read_spectra(next(real_data.glob(pattern)), z)


def test_real_damped_absorbers_are_found_and_no_others(real_data):
    forest = io.prepare(io.read_raw(real_data / "highres" / "UM184_nF.fits")[0], 3.02)
    centres = [physics.LYA * np.exp(one.velocity / physics.LIGHT_KMS) for one in forest.absorbers]
    np.testing.assert_allclose(centres, [4165, 4390], atol=5)
    assert not io.prepare(io.read_raw(real_data / "highres" / "Q1422+2309.fits")[0], 3.62).absorbers


def test_the_same_quasar_from_sdss_and_picca_agrees(real_data):
    direct = io.read_raw(real_data / "sdss" / "spec-3655-55240-0472.fits")[0]
    deltas = io.read_raw(real_data / "picca" / "boss_loglam_bintable_delta-28.fits.gz")[1]
    fine, coarse = io.prepare(direct), io.prepare(deltas)
    binned = np.interp(
        coarse.wavelength, fine.wavelength, np.convolve(fine.flux, [1 / 3] * 3, "same")
    )
    good = np.isfinite(coarse.noise)
    assert np.corrcoef(binned[good], coarse.flux[good])[0, 1] > 0.8
    assert np.median(coarse.noise) == pytest.approx(np.median(fine.noise) / 3**0.5, rel=0.2)


@pytest.mark.filterwarnings("ignore::lyaviz.io.SkippedWarning")
def test_every_survey_gives_positions_in_degrees(real_data):
    def table(pattern):
        return read_spectra(next(real_data.glob(pattern))).table

    direct, deltas = table("sdss/*0472*").iloc[0], table("picca/boss*").iloc[1]
    assert (direct.ra, direct.dec) == pytest.approx((deltas.ra, deltas.dec), abs=2e-4)
    assert (direct.file, direct.z_source) == ("spec-3655-55240-0472.fits", "file")
    for pattern in "desi/coadd*", "picca/lin*", "lyacolore/*":
        assert table(pattern)[["ra", "dec", "z_qso"]].notna().all(axis=None)
