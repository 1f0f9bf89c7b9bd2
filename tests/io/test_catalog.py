"""A catalogue gives each spectrum its own redshift, or says why it cannot."""

from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

from lyaviz import Refused, io, read_spectra
from tests import spectrum_files as files

pytestmark = pytest.mark.filterwarnings("ignore::lyaviz.io.SkippedWarning")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def catalog(name="list.fits", **columns):
    Path(name).unlink(missing_ok=True)
    return files.write(Path(name), files.table(columns))


def text_spectrum(name, seed=0):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(name, np.transpose(files.arrays(seed)))
    return name


def redshifts(source, listed):
    table = read_spectra(source, catalog=listed).table
    return dict(zip(table.file, table.z_qso, strict=True))


@pytest.mark.parametrize(
    "keys",
    [
        {"THING_ID": [5, 427]},
        {"PLATE": [4000, 4000], "MJD": [55000, 55000], "FIBERID": [2, 1], "THING_ID": [427, -1]},
        {"RA": [10.001, 10.0001], "DEC": [-5.0, -5.0001]},
        {"filename": ["other.fits", "SPEC.fits"]},
    ],
    ids=list,
)
def test_sdss_is_matched_by_any_of_its_names(keys):
    with fits.open(files.sdss(Path("spec.fits")), "update") as hdus:
        hdus[0].header.update(THING_ID=427, PLUG_RA=10.0, PLUG_DEC=-5.0)
    row = read_spectra("spec.fits", catalog=catalog(**keys, Z=[2.5, 3.01])).table.iloc[0]
    assert (row.z_qso, row.z_source) == (3.01, "catalog")


def test_one_that_matches_nothing_is_an_error_and_a_gap_in_it_is_noted():
    paths = [files.sdss(Path(f"{seed}.fits"), seed) for seed in range(2)]
    for source in paths, paths[0]:
        with pytest.raises(Refused, match=r"list\.fits lists none of the spectra"):
            read_spectra(source, catalog=catalog(ID=["x"], Z=[3.0]))
    table = read_spectra(paths, catalog=catalog(ID=["1.fits"], Z=[3.02])).table
    assert table.z_source.tolist() == ["file", "catalog"]
    assert "not_listed" in [note.code for note in table.notes[0]]


def test_files_of_one_name_must_be_listed_with_their_folders():
    for seed, folder in enumerate(["J01", "J02"]):
        text_spectrum(f"in/{folder}/spec.txt", seed)
    for names, z in (["spec", "spec"], [3.0, 2.98]), (["spec", "other"], [3.0, 2.98]):
        with pytest.raises(Refused, match="ambiguous"):
            read_spectra("in", catalog=catalog(NAME=names, Z=z))
    for names in (
        ["J01/spec", "J02/spec"],
        ["in\\J01\\spec.txt", "in\\J02\\spec.txt"],
        ["J01", "J02"],
    ):
        found = redshifts("in", catalog(NAME=names, Z=[3.0, 2.98]))
        assert found == {"J01/spec.txt": 3.0, "J02/spec.txt": 2.98}


def test_two_entries_that_disagree_are_both_named():
    with pytest.raises(Refused, match=r"list\.fits gives 2\.5 and 3"):
        read_spectra(text_spectrum("q.txt"), catalog=catalog(NAME=["q", "q"], Z=[3.0, 2.5]))


def test_ids_that_a_spreadsheet_has_rounded_are_refused():
    Path("z.csv").write_text("TARGETID,Z\n3.96276E+16,3.0\n3.96277E+16,2.5\n")
    with pytest.raises(Refused, match="TARGETID has been rounded"):
        read_spectra(files.desi(Path("coadd.fits")), catalog="z.csv")


@pytest.mark.parametrize("best", ["", "_BEST"])
def test_desi_flags_are_honoured(best):
    columns = {"TARGETID": [11, 11, 12, 13], "ZCAT_PRIMARY": [True, False, True, True]}
    columns |= {"Z": [1.0] * 4, f"Z{best}": [3.0, 2.5, 3.0, 0.3], f"ZWARN{best}": [0, 0, 4, 0]}
    columns[f"SPECTYPE{best}"] = ["QSO", "QSO", "QSO", "GALAXY"]
    spectra = read_spectra(files.desi(Path("coadd.fits")), catalog=catalog(**columns))
    assert spectra.ids == ("11",) and spectra.table.z_qso[0] == 3.0
    assert "ZWARN = 4" in spectra.meta["skipped"]["12"]
    assert "galaxy" in spectra.meta["skipped"]["13"]


def test_two_catalogues_beside_a_coadd_must_agree():
    catalog("a_cat.fits", TARGETID=[11, 12], Z=[3.0, 3.0])
    catalog("b_cat.fits", TARGETID=[11, 12], Z=[3.001, 2.5])
    spectra = read_spectra(files.desi(Path("coadd.fits")))
    assert spectra.ids == ("11",) and "gives 2.5 and 3" in spectra.meta["skipped"]["12"]


def test_desi_exposures_are_coadded():
    once = io.read_raw(files.desi(Path("coadd.fits"), [11, 12]))
    thrice = io.read_raw(files.desi(Path("spectra.fits"), [11, 12, 11, 11]))
    assert [raw.id for raw in thrice] == ["11", "12"]
    for one, many, count in zip(once, thrice, (3, 1), strict=True):
        np.testing.assert_allclose(many.flux, one.flux, rtol=1e-6)
        np.testing.assert_allclose(many.noise, one.noise / count**0.5, rtol=1e-6)


def test_a_coadd_cut_inside_or_after_an_inner_hdu_is_refused():
    whole = files.desi(Path("coadd.fits")).read_bytes()
    with fits.open("coadd.fits") as hdus:
        places = [(hdu.fileinfo()["datLoc"], hdu.size) for hdu in hdus]
    cuts = [start + size + 8 for start, size in places[1:-1]] + [sum(places[-2])]
    for cut in cuts:
        with pytest.raises(Refused, match="truncated"):
            io.read_raw({"coadd.fits": whole[:cut]})
