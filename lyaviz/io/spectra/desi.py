"""DESI coadds: https://desidatamodel.readthedocs.io, DESI_SPECTRO_REDUX/SPECPROD/…/coadd.

Each arm has X_WAVELENGTH, X_FLUX, X_IVAR, X_MASK and X_RESOLUTION, on one 0.8 Å grid. Arms overlap,
and are joined by inverse variance. Redshifts come from a catalogue.
"""

from typing import Any

import numpy as np
from astropy.io import fits

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.io import columns, fitsfile, sky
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
    images = {
        part: [hdus[f"{arm}_{part}"].data for arm in arms]
        for part in ("FLUX", "IVAR", "MASK", "RESOLUTION")
        if all(f"{arm}_{part}" in hdus for arm in arms)
    }
    pixel_kms = np.concatenate([np.gradient(np.log(axis)) for axis in axes]) * physics.LIGHT_KMS

    def spectrum(row: int) -> Raw:
        flux, ivar = (np.concatenate([a[row] for a in images[part]]) for part in ("FLUX", "IVAR"))
        good = np.isfinite(flux) & np.isfinite(ivar) & (ivar > 0)
        if "MASK" in images:
            good &= np.concatenate([arm[row] for arm in images["MASK"]]) == 0
        weight = np.where(good, ivar, 0).astype(float)
        total = np.bincount(place, weight)

        def joined(values: Array) -> Array:
            return np.bincount(place, weight * np.where(good, values, 0)) / total

        resolution = None
        if "RESOLUTION" in images:
            matrix = np.concatenate([arm[row] for arm in images["RESOLUTION"]], axis=1)
            resolution = joined(_width(matrix) * pixel_kms)
        return Raw(
            str(fibres["TARGETID"][row]),
            wavelength,
            joined(flux),
            noise_from_ivar(total),
            resolution_kms=resolution,
            normalised=False,
            unit="1e-17 erg / (s cm2 Angstrom)",
            kind=columns.kind(fibres["OBJTYPE"][row]) if "OBJTYPE" in known else "",
            **sky.position(*(fibres[key][row] if key in known else None for key in _POSITION)),
        )

    with np.errstate(divide="ignore", invalid="ignore"):
        return [spectrum(row) for row in range(len(fibres))]


def _width(diagonals: Array) -> Array:
    """The σ, in pixels, of the Gaussian through the resolution matrix's central diagonals."""
    middle = len(diagonals) // 2
    below, centre, above = diagonals[middle - 1 : middle + 2]
    return np.log(centre**2 / (below * above)) ** -0.5
