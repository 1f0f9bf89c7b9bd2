"""The continuum, absorbers, broad absorption and redshift that the networks infer."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table

import lyaviz
from lyaviz import Refused, io, physics, read_spectra, reconstruct
from lyaviz.mocks.absorption import ForestGas
from lyaviz.mocks.quasar import simulate_quasar
from lyaviz.preparation.redshift import WrongRedshift
from lyaviz.records import masking
from lyaviz.records.forest import stack
from tests import spectrum_files as files

W, F, E = files.arrays()
REDSHIFTS = np.linspace(2.4, 3.5, 30)


def codes(forest):
    return [note.code for note in forest.facts.notes]


def centre_of(quasar, place):
    return physics.wavelength(place) * (1 + quasar.raw.z_qso)


@pytest.mark.parametrize(("kind", "rms"), [(None, 0.045), ("red-side", 0.13)])
def test_the_continuum_is_near_the_truth_and_its_error_holds(kind, rms):
    misses, errors = [], []
    for seed, z in enumerate(REDSHIFTS):
        quasar = files.quasar(seed, 5.0, z)
        forest = io.prepare(quasar.raw, continuum=kind)
        misses += list(np.log(forest.continuum / np.interp(forest.wavelength, W, quasar.continuum)))
        errors += list(forest.continuum_error)
    assert np.sqrt(np.mean(np.square(misses))) < rms
    assert 0.55 < np.mean(np.abs(misses) < errors) < 0.82


def test_the_continuum_is_not_drawn_down_by_gas_with_fuller_voids():
    """Hydrodynamic gas is like this. Its flux peaks further below the continuum than the mock's."""
    fuller, misses = ForestGas.drawn(np.random.default_rng(0), 3.6, 30, power=0.8), []
    for seed in range(30):
        quasar = simulate_quasar(4, 30, seed, None, forest_gas=fuller)
        forest = io.prepare(quasar.raw)
        misses += list(np.log(forest.continuum / np.interp(forest.wavelength, W, quasar.continuum)))
    assert abs(np.mean(misses)) < 0.025


def test_the_red_side_continuum_ignores_the_forest_and_serves_dark_ones():
    darker = np.where(W < 4 * physics.LYA - 2, 0.6 * F, F)
    one, other = (read_spectra((W, f, E), 3.0, continuum="red-side") for f in (F, darker))
    np.testing.assert_allclose(one.continuum, other.continuum, rtol=0.01)
    assert "continuum_red_side" in codes(io.prepare(files.quasar(z=5.9).raw))
    with pytest.raises(Refused, match="needs flux at 1270–1400"):
        read_spectra([a[W < 4900] for a in (W, F, E)], 3.0, continuum="red-side")


def test_nearly_every_modest_damped_absorber_is_masked():
    forests = [io.prepare(files.quasar(seed, log_column=20.4).raw) for seed in range(60)]
    assert np.mean([masking.DAMPED in forest.mask_reason for forest in forests]) >= 0.93


@pytest.mark.parametrize("log_column", [20.7, 21.3])
def test_a_damped_absorber_is_measured_masked_and_blank(log_column):
    for seed in range(3):
        quasar = files.quasar(seed, log_column=log_column)
        spectra = io.prepare(quasar.raw).spectra
        (found,) = spectra.absorbers.query("masked").itertuples()
        assert found.wavelength == pytest.approx(
            centre_of(quasar, quasar.features.absorbers[0][0]), abs=5
        )
        assert found.log_n == pytest.approx(log_column, abs=3 * found.log_n_error)
        shade = np.interp(spectra.wavelength, W, quasar.damped)
        assert spectra.blank[shade < 0.8].all() and not spectra.blank[shade > 0.97].any()
    for method in "log", "posterior":
        result = reconstruct(spectra, method)
        np.testing.assert_array_equal(np.isnan(result.tau), spectra.blank)
    for values in (
        result.flux,
        result.mean,
        *result.band(),
        result.sample(2)[1],
        result.density.median,
    ):
        np.testing.assert_array_equal(np.isnan(values), spectra.blank)
    kept = io.prepare(quasar.raw, find_absorbers=False).spectra
    assert not kept.blank.any() and not kept.absorbers.masked.any()


