"""picca's delta files, with a table per forest or with images: https://github.com/igmhub/picca.

F = (1 + δ) × mean flux. IVAR is that of δ in files for the 1D power, which also have DIFF, and
that of the raw flux otherwise. WEIGHT includes the forest's own variance, so without IVAR it gives
only the noise's pattern, and the level is measured. Positions are in radians.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from astropy.io import fits

from lyaviz import physics
from lyaviz._utils import scatter
from lyaviz._utils.checks import Array
from lyaviz.io import fitsfile, keywords, sky
from lyaviz.physics import eboss
from lyaviz.records import Note
from lyaviz.records.raw import Raw, noise_from_ivar

_DELTAS = {"DELTA", "DELTA_BLIND"}
_NOTE = Note("delta", source=physics.MEAN_FLUX_SOURCE)


def recognises(hdus: fits.HDUList) -> bool:
    return any(hdu.name in _DELTAS for hdu in hdus) or any(map(_is_forest, hdus[1:2]))


def _is_forest(hdu: Any) -> bool:
    found = set(fitsfile.column_names(hdu))
    return bool(found & _DELTAS and found & {"LOGLAM", "LAMBDA"})


def read(hdus: fits.HDUList, *_: Any) -> list[Raw]:
    if forests := [hdu for hdu in hdus if _is_forest(hdu)]:
        return [
            _forest({name: hdu.data[name] for name in fitsfile.column_names(hdu)}, hdu.header, n)
            for n, hdu in enumerate(forests)
        ]
    images = {hdu.name: hdu.data for hdu in hdus if isinstance(hdu, fits.ImageHDU)}
    table = hdus["METADATA"]
    facts = {name: table.data[name] for name in fitsfile.column_names(table)}
    return [
        _forest(
            {name: image[n] if image.ndim > 1 else image for name, image in images.items()},
            {name: values[n] for name, values in facts.items()},
            n,
        )
        for n in range(len(table.data))
    ]


def _forest(arrays: Mapping[str, Array], facts: Mapping[str, Any], number: int) -> Raw:
    delta = arrays["DELTA" if "DELTA" in arrays else "DELTA_BLIND"]
    held = np.flatnonzero(np.isfinite(delta) & (arrays.get("WEIGHT", 1) != 0))
    inside = slice(held[0], held[-1] + 1) if len(held) else slice(None)
    data = {name: a[inside].astype(float) for name, a in arrays.items() if a.ndim == 1}
    axis = data["LAMBDA" if "LAMBDA" in data else "LOGLAM"]
    wavelength = axis if axis.max(initial=0) > 10 else 10**axis
    z, notes = wavelength / physics.LYA - 1, [_NOTE]
    pattern = noise_from_ivar(data.get("WEIGHT", np.ones(len(z)))) ** 2
    delta = np.where(np.isfinite(pattern), delta[inside], np.nan)
    resolution = facts.get("MEANRESO")
    if "IVAR" in data:
        scale = data["CONT"] if "CONT" in data and "DIFF" not in data else 1
        sigma = noise_from_ivar(data["IVAR"] * scale**2)
    else:
        sigma = scatter.estimate(
            delta, pattern, _forest_variance(z, resolution or physics.BOSS_RESOLUTION_KMS)
        )
        notes.append(Note("noise_estimated"))
    mean = physics.rough_mean_flux(z)
    name = next((facts[k] for k in ("LOS_ID", "THING_ID", "TARGETID") if k in facts), number)
    return Raw(
        str(name),
        wavelength,
        (1 + delta) * mean,
        sigma * mean,
        z_qso=keywords.redshift(facts.get("Z")),
        resolution_kms=resolution,
        normalised=True,
        is_forest=True,
        notes=tuple(notes),
        **sky.position(*np.degrees([facts.get(key, np.nan) for key in ("RA", "DEC")])),
    )


def _forest_variance(z: Array, resolution_kms: float) -> list[float]:
    """What the forest adds to sixth differences of δ, at lags of one and two pixels."""
    if len(z) < 2 or not (pixel_kms := physics.LIGHT_KMS * np.median(np.diff(np.log1p(z)))) > 0:
        return [0.0, 0.0]
    phase = np.linspace(0, 2 * np.pi, 64)  # Past π, the power is aliased.
    k = phase / pixel_kms
    power = np.interp(k, *eboss.flux_power(z.mean())[:2]) * np.exp(-((k * resolution_kms) ** 2))
    power *= 2 * np.sinc(phase / (2 * np.pi)) ** 2 / pixel_kms
    return [float(np.average(power, weights=np.sin(lag * phase / 2) ** 12)) for lag in (1, 2)]
