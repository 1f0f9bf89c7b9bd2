"""Which column is which, which pixels are good, and whether the rows are one spectrum."""

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

import lyaviz
from lyaviz import Refused, io, read_spectra
from lyaviz.mocks.quasar import simulate_quasar
from tests import spectrum_files as files

W, F, E = files.arrays()
OTHER = files.arrays(1)
CLEAN = read_spectra((W, F, E), 3.0)
BAD = np.random.default_rng(0).random(len(W)) < 0.05
AXIS = {"CRVAL1": np.log10(W[0]), "CD1_1": np.log10(W[1] / W[0]), "DC-FLAG": 1}


def assert_clean(source, **options):
    spectra = read_spectra(source, 3.0, **options)
    np.testing.assert_allclose(spectra.flux, CLEAN.flux, atol=2e-3)
    np.testing.assert_allclose(spectra.noise, CLEAN.noise, rtol=2e-3)
    return spectra


def codes(spectra):
    return [note.code for note in spectra.table.notes[0]]


@given(scale=st.floats(-18, 4), power=st.sampled_from([1, 2, -2]))
def test_unnamed_noise_is_read_rightly_at_any_flux_scale(scale, power):
    (raw,) = io.read_raw(np.array([W, F * 10**scale, (E * 10**scale) ** power]))
    np.testing.assert_allclose(raw.noise, E * 10**scale, rtol=1e-6)


@pytest.mark.parametrize("snr", [3, 8, 30])
def test_an_unnamed_continuum_is_not_taken_for_a_variance(snr):
    for seed in range(8):
        continuum = files.quasar(seed, snr).continuum
        (raw,) = io.read_raw(np.array([*files.arrays(seed, snr=snr)[:2], continuum]))
        np.testing.assert_allclose(raw.continuum, continuum, rtol=1e-6)


def test_a_continuum_in_counts_is_not_taken_for_the_photons_variance():
    quasar = files.quasar(0, 30)
    counts = 500 * quasar.continuum
    flux = counts + counts**0.5 * np.random.default_rng(0).standard_normal(len(counts))
    table = np.array(
        [quasar.raw.wavelength, flux, np.full(len(flux), counts.mean() ** 0.5), counts]
    )
    for columns in table, table[[0, 1, 3]]:
        np.testing.assert_allclose(io.read_raw(columns)[0].continuum, counts, rtol=1e-6)


@pytest.mark.parametrize(("reach", "most_asked"), [(np.inf, 2), (80, 16)])
def test_the_forests_lines_do_not_make_an_unnamed_error_a_variance(reach, most_asked):
    """In a forest alone they hide the noise, and at some scales of flux the user is asked."""
    asked = 0
    for seed, scale in enumerate(np.geomspace(0.1, 30, 24)):
        raw = files.quasar(seed, 100).raw
        kept = ~raw.mask & (np.abs(raw.wavelength / (1 + raw.z_qso) - 1120) < reach)
        table = np.array([raw.wavelength, scale * raw.flux, scale * raw.noise])[:, kept]
        try:
            (read,) = io.read_raw(table)
        except Refused as refusal:
            assert "error=col3" in str(refusal)
            (read,), asked = io.read_raw(table, columns={"error": "col3"}), asked + 1
        np.testing.assert_allclose(read.noise, table[2], rtol=1e-6)
    assert asked <= most_asked


def test_a_second_unnamed_spectrum_is_seldom_taken_for_noise():
    """One in twenty happens to follow the first one's scatter, and still is."""
    asked = 0
    for seed in range(20):
        table = np.array([*files.arrays(seed)[:2], files.arrays(seed + 1, snr=30)[1]])
        try:
            io.read_raw(table)
        except Refused as refusal:
            asked += "or error=none" in str(refusal)
        (raw,) = io.read_raw(table, columns={"error": "none"})
        np.testing.assert_allclose(raw.flux, table[1], rtol=1e-6)
    assert asked >= 17