def test_large_overdensities_and_dark_forests_are_not_taken_for_absorbers():
    erased = []
    for seed, z in enumerate(np.tile(REDSHIFTS, 5)):  # Enough to measure the share to 3 points.
        quasar = simulate_quasar(z, 8, seed, None, trough=True)
        spectra = io.prepare(quasar.raw).spectra
        pixel = np.abs(
            spectra.wavelength - centre_of(quasar, quasar.features.troughs[0][0])
        ).argmin()
        erased.append(spectra.blank[0, pixel])
    assert np.mean(erased) <= 0.25
    dark = stack([io.prepare(files.quasar(seed, z=6.1).raw, any_range=True) for seed in range(6)])
    assert np.mean(dark.mask_reason == masking.DAMPED) < 0.1


def test_an_absorber_can_be_rejected_or_accepted():
    raw = files.quasar(log_column=20.6).raw
    (found,) = [each for each in io.prepare(raw).absorbers if each.masked]
    assert not io.prepare(raw, reject_absorbers=[found.wavelength + 3]).spectra.blank.any()
    again = io.prepare(raw, find_absorbers=False, accept_absorbers=[found.wavelength])
    assert found in again.absorbers


def test_broad_absorption_is_flagged_and_masked():
    flagged = 0
    for seed in range(8):
        raw = simulate_quasar(3, 10, seed, None, broad_absorption=True).raw
        try:
            forest = io.prepare(raw)
            flagged += "broad_absorption" in codes(forest) and masking.BROAD in forest.mask_reason
        except Refused as refusal:
            flagged += "outside its broad absorption" in str(refusal)
        assert masking.BROAD not in io.prepare(raw, find_broad_absorption=False).mask_reason
        assert "broad_absorption" not in codes(io.prepare(files.quasar(seed).raw))
    assert flagged >= 7


@pytest.mark.parametrize("stated", [2.7, 3.3, 4.1])
def test_a_wrong_redshift_is_refused_with_the_one_that_fits(stated):
    normalised = [values / files.quasar().continuum for values in (F, E)]
    for flux, error in (F, E), normalised:
        with pytest.raises(WrongRedshift, match="keep-redshift") as refusal:
            io.prepare(io.read_raw((W, flux, error))[0], stated)
        assert refusal.value.fits == pytest.approx(3, abs=0.03)
    assert read_spectra((W, F, E), 3.3, keep_redshift=True).table.z_qso[0] == 3.3


def test_a_spectrum_that_cannot_tell_its_redshift_contradicts_none():
    forest = [a[(W > 4200) & (W < 4700)] for a in (W, F, E)]
    for z in 2.95, 3.05:
        assert len(read_spectra(forest, z)) == 1
    with pytest.raises(Refused, match="there is no forest") as refusal:
        io.prepare(io.Raw("", W, 5 + np.random.default_rng(0).normal(0, 1, len(W)), 1), 3.0)
    assert not isinstance(refusal.value, WrongRedshift)


def test_catalogues_and_rest_frame_ranges_mask_each_object(tmp_path):
    paths = [files.sdss(tmp_path / f"spec-{seed}.fits", seed) for seed in range(3)]
    keys = {"PLATE": [4000] * 2, "MJD": [55000] * 2}
    vectors = {"Z_DLA": [[2.6, 2.8], [-1, -1]], "NHI_DLA": [[20.4, 20.3], [-1, -1]]}
    Table({**keys, "FIBERID": [1, 2], **vectors}).write(tmp_path / "dla.fits")
    (tmp_path / "bal.csv").write_text("file,vmin,vmax\nspec-2.fits,4000,7000\n")
    catalogs = {"absorber_catalog": tmp_path / "dla.fits", "bal_catalog": tmp_path / "bal.csv"}
    spectra = read_spectra(tmp_path, rest_masks=[(1050, 1052)], **catalogs)
    listed = spectra.absorbers.query("masked")
    assert listed.sightline.tolist() == [0, 0] and len(spectra) == 3
    np.testing.assert_allclose([listed.z, listed.log_n], [[2.6, 2.8], [20.4, 20.3]])
    rest = spectra.wavelength / 4
    assert (spectra.mask_reason[(rest > 1050) & (rest < 1052)] == masking.USER).all()
    broad = (spectra.mask_reason == masking.BROAD)[:, np.abs(rest[0] - 1193).argmin()]
    assert broad.tolist() == [False, False, True]
    (tmp_path / "holed.csv").write_text("file,z_abs,log_n\nspec-0,,20.5\nspec-1,2.6,20.5\n")
    with pytest.raises(Refused, match="a redshift of nan"):
        read_spectra(paths[0], absorber_catalog=tmp_path / "holed.csv")
    with pytest.raises(Refused, match="not a catalogue of absorbers"):
        read_spectra(paths[0], absorber_catalog=tmp_path / "bal.csv")


