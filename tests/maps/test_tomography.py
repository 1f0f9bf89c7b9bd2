"""Maps from spectra: in a simulation's box, on the sky, and from the command line."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from astropy.cosmology import Planck18
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS

import lyaviz
from lyaviz import Refused, maps, physics
from lyaviz.cli import main
from lyaviz.maps import tiles
from lyaviz.mocks import field
from tests.spectrum_files import AS_STATED

INNER = np.s_[4:-4, 4:-4, 4:-4]
LUMP = 0.01, 2.21, 2.45  # RA, Dec and z. The field crosses RA = 0.


@pytest.fixture(scope="module")
def cube():
    return lyaviz.tomography(field.survey(2.4, 3).without_truths(), 2)


def on_sky(count=60):
    """Normalised forests, behind one dense lump of gas."""
    rng, wavelength = np.random.default_rng(0), np.geomspace(4080, 4320, 250)
    ra, dec = rng.uniform(-0.2, 0.2, count), rng.uniform(2, 2.4, count)
    z = wavelength / physics.LYA - 1
    apart = (np.hypot(ra - LUMP[0], dec - LUMP[1])[:, None] / 0.07) ** 2 + (
        (z - LUMP[2]) / 0.006
    ) ** 2
    flux = physics.mean_flux(z) * (1 - 0.8 * np.exp(-apart / 2)) + rng.normal(0, 0.2, apart.shape)
    columns = {
        "id": [f"q{n}" for n in range(count)],
        "ra": ra % 360,
        "dec": dec,
        "z": [2.7] * count,
    }
    return Table(columns | {"wave": [wavelength] * count, "flux": flux, "err": 0.2 + 0 * flux})


def test_it_recovers_the_web_with_errors_that_hold(cube):
    truth = field.true_contrast(2)
    assert np.corrcoef(cube.delta_flux.ravel(), truth.ravel())[0, 1] > 0.83
    assert 0.62 < np.mean((np.abs(cube.delta_flux - truth) < cube.error)[INNER]) < 0.74
    assert cube.density.mean() == pytest.approx(1, abs=0.15)
    assert np.std((cube.sample(2) - cube.delta_flux) / cube.error) == pytest.approx(1, abs=0.1)


def test_peaks_and_voids_are_real(cube):
    found, truth = cube.peaks(), field.true_contrast(2)
    there = truth[*found[["x", "y", "distance"]].to_numpy(int).T]
    assert (
        len(found) > 10 and (np.sign(there) == np.where(found.kind == "peak", -1, 1)).mean() > 0.95
    )
    assert found.significance.is_monotonic_decreasing and found.radius_mpc_h.between(1, 12).all()


def test_tiles_agree_with_one_whole(cube):
    tiled = np.empty(cube.shape)
    for tile in (parts := list(tiles.tiles(cube.data, cube.layout, width=16))):
        tiled[tile.cells] = tiles.Filtered(tile).delta_flux
    assert len(parts) == 4 and np.std(tiled - cube.delta_flux) < 0.02 * cube.delta_flux.std()


def test_cells_far_from_any_sightline_are_marked():
    spectra = field.survey(3, 3)
    holed = lyaviz.tomography(spectra[np.hypot(*(spectra.positions - 32).T) > 16], 2)
    for values in holed.delta_flux, holed.error, holed.density:
        assert np.isnan(values[30:34, 30:34]).all() and np.isfinite(values[4:10]).mean() > 0.99
    assert np.nanmean(holed.error[18, 30:34]) > np.nanmean(holed.error[4:10])


def test_a_universes_sightlines_know_their_places():
    box = lyaviz.universe(20, 16, progress=False)
    assert lyaviz.tomography(lyaviz.observe(box.sightlines(50), "survey"), 3).shape[2] == 14


def test_what_cannot_be_mapped_is_refused_with_its_cause():
    spectra = field.survey(8, 3)
    for given, options, cause in (
        (replace(spectra, positions=None), {}, "none of these spectra have one"),
        (spectra[:3], {}, "at least 4 sightlines"),
        (spectra, {"smoothing_mpc_h": 1}, "too sparse for a smoothing of 1: smooth by about"),
        (spectra, {"cell_mpc_h": 0.01}, "past the limit"),
    ):
        with pytest.raises(Refused, match=cause):
            lyaviz.tomography(given, **options)


def test_the_command_puts_a_lump_at_its_place_on_the_sky_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    on_sky().write("field.fits")
    words = [
        "map",
        "field.fits",
        "--normalised",
        "--smoothing",
        "3",
        "-o",
        "map.fits",
        "--peaks",
        "peaks.csv",
    ]
    as_stated = ["--keep-redshift", "--keep-noise", "--resolution-kms", "50"]  # It is no forest.
    words += as_stated
    with monkeypatch.context() as stopped:
        stopped.setattr(
            "lyaviz.batch.survey.write_map", lambda *_: (_ for _ in ()).throw(OSError("full"))
        )
        assert main(words) == 1
    assert main(words) == 0 and "1 tile had been done before" in capsys.readouterr().out
    assert sorted(path.name for path in Path().iterdir()) == ["field.fits", "map.fits", "peaks.csv"]

    with fits.open("map.fits") as hdus:
        hdus.verify("exception")
        cell = np.unravel_index(np.nanargmin(hdus[0].data), hdus[0].data.shape)
        ra, dec, distance = WCS(hdus[0].header).wcs_pix2world(*cell[::-1], 0)
    assert ((ra + 180) % 360 - 180, dec) == pytest.approx(LUMP[:2], abs=0.04)
    assert distance == pytest.approx(Planck18.comoving_distance(LUMP[2]).value * Planck18.h, abs=3)
    assert Table.read("peaks.csv")["z"][0] == pytest.approx(LUMP[2], abs=0.004)

    direct = lyaviz.tomography(lyaviz.read_spectra("field.fits", **AS_STATED), 3)
    assert main([*words[:6], "two.fits", "--jobs", "2", *as_stated]) == 0
    for name in "map.fits", "two.fits":
        np.testing.assert_allclose(maps.read_map(name).density, direct.density, rtol=1e-3)
    assert main(words) == 1 and "already exists" in capsys.readouterr().err


def test_format_version_1_opens():
    saved = maps.read_map(Path(__file__).parents[1] / "saved" / "map-v1.fits")
    assert saved.layout.smoothing == 8 and saved.peaks(1).z[0] == pytest.approx(LUMP[2], abs=0.01)
    assert saved.sample().shape == (1, *saved.shape)
