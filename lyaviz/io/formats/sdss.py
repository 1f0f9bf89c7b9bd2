"""SDSS, BOSS and eBOSS `spec-` files.

https://data.sdss.org/datamodel/files/BOSS_SPECTRO_REDUX/RUN2D/spectra/PLATE4/spec.html

HDU 1 has a row per pixel, and HDU 2 one row of over 200 columns, of which we need six. astropy
builds every column of a table before it returns one, which would take ten times as long as the
rest of a reconstruction, so this reader finds its few columns in the headers itself. It declines
anything unusual, which then goes to astropy as a general table.
"""

import math
import re
from functools import lru_cache
from itertools import accumulate
from typing import IO, Any

import numpy as np

from lyaviz import physics
from lyaviz.io import columns
from lyaviz.io.fitsfile import BLOCK
from lyaviz.io.raw import Raw, noise_from_ivar

_PIXELS = ("FLUX", "LOGLAM", "IVAR", "AND_MASK", "WDISP")
_OBJECT = ("Z", "CLASS", "ZWARNING", "PLATE", "FIELD", "MJD", "FIBERID", "CATALOGID")
_BYTES = dict(zip(b"LABIJKEDCM", (1, 1, 1, 2, 4, 8, 4, 8, 8, 16), strict=True))
_TYPES = dict(zip(b"BIJKED", ("u1", ">i2", ">i4", ">i8", ">f4", ">f8"), strict=True))
_LONGEST = 2**19  # bytes; the first three HDUs take about 210,000
_WARNING = "the pipeline flags this redshift as uncertain (ZWARNING)"


def read(stream: IO[bytes]) -> list[Raw] | None:
    """The file's spectrum, or None if it is not a plain `spec-` file."""
    data = stream.read(_LONGEST)
    stream.seek(0)
    try:
        primary, start = _header(data, 0)
        pixels, start = _table(data, start, _PIXELS)
        noise = noise_from_ivar(np.where(pixels["AND_MASK"] == 0, pixels["IVAR"], 0))
        row = _table(data, start, _OBJECT)[0][0]
        facts = dict(zip(row.dtype.names, row.item(), strict=True))
        plate, fibre = facts.get("PLATE") or facts["FIELD"], facts.get("FIBERID")
        if re.search(rb"VACUUM  = +F", primary) or (len(data) % BLOCK and len(data) < _LONGEST):
            return None
        raw = Raw(
            f"{plate}-{facts['MJD']}-{fibre or facts['CATALOGID']:04d}",
            np.exp(pixels["LOGLAM"].astype(float) * math.log(10)),
            pixels["FLUX"],
            noise,
            z_qso=columns.redshift(facts["Z"]),
            resolution_kms=pixels["WDISP"] * physics.BOSS_PIXEL_KMS,
            normalised=False,
            unit="1e-17 erg / (s cm2 Angstrom)",
            kind=columns.kind(facts["CLASS"]),
            notes=(_WARNING,) if facts.get("ZWARNING") else (),
        )
    except (LookupError, ValueError):
        return None
    return [raw]


def _header(data: bytes, start: int) -> tuple[bytes, int]:
    """The header at `start`, and where its data begin."""
    end = data.index(b"END".ljust(80), start)
    return data[start:end], (end // BLOCK + 1) * BLOCK


def _table(data: bytes, start: int, wanted: tuple[str, ...]) -> tuple[Any, int]:
    """The `wanted` columns that the binary table at `start` has, and where the next HDU begins."""
    header, start = _header(data, start)
    if not header.startswith(b"XTENSION= 'BINTABLE'"):
        raise ValueError
    # The standard fixes the place of NAXIS1, NAXIS2 and PCOUNT.
    width, rows, heap = (int(header[80 * card + 10 : 80 * card + 30]) for card in (3, 4, 5))
    table = np.frombuffer(data, _layout(header, width, wanted), rows, start)
    return table, start + math.ceil((width * rows + heap) / BLOCK) * BLOCK


@lru_cache(maxsize=256)
def _layout(header: bytes, width: int, wanted: tuple[str, ...]) -> np.dtype:
    forms = re.findall(rb"TFORM(\d+) *= '(\d*)(\w)", header)
    sizes = [int(count or 1) * _BYTES[code[0]] for _, count, code in forms]
    offsets = [0, *accumulate(sizes)]
    if offsets[-1] != width or [int(form[0]) for form in forms] != list(range(1, len(forms) + 1)):
        raise ValueError
    scaled = re.findall(rb"T(?:SCAL|ZERO)(\d+)", header)
    fields = {}
    for number, name in re.findall(rb"TTYPE(\d+) *= '(\w+)", header):
        if (key := name.decode().upper()) in wanted:
            index = int(number) - 1
            code = forms[index][2]
            if number in scaled or (code != b"A" and sizes[index] != _BYTES[code[0]]):
                raise ValueError
            fields[key] = (f"S{sizes[index]}" if code == b"A" else _TYPES[code[0]], offsets[index])
    formats, starts = zip(*fields.values(), strict=True)
    return np.dtype(
        {"names": list(fields), "formats": formats, "offsets": starts, "itemsize": width}
    )
