"""Write FITS tables quickly. astropy would build the same columns anew for every file."""

from functools import lru_cache
from typing import Any

import numpy as np
from astropy.io import fits

from lyaviz._utils.checks import Array
from lyaviz.io import fitsfile

UNITS = dict.fromkeys(("wavelength", "blue", "red"), "Angstrom") | dict.fromkeys(
    ("resolution", "width_kms"), "km/s"
)
PRIMARY = fits.PrimaryHDU().header.tostring().encode()
_FORMS = {"bool": "L", "int32": "J", "float32": "E", "float64": "D"}
_PIECE = 67  # characters of a string in one card


@lru_cache(maxsize=64)
def _blank(dtype: np.dtype) -> tuple[str, np.dtype]:
    """The table's cards and its stored row type."""
    stored = np.dtype(
        [(name, "i1" if dtype[name].kind == "b" else dtype[name]) for name in dtype.names or ()]
    )
    header = fits.Header({"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2})
    header.update(NAXIS1=stored.itemsize, NAXIS2=0, PCOUNT=0, GCOUNT=1, TFIELDS=len(stored.descr))
    for number, name in enumerate(stored.names or (), 1):
        kind = dtype[name]
        form = f"{kind.itemsize}A" if kind.kind == "S" else _FORMS[kind.name]
        header.update({f"TTYPE{number}": name, f"TFORM{number}": form})
        header.update({f"TUNIT{number}": UNITS[name]} if name in UNITS else {})
    return header.tostring(endcard=False, padding=False), stored.newbyteorder(">")


@lru_cache(maxsize=64)
def _card(keyword: str, value: Any) -> str:
    return fits.Card(keyword, value).image


def _long_card(keyword: str, text: str) -> str:
    """Printable ASCII without quotes, over as many CONTINUE cards as it takes."""
    pieces = [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]
    starts = [f"{keyword:8}= ", *["CONTINUE  "] * (len(pieces) - 1)]
    ends = ["&"] * (len(pieces) - 1) + [""]
    return "".join(f"{a}'{b}{c}'".ljust(80) for a, b, c in zip(starts, pieces, ends, strict=True))


def table_bytes(columns: dict[str, Array], header: dict[str, Any]) -> bytes:
    """One extension, to follow `PRIMARY`."""
    cards, stored = _blank(np.dtype([(name, v.dtype) for name, v in columns.items()]))
    rows = np.empty(len(columns["sightline"]), stored)
    for name, values in columns.items():
        rows[name] = np.where(values, ord("T"), ord("F")) if values.dtype == bool else values
    cards = cards[:320] + _card("NAXIS2", len(rows)) + cards[400:]
    for keyword, value in header.items():
        cards += (_long_card if keyword == "PROVENAN" else _card)(keyword, value)
    cards += "END".ljust(80)
    head = (cards + " " * (-len(cards) % fitsfile.BLOCK)).encode("ascii")
    return head + rows.tobytes() + bytes(-rows.nbytes % fitsfile.BLOCK)
