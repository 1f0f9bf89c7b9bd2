"""Any FITS table with wavelength and flux columns: a row per pixel, or rows of vectors."""

from typing import Any

import numpy as np
from astropy.io import fits

from lyaviz.io import fitsfile, names
from lyaviz.io.columns import Columns
from lyaviz.io.source import Source
from lyaviz.io.stated import Stated
from lyaviz.records.raw import Raw


def _spectral(hdus: fits.HDUList) -> list[Any]:
    return [hdu for hdu in fitsfile.tables(hdus) if names.is_spectrum(fitsfile.column_names(hdu))]


def recognises(hdus: fits.HDUList) -> bool:
    return bool(_spectral(hdus))


def read(hdus: fits.HDUList, source: Source, stated: Stated) -> list[Raw]:
    tables = _spectral(hdus) or fitsfile.tables(hdus)[:1]
    header = dict(hdus[0].header)
    for hdu in fitsfile.tables(hdus):
        found = fitsfile.column_names(hdu)
        if hdu not in tables and hdu.header["NAXIS2"] == 1 and "Z" in found:
            header |= {name: hdu.data[name][0] for name in ("Z", "CLASS") if name in found}
    raws = []
    for number, hdu in enumerate(tables):
        # Variable-length columns arrive as arrays of arrays.
        values = {column.name: hdu.data[column.name] for column in hdu.columns}
        values = {
            k: np.stack(v) if v.dtype == object and names.role(k) else v for k, v in values.items()
        }
        units = {column.name: column.unit or "" for column in hdu.columns}
        name = source.stem if len(tables) == 1 else f"{source.stem}-{hdu.name or number}"
        raws += Columns(values, units, header | dict(hdu.header)).spectra(name, stated)
    return raws
