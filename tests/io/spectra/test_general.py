"""One spectrum gives one forest, whichever way it is stored."""

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.nddata import InverseVariance, StdDevUncertainty, VarianceUncertainty
from astropy.table import QTable, Table
from astropy.utils.masked import Masked

from lyaviz import io, read_spectra
from tests import spectrum_files as files

W, F, E = (a[500:1500] for a in files.arrays())
AIR = W / (1 + 2.735182e-4 + 131.4182 / W**2 + 2.76249e8 / W**4)  # The IAU's older formula.
LOG_AXIS = {"CRVAL1": np.log10(W[9]), "CRPIX1": 10, "CDELT1": np.log10(W[1] / W[0]), "DC-FLAG": 1}


def assert_same(source, z=files.Z, **options):
    spectra, clean = read_spectra(source, z, **options), read_spectra((W, F, E), files.Z)
    np.testing.assert_allclose(spectra.wavelength, clean.wavelength, atol=0.02)
    np.testing.assert_allclose(spectra.flux, clean.flux, atol=2e-3)
    np.testing.assert_allclose(spectra.noise, clean.noise, rtol=2e-3)
    return spectra


TABLES = {
    "ivar": {"WAVE": W, "FLUX": F, "IVAR": E**-2},
    "var": {"Wavelength": W, "Flux": F, "Var": E**2},
    "long names": {"lambda_obs": W, "flux_cgs": F * 1e-17, "flux_error_cgs": E * 1e-17},
    "descending": {"wave": W[::-1], "flux": F[::-1], "sigma": E[::-1]},
    "nm": {"wave": W / 10 * u.nm, "flux": F, "err": E},
    "nm unlabelled": {"wave": W / 10, "flux": F, "err": E},
    "nm in the name": {"wave_nm": W / 10, "flux": F, "err": E},
    "µm unlabelled": {"wave": W / 1e4, "flux": F, "err": E},
    "loglam": {"LogLam": np.float32(np.log10(W)), "flux": F, "error": E},
    "log unlabelled": {"wave": np.log10(W), "flux": F, "error": E},
    "air in the name": {"wave_air": AIR, "flux": F, "error": E},
    "error in other units": {
        "wave": W,
        "flux": F * u.Unit("W/m3"),
        "err": E * 1e3 * u.Unit("mW/m3"),
    },
    "other columns": {
        "n": W * 0,
        "sky": F * 9,
        "error": E,
        "flux": F,
        "z": W / 1216 - 1,
        "wave": W,
    },
}


@pytest.mark.parametrize("suffix", ["fits", "ecsv", None])
@pytest.mark.parametrize("name", TABLES)
def test_tables(tmp_path, name, suffix):
    source = table = Table(TABLES[name])
    if suffix:
        table.write(source := tmp_path / f"spectrum.{suffix}")
    assert_same(source)


def test_one_row_of_vectors_with_the_redshift_in_its_header(tmp_path):
    row = files.table({"WAVE": [W / 10] * u.nm, "FLUX": [F], "ERR_FLUX": [E], "FLUX_REDUCED": [E]})
    spectra = assert_same(files.write(tmp_path / "s.fits", row, REDSHIFT=3.0, OBJECT="J1"), None)
    assert spectra.ids == ("J1",)


def test_many_spectra_as_rows_or_by_id():
    rows = {"id": ["a", "b"], "z": [3.0, 2.98], "wave": [W, W], "flux": [F, F], "err": [E, E]}
    long = pd.DataFrame(rows).explode(["wave", "flux", "err"])
    for source in (rows, long):
        spectra = read_spectra(source)
        assert spectra.ids == ("a", "b") and spectra.table.z_qso[1] == 2.98


@pytest.mark.parametrize(
    "header", [{"VACUUM": False}, {"AIRORVAC": "air"}, {"TUCD1": "em.wl;obs.atmos"}]
)
def test_air_wavelengths_by_header(tmp_path, header):
    hdu = files.table({"wave": AIR, "flux": F, "err": E}, **header)
    spectra = assert_same(files.write(tmp_path / "s.fits", hdu))
    assert "air wavelengths were converted to vacuum" in spectra.meta["notes"]


def test_a_missing_unit_is_reported_or_asked_for():
    assert any("read as nm" in note for note in assert_same((W / 10, F, E)).meta["notes"])
    with pytest.raises(ValueError, match="could be Å or nm"):
        read_spectra((W / 4, F, E), 3.0)
    assert_same((AIR / 4, F, E), wavelength_unit="0.4 nm", air=True)


