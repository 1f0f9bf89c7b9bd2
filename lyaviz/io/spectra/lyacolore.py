"""LyaCoLoRe's noise-free mock transmission: https://github.com/igmhub/LyaCoLoRe."""

from typing import Any

import numpy as np
from astropy.io import fits

from lyaviz.io import fitsfile, keywords, sky
from lyaviz.records.raw import Raw

_IMAGES = ("F_LYA", "F", "TRANSMISSION")  # newest name first


def recognises(hdus: fits.HDUList) -> bool:
    return "WAVELENGTH" in hdus and "METADATA" in hdus and any(name in hdus for name in _IMAGES)


def read(hdus: fits.HDUList, *_: Any) -> list[Raw]:
    wavelength, quasars = hdus["WAVELENGTH"].data, hdus["METADATA"].data
    image = next(hdus[name].data for name in _IMAGES if name in hdus)
    if image.shape[1] != len(wavelength):
        image = image.T
    facts: Any = {
        "resolution_kms": 0.0,
        "normalised": True,
        "absorbers_masked": True,
        "is_forest": True,
    }
    placed = {"RA", "DEC"} <= set(fitsfile.column_names(hdus["METADATA"]))
    return [
        Raw(
            str(row["MOCKID"]),
            wavelength,
            flux,
            np.zeros(len(flux)),
            keywords.redshift(row["Z"]),
            **facts,
            **(sky.position(row["RA"], row["DEC"]) if placed else {}),
        )
        for row, flux in zip(quasars, image, strict=True)
    ]
