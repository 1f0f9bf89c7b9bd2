import numpy as np
import pytest

from lyaviz import io, physics, read_spectra, reconstruct


@pytest.mark.filterwarnings("ignore::lyaviz.io.SkippedWarning")
@pytest.mark.parametrize(
    ("pattern", "z", "forests"),
    [
        ("sdss/*-0[!6][!1]?.fits", None, 1),
        ("desi/coadd*", None, 5),
        ("picca/boss*", None, 24),  # The 25th is level for most of its length.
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
            1, abs=0.2
        )
        residual = (reconstruct(spectra).flux - spectra.flux)[good]
        assert abs(np.median(residual)) < 0.03 + 3 * 1.25 * residual.std() / len(residual) ** 0.5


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
    centres = [one.wavelength for one in forest.absorbers if one.masked]
    np.testing.assert_allclose(centres, [4165, 4390], atol=5)
    assert all(one.probability > 0.9 for one in forest.absorbers if one.masked)
    assert not read_spectra(real_data / "highres" / "Q1422+2309.fits", 3.62).blank.any()
    assert not read_spectra(
        real_data / "highres" / "xshooter_own_continuum.fits", 4.125
    ).blank.any()
    (strong,) = (
        read_spectra(real_data / "highres" / "FJ0812+32_xF.fits", 2.704)
        .absorbers.query("masked")
        .itertuples()
    )
    assert abs(strong.wavelength - 4404) < 8 and abs(strong.log_n - 21.3) < 0.2
    assert (
        read_spectra(real_data / "highz" / "PSOJ029-29_VIS.fits", 5.98, any_range=True).blank.mean()
        < 0.2
    )


def test_a_real_wrong_redshift_and_real_broad_absorption(real_data):
    with pytest.raises(ValueError, match=r"z ≈ 2\.(3[5-9]|4[0-5]), not 3\.388"):
        read_spectra(real_data / "sdss" / "spec-3655-55240-0110.fits")
    spectra = read_spectra(real_data / "layouts" / "broad_absorption_z3.fits")
    assert "broad_absorption" in [note.code for note in spectra.table.notes[0]]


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


@pytest.mark.parametrize(
    ("pattern", "z", "noise"),
    [("SDSSJ2202*", 2.5, 0.36), ("SDSSJ0016*", 2.4, 0.223), ("spSpec*", None, 1.36)],
)
def test_real_layouts(real_data, pattern, z, noise):
    (raw,) = io.read_raw(next(real_data.glob(f"layouts/{pattern}")))
    assert np.median(raw.noise[~raw.mask]) == pytest.approx(noise, rel=0.1)
    assert raw.continuum is None and raw.mask.mean() < 0.2
    assert "continuum was inferred" in str(io.prepare(raw, z).notes)


def test_a_real_continuum_in_counts_is_no_variance(real_data):
    path = real_data / "highres" / "HE0940m1050m.txt.gz"
    (raw,), (_, _, error, continuum) = io.read_raw(path), np.loadtxt(path).T
    np.testing.assert_allclose(raw.noise[~raw.mask], error[~raw.mask], rtol=1e-6)
    np.testing.assert_allclose(raw.continuum, continuum, rtol=1e-6)


def test_the_real_uves_popler_stub(real_data):
    (raw,) = io.read_raw(real_data / "layouts" / "popler_sample.fits")
    assert np.flatnonzero(~raw.mask).tolist() == [0, 1, 6, 7]
    assert (raw.wavelength[0], raw.noise[6]) == pytest.approx((3045.5, 538.1), abs=0.1)


@pytest.mark.filterwarnings("ignore::lyaviz.io.SkippedWarning")
def test_honest_survey_errors_are_kept(real_data):
    table = read_spectra([real_data / name for name in ("sdss", "desi", "picca")]).table
    assert len(table) == 6 + 5 + 76
    assert "noise_rescaled" not in {note.code for notes in table.notes for note in notes}


@pytest.mark.parametrize("factor", [0.5, 2])
def test_wrong_errors_on_a_real_spectrum_give_the_same_tau(real_data, factor):
    (raw,) = io.read_raw(real_data / "sdss" / "spec-3655-55240-0170.fits")
    right, wrong = (
        np.median(reconstruct(read_spectra((raw.wavelength, raw.flux, noise), raw.z_qso)).tau)
        for noise in (raw.noise, raw.noise * factor)
    )
    assert wrong == pytest.approx(right, rel=0.07)  # The measured noise is 16% above the file's.


@pytest.mark.filterwarnings("ignore::lyaviz.io.SkippedWarning")
def test_the_inspected_catalogue_corrects_a_redshift(real_data):
    listed = real_data / "tables" / "boss_quasars_plate3655.fits.gz"
    table = read_spectra(real_data / "sdss", catalog=listed).table.set_index("id")
    assert table.z_qso["3655-55240-0110"] == pytest.approx(2.394, abs=0.001)
    assert set(read_spectra(real_data / "picca/boss*", catalog=listed).table.z_source) == {
        "catalog"
    }
