"""Pick a few keywords and columns out of a FITS file's bytes.

astropy builds every column of a table before it returns one. An SDSS file has over 200, so that
takes ten times as long as the rest of a reconstruction. fitsio is no faster on such a table, and
cannot read an upload from memory.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import IO, Any

import numpy as np

from lyaviz._utils.checks import Array, Refused
from lyaviz.io.fitsfile import BLOCK, is_cut
from lyaviz.io.source import size_of

_END = b"END".ljust(80)
_LONGEST_HEADER = 1000  # blocks
_BYTES = {"X": 1 / 8, "P": 8, "Q": 16} | dict(
    zip("LABIJKEDCM", (1, 1, 1, 2, 4, 8, 4, 8, 8, 16), strict=True)
)
_TYPES = dict(zip("BIJKED", ("u1", ">i2", ">i4", ">i8", ">f4", ">f8"), strict=True))


@dataclass(frozen=True)
class Hdu:
    header: str
    stream: IO[bytes]
    start: int
    """Where its data begin."""

    def keyword(self, name: str) -> str | None:
        """A keyword's value as text, without quotes or comment."""
        place = self.header.find(card := name.ljust(8) + "=")
        while place > 0 and place % 80:
            place = self.header.find(card, place + 1)
        if place < 0:
            return None
        return self.header[place + 9 : place + 80].partition("/")[0].strip(" '")

    @cached_property
    def size(self) -> int:
        """The bytes of its data, without padding."""
        axes = [self._count(f"NAXIS{n + 1}") for n in range(min(self._count("NAXIS"), 999))]
        values = math.prod(axes) if axes else 0
        return abs(self._count("BITPIX")) // 8 * (values + self._count("PCOUNT"))

    def _count(self, name: str) -> int:
        return int(self.keyword(name) or 0)

    def names(self, wanted: tuple[str, ...]) -> tuple[str, ...]:
        """Those of the `wanted` columns that it has, in upper case."""
        return self._layout(wanted)[0].names or ()

    def columns(self, wanted: tuple[str, ...]) -> dict[str, Array]:
        layout, scaling = self._layout(wanted)
        self.stream.seek(self.start)
        rows = np.frombuffer(self.stream.read(self.size), layout, self._count("NAXIS2"))
        found = {name: rows[name] for name in layout.names or ()}
        return found | {name: found[name] * scale + zero for name, (scale, zero) in scaling.items()}

    def _layout(self, wanted: tuple[str, ...]) -> tuple[np.dtype, dict[str, tuple[float, float]]]:
        is_table = self.header.startswith("XTENSION= 'BINTABLE'")
        return _layout(self.header if is_table else "", self._count("NAXIS1"), wanted)


def hdus(stream: IO[bytes]) -> Iterator[Hdu]:
    """Each HDU in turn. One that the file cuts short is refused."""
    start, size = 0, size_of(stream)
    while start < size:
        stream.seek(start)
        blocks = [stream.read(BLOCK)]
        if start and not b"XTENSION".startswith(blocks[0][:8]):
            return  # Whatever follows is not FITS.
        while _END not in blocks[-1] and blocks[-1] and len(blocks) < _LONGEST_HEADER:
            blocks.append(stream.read(BLOCK))
        hdu = Hdu(b"".join(blocks).decode("latin-1"), stream, start + BLOCK * len(blocks))
        start = hdu.start + math.ceil(max(hdu.size, 0) / BLOCK) * BLOCK
        if is_cut(size, hdu.start + hdu.size, start):
            raise Refused(f"truncated: it ends after {size:,} bytes, inside an HDU")
        yield hdu


@lru_cache(maxsize=256)
def _layout(header: str, width: int, wanted: tuple[str, ...]) -> tuple[np.dtype, dict[str, Any]]:
    """(the row type of the `wanted` columns, the scale and zero of those that have them)."""
    names = dict(re.findall(r"TTYPE(\d+) *= '(\w+)", header))
    scales = dict(re.findall(r"TSCAL(\d+) *= *([-+.\dE]+)", header))
    zeros = dict(re.findall(r"TZERO(\d+) *= *([-+.\dE]+)", header))
    forms = re.findall(r"TFORM(\d+) *= ' *(\d*)(\w)", header)
    fields, scaling, offset = {}, {}, 0
    for number, count, code in sorted(forms, key=lambda form: int(form[0])):
        size, name = math.ceil(int(count or 1) * _BYTES[code]), names.get(number, "").upper()
        if name in wanted and (code == "A" or code in _TYPES):
            kind = f"S{size}" if code == "A" else _TYPES[code]
            fields[name] = (
                kind if code == "A" or size == _BYTES[code] else (kind, int(count)),
                offset,
            )
            if number in scales or number in zeros:
                scaling[name] = float(scales.get(number, 1)), float(zeros.get(number, 0))
        offset += size
    formats, offsets = [[each[part] for each in fields.values()] for part in (0, 1)]
    layout = {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": width}
    return np.dtype(layout), scaling  # type: ignore[call-overload]
