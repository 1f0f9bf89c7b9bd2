"""A quasar's spectrum as it was recorded, with what its preparation made of it."""

from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array, Refused
from lyaviz.plot.chart import Chart, Layer, Limits, band, line, padded, rule, shading, text
from lyaviz.plot.style import BLUE, FAINT, GREEN, INK, PURPLE, VERMILION
from lyaviz.records import Raw, Spectra, masking

_EMISSION = {"Lyβ": physics.LYB, "Lyα": physics.LYA, "Si IV": 1399.0, "C IV": 1549.0}  # at rest
_IN_VIEW = (1015.0, 1275.0)
_MOST_POINTS = 8000


def chart(
    raw: Raw | None, spectra: Spectra | None, true_continuum: Array | None = None, **more: Any
) -> Chart:
    """It opens on the forest in `spectra`, a batch of one. Without `raw`, that is all it shows."""
    if raw is not None:
        x, flux = _thinned(raw.wavelength, raw.flux)
    elif spectra is not None and spectra.raw_flux is not None:
        real = spectra.mask_reason[0] != masking.PADDING
        x, flux = _thinned(spectra.wavelength[0, real], spectra.raw_flux[0, real])
    else:
        raise Refused("these spectra were not prepared from raw flux, so they have no continuum")
    xlim = padded(x, margin=0)
    if spectra is not None and raw is not None:
        blue, red = np.multiply(_IN_VIEW, 1 + spectra.rows()[0]["z_qso"])
        xlim = max(xlim[0], blue), min(xlim[1], red)
    inside = (x >= xlim[0]) & (x <= xlim[1]) & np.isfinite(flux)
    top = 1.35 * float(np.quantile(flux[inside], 0.995)) if inside.any() else 0
    if spectra is not None:  # The forest fills the height, and the peak of Lyα may leave it.
        noise = np.median(spectra.noise[~spectra.mask])
        top = float(np.median(spectra.continuum) * (2 + min(2 * noise, 2)))
    top = top if top > 0 else 1
    layers = {"raw": line(x, flux, colour=FAINT, width=1, label="raw flux")}
    if spectra is not None:
        layers = _masks(spectra) | layers | _continuum(spectra) | _marks(spectra, xlim, top)
    if raw is not None and true_continuum is not None:
        style = {"colour": GREEN, "dashed": True, "label": "true continuum"}
        layers["true"] = line(raw.wavelength, true_continuum, **style)
    frame: dict[str, Any] = {"xlim": xlim, "ylim": (-0.12 * top, top), **more}
    return Chart(layers, xlabel="observed wavelength (Å)", ylabel="raw flux", **frame)


def _thinned(x: Array, flux: Array) -> tuple[Array, Array]:
    starts = np.arange(0, len(x), -(-len(x) // _MOST_POINTS))
    good = np.add.reduceat(np.isfinite(flux), starts, dtype=float)
    x = np.add.reduceat(x, starts) / np.diff(starts, append=len(x))
    return x, np.add.reduceat(np.nan_to_num(flux), starts) / np.where(good, good, np.nan)


def _masks(spectra: Spectra) -> dict[str, Layer]:
    x, reason = spectra.wavelength[0], spectra.mask_reason[0]
    kinds = {
        "masked": (PURPLE, (reason == masking.BAD) | (reason == masking.USER)),
        "damped absorber": (BLUE, reason == masking.DAMPED),
        "broad absorption": (GREEN, reason == masking.BROAD),
    }
    return {
        name: shading(x, where, colour=colour, alpha=0.18, label=name if where.any() else "")
        for name, (colour, where) in kinds.items()
    }


def _continuum(spectra: Spectra) -> dict[str, Layer]:
    real = spectra.mask_reason[0] != masking.PADDING
    x, level, error, shade = (
        values[0, real]
        for values in (
            spectra.wavelength,
            spectra.continuum,
            spectra.continuum_error,
            spectra.absorber_tau,
        )
    )
    style: dict[str, Any] = {"colour": VERMILION}
    shaded = np.where(shade > 0.02, level * np.exp(-shade), np.nan)
    return {
        "band": band(x, level * np.exp(-error), level * np.exp(error), label="68% band", **style),
        "profile": line(x, shaded, colour=BLUE, width=2),
        "continuum": line(x, level, width=2.25, label="continuum", **style),
    }


def _marks(spectra: Spectra, xlim: Limits, top: float) -> dict[str, Layer]:
    """Emission lines, to check the redshift by, and each absorber with its probability."""
    facts = spectra.rows()[0]
    places, found = np.multiply(list(_EMISSION.values()), 1 + facts["z_qso"]), facts["absorbers"]
    words = [f"log N {each.log_n:.1f}, {each.probability:.0%}" for each in found]
    centres = [each.wavelength for each in found]
    heights = top * (0.92 - 0.09 * (np.arange(len(found)) % 3))
    return {
        "emission": rule(x=places),
        "names": text(places + 0.02 * np.diff(xlim), -0.05 * top, list(_EMISSION)),
        "absorbers": rule(x=centres, colour=BLUE),
        "columns": text(centres, heights, np.array(words, str), colour=INK),
    }
