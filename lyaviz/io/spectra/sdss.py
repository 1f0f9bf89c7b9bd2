"""SDSS, BOSS and eBOSS `spec-` files.

https://data.sdss.org/datamodel/files/BOSS_SPECTRO_REDUX/RUN2D/spectra/PLATE4/spec.html

HDU 1 has a row per pixel, and HDU 2 one row on the object. Single exposures may follow, and are
not read. The header's RA and DEC are the plate's centre; the object is at PLUG_RA and PLUG_DEC.
"""

import math
from typing import IO, Any

import numpy as np

from lyaviz import physics
from lyaviz.io import fitsbytes, flags, keywords, sky, wavelengths
from lyaviz.io.source import Source
from lyaviz.io.stated import Stated
from lyaviz.records import Note, Raw
from lyaviz.records.raw import noise_from_ivar

_NEEDED = ("FLUX", "LOGLAM", "IVAR", "AND_MASK")
_PIXELS = (*_NEEDED, "WDISP")
_NAMING = ("PLATE", "FIELD", "MJD", "FIBERID", "CATALOGID", "THING_ID", "PLUG_RA", "PLUG_DEC")
_OBJECT = ("Z", "CLASS", "ZWARNING", *_NAMING)


def read(stream: IO[bytes], source: Source, stated: Stated) -> list[Raw]:
    """The file's spectrum, or nothing if it is not a `spec-` file."""
    hdus = fitsbytes.hdus(stream)
    primary, table = next(hdus), next(hdus, None)
    if table is None or not set(_NEEDED) <= set(table.names(_PIXELS)):
        return []
    pixels = {name: values.ravel() for name, values in table.columns(_PIXELS).items()}
    facts: dict[str, Any] = {name: primary.keyword(name) for name in _OBJECT}
    later = list(hdus)
    if later and later[0].names(_OBJECT):
        facts |= {k: v.item() for k, v in later[0].columns(_OBJECT).items() if v.size == 1}
    wavelength = np.exp(pixels["LOGLAM"].astype(float) * math.log(10))
    wavelength, notes = wavelengths.in_vacuum(wavelength, primary.keyword("VACUUM") == "F", stated)
    if float(facts["ZWARNING"] or 0):
        notes.append(Note("redshift_flagged"))
    raw = Raw(
        keywords.sdss_name(facts) or source.stem,
        wavelength,
        pixels["FLUX"],
        noise_from_ivar(
            np.where(flags.sdss_pixel_flags(pixels["AND_MASK"]) == 0, pixels["IVAR"], 0)
        ),
        z_qso=keywords.redshift(facts["Z"]),
        resolution_kms=pixels["WDISP"] * physics.BOSS_PIXEL_KMS if "WDISP" in pixels else None,
        normalised=False,
        unit="1e-17 erg / (s cm2 Angstrom)",
        kind=keywords.kind(facts["CLASS"]),
        aliases=(str(facts["THING_ID"]),) if int(facts["THING_ID"] or 0) > 0 else (),
        notes=tuple(notes),
        **sky.position(facts["PLUG_RA"], facts["PLUG_DEC"]),
    )
    return [raw]
