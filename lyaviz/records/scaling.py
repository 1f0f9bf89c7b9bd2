"""Bring simulated τ to another pixel width or mean flux."""

from dataclasses import replace

import numpy as np

from lyaviz import physics
from lyaviz._utils import checks, grid
from lyaviz.records.sightlines import Sightlines


def scale_to(lines: Sightlines, mean_flux: float | str = "observed") -> float:
    """The factor on τ that gives `mean_flux`, or with "observed" the measured one at their z."""
    if isinstance(mean_flux, str):
        checks.one_of("mean_flux", mean_flux, ["observed"])
        mean_flux = float(physics.mean_flux(lines.z))
    return physics.flux_scale(lines.tau, mean_flux)


def rescale(lines: Sightlines, mean_flux: float | str) -> Sightlines:
    """Multiply τ by the one factor that gives `mean_flux`, which may be "observed"."""
    return replace(lines, tau=lines.tau * np.float32(scale_to(lines, mean_flux)))


def rebin(lines: Sightlines, pixels: int) -> Sightlines:
    """Average τ, and any other field, into `pixels` pixels per sightline."""
    cells = lines.shape[1]
    if checks.whole("pixels", pixels) > cells:
        raise ValueError(f"cannot rebin {cells} pixels into {pixels} finer ones")
    return replace(
        lines,
        tau=grid.rebin(lines.tau, pixels),
        pixel_kms=lines.pixel_kms * cells / pixels,
        fields={name: grid.rebin(values, pixels) for name, values in lines.fields.items()},
    )
