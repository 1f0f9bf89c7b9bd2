"""A quasar's spectrum as it was recorded, with what its preparation made of it."""

from typing import Any

import numpy as np
import pandas as pd

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.plot.chart import Chart, line, padded, rule, strips, text
from lyaviz.plot.style import BLUE, FAINT, GREEN, PURPLE, VERMILION

_EMISSION = {
    "Lyβ": physics.LYB,
    "Lyα": physics.LYA,
    "Si IV": 1399.0,
    "C IV": 1549.0,
}  # rest-frame Å
_IN_VIEW = (980.0, 1600.0)
_MOST_POINTS = 8000


def chart(raw: Any, forest: Any = None, true_continuum: Array | None = None, **more: Any) -> Chart:
    """`raw` and `forest` are from `lyaviz.io`. Emission lines are marked, to check the redshift."""
    x, flux = raw.wavelength, raw.flux
    if (merge := -(-len(x) // _MOST_POINTS)) > 1:
        x, flux = (
            pd.DataFrame({"x": x, "y": flux}).groupby(np.arange(len(x)) // merge).mean().T.values
        )
    xlim, layers = padded(x, margin=0), {}
    if forest is not None:
        blue, red = np.multiply(_IN_VIEW, 1 + forest.z_qso)
        xlim = max(xlim[0], min(blue, forest.window[0])), min(xlim[1], red)
        layers["window"] = strips(*forest.window, colour=BLUE, alpha=0.1, label="forest window")
        layers["masks"] = strips(*forest.masked_ranges.T, colour=PURPLE, alpha=0.3, label="masked")
    seen = flux[np.isfinite(flux) & (x >= xlim[0]) & (x <= xlim[1])]
    top = 1.35 * float(np.quantile(seen, 0.995)) if seen.size else 0
    top = top if top > 0 else 1
    layers["raw"] = line(x, flux, colour=FAINT, width=1, label="raw flux")
    if true_continuum is not None:
        style = {"colour": GREEN, "dashed": True, "label": "true continuum"}
        layers["true"] = line(raw.wavelength, true_continuum, **style)
    if forest is not None:
        style = {"colour": VERMILION, "width": 2.25, "label": "continuum used"}
        layers["continuum"] = line(forest.wavelength, forest.continuum, **style)
        places = np.multiply(list(_EMISSION.values()), 1 + forest.z_qso)
        layers["emission"] = rule(x=places)
        layers["names"] = text(places + 0.02 * np.diff(xlim), 0.92 * top, list(_EMISSION))
    return Chart(
        layers, xlabel="observed wavelength (Å)", ylabel="raw flux", xlim=xlim,
        ylim=(-0.12 * top, top), **more,
    )  # fmt: skip
