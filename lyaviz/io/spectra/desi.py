"""DESI's coadd- and spectra- files: https://desidatamodel.readthedocs.io.

Each arm has X_WAVELENGTH, X_FLUX, X_IVAR, X_MASK and X_RESOLUTION, on one 0.8 Å grid. Arms overlap,
and are joined by inverse variance, as are the rows of one target's exposures. Redshifts come from a
catalogue.
"""

from typing import Any

import numpy as np
from astropy.io import fits

from lyaviz import physics
from lyaviz._utils.checks import Array, Refused
from lyaviz.io import fitsfile, keywords, sky
from lyaviz.records import Note
from lyaviz.records.raw import Raw, noise_from_ivar

_POSITION = ("TARGET_RA", "TARGET_DEC")


def _arms(hdus: fits.HDUList) -> list[str]:
    return [hdu.name.split("_")[0] for hdu in hdus if hdu.name.endswith("_WAVELENGTH")]


def recognises(hdus: fits.HDUList) -> bool:
    return bool(_arms(hdus)) and "FIBERMAP" in hdus


def read(hdus: fits.HDUList, *_: Any) -> list[Raw]:
    arms = _arms(hdus)
    axes = [hdus[f"{arm}_WAVELENGTH"].data.astype(float) for arm in arms]
    wavelength, place = np.unique(np.concatenate(axes).round(3), return_inverse=True)
    fibres, known = hdus["FIBERMAP"].data, fitsfile.column_names(hdus["FIBERMAP"])
    optional = [part for part in ("MASK", "RESOLUTION") if f"{arms[0]}_{part}" in hdus]
    parts = "FLUX", "IVAR", *optional
    if missing := [name for arm in arms for part in parts if (name := f"{arm}_{part}") not in hdus]:
        raise Refused(f"truncated or incomplete: it has no {missing[0]}")
    images = {part: [hdus[f"{arm}_{part}"].data for arm in arms] for part in parts}
    exposures: dict[str, list[int]] = {}
    for row, target in enumerate(fibres["TARGETID"]):
        exposures.setdefault(str(target), []).append(row)
    pixel_kms = np.concatenate([np.gradient(np.log(axis)) for axis in axes]) * physics.LIGHT_KMS

    def spectrum(target: str, rows: list[int]) -> Raw:
        def of(part: str) -> Array:
            """A row for each exposure, with its arms end to end."""
            return np.concatenate([arm[rows] for arm in images[part]], axis=-1)

        flux, ivar, row = of("FLUX"), of("IVAR"), rows[0]
        good = np.isfinite(flux) & np.isfinite(ivar) & (ivar > 0)
        if "MASK" in images:
            good &= of("MASK") == 0
        weight = np.where(good, ivar, 0).astype(float)
        total = np.bincount(place, weight.sum(axis=0))

        def joined(values: Array) -> Array:
            return np.bincount(place, (weight * np.where(good, values, 0)).sum(axis=0)) / total

        resolution = (
            joined(_width(of("RESOLUTION")) * pixel_kms) if "RESOLUTION" in images else None
        )
        return Raw(
            target,
            wavelength,
            joined(flux),
            noise_from_ivar(total),
            resolution_kms=resolution,
            normalised=False,
            unit="1e-17 erg / (s cm2 Angstrom)",
            kind=keywords.kind(fibres["OBJTYPE"][row]) if "OBJTYPE" in known else "",
            notes=(Note("coadded", count=len(rows)),) * (len(rows) > 1),
            **sky.position(*(fibres[key][row] if key in known else None for key in _POSITION)),
        )

    with np.errstate(divide="ignore", invalid="ignore"):
        return [spectrum(*each) for each in exposures.items()]


def _width(diagonals: Array) -> Array:
    """The σ, in pixels, of the Gaussian through the resolution matrix's central diagonals."""
    middle = diagonals.shape[1] // 2
    below, centre, above = (diagonals[:, middle + step] for step in (-1, 0, 1))
    return np.log(centre**2 / (below * above)) ** -0.5
