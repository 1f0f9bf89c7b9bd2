"""The same gas in each Lyman line, one above another, with the absorption that its τ predicts."""

from typing import Any

import numpy as np

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.physics import lyman
from lyaviz.plot.chart import Chart, Layer, line, padded, rule
from lyaviz.plot.figures.along import AXES, metal_shading
from lyaviz.plot.style import FAINT, INK, colour_of
from lyaviz.records import Reconstruction, Spectra

_ROW = 1.35  # from one line's zero to the next, in units of the continuum
_SHOWN = (-0.15, 1.2)  # Noise beyond this is cut off, and so stays in its own row.


def chart(
    spectra: Spectra, result: Reconstruction, unit: str, used: int | None = None, **more: Any
) -> Chart:
    """For a batch of one, of whose lines `result` had the first `used`."""
    x, count = spectra.axis(unit), spectra.lyman_lines
    used = count if used is None else used
    flux, noise = spectra.flux, spectra.noise
    if spectra.series is not None:
        flux = np.vstack([flux, spectra.series.flux[0]])
        noise = np.vstack([noise, spectra.series.noise[0]])
    flux = np.where(np.isfinite(noise), flux.clip(*_SHOWN), np.nan)
    zeros = -_ROW * np.arange(count)

    def rows(values: Array, wanted: slice, **style: Any) -> Layer:
        """Several rows as one curve, which is broken at the end of each."""
        heights = np.pad(
            (values + zeros[:, None])[wanted], ((0, 0), (0, 1)), constant_values=np.nan
        )
        return line(np.tile(np.append(x, x[-1]), len(heights)), heights.ravel(), **style)

    colour, unused = colour_of(result.method), "flux, not used" if used < count else ""
    layers = {
        **metal_shading(x, result),
        "zeros": rule(y=zeros, dashed=False, alpha=0.4),
        "used": rows(flux, slice(used), colour=INK, width=1, label="flux"),
        "unused": rows(flux, slice(used, None), colour=FAINT, alpha=0.55, width=1, label=unused),
        "predicted": rows(
            predicted(spectra, result), slice(None), colour=colour, width=1.25, label="from τ"
        ),
    }
    frame: dict[str, Any] = {"xlim": padded(x[~spectra.mask[0]], margin=0), **more}
    return Chart(
        layers,
        xlabel=AXES[unit] + ", at Lyα" * (unit == "Angstrom"),
        ylim=(zeros[-1] + _SHOWN[0], _SHOWN[1]),
        yticks=dict(zip((zeros + 0.5).tolist(), lyman.NAMES, strict=False)),
        **frame,
    )


def predicted(spectra: Spectra, result: Reconstruction) -> Array:
    """The flux in each line, if nothing absorbed but this hydrogen. It is NaN where τ is."""
    tau = np.nan_to_num(result.tau).clip(0)
    absorbed = 1 - np.exp(-lyman.STRENGTHS[: spectra.lyman_lines, None] * tau)
    spread = float(np.median(spectra.resolution_kms)) / spectra.pixel_kms
    return np.where(np.isnan(result.tau), np.nan, 1 - grid.smooth(absorbed, spread, False))