@pytest.mark.parametrize("suffix", ["fits", "ecsv"])
def test_the_file_says_why_each_pixel_is_masked_and_reads_back(tmp_path, suffix):
    raws = files.quasar(log_column=20.8).raw, files.quasar(1, z=2.3).raw
    spectra = stack([io.prepare(raw, masks=[(4200, 4210)]) for raw in raws])
    result, path = reconstruct(spectra), tmp_path / f"tau.{suffix}"
    assert np.isnan(result.tau[1, -1]) and spectra.mask_reason[1, -1] == masking.PADDING
    lyaviz.write_reconstruction(path, spectra, result)
    table = Table.read(path).filled(np.nan)
    assert set(table["mask_reason"]) == {"good", "bad", "user", "damped"}
    np.testing.assert_array_equal(np.isnan(table["tau"]), table["mask_reason"] == "damped")
    assert table["tau_absorber"].max() > 100
    saved, back = lyaviz.read_reconstruction(path)
    assert saved.absorbers.equals(spectra.absorbers)
    np.testing.assert_allclose(back.band(), result.band(), rtol=1e-4)
    np.testing.assert_allclose(reconstruct(read_spectra(path)).tau, result.tau, rtol=1e-3)


def test_tau_eff_recovers_the_mean_flux_and_refuses_a_circular_continuum():
    raws = [files.quasar(seed, 5.0, z).raw for seed, z in enumerate(REDSHIFTS)]
    spectra = stack([io.prepare(raw, continuum="red-side") for raw in raws])
    table = lyaviz.tau_eff(spectra, [2.1, 2.6, 3.2, 4, 5])
    measured = table[:2]
    assert (np.abs(measured.tau_eff - measured.published) < 3 * measured.error).all()
    assert measured.error.between(0.01, 0.05).all() and np.isnan(table.tau_eff[3])
    dimmer = lyaviz.tau_eff(replace(spectra, flux=spectra.flux * np.exp(-0.2)), [2.1, 2.6])
    assert dimmer.tau_eff[0] == pytest.approx(table.tau_eff[0] + 0.2, abs=1e-4)
    with pytest.raises(Refused, match="red-side"):
        lyaviz.tau_eff(io.prepare(raws[0]).spectra, [2, 3])
    square = (W / 5000) ** 2
    unlabelled = [replace(r, flux=r.flux * square, noise=r.noise * square, unit="") for r in raws]
    with pytest.raises(Refused, match="per frequency"):
        lyaviz.tau_eff(stack([io.prepare(r, continuum="red-side") for r in unlabelled]), [2, 3])


def test_doubtful_absorbers_are_damped_about_as_often_as_their_probability_says():
    said, true = [], []
    for seed in range(600):
        column = (19.4 + 1.4 * seed / 600, None, None)[seed % 3]
        quasar = simulate_quasar(2.4 + seed % 16 / 10, 4, 3000 + seed, column, trough=seed % 3 == 1)
        damped = [centre_of(quasar, at) for at, log_n in quasar.features.absorbers if log_n >= 20]
        for absorber in io.prepare(quasar.raw, keep_redshift=True).absorbers:
            if absorber.probability < 0.7:
                said.append(absorber.probability)
                true.append(any(abs(absorber.wavelength - at) < 15 for at in damped))
    assert len(said) > 100 and np.mean(true) == pytest.approx(np.mean(said), abs=0.07)


def test_plain_absorbers_are_not_doubted():
    said = []
    for seed in range(120):
        quasar = simulate_quasar(2.4 + seed % 16 / 10, 4, 4000 + seed, 21.1)
        said.append(
            max(a.probability for a in io.prepare(quasar.raw, keep_redshift=True).absorbers)
        )
    assert np.quantile(said, 0.1) > 0.95
