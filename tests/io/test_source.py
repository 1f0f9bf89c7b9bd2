"""Damaged and oversized files, whatever their format."""

import gzip
import lzma
import warnings
from contextlib import suppress

import numpy as np
import pytest
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st

import lyaviz
from lyaviz import io
from tests import spectrum_files as files


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    wavelength, flux, error = (a[600:900] for a in files.arrays())
    table = Table({"wave": wavelength, "flux": flux, "err": error}, meta={"Z": 3.0})
    for suffix in ("fits", "ecsv", "csv"):
        table.write(folder / f"table.{suffix}")
    spectra = lyaviz.read_spectra(table)
    lyaviz.write_reconstruction(folder / "tau.fits", spectra, lyaviz.reconstruct(spectra, "log"))
    files.sdss(folder / "spec.fits")
    files.desi(folder / "coadd.fits", [1])
    files.write(folder / "image.fits", data=flux, CRVAL1=4200, CDELT1=1)
    found = {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
    return found | {"spec.gz": gzip.compress(found["spec.fits"])}


@settings(max_examples=150)
@given(st.data())
def test_a_damaged_file_gives_a_forest_or_one_line_that_names_it(samples, data):
    name = data.draw(st.sampled_from(list(samples)))
    content = bytearray(samples[name])
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, min(len(content), 9000) - 1))
        patch = data.draw(
            st.binary(min_size=1, max_size=6) | st.from_regex(rb"[ -9=,A-Z]{1,6}", fullmatch=True)
        )
        content[start : start + len(patch)] = patch
    try:
        with warnings.catch_warnings(action="ignore"):
            spectra = lyaviz.read_spectra({name: bytes(content)}, 3.0)
    except ValueError as error:
        assert str(error).startswith(f"{name}: ") and "\n" not in str(error)
    else:
        assert np.isfinite(lyaviz.reconstruct(spectra).tau).all()


@given(share=st.floats(0.001, 0.85))
def test_a_truncated_file_is_never_read_in_part(samples, share):
    for name in ("spec.fits", "spec.gz", "coadd.fits", "table.fits", "tau.fits"):
        cut = samples[name][: int(share * len(samples[name])) | 1]
        with pytest.raises(ValueError, match=f"{name}: .*truncated"):
            io.read_raw({name: cut})


@given(
    st.binary(max_size=300) | st.text('0123456789.,;\t \n#"eflux-', max_size=300).map(str.encode)
)
def test_arbitrary_bytes_raise_nothing_but_value_errors(content):
    with pytest.raises(ValueError, match=r"^x: "):
        lyaviz.read_spectra({"x": content}, 3.0)
    for read in (lyaviz.read_sightlines, lyaviz.read_reconstruction, io.read_table):
        with suppress(ValueError):
            read({"x": content})


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(ValueError, match=r"lost\.fits: No such file"):
        lyaviz.read_spectra(tmp_path / "lost.fits")
    with pytest.raises(ValueError, match="no spectra in"):
        lyaviz.read_spectra(tmp_path)


@pytest.mark.parametrize(
    ("start", "limit"), [(b"SIMPLE  =", io.MAX_BYTES), (b"1,2\n", io.MAX_TEXT_BYTES)]
)
def test_files_past_the_limits_are_refused(tmp_path, start, limit):
    with (tmp_path / "big").open("wb") as file:
        file.write(start)
        file.truncate(limit + 1)
    with pytest.raises(ValueError, match=f"big: too large: .* {limit // 2**20:,} MiB"):
        lyaviz.read_spectra(tmp_path / "big")


def test_a_compression_bomb_is_refused_at_its_first_stride():
    with pytest.raises(ValueError, match="over 100 times its size"):
        lyaviz.read_spectra({"bomb": gzip.compress(bytes(2**24), 1) * 1000})


@pytest.mark.parametrize("compress", [gzip.compress, lzma.compress])
def test_compressed_files_count_by_their_unpacked_size(monkeypatch, compress):
    monkeypatch.setattr("lyaviz.io.source.MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(ValueError, match=r"too large: .*unpacked"):
        lyaviz.read_spectra({"bomb": compress(b"SIMPLE  =" + bytes(2**20))})
