import gzip
from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits
from scipy.integrate import quad

from lyaviz.cherenkov import read_ogip
from lyaviz.cli import main
from lyaviz.unfolding import METHODS


def crab(low, high):
    def flux(energy):
        return 3.85e-11 * energy ** (-2.51 - 0.24 * np.log10(energy))

    return np.array([quad(flux, *bounds)[0] for bounds in zip(low, high, strict=True)])


@pytest.mark.parametrize("method", METHODS)
def test_a_known_flux_is_recovered_in_bins_off_the_files_grid(write_ogip, method):
    edges = np.array([0.45, 1.1, 3, 7, 20])
    result = read_ogip(write_ogip()).problem(edges).unfold(method)
    expected = 4e-11 * -np.diff(edges**-1.4) / 1.4 / np.diff(edges)
    assert result.estimate / expected == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("way", ["first", "rate", "keywords", "square_metres", "combined"])
def test_every_layout_gives_the_same_data(write_ogip, way):
    plain = read_ogip(write_ogip())
    other = read_ogip(write_ogip(**{way: 1}))
    assert plain.scale == pytest.approx(1 / 6)
    for name in ("on", "off", "scale", "response", "energies"):
        assert getattr(other, name) == pytest.approx(getattr(plain, name))


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ({"BACKFILE": "lost.fits"}, "on.fits: its BACKFILE is lost.fits"),
        ({"RESPFILE": "NONE"}, "names no response"),
        ({"ANCRFILE": ""}, "no effective area"),
        ({"RESPFILE": "arf.fits"}, "arf.fits: not a response"),
        ({"HDUCLAS2": "NET"}, "subtracted already"),
        ({"EXPOSURE": 0}, "no EXPOSURE"),
        ({"BACKFILE": "on.fits"}, "its own background"),
    ],
)
def test_bad_files_name_their_cause(write_ogip, header, cause):
    with pytest.raises(ValueError, match=cause):
        read_ogip(write_ogip(**header)).problem()


def test_edges_in_the_wrong_unit_are_refused(write_ogip):
    with pytest.raises(ValueError, match=r"covers 0\.1 to 100 TeV"):
        read_ogip(write_ogip()).problem([500, 1000, 5000])


def test_the_command_prints_fluxes(write_ogip, capsys):
    assert (
        main(["unfold", "ogip", str(write_ogip()), "--method", "run", "--bins", "1", "4", "2"]) == 0
    )
    assert "1.775e-11 ±" in capsys.readouterr().out


def test_facts_crab(real_data):
    data = read_ogip(real_data / "fact" / "pha_stacked.fits")
    assert round(data.excess) == 418
    assert round((data.response @ crab(*data.energies)).sum() * data.exposure) == 459
    problem = data.problem()
    expected = crab(problem.edges[:-1], problem.edges[1:]) / np.diff(problem.edges)
    for method in METHODS:
        result = problem.unfold(method)
        signal = result.estimate > 2 * result.errors
        assert result.converged and signal.sum() == 3
        assert np.abs((result.estimate - expected) / result.errors)[signal].max() < 2


def test_a_background_in_the_same_file_and_compressed_siblings(write_ogip, tmp_path):
    plain = read_ogip(write_ogip())
    for name in "on.fits", "on.fits[2]", "none":
        path = write_ogip(BACKFILE=name)
        with fits.open(path) as on, fits.open(tmp_path / "off.fits") as off:
            off[1].header["HDUCLAS2"] = "BKG"
            fits.HDUList([on[0], off[1], on[1]]).writeto(tmp_path / "both.fits")
        (tmp_path / "both.fits").replace(path)
        rmf = tmp_path / "rmf.fits"
        rmf.with_suffix(".fits.gz").write_bytes(gzip.compress(rmf.read_bytes()))
        rmf.unlink()
        for field in "on", "off", "scale":
            assert getattr(read_ogip(path), field) == pytest.approx(getattr(plain, field))
    with pytest.raises(ValueError, match="its own background"):
        read_ogip(write_ogip(BACKFILE="on.fits"))


def test_several_matrices_add_up(write_ogip, tmp_path):
    plain = read_ogip(path := write_ogip())
    with fits.open(tmp_path / "rmf.fits", memmap=False) as hdus:
        parts = [hdus[1].copy(), hdus[1].copy()]
    parts[0].data["MATRIX"] *= 0.25
    parts[1].data["MATRIX"] *= 0.75
    fits.HDUList([fits.PrimaryHDU(), *parts]).writeto(tmp_path / "rmf.fits", overwrite=True)
    assert read_ogip(path).response == pytest.approx(plain.response)


def test_rounding_leaves_no_sliver_of_a_bin(write_ogip):
    data = read_ogip(write_ogip())
    for rounding in 1 - 1e-7, 1 + 1e-7:
        edges = replace(data, on=data.on + 500, energies=data.energies * rounding).default_edges()
        assert (edges[1:] / edges[:-1] > 1.04).all()