LAYOUTS = {
    "unnamed HDUs": ([F, E**-2, np.log10(W), np.arange(len(W)) > 2], {}),
    "two HDUs that are no continuum": ([F, E, W, E * 1.02, E / 10], {}),
    "a sky before the error": ([F, 1 + OTHER[2][::-1], E, W], {}),
    "three rows": ([np.array([W, F, E])], {}),
    "three columns": ([np.c_[W, F, E]], {}),
    "two rows": ([np.array([F, E])], AXIS),
    "SDSS-I": (
        [np.array([F, F - 5, E, 16 + 2**30 * BAD, 0 * F + 9])],
        {"ARRAY1": "SPECTRUM", "ARRAY2": "CONTINUUM-SUBTRACTED SPECTRUM", "ARRAY3": "ERROR"}
        | {"ARRAY4": "MASK", "PLATEID": 516, "MJD": 52017, "FIBERID": 139, **AXIS},
    ),
    "IRAF": (
        [np.array([[F], [F * 1.1], [0 * F + 9], [E]])],
        {"BANDID1": "spectrum - background fit, weights variance", "BANDID2": "raw - weights none"}
        | {"BANDID3": "background - background fit", "BANDID4": "sigma - weights variance", **AXIS},
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_images(tmp_path, name):
    (first, *rest), header = LAYOUTS[name]
    hdus = [fits.ImageHDU(np.float64(data)) for data in rest]
    assert_clean(files.write(tmp_path / "a.fits", *hdus, data=first, **header))


def test_uves_popler_is_normalised_although_it_holds_its_continuum(tmp_path):
    level = files.quasar().continuum
    rows = np.array([F / level, E / level, E / level, level, np.where(BAD, -2, 1)])
    labels = ["Normalized flux spectrum", "Normalized error", "Norm. expected fluctuation"]
    labels += ["Continuum by which data are normalized", "Status"]
    header = {f"UP_ARR{n:02d}": label for n, label in enumerate(labels, 1)}
    spectra = read_spectra(files.write(tmp_path / "a.fits", data=rows, **header, **AXIS), 3.0)
    expected = read_spectra((W, np.where(BAD, np.nan, F), E, level), 3.0)
    np.testing.assert_allclose(spectra.flux, expected.flux, atol=1e-5)


def test_two_spectra_side_by_side_are_told_apart_by_the_user():
    wide = {"wave": W, "flux_a": OTHER[1], "err_a": OTHER[2], "flux_b": F, "err_b": E}
    with pytest.raises(Refused, match=r"flux_a and flux_b are different spectra.*--columns"):
        read_spectra(wide, 3.0)
    assert_clean(wide, columns={"flux": "FLUX_B"})
    assert_clean({"x": W, "y": F, "s": E**-2}, columns="wavelength=x, flux=y ivar=s")
    for columns, cause in ("flux=c", "no column c"), ("colour=flux_a", "ROLE=NAME"):
        with pytest.raises(Refused, match=cause):
            read_spectra(wide, 3.0, columns=columns)


def test_an_inverse_variance_that_is_called_an_error_is_refused():
    misnamed = {"wave": W, "flux": F, "sigma": E**-2}
    with pytest.raises(Refused, match="behaves like an inverse variance"):
        read_spectra(misnamed, 3.0)
    assert_clean(misnamed, columns={"ivar": "sigma"})


@pytest.mark.parametrize(
    "flags",
    [
        {"mask": BAD},
        {"mask": ~BAD},
        {"good": ~BAD},
        {"flags": 4 + 64 * BAD},
        {"and_mask": 16 * (W < 6000) + 2**24 * BAD},
    ],
    ids=["one is bad", "one is good", "named good", "a bit that all have", "SDSS's bits"],
)
def test_flags_mask_the_same_pixels(flags):
    (raw,) = io.read_raw({"wave": W, "flux": F, "err": E, **flags})
    np.testing.assert_array_equal(raw.mask, BAD)


def test_a_mask_that_could_mean_either_is_asked_about():
    table = {"wave": W, "flux": F, "err": E, "mask": W > 5000}
    with pytest.raises(Refused, match=r"bad ones \(mask=mask\) or the good ones \(good=mask\)"):
        io.read_raw(table)
    for role, masked in ("mask", W > 5000), ("good", W <= 5000):
        np.testing.assert_array_equal(io.read_raw(table, columns={role: "mask"})[0].mask, masked)
    assert_clean(table, columns={"mask": "none"})


def test_an_sdss_flag_on_a_whole_camera_masks_nothing(tmp_path):
    flags = np.int32(16 * (W < 6000) + 2**24 * BAD)
    (raw,) = io.read_raw(files.sdss(tmp_path / "a.fits", and_mask=flags))
    np.testing.assert_array_equal(raw.mask, BAD)


def test_a_pypeit_table_is_the_same_in_memory_as_in_its_file(tmp_path):
    counts = {"OPT_COUNTS": F * 90, "OPT_COUNTS_IVAR": (E * 90) ** -2, "OPT_COUNTS_SKY": F * 0}
    best = {"OPT_WAVE": W, "OPT_FLAM": F, "OPT_FLAM_IVAR": E**-2, "OPT_MASK": ~BAD}
    table = Table(counts | {"BOX_FLAM": F * 0.8, "BOX_FLAM_SIG": E} | best)
    for source in table, files.write(tmp_path / "a.fits", files.table(table), PYP_SPEC="keck"):
        (raw,) = io.read_raw(source)
        np.testing.assert_array_equal(raw.mask, BAD)
        np.testing.assert_allclose([raw.flux[~BAD], raw.noise[~BAD]], [F[~BAD], E[~BAD]])


@pytest.mark.parametrize("order", ["one after the other", "sorted", "interleaved"])
def test_two_quasars_in_one_table_are_never_averaged(order):
    both = pd.DataFrame(np.c_[[W, F, E], OTHER].T, columns=["wave", "flux", "err"])
    both["night"] = np.repeat(["A", "B"], len(W))
    both.loc[len(W) :, "wave"] *= 1.0001 if order == "interleaved" else 1
    both = both if order == "one after the other" else both.sort_values("wave")
    with pytest.raises(Refused, match="wavelengths are repeated with different flux"):
        read_spectra(both.assign(TARGETID="3.96276E+16"), 3.0)
    for spectra in (
        read_spectra(both, 3.0, columns={"id": "night"}),
        read_spectra(both.rename(columns={"night": "quasar"}), 3.0),
    ):
        np.testing.assert_allclose(spectra[spectra.ids.index("A")].flux, CLEAN.flux)


def test_rows_that_were_copied_and_rounded_count_once():
    twice = np.r_[W, W.round(3)], np.r_[F, F.round(4)], np.r_[E, E]
    assert "rows_repeated" in codes(assert_clean(twice))


@pytest.mark.parametrize("snr", [2, 30])
def test_two_exposures_of_one_quasar_are_averaged(snr):
    rng, clean = np.random.default_rng(0), files.quasar(snr=1e4).raw.flux
    noise = files.quasar().continuum / snr
    exposures = [[W, (clean + noise * rng.normal(size=len(W))) * k, noise * k] for k in (1, 1.2)]
    spectra = read_spectra(tuple(np.concatenate(exposures, axis=1)), 3.0)
    assert "overlaps_joined" in codes(spectra) and "noise_rescaled" not in codes(spectra)
    assert spectra.snr[0] == pytest.approx(snr * 2**0.5, rel=0.15)


@pytest.mark.parametrize(
    "wavelength",
    [
        np.r_[np.arange(4000, 4300, 0.2), np.arange(4300, 5000, 0.6)],
        *(
            np.r_[np.arange(4000, 4700, 0.1), np.arange(4200, 5000, 0.1) + offset]
            for offset in (0.004, 0.02, 0.025, 0.05)
        ),
    ],
    ids=["two arms", *(f"orders {n}" for n in range(4))],
)
def test_uneven_sampling_masks_no_good_pixel(wavelength):
    flux = 0.6 + 0.3 * np.sin(wavelength / 15)
    spectra = read_spectra((wavelength, flux, 0.05), 3.0, **files.AS_STATED)
    assert not spectra.mask.any() and 10 <= spectra.pixel_kms <= 69.03
    np.testing.assert_allclose(spectra.flux, 0.6 + 0.3 * np.sin(spectra.wavelength / 15), atol=0.01)


def test_a_rest_frame_that_nothing_names_is_asked_about():
    with pytest.raises(Refused, match="--rest-frame"):
        read_spectra((W / 4, F, E), 3.0)
    assert "rest_frame" in codes(assert_clean((W / 4, F, E), rest_frame=True))


def test_vacuum_is_noted_where_it_is_only_assumed(tmp_path):
    assert "vacuum_assumed" in codes(CLEAN)
    for source in {"wave_vac": W, "flux": F, "err": E}, files.sdss(tmp_path / "a.fits"):
        assert "vacuum_assumed" not in codes(read_spectra(source, 3.0))


@pytest.mark.parametrize("kept", [None, ["wavelength", "flux", "noise", "continuum"]])
def test_a_result_saved_as_csv_is_not_normalised_again(tmp_path, kept):
    lyaviz.write_reconstruction(tmp_path / "tau.fits", CLEAN, lyaviz.reconstruct(CLEAN))
    table = Table.read(tmp_path / "tau.fits")
    table[kept or table.colnames].write(tmp_path / "tau.csv")
    assert_clean(tmp_path / "tau.csv")
    assert_clean(table)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("power", [1, 2, -2])
def test_noise_near_one_is_told_apart_by_its_pattern(seed, power):
    """At that level an error, a variance and an inverse variance are all of one size."""
    raw = simulate_quasar(3, 15, seed).raw
    good = np.isfinite(raw.noise)
    flux, noise = (each[good] / np.median(raw.noise) for each in (raw.flux, raw.noise))
    (found,) = io.read_raw(np.array([raw.wavelength[good], flux, noise**power]))
    np.testing.assert_allclose(found.noise, noise, rtol=1e-5)


@pytest.mark.parametrize(("ending", "power"), [("err", 1), ("var", 2), ("ivar", -2)])
def test_an_error_files_name_settles_what_the_forests_lines_hide(tmp_path, ending, power):
    raw = files.quasar(0, 100).raw
    kept = np.abs(raw.wavelength / (1 + raw.z_qso) - 1120) < 80
    logs = np.log10(raw.wavelength[kept])
    header = fits.Header({"CRVAL1": logs[0], "CD1_1": logs[1] - logs[0], "DC-FLAG": 1})
    scale = 0.7 / np.median(raw.noise[kept])  # so that every reading has about the same size
    noise = scale * raw.noise[kept]
    fits.writeto(tmp_path / "a_flux.fits", scale * raw.flux[kept], header)
    fits.writeto(tmp_path / f"a_{ending}.fits", noise**power, header)
    np.testing.assert_allclose(io.read_raw(tmp_path / "a_flux.fits")[0].noise, noise, rtol=1e-6)