@pytest.mark.parametrize(("flux", "error"), [("q_nF", "q_nE"), ("q_f", "q_e"), ("q", "q.err")])
def test_flux_and_error_files(tmp_path, flux, error):
    paths = [
        files.write(tmp_path / f"{name}.fits", data=data, CTYPE1="LINEAR", **LOG_AXIS)
        for name, data in ((flux, F), (error, E))
    ]
    for source in (*paths, {path.name: path.read_bytes() for path in reversed(paths)}):
        assert_same(source)
    with pytest.raises(ValueError, match="error array"):
        read_spectra({paths[1].name: paths[1].read_bytes()}, 3.0)


def test_an_upload_never_reads_the_disk(tmp_path, monkeypatch):
    flux = files.write(tmp_path / "q_f.fits", data=F, **LOG_AXIS)
    files.write(tmp_path / "q_e.fits", data=E, **LOG_AXIS)
    monkeypatch.chdir(tmp_path)
    (raw,) = io.read_raw({str(flux): flux.read_bytes()})
    assert "noise_estimated" in [note.code for note in raw.notes]


def test_images_in_one_file(tmp_path):
    assert_same(files.write(tmp_path / "a.fits", fits.ImageHDU(E), fits.ImageHDU(W), data=F))
    named = [fits.ImageHDU(data, name=name) for name, data in (("IVAR", E**-2), ("FLUX", F))]
    step = {"CRVAL1": AIR[0], "CDELT1": AIR[0] * np.log(AIR[-1] / AIR[0]) / 999}
    assert_same(files.write(tmp_path / "b.fits", *named, CTYPE1="AWAV-LOG", **step))


def test_a_placeholder_error_is_replaced():
    (raw,) = io.read_raw((W, F, F / 100))
    assert not raw.mask.any()
    assert np.median(raw.noise) == pytest.approx(np.median(E), rel=0.3)


@pytest.mark.parametrize(
    ("kind", "power"), [(StdDevUncertainty, 1), (VarianceUncertainty, 2), (InverseVariance, -2)]
)
def test_specutils(kind, power):
    spectrum = pytest.importorskip("specutils").Spectrum(
        spectral_axis=(W * u.AA).to(u.THz, u.spectral()),
        flux=F * u.adu,
        uncertainty=kind(E**power),
        redshift=3.0,
    )
    assert_same(spectrum, None)


def test_awkward_arrays_and_quantities():
    assert_same(((W * u.AA).to(u.nm), F.astype(">f4")[::-1].copy()[::-1], E.tolist()))
    assert_same([W.tolist(), np.rint(F * 1e5).astype(int), np.rint(E * 1e5).astype(int)])
    assert_same(np.c_[W, F, E])
    assert_same(files.table({"wave": W, "flux": F, "err": E}).data)
    hidden = np.arange(len(W)) == 400
    for flux in (np.ma.array(F, mask=hidden), Masked(F * u.adu, mask=hidden)):
        assert read_spectra(QTable({"wave": W, "flux": flux, "err": E}), 3.0).mask.sum() == 1


def test_a_mask_of_good_pixels_is_recognised():
    good = np.arange(len(W)) % 100 > 0
    for mask in (good, ~good):
        (raw,) = io.read_raw({"wave": W, "flux": F, "ivar": good / E**2, "mask": mask})
        np.testing.assert_array_equal(raw.mask, ~good)


def text(head="wavelength,flux,error", delimiter=",", columns=(W, F, E), form="{:.4f}"):
    rows = (delimiter.join(map(form.format, row)) for row in zip(*columns, strict=True))
    return "\n".join([head, *rows]) + "\n"


