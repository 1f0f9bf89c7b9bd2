"""Estimate noise from the flux itself, for files that hold none.

A spectrograph's line spread leaves almost no signal between neighbouring pixels, where white
noise keeps its full power. Sixth differences isolate that scale.
"""

import math

import numpy as np
from scipy.ndimage import uniform_filter1d

from lyaviz.checks import Array

NOTE = "the file holds no usable noise, so it was estimated from the scatter between pixels"
_ORDER = 6
_WINDOW = 301  # pixels; gives the noise to about 7%
_OUTLIER = 4.0**2


def estimate(flux: Array, shape: Array | None = None, signal: Array | float = 0.0) -> Array:
    """The 1σ noise of each pixel; infinite where the flux is not finite.

    `shape` is proportional to the variance locally, if that is known. `signal` is the variance
    that real structure is expected to add to the differences.
    """
    shape = np.ones(flux.shape) if shape is None else shape
    good = np.isfinite(flux) & np.isfinite(shape)
    noise = np.full(flux.shape, np.inf)
    if good.sum() <= 2 * _ORDER:
        return noise
    shape = shape[good]
    taps = np.array([(-1) ** n * math.comb(_ORDER, n) for n in range(_ORDER + 1)], float)
    power = np.convolve(flux[good], taps, "valid") ** 2 / np.convolve(shape, taps**2, "valid")
    power = np.pad(power, _ORDER // 2, mode="reflect")
    level = uniform_filter1d(power, _WINDOW)
    for _ in range(3):  # Cosmic rays and sharp lines must not set the level.
        level = uniform_filter1d(np.minimum(power, _OUTLIER * level), _WINDOW).clip(0)
    variance = level * shape
    signal = np.broadcast_to(signal, flux.shape)[good]
    noise[good] = np.sqrt(np.maximum(variance - signal, variance / 4))
    return noise


def is_placeholder(flux: Array, noise: Array) -> bool:
    """Whether an error array is all zero, or a fixed fraction of a flux that has real troughs."""
    both = np.isfinite(flux) & np.isfinite(noise) & (flux != 0)
    if not both.any():
        return False
    ratio = np.abs(noise[both] / flux[both])
    low, high = np.quantile(ratio, [0.05, 0.95])
    return bool(not ratio.any() or (0 < high < 1.001 * low and (flux[both] < 0).any()))
