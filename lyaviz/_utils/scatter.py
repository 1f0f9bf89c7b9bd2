"""Estimate noise from the flux itself, for files that hold none.

A spectrograph's line spread leaves almost no signal between neighbouring pixels, where white
noise keeps its full power. Sixth differences isolate that scale. A pipeline that resamples, as
SDSS's does, smooths half of the noise out of it, which differences at twice the lag reveal.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from lyaviz._utils.checks import Array

_ORDER = 6
_WINDOW = 301  # pixels; gives the noise to about 7%
_OUTLIER = 4.0**2
_MOST_HIDDEN = 2.5


def estimate(flux: Array, shape: Array | None = None, signal: Sequence[float] = (0, 0)) -> Array:
    """The 1σ noise of each pixel; infinite where the flux is not finite.

    `shape` is proportional to the variance locally, if that is known. `signal` is the variance
    that real structure is expected to add to differences at lags of one and two pixels.
    """
    shape = np.ones(flux.shape) if shape is None else shape
    good = np.isfinite(flux) & np.isfinite(shape)
    noise = np.full(flux.shape, np.inf)
    if good.sum() > 4 * _ORDER:
        finest, wider = (_variance(flux[good], shape[good], lag) for lag in (1, 2))
        variance = np.maximum(finest - signal[0], finest / 4)
        # Judged where the signal is weakest, and with room for twice the expected amount.
        hidden = np.quantile((wider - 2 * signal[1]) / np.maximum(variance, 1e-300), 0.3)
        noise[good] = np.sqrt(variance * np.clip(hidden, 1, _MOST_HIDDEN))
    return noise


def _variance(flux: Array, shape: Array, lag: int) -> Array:
    taps = np.zeros(_ORDER * lag + 1)
    taps[::lag] = [(-1) ** n * math.comb(_ORDER, n) for n in range(_ORDER + 1)]
    power = np.convolve(flux, taps, "valid") ** 2 / np.convolve(shape, taps**2, "valid")
    power = np.pad(power, len(taps) // 2, mode="reflect")
    level = uniform_filter1d(power, _WINDOW)
    for _ in range(3):  # Cosmic rays and sharp lines must not set the level.
        level = uniform_filter1d(np.minimum(power, _OUTLIER * level), _WINDOW).clip(0)
    return level * shape


def is_placeholder(flux: Array, noise: Array) -> bool:
    """Whether an error array is only a fixed fraction of a flux that has real troughs."""
    both = np.isfinite(flux) & np.isfinite(noise) & (flux != 0)
    if not both.any():
        return False
    ratio = np.abs(noise[both] / flux[both])
    low, high = np.quantile(ratio, [0.05, 0.95])
    return bool(0 < high < 1.001 * low and (flux[both] < 0).any())
