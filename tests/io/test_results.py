from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

import lyaviz
from lyaviz import io
from tests import spectrum_files as files

both_formats = pytest.mark.parametrize("suffix", ["fits", "ecsv"])


@pytest.fixture(scope="module")
def pair():
    wavelength, flux, error = files.arrays()
    rows = {
        "id": ["a", "b"],
        "z": [3.0, 2.2],
        "ra": [10, 20],
        "dec": [-5, 5],
        "wave": wavelength,
        "flux": [flux, files.arrays(1, z=2.2)[1]],
        "err": error,
    }
    spectra = lyaviz.read_spectra(rows, masks=[(4300, 4320)])
    return spectra, lyaviz.reconstruct(spectra)


@both_formats
def test_astropy_reads_the_table(tmp_path, pair, suffix):
    spectra, result = pair
    lyaviz.write_reconstruction(path := tmp_path / f"tau.{suffix}", spectra, result)
    table = Table.read(path)
    assert table["wavelength"].unit == "Angstrom" and table.meta["FORMATV"] == 3
    first = table[table["id"] == "a"]
    np.testing.assert_array_equal(first["mask"], spectra.mask[0])
    np.testing.assert_array_equal(first["tau_hi68"], result.band(0.68)[1][0])
    assert first["mask"].any() and len(table) - len(first) == (~spectra.mask[1]).sum()
    provenance = io.read_provenance(path)
    assert provenance["settings"]["masks"] == [[4300, 4320]]
    assert "posterior-survey" in provenance["method_meta"]["weights"]
    if suffix == "fits":
        with fits.open(path) as hdus:
            hdus.verify("exception")


@both_formats
def test_lyaviz_reads_back_the_whole_distribution_and_the_forests(tmp_path, pair, suffix):
    spectra, result = pair
    lyaviz.write_reconstruction(path := tmp_path / f"tau.{suffix}", spectra, result)
    (saved, back), good = lyaviz.read_reconstruction(path), ~spectra.mask
    np.testing.assert_array_equal(back.tau[good], result.tau[good])
    np.testing.assert_allclose(back.quantile(0.3)[good], result.quantile(0.3)[good], rtol=1e-4)
    for again in (saved, lyaviz.read_spectra(path)):
        assert again.ids == spectra.ids
        for name in ("flux", "noise", "mask", "wavelength"):
            np.testing.assert_allclose(getattr(again, name), getattr(spectra, name), rtol=1e-6)


@both_formats
def test_the_table_of_sightlines_is_saved(tmp_path, pair, suffix):
    table = pair[0].table
    assert list(table) == ["id", "file", "z_qso", "z_source", "ra", "dec", "snr", "masked", "notes"]
    assert table.ra.tolist() == [10, 20] and table.masked[1] == 0 < table.masked[0] < 0.05
    assert "continuum_learned" in [note.code for note in table.notes[0]]
    lyaviz.write_reconstruction(path := tmp_path / f"tau.{suffix}", pair[0][::-1], pair[1][::-1])
    assert lyaviz.read_reconstruction(path)[0][::-1].table.equals(table)


def test_mocks_and_point_estimates(tmp_path):
    spectra = lyaviz.observe(lyaviz.simulate(4, pixels=32))
    lyaviz.write_reconstruction(tmp_path / "a.fits", spectra, lyaviz.reconstruct(spectra, "log"))
    saved, back = lyaviz.read_reconstruction(tmp_path / "a.fits")
    assert saved.periodic and saved.scenario == "paper-tables" and back.distribution is None
    np.testing.assert_array_equal(saved.truth, spectra.truth)


@given(name=st.text(max_size=90), suffix=st.sampled_from(["fits", "ecsv"]))
def test_any_id_survives(tmp_path_factory, name, suffix):
    spectra = lyaviz.Spectra([0.5] * 8, 0.1, 69, 3, ids=[name], meta={"input": name * 3})
    path = tmp_path_factory.mktemp("ids") / f"tau.{suffix}"
    lyaviz.write_reconstruction(path, spectra, lyaviz.reconstruct(spectra, "log"))
    saved = lyaviz.read_reconstruction(path)[0]
    assert saved.ids == (name,) and saved.meta["input"] == name * 3


def test_nothing_is_overwritten_unasked(tmp_path, pair):
    (path := tmp_path / "tau.fits").write_text("precious")
    with pytest.raises(ValueError, match="already exists"):
        lyaviz.write_reconstruction(path, *pair)
    assert path.read_text() == "precious"
    lyaviz.write_reconstruction(path, pair[0], replace(pair[1], note="new"), overwrite=True)
    assert lyaviz.read_reconstruction(path)[1].note == "new"
    assert list(tmp_path.iterdir()) == [path]


@both_formats
def test_format_version_1_opens(suffix):
    path = Path(__file__).parents[1] / "saved" / f"reconstruction-v1.{suffix}"
    spectra, result = lyaviz.read_reconstruction(path)
    assert spectra.ids == ("simulated-0",) and result.method == "posterior"
    assert spectra.shape == (1, 24) and (result.quantile(0.84) > result.tau).all()
    row = spectra.table.iloc[0]
    assert row.z_qso == 3.2 and "damped absorber was masked at 4931" in str(row.notes[-1])


@both_formats
def test_format_version_2_opens(suffix):
    path = Path(__file__).parents[1] / "saved" / f"reconstruction-v2.{suffix}"
    spectra, result = lyaviz.read_reconstruction(path)
    row = spectra.table.iloc[0]
    assert (row.z_qso, row.z_source, row.ra, row.dec) == (3.2, "file", 10.5, -3.25)
    assert [note.code for note in row.notes] == ["continuum_fitted", "absorber"]
    np.testing.assert_allclose(result.density.band(0.68), result.band(0.68), rtol=1e-5)


@both_formats
def test_format_version_3_opens(suffix):
    path = Path(__file__).parents[1] / "saved" / f"reconstruction-v3.{suffix}"
    spectra, result = lyaviz.read_reconstruction(path)
    assert spectra.lyman_lines == 3 and np.isfinite(spectra.series.noise).mean() > 0.9
    assert result.metal.shape == spectra.shape and (spectra.metal_odds >= 1).all()
    assert spectra.resolution_error.min() > 0


def test_later_versions_and_cut_files_are_refused(tmp_path, pair):
    lyaviz.write_reconstruction(path := tmp_path / "tau.ecsv", *pair)
    text = path.read_text()
    path.write_text(text.replace("FORMATV: 3", "FORMATV: 4"))
    with pytest.raises(ValueError, match="newer lyaviz"):
        lyaviz.read_reconstruction(path)
    path.write_text("\n".join(text.splitlines()[:-5]))
    with pytest.raises(ValueError, match="truncated"):
        lyaviz.read_reconstruction(path)
