"""Write one FITS table quickly. astropy would build the same columns anew for every file."""

from functools import lru_cache
from typing import Any

import numpy as np
from astropy.io import fits

from lyaviz._utils.checks import Array
from lyaviz.io import fitsfile

UNITS = {"wavelength": "Angstrom", "resolution": "km/s"}


@lru_cache(maxsize=64)
def _blank(dtype: np.dtype) -> tuple[str, str, np.dtype]:
    """astropy's primary header, table cards and stored row type for such a table."""
    hdu = fits.BinTableHDU(np.empty(0, dtype))
    hdu.header.update({f"TUNIT{hdu.columns.names.index(k) + 1}": u for k, u in UNITS.items()})
    hdu.header.update(EXTNAME="TAU", LONGSTRN="OGIP 1.0")
    cards = hdu.header.tostring(endcard=False, padding=False)
    return fits.PrimaryHDU().header.tostring(), cards, hdu.columns.dtype.newbyteorder(">")


@lru_cache(maxsize=64)
def _card(keyword: str, value: Any) -> str:
    return fits.Card(keyword, value).image


def table_bytes(columns: dict[str, Array], header: dict[str, Any]) -> bytes:
    primary, cards, stored = _blank(np.dtype([(name, v.dtype) for name, v in columns.items()]))
    rows = np.empty(len(columns["tau"]), stored)
    for name, values in columns.items():
        rows[name] = np.where(values, ord("T"), ord("F")) if values.dtype == bool else values
    cards = cards[:320] + _card("NAXIS2", len(rows)) + cards[400:]
    cards += "".join(_card(*item) for item in header.items()) + "END".ljust(80)
    head = (primary + cards + " " * (-len(cards) % fitsfile.BLOCK)).encode("ascii")
    return head + rows.tobytes() + bytes(-rows.nbytes % fitsfile.BLOCK)
