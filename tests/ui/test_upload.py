"""The limits on uploads, and the workspace that files land in. Chromium tests the wire."""

import gc
import gzip
import weakref

import numpy as np
import pandas as pd
import pytest

import lyaviz
from lyaviz.ui import State
from lyaviz.ui.explorer.files import Files
from lyaviz.ui.kit import upload
from tests import spectrum_files as files


@pytest.fixture
def limits(monkeypatch):
    """Sets the bytes that one visitor may hold, and that all may."""
    monkeypatch.setattr(upload.Inbox, "_open", weakref.WeakSet())

    def limit(each, together):
        monkeypatch.setattr(upload, "VISITOR_LIMIT_MB", each / 1e6)
        monkeypatch.setattr(upload, "SERVER_LIMIT_MB", together / 1e6)

    return limit


def drop(panel, given, chunk=10**7, size=None):
    """Send files as the browser does, and return the list's rows by name."""
    for number, (name, content) in enumerate(given.items()):
        for start in range(0, len(content), chunk):
            facts = {"id": 0, "name": name, "number": number, "size": size or len(content)}
            ends = {"first": not start, "last": start + chunk >= len(content)}
            panel.handle(
                {"action": "chunk", "data": content[start : start + chunk], **facts, **ends}
            )
            if not panel.view.receipt["go_on"]:
                break
    panel.handle({"action": "done", "again": False})
    return {row["name"]: row for row in panel.view.rows}


def test_chunks_are_joined_and_a_path_is_only_a_name():
    panel = Files(State())
    assert list(drop(panel, {"folder/a": b"12345"}, chunk=2)) == ["a"]
    assert panel.state.items[0].content == b"12345"


@pytest.mark.parametrize("claimed", [None, 1])
def test_a_file_past_the_limit_is_listed_as_refused_whatever_size_it_claims(limits, claimed):
    limits(10, 15)
    panel = Files(State())
    rows = drop(panel, {"big": b"123456" * 5, "small": b"123456789"}, 6, claimed)
    assert rows["big"]["bad"] and rows["big"]["state"].startswith("too large")
    assert [item.content for item in panel.state.items] == [None, b"123456789"]


def test_a_file_counts_by_what_it_unpacks_to(limits, tmp_path):
    packed = gzip.compress(files.assorted(tmp_path)["high_redshift_qso.csv"])
    limits(len(packed) + 1, 10**9)
    panel = Files(State())
    assert drop(panel, {"q.gz": packed})["q.gz"]["state"].startswith("too large")
    assert panel.state.source == "mock"


def test_the_server_has_a_limit_which_a_departure_relieves(limits):
    limits(10, 15)
    first, second = Files(State()), Files(State())
    drop(first, {"a": b"123456789"})
    assert "the server holds its limit" in drop(second, {"b": b"123456789"})["b"]["state"]
    del first
    gc.collect()
    assert "server" not in drop(second, {"c": b"123456789"})["c"]["state"]


def test_spectra_on_one_grid_are_not_taken_for_each_others_errors(tmp_path):
    axis = {"CRVAL1": np.log10(3600), "CDELT1": 1e-4, "DC-FLAG": 1}
    for seed, snr in enumerate((8, 8, 15, 30)):
        files.write(tmp_path / f"{seed}.fits", data=files.arrays(seed, snr=snr)[1], **axis)
    rows = drop(Files(State()), {path.name: path.read_bytes() for path in tmp_path.iterdir()})
    assert [row["role"] for row in rows.values()] == ["Spectrum"] * 4


@pytest.mark.parametrize("order", [1, -1])
def test_roles_come_from_content_in_any_order(tmp_path, order):
    panel = Files(State())
    for name, content in list(files.assorted(tmp_path).items())[::order]:
        rows = drop(panel, {name: content})
    assert {name: (row["role"], row["bad"]) for name, row in rows.items()} == {
        "flux.fits": ("Spectrum", False),
        "second.fits": ("Error array", False),
        "my_quasars.fits.gz": ("Catalogue", False),
        "galaxy.fits": ("Spectrum", True),
        "high_redshift_qso.csv": ("Spectrum", True),
    }
    panel.handle({"action": "show", "key": rows["flux.fits"]["key"]})
    expected = lyaviz.read_spectra(files.arrays(), 2.99)
    assert panel.state.spectra.noise == pytest.approx(expected.noise, rel=1e-4)


def test_two_files_of_one_name_are_both_kept(tmp_path):
    panel = Files(State())
    for seed in range(2):
        drop(panel, {"spec.fits": files.sdss(tmp_path / f"{seed}.fits", seed).read_bytes()})
    assert len(panel.state.items) == 2 and panel.state.spectra.ids == ("4000-55000-0002",)


def test_real_files_complete_each_other_and_never_get_in_the_way(real_data):
    panel = Files(State())
    for pattern in "highres/UM184*", "desi/coadd*", "highres/FJ*", "desi/QSO*", "sdss/*0660*":
        rows = drop(panel, {path.name: path.read_bytes() for path in real_data.glob(pattern)})
    assert rows["UM184_nE.fits"]["state"] == "used for UM184_nF.fits"
    assert rows["FJ0812+32_xE.fits"]["state"] == "used for FJ0812+32_xF.fits"
    assert rows["coadd-1-80693-thru20210204.fits"]["state"] == "5 sightlines"
    drop(panel, {"fine.fits": (real_data / "highres" / "Q1422+2309.fits").read_bytes()})
    panel.state.z_qso = 3.62
    assert "posterior" in panel.state.results


def test_a_doubt_about_columns_is_settled_in_the_files_row():
    wavelength, flux, error = files.arrays()
    table = pd.DataFrame({"wave": wavelength / 4, "flux": flux, "sigma": error**-2, "z": 3})
    panel = Files(state := State())
    row = drop(panel, {"q.csv": table.to_csv(index=False).encode()})["q.csv"]
    for name, label, value in (
        ("rest_frame", "Rest frame", "True"),
        ("columns", "Columns", "ivar=sigma"),
    ):
        assert f"set “{label}” in the file's row" in row["state"]
        assert name in [asked["name"] for asked in row["asked"]]
        panel.handle({"action": "state", "key": row["key"], "name": name, "value": value})
        (row,) = panel.view.rows
    expected = lyaviz.read_spectra((wavelength, flux, error), 3)
    assert not row["bad"] and state.spectra.flux == pytest.approx(expected.flux, abs=1e-4)
