"""Read on and off counts with their response, in the OGIP format.

The format's memos are OGIP/92-007 (spectra) and CAL/GEN/92-002 (response and area).
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from astropy import units

from lyaviz._utils.checks import Array, Refused
from lyaviz._utils.files import PathLike
from lyaviz.cherenkov.on_off import OnOff
from lyaviz.io import fitsfile
from lyaviz.io.source import FITS_MAGIC, Source, first_bytes

MAX_ENTRIES = 10**8  # of the response, once it is dense


def read_ogip(
    path: PathLike,
    background: PathLike | None = None,
    area: PathLike | None = None,
    response: PathLike | None = None,
) -> OnOff:
    """The on spectrum at `path`. The other files default to those that its header names."""
    with _tables(path, "a spectrum", "COUNTS", "RATE") as found:
        hdu = next((each for each in found if not _is_background(each)), found[0])
        holds_background = any(_is_background(each) and each is not hdu for each in found)
        channels, on, good, exposure, extent = _spectrum(hdu)
        efficiency = _value(hdu, "AREASCAL", 1)
        background, area, response = (
            given or _named(hdu, keyword, Path(path))
            for given, keyword in zip(
                (background, area, response), ("BACKFILE", "ANCRFILE", "RESPFILE"), strict=True
            )
        )
        background = background or (path if holds_background else None)
        if (
            background
            and Path(background).exists()
            and Path(background).samefile(path)
            and not holds_background
        ):
            raise Refused(
                "it is its own background, but has no second spectrum with HDUCLAS2 = BKG"
            )
        if response is None:
            raise Refused("its header names no response (RESPFILE): give that file too")

    off, scale = np.zeros(len(on)), np.zeros(len(on))
    if background is not None:
        with _tables(background, "a spectrum", "COUNTS", "RATE") as found:
            hdu = next(filter(_is_background, found), found[0])
            others, off, also_good, off_exposure, off_extent = _spectrum(hdu)
            if not np.array_equal(others, channels):
                raise Refused("its channels are not those of the on spectrum")
            good = good & also_good & (off_extent > 0)
            scale = exposure * extent / (off_exposure * np.where(good, off_extent, 1))
    if not good.any():
        raise Refused(f"{Path(path).name}: QUALITY marks every channel as bad")

    with _tables(response, "a response", "MATRIX") as found:
        # Several matrices add up. Each may have energy bins of its own, which then overlap.
        grids, hdu = [_energies(each) for each in found], found[0]
        energies, columns = np.unique(np.hstack(grids), axis=1, return_inverse=True)
        matrix = np.zeros((len(channels), energies.shape[1]))
        np.add.at(
            matrix.T, columns.ravel(), np.hstack([_matrix(each, channels) for each in found]).T
        )
        has_area = hdu.name == "SPECRESP MATRIX" or hdu.header.get("HDUCLAS3") == "FULL"
        if area is None and not has_area and matrix.sum(axis=0).max() < 1.01:
            raise Refused("it holds no effective area: give the area file (ANCRFILE) too")
    if area is not None:
        with _tables(area, "an effective area", "SPECRESP") as (hdu, *_):
            own = _energies(hdu)
            if not any(
                own.shape == each.shape and np.allclose(own, each, 1e-4, 0) for each in grids
            ):
                raise Refused("its energy bins are not those of the response")
            matrix *= np.interp(
                energies.mean(axis=0), own.mean(axis=0), _column(hdu, "SPECRESP", "cm2")
            )
    matrix *= efficiency[:, None]
    unit = "TeV" if energies.max() > 1e8 else "GeV" if energies.max() > 1e5 else "keV"
    energies = energies * units.keV.to(unit)
    return OnOff(on[good], off[good], scale[good], exposure, matrix[good], energies, unit)


@contextmanager
def _tables(path: PathLike, what: str, *columns: str) -> Iterator[list[Any]]:
    """The tables that have one of `columns`. Errors in the block name the file."""
    with Source.all_of(path)[0].open() as stream:
        if not first_bytes(stream).startswith(FITS_MAGIC):
            raise Refused(f"not {what} in the OGIP format: it is not FITS")
        with fitsfile.opened(stream) as hdus:
            found = [t for t in fitsfile.tables(hdus) if {*columns} & {*fitsfile.column_names(t)}]
            if not found:
                raise Refused(f"not {what} in the OGIP format: it has no {columns[0]} column")
            yield found


def _is_background(hdu: Any) -> bool:
    return str(hdu.header.get("HDUCLAS2", "")).strip().upper() in ("BKG", "BACKGROUND")


def _named(hdu: Any, keyword: str, beside: Path) -> Path | None:
    name = str(hdu.header.get(keyword, "")).strip()
    if name.lower() in ("", "none"):
        return None
    plain = re.sub(r"(\.gz)?(\[.*\])?$", "", name)  # Archives compress files after naming them.
    for place, ending in product((plain, Path(plain).name), ("", ".gz")):
        if (path := beside.parent / (place + ending)).is_file():
            return path
    raise Refused(f"its {keyword} is {name}, which is not beside it: give that file's path")


def _value(hdu: Any, name: str, default: float) -> Array:
    """One value per channel, from a column or else from the keyword that may stand for it."""
    if name in fitsfile.column_names(hdu):
        return np.array(hdu.data[name], float)
    return np.full(len(hdu.data), float(hdu.header.get(name, default)))


def _spectrum(hdu: Any) -> tuple[Array, Array, Array, float, Array]:
    """Channels, counts, whether each is good, the exposure, and the size of the sky region."""
    if hdu.header.get("HDUCLAS2") == "NET":
        raise Refused("its background is subtracted already: unfolding needs the raw counts")
    exposure = float(hdu.header.get("EXPOSURE") or 0)
    if not exposure > 0:
        raise Refused("its header gives no EXPOSURE")
    counts = _value(hdu, "COUNTS", 0)
    if "COUNTS" not in fitsfile.column_names(hdu):
        counts = _value(hdu, "RATE", 0) * exposure
    if counts.ndim != 1:
        raise Refused(f"it holds {len(counts)} spectra (type II): give one at a time")
    extent = _value(hdu, "BACKSCAL", 1) * _value(hdu, "AREASCAL", 1)
    good = _value(hdu, "QUALITY", 0) == 0
    if not (counts[good] >= 0).all():
        raise Refused("it has negative or missing counts in good channels")
    return np.array(hdu.data["CHANNEL"], int), counts, good, exposure, extent


def _column(hdu: Any, name: str, unit: str) -> Array:
    return np.array(hdu.data[name], float) * units.Unit(hdu.columns[name].unit or unit).to(unit)


def _energies(hdu: Any) -> Array:
    """The lower and upper edge of each true bin, in keV."""
    return np.array([_column(hdu, name, "keV") for name in ("ENERG_LO", "ENERG_HI")])


def _matrix(hdu: Any, channels: Array) -> Array:
    """The rows of `channels`, from a table that stores runs of channels for each true bin."""
    first = int(hdu.header.get(f"TLMIN{fitsfile.column_names(hdu).index('F_CHAN') + 1}", 1))
    total = int(hdu.header.get("DETCHANS", len(channels)))
    if total * len(hdu.data) > MAX_ENTRIES:
        raise Refused(f"too large: the limit for a response is {MAX_ENTRIES:,} entries")
    # A spectrum with all the channels may number them from 0 where its response starts at 1.
    rows = channels - (channels.min() if len(channels) == total else first)
    if rows.min() < 0 or rows.max() >= total:
        raise Refused(f"its {total} channels do not cover those of the spectrum")
    matrix = np.zeros((total, len(hdu.data)))
    columns = (hdu.data[name] for name in ("N_GRP", "F_CHAN", "N_CHAN", "MATRIX"))
    for true, (groups, *stored) in enumerate(zip(*columns, strict=True)):
        starts, lengths, values = map(np.atleast_1d, stored)
        runs = zip(starts[:groups].astype(int) - first, lengths[:groups], strict=True)
        filled = np.concatenate([np.empty(0, int), *(start + np.arange(n) for start, n in runs)])
        if filled.size and not 0 <= filled.min() <= filled.max() < total:
            raise Refused("its F_CHAN runs outside its channels: check the column's TLMIN")
        matrix[filled, true] = values[: len(filled)]
    return matrix[rows]
