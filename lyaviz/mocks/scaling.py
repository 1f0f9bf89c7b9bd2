"""Bring simulated τ to another pixel width or mean flux."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from lyaviz import checks, grid
from lyaviz.checks import Array
from lyaviz.records import Sightlines

_SAMPLE = 2**21  # pixels that settle the mean flux to about 0.1%


def flux_scale(tau: Array, mean_flux: float) -> float:
    """The factor on τ that makes the mean of exp(−τ) equal `mean_flux`."""
    if checks.number("mean_flux", mean_flux) >= 1:
        raise ValueError(f"mean_flux must lie between 0 and 1, not {mean_flux:g}")
    sample = tau.ravel()[:: tau.size // _SAMPLE | 1].astype(float)

    def excess(log_scale: float) -> float:
        return np.exp(-np.exp(log_scale) * sample).mean() - mean_flux

    if excess(30) > 0 or excess(-30) < 0:
        raise ValueError(f"no scaling of this τ gives a mean flux of {mean_flux:g}")
    return float(np.exp(brentq(excess, -30, 30, xtol=1e-7)))


def rescale(lines: Sightlines, mean_flux: float) -> Sightlines:
    """Multiply τ by the one factor that gives `mean_flux`."""
    return replace(lines, tau=lines.tau * np.float32(flux_scale(lines.tau, mean_flux)))


def rebin(lines: Sightlines, pixels: int) -> Sightlines:
    """Average τ into `pixels` pixels per sightline."""
    cells = lines.shape[1]
    if checks.whole("pixels", pixels) > cells:
        raise ValueError(f"cannot rebin {cells} pixels into {pixels} finer ones")
    tau = grid.rebin(lines.tau, pixels)
    return replace(lines, tau=tau, pixel_kms=lines.pixel_kms * cells / pixels)
