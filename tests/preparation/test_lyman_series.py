"""The higher Lyman lines, metals and strong absorbers of whole quasars, from file to result."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table

import lyaviz
from benchmarks import accuracy_series
from benchmarks.whole_quasar import SPECTROGRAPHS, Z_QSO, Quasar
from lyaviz import io, physics, read_spectra, reconstruct
from lyaviz.cli import main
from lyaviz.maps.segments import Segments
from lyaviz.physics import lyman
from lyaviz.records.forest import stack
from lyaviz.records.masking import Absorber
from tests import spectrum_files as files

ECHELLE = SPECTROGRAPHS["Echelle"]
PLACE = float(physics.velocity(1150.0))
OBSERVED = 1150 * (1 + Z_QSO)


def whole(seed):
    rng = np.random.default_rng(seed)
    return Quasar.behind("Mock", rng), rng


@pytest.mark.parametrize("name", SPECTROGRAPHS)
def test_each_line_is_the_flux_at_its_own_wavelength(name):
    quasar, rng = whole(0)
    raw = quasar.raw(replace(SPECTROGRAPHS[name], snr=100), rng)
    spectra = read_spectra(raw)
    assert spectra.lyman_lines == 8
    for line in 1, 2, 3:
        wavelength = spectra.wavelength[0] * lyman.WAVELENGTHS[line] / physics.LYA
        flux, seen = spectra.series.flux[0, line - 1], spectra.series.noise[0, line - 1] < np.inf
        assert not seen[wavelength < raw.wavelength[0] - 1].any()
        seen &= wavelength > 920 * (1 + Z_QSO)
        expected = np.interp(wavelength[seen], raw.wavelength, raw.flux)
        assert np.corrcoef(flux[seen], expected)[0, 1] > 0.98
        assert flux[seen].mean() == pytest.approx(expected.mean(), rel=0.12)


def test_only_the_lines_that_are_covered_and_wanted_are_read():
    assert read_spectra(files.arrays(z=2.3), 2.3).series is None
    assert read_spectra(files.arrays(z=2.6), 2.6).lyman_lines == 2
    assert read_spectra(files.arrays(), 3.0, lyman_lines=3).lyman_lines == 3
    assert read_spectra(files.arrays(), 3.0, lyman_lines=1).series is None


def test_a_mask_hides_every_line_that_falls_under_it():
    spectra = read_spectra(files.arrays(), 3.0, masks=[(3750, 3780)])
    wavelength = spectra.wavelength * lyman.WAVELENGTHS[1:8, None] / physics.LYA
    under = (wavelength > 3750) & (wavelength < 3780)
    assert under[:2].any(axis=1).all() and np.isinf(spectra.series.noise[0, under]).all()


def test_a_forest_gives_the_same_answer_in_any_batch():
    forests = [io.prepare(files.quasar(z=z).raw) for z in (2.3, 2.6, 3.4)]
    together = reconstruct(stack(forests)).tau
    for row, forest in enumerate(forests):
        alone = reconstruct(forest.spectra).tau[0]
        np.testing.assert_allclose(together[row, : len(alone)], alone, rtol=2e-3)


def test_saturated_tau_is_measured_and_no_longer_a_lower_limit():
    misses, limits = [], []
    for seed in range(8):
        quasar, rng = whole(seed)
        spectra = read_spectra(quasar.raw(ECHELLE, rng))
        truth = quasar.smoothed(quasar.hydrogen, spectra, 26)
        scored = (truth > 3) & ~spectra.mask
        both = [
            (each, reconstruct(each, sigma_kms=26))
            for each in (spectra, spectra.with_lyman_lines(1))
        ]
        misses.append([np.log(result.tau / truth)[scored] for _, result in both])
        limits.append([lyaviz.troughs(*pair).lower_limit.sum() for pair in both])
    with_series, alone = np.abs(np.hstack(misses)).mean(axis=1)
    assert with_series < 0.4 and with_series < 0.6 * alone
    assert np.divide(*np.sum(limits, axis=0)) < 0.5


@pytest.mark.parametrize("log_n", [18.7, 19.3, 19.9])
def test_an_absorber_with_wings_gets_its_column_density(log_n):
    found = []
    for seed in range(5):
        quasar, rng = whole(seed)
        spectra = read_spectra(quasar.with_absorber(PLACE, log_n, 25).raw(ECHELLE, rng))
        found.append(accuracy_series.listed_log_n(spectra, OBSERVED)[0])
    assert np.median(np.abs(np.subtract(found, log_n))) < 0.3


def test_metals_are_flagged_in_the_file_and_kept_out_of_maps(tmp_path):
    quasar, rng = whole(1)
    for place in PLACE + np.arange(-3, 4) * 3_000:
        quasar = quasar.with_metal(place, rng)
    raw = quasar.raw(ECHELLE, rng)
    Table({"wave": raw.wavelength, "flux": raw.flux, "err": raw.noise}).write(tmp_path / "q.csv")
    words = ["reconstruct", str(tmp_path / "q.csv"), "-z", "3.2", "-o"]
    main([*words, str(tmp_path / "all.fits")])
    main([*words, str(tmp_path / "alpha.fits"), "--lyman-lines", "1"])
    spectra, result = lyaviz.read_reconstruction(tmp_path / "all.fits")
    hydrogen, metal = (quasar.smoothed(tau, spectra, 0) for tau in (quasar.hydrogen, quasar.metals))
    black = (metal > 3) & (hydrogen < 1)
    assert result.is_metal[black].mean() > 0.7 and np.median(result.tau[black]) < 1.5
    assert np.median(result.density.median[black]) < np.median(result.density.median[hydrogen > 3])
    assert "metal" in Table.read(tmp_path / "all.fits", "TROUGHS").colnames
    assert spectra.lyman_lines == 8
    assert "flux_ly2" not in Table.read(tmp_path / "alpha.fits", "TAU").colnames
    np.testing.assert_allclose(
        reconstruct(read_spectra(tmp_path / "all.fits")).tau, result.tau, 1e-3
    )

    placed = replace(spectra, facts=(replace(spectra.facts[0], ra=10, dec=10),))
    cleaned, kept = (Segments.of(each).steps for each in (placed, replace(placed, metal_odds=0)))
    assert cleaned["delta"].mean() > kept["delta"].mean() + 0.005


def test_a_damped_absorber_raises_the_odds_at_its_own_metal_lines():
    forest = io.prepare(files.quasar().raw.relabelled(absorbers=(Absorber(4300, 20.6, 0.1, 1),)))
    silicon, between = np.interp(
        4300 / physics.LYA * np.array([1260.42, 1280]), forest.wavelength, forest.metal_odds
    )
    assert silicon > 30 and between == pytest.approx(1)


def test_a_real_echelle_spectrum_agrees_with_its_own_lyman_series(real_data):
    path = real_data / "highres" / "J010311+131617_f.fits"
    spectra = read_spectra(path, 2.71)
    result, limit = (
        reconstruct(spectra, sigma=1),
        accuracy_series.limits(io.read_raw(path)[0], spectra, (1, 2, 3)),
    )
    black = ~spectra.mask & (spectra.flux < 0.02) & np.isfinite(limit)
    assert black.sum() > 40 and np.mean(result.tau[black] > 1.3 * limit[black]) <= 0.13
    for wavelength in 4309, 4331, 4417:
        assert result.is_metal[np.abs(spectra.wavelength - wavelength) < 1].any()
