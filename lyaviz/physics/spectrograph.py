"""A spectrograph's pixels and line spread. They act on the flux, never on τ."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.physics.constants import BOSS_PIXEL_KMS, BOSS_RESOLUTION_KMS


@dataclass(frozen=True)
class Instrument:
    """The usual settings of a spectrograph, and the ranges that training draws them from."""

    pixel_kms: float = BOSS_PIXEL_KMS
    resolution_kms: float = BOSS_RESOLUTION_KMS
    continuum_error: float = 0.045
    pixel_range: tuple[float, float] = (10.0, 210.0)
    resolution_range: tuple[float, float] = (0.0, 120.0)
    continuum_error_range: tuple[float, float] = (0.0, 0.3)


def observed_flux(tau: Array, cell_kms: float, pixels: int, resolution_kms: float | Array) -> Array:
    """exp(−τ) through a Gaussian line spread, averaged into `pixels` over the same length."""
    cells = tau.shape[-1]
    k = 2 * np.pi * fft.rfftfreq(cells, cell_kms)
    spread = np.exp(-0.5 * (k * resolution_kms) ** 2, dtype=np.float32)
    return grid.rebin(fft.irfft(fft.rfft(np.exp(-tau)) * spread, cells), pixels).clip(0, 1)
