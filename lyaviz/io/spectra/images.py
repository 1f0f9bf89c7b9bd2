"""Spectra stored as FITS images.

Flux, error, wavelength and continuum are HDUs, named or in that order. The error may instead be a
file of its own, as in KODIAQ, and the wavelengths may come from the header.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from astropy.io import fits

from lyaviz._utils import scatter
from lyaviz._utils.checks import Array, Refused
from lyaviz.io import fitsfile, names, pairs
from lyaviz.io.columns import Columns
from lyaviz.io.source import Source
from lyaviz.io.wavelengths import Axis
from lyaviz.records import Note
from lyaviz.records.raw import Raw


def recognises(hdus: fits.HDUList) -> bool:
    return bool(fitsfile.images(hdus))


def read(hdus: fits.HDUList, source: Source, axis: Axis) -> list[Raw]:
    if len(fitsfile.images(hdus)) == 1 and (partner := pairs.flux_file(source)):
        with partner.open() as stream, fitsfile.opened(stream) as flux_hdus:
            return _read(flux_hdus, partner, axis)
    if pairs.is_orphan(source):
        raise Refused("this is an error array, and no flux file beside it fits it")
    return _read(hdus, source, axis)


def _read(hdus: fits.HDUList, source: Source, axis: Axis) -> list[Raw]:
    images = fitsfile.images(hdus)
    named = {names.role(hdu.name): hdu for hdu in reversed(images)}
    flux = named.get("flux", images[0])
    found = {role: hdu for role, hdu in named.items() if role and hdu is not flux} | {"flux": flux}
    unnamed = [hdu for hdu in images if not hdu.name and hdu is not flux]
    found = dict(zip(("error", "wavelength", "continuum"), unnamed, strict=False)) | found
    values = {role: np.squeeze(hdu.data) for role, hdu in found.items()}
    if values["flux"].ndim != 1 and "flux" not in named:
        raise Refused(f"not a 1D spectrum: its image is shaped {values['flux'].shape}")
    header = dict(hdus[0].header) | dict(flux.header)
    units = {role: str(hdu.header.get("BUNIT", "")) for role, hdu in found.items()}
    if not values.keys() & {"wavelength", "loglam"}:
        if "error" in values and unnamed and (np.diff(values["error"]) > 0).all():
            values["wavelength"] = values.pop("error")
        else:
            values["wavelength"], units["wavelength"] = _header_axis(
                header, values["flux"].shape[-1]
            )
    notes: tuple[Note, ...] = ()
    if not values.keys() & set(names.NOISE) and (errors := pairs.error_file(source)):
        values[next(iter(scatter.readings(values["flux"], errors.values)), "error")] = errors.values
        notes = (Note("noise_file", file=errors.source.name),)
    return Columns(values, units, header, notes).spectra(source.stem, axis)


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