CSV = text()
EUROPEAN = CSV.replace(",", ";").replace(".", ",")
TEXTS = {
    "BOM and CRLF": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": text("λ (Å)\tFlux\tError", "\t").encode("utf-16"),
    "Windows code page": text("Wavelength (Å),Flux,Flux error").encode("cp1252"),
    "semicolons and decimal commas": EUROPEAN,
    "declared separator": "sep=;\n" + EUROPEAN,
    "quoted thousands": text(form='"{:,.4f}"'),
    "title, blank rows and footer": f"Quasar 12, 3 nights,\n,,\n{CSV}\n,,\nTotal,9,9\nend\n",
    "row of units": text("wave,flux,err\nnm,adu,adu", columns=(W / 10, F, E), form="{:.5f}"),
    "commented heading": text(
        "# flux against wavelength\n# wave [A]  flux  ivar", "  ", (W, F, E**-2)
    ),
    "prose above no heading": text("# wavelength and flux", " "),
    "unnamed inverse variance": text("", " ", (W, F, E**-2)),
    "unnamed, error before flux": text("", " ", (W, E, F)),
    "units that differ": text("wave,flux (mW/m3),error (W/m3)", ",", (W, F, E / 1e3), "{:.8f}"),
    "every row twice": CSV + CSV.partition("\n")[2],
    "rest frame": text("rest_wavelength,flux,error", columns=(W / 4, F, E)),
    "rest frame, in brackets": text("Wavelength (rest frame),flux,error", columns=(W / 4, F, E)),
    "rest frame, by comment": text("# Rest-frame wavelengths\nwave,flux,err", ",", (W / 4, F, E)),
    "two fluxes": text("wave,norm_flux,norm_err,flux,flux_err", ",", (W, F / 3, E / 3, F, E)),
    "two fluxes, one error": text("wave,flux,flux_cal,err", ",", (W, F * W / 400, F, E)),
    "two errors": text("wave,flux,err_sys,err_stat", ",", (W, F, E / 5, E)),
    "unknown names": text("Wellenlänge;Fluss;Fehler", ";"),
    "row numbers": text(",0,1,2", columns=(range(len(W)), W, F, E), form="{}"),
    "Fortran exponents": text("", " ", form="{:.7E}").replace("E", "D"),
    "a line per quantity": "\n".join(" ".join(map(str, a)) for a in (W, F, E)),
    "air by comment": text("# VACUUM = F\nwave,flux,err", columns=(AIR, F, E)),
    "two files joined": CSV.replace(f"\n{W[500]:.4f}", f"\nwavelength,flux,error\n{W[500]:.4f}"),
}


def upload(content):
    return {"s.csv": content if isinstance(content, bytes) else content.encode()}


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_people_save_it(name):
    assert_same(upload(TEXTS[name]))


@pytest.mark.parametrize(
    "line",
    [
        "z = 3,0",
        "# z_em=3.0",
        "# J1234 z_abs=2.5 z_em=3.0",
        "# $z_{\\rm em}$ = 3.0, z = 2.5",
        "# Quasar at z = 3.0 with a DLA at z = 2.9",
        "# Absorber redshift: 2.9\n# Redshift: 3.0",
    ],
)
def test_a_redshift_above_the_table(line):
    assert assert_same(upload(f"{line}\n{EUROPEAN}"), None).table.z_qso[0] == 3


def test_two_redshifts_are_both_named(tmp_path):
    table = files.table({"wave": W, "flux": F, "err": E, "z": 3 + 0 * W}, REDSHIFT=2.5)
    for source in upload(f"# z = 3, or z = 2.5\n{CSV}"), files.write(tmp_path / "a.fits", table):
        with pytest.raises(ValueError, match=r"gives 2\.5 and 3: give z_qso"):
            read_spectra(source)
        assert_same(source)


@pytest.mark.parametrize("missing", ["", "NaN", "#N/A", "-999"])
def test_missing_cells_are_masked(missing):
    content = CSV.replace(f"{W[400]:.4f},{F[400]:.4f}", f"{W[400]:.4f},{missing}")
    assert read_spectra(upload(content), 3.0).mask.sum() == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CSV.replace(f",{F[7]:.4f}", ",lost"), "line 9: 'lost' in flux is not a number"),
        (CSV.replace(".", ","), "6 values for 3 columns"),
        (CSV[:-9], "line 1001 has 2 values for 3 columns"),
        (text("wave,flux,flux"), "two columns are named flux"),
        ("wave;flux\n3,650;1,200\n3,651;1,300\n", "decimals or thousands"),
        ("wavelength,flux,error\n", "no rows of numbers"),
        (text("a,b", columns=(F, E)), "not a spectrum"),
    ],
    ids=range(7),
)
def test_doubtful_text_is_refused_with_the_cause(content, cause):
    with pytest.raises(ValueError, match=rf"s\.csv: .*{cause}"):
        read_spectra(upload(content), 3.0)


def test_any_table_by_name():
    table = io.read_table(upload("Run 7\n\nid;name;size\n39633559463397282;a b;1,5\n1;c;\n"))
    assert table["id"][0] == "39633559463397282" and table["name"].tolist() == ["a b", "c"]
    np.testing.assert_array_equal(table["size"], [1.5, np.nan])


@pytest.mark.parametrize(("ra", "dec"), [(150.5, -0.5), ("10:02:00.0", "-00:30:00")])
def test_a_position_in_a_header_a_column_or_a_comment(tmp_path, ra, dec):
    columns = {"wave": W, "flux": F, "err": E}
    for source in (
        files.write(tmp_path / "a.fits", files.table(columns), RA=ra, DEC=dec),
        pd.DataFrame(columns | {"RA": ra, "Dec": dec}),
        upload(f"# RA = {ra}\n# DEC = {dec}\n{CSV}"),
    ):
        row = read_spectra(source, 3.0).table.iloc[0]
        assert (row.ra, row.dec) == pytest.approx((150.5, -0.5))
