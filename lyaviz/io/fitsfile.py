"""Open FITS files with astropy, refusing truncated and oversized ones."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from astropy.io import fits
from astropy.utils.exceptions import AstropyWarning

from lyaviz._utils.checks import Refused
from lyaviz.io.source import MAX_BYTES, MAX_UNPACKED_BYTES, check_size, size_of

BLOCK = 2880


@contextmanager
def opened(stream: IO[bytes]) -> Iterator[fits.HDUList]:
    size = size_of(stream)
    with warnings.catch_warnings():
        # Archives are full of harmless non-standard cards. Truncation is checked below.
        warnings.simplefilter("ignore", AstropyWarning)
        with fits.open(stream) as hdus:
            for hdu in hdus:
                if isinstance(hdu, fits.CompImageHDU):
                    declared = math.prod(hdu.shape) * abs(hdu.header["BITPIX"]) // 8
                    check_size(declared, MAX_UNPACKED_BYTES, "a compressed image, once unpacked,")
            place = hdus[-1].fileinfo()
            end = place["datLoc"] + place["datSpan"]
            check_size(end, MAX_BYTES, "a file")
            stream.seek(min(end, size))
            if is_cut(size, place["datLoc"] + hdus[-1].size, end) or stream.read(1) == b"X":
                raise Refused(f"truncated: it ends after {size:,} bytes, inside its last HDU")
            yield hdus


def is_cut(size: int, data_end: int, padded_end: int) -> bool:
    """Some writers leave out the last HDU's padding, but none leaves out only part of it."""
    return size < padded_end and size != data_end


def images(hdus: fits.HDUList) -> list[Any]:
    return [hdu for hdu in hdus if hdu.is_image and hdu.shape]


def tables(hdus: fits.HDUList) -> list[Any]:
    return [hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)]


def column_names(hdu: Any) -> list[str]:
    """A table's column names in upper case, without the cost of building its columns."""
    count = min(hdu.header.get("TFIELDS", 0), 999)
    return [str(hdu.header.get(f"TTYPE{n + 1}", "")).upper() for n in range(count)]
