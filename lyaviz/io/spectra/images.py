"""Spectra stored as FITS images: an HDU for each quantity, or a row of one image for each.

The error may instead be a file of its own, as in KODIAQ, and the wavelengths may come from the
header. Rows are labelled by ARRAYn in SDSS-I, by BANDIDn in IRAF and by UP_ARRnn in UVES_popler.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from astropy.io import fits

from lyaviz._utils.checks import Array, Refused
from lyaviz.io import fitsfile, names, pairs, roles
from lyaviz.io.columns import Columns
from lyaviz.io.source import Source
from lyaviz.io.stated import Stated
from lyaviz.records import Note, Raw

_MOST_ROWS = 12
_LABELS = ("UP_ARR{:02d}", "BANDID{}", "ARRAY{}")


def recognises(hdus: fits.HDUList) -> bool:
    return bool(fitsfile.images(hdus))


def read(hdus: fits.HDUList, source: Source, stated: Stated) -> list[Raw]:
    if len(fitsfile.images(hdus)) == 1 and (partner := pairs.flux_file(source)):
        with partner.open() as stream, fitsfile.opened(stream) as flux_hdus:
            return _read(flux_hdus, partner, stated)
    if pairs.is_orphan(source):
        raise Refused("this is an error array, and no flux file beside it fits it")
    return _read(hdus, source, stated)


def _read(hdus: fits.HDUList, source: Source, stated: Stated) -> list[Raw]:
    images = fitsfile.images(hdus)
    main = next((hdu for hdu in images if names.role(hdu.name) == "flux"), images[0])
    header = dict(hdus[0].header) | dict(main.header)
    values: dict[str, Array] = {}
    units: dict[str, str] = {}
    for hdu in sorted(images, key=lambda hdu: hdu is not main):
        name, data = hdu.name, np.squeeze(hdu.data)
        if name in ("", "PRIMARY", *values) or (hdu is main and not names.role(name)):
            name = f"hdu{hdus.index(hdu)}"
        stacked = hdu is main and data.ndim > 1 and names.role(name) != "flux"
        arrays = _rows(data, header) if stacked else {name: data}
        values |= arrays
        units |= dict.fromkeys(arrays, str(hdu.header.get("BUNIT", "")))
    flux, notes = next(iter(values.values())), []
    if len(values) == 1 and flux.ndim == 1 and (errors := pairs.error_file(source)):
        values = {"flux": flux, pairs.noise_kind(flux, errors): errors.values}
        units["flux"] = str(main.header.get("BUNIT", ""))
        notes.append(Note("noise_file", file=errors.source.name))
    if not roles.has_axis(values, stated):
        values["wavelength"], units["wavelength"] = _header_axis(header, flux.shape[-1])
    return Columns(values, units, header, tuple(notes)).spectra(source.stem, stated)


def _rows(image: Array, header: Mapping[str, Any]) -> dict[str, Array]:
    """An image's rows by their labels, or as row1, row2 and so on."""
    rows = image.T if len(image) > _MOST_ROWS else image
    if rows.ndim != 2 or len(rows) > _MOST_ROWS:
        raise Refused(f"not a 1D spectrum: its image is shaped {image.shape}")
    found: dict[str, Array] = {}
    labelled = any(key.format(1) in header for key in _LABELS)
    for number, row in enumerate(rows, 1):
        label = next((str(header[k]) for key in _LABELS if (k := key.format(number)) in header), "")
        name = re.split(r" - |[,:]", label)[0].strip()
        name = "good" if name.lower() == "status" else name
        if not labelled or (name and name not in found):
            found[name or f"row{number}"] = row
    return found


def _header_axis(header: Mapping[str, Any], pixels: int) -> tuple[Array, str]:
    """Wavelengths by the FITS standard, or by IRAF's DC-FLAG, with their unit."""
    start = header.get("CRVAL1")
    step = header.get("CD1_1") or header.get("CDELT1", 0) * header.get("PC1_1", 1)
    kind, unit = str(header.get("CTYPE1", "")).upper(), str(header.get("CUNIT1", ""))
    if not start or not step:
        raise Refused("not a spectrum: no wavelengths in its HDUs, or in CRVAL1 and CDELT1")
    if re.match(r"MULTISPE|.{4}-(?!LOG|WAV)\w|.{4}--", kind) or header.get("DC-FLAG", 0) > 1:
        raise Refused(f"its wavelength solution ({kind}) is not linear or logarithmic")
    offset = step * (np.arange(pixels) + 1 - header.get("CRPIX1", 1))
    said_log = kind.endswith("LOG") or unit.lower().startswith("a")  # 3.5 Å must be a logarithm.
    if header.get("DC-FLAG") == 1 or (said_log and 2.5 < start < 5):
        return start + offset, f"log {unit or 'Angstrom'}"
    return (start * np.exp(offset / start) if kind.endswith("-LOG") else start + offset), unit
