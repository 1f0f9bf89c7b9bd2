"""The one-dimensional power spectrum of the flux."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from lyaviz._utils import checks
from lyaviz._utils.checks import Array


def flux_power(
    flux: ArrayLike, pixel_kms: float, resolution_kms: float | None = None
) -> tuple[Array, Array]:
    """(k in s/km, P in km/s) of F/⟨F⟩ − 1, for noise-free flux without gaps.

    Given `resolution_kms`, the line spread and the pixels' own smoothing are divided out, as they
    are in published measurements.
    """
    values = checks.batch("flux", flux)
    pixels, width = values.shape[1], checks.number("pixel_kms", pixel_kms)
    k = 2 * np.pi * fft.rfftfreq(pixels, width)[1:]
    modes = fft.rfft(values / values.mean())[:, 1:]
    power = np.mean(np.abs(modes) ** 2, axis=0, dtype=float) * width / pixels
    if resolution_kms is not None:
        power /= np.exp(-((k * resolution_kms) ** 2)) * np.sinc(k * width / (2 * np.pi)) ** 2
    return k, power
