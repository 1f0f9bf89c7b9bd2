"""The forest's mean flux, and the factor on τ that reaches it."""

from typing import Any

import numpy as np

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused

MEAN_FLUX_SOURCE = "Becker et al. 2013 (above z = 4.8, Bosman et al. 2018)"
MEAN_FLUX_Z = (1.9, 6.0)
_BECKER_TO = 4.8
_BOSMAN = {5.2: 2.27, 5.4: 2.54, 5.6: 3.08, 5.8: 3.71, 6.0: 5.18}  # −ln of the mean flux, by z
_SAMPLE = 2**21  # pixels that settle the mean flux to about 0.1%


def mean_flux(z: Any) -> Any:
    """The forest's measured mean transmitted flux, for z from 1.9 to 6."""
    low, high = MEAN_FLUX_Z
    if not low - 1e-3 <= np.min(z) <= np.max(z) <= high + 1e-3:
        outside = np.min(z) if np.min(z) < low else np.max(z)
        raise Refused(f"the mean flux is known for z from {low:g} to {high:g}, not {outside:.3g}")
    return rough_mean_flux(z)


def rough_mean_flux(z: Any) -> Any:
    """`mean_flux`, continued as a power of 1 + z below its range and held level above it."""

    def becker(z: Any) -> Any:
        return 0.751 * ((1 + z) / 4.5) ** 2.90 - 0.132

    measured = np.clip(z, MEAN_FLUX_Z[0], _BECKER_TO)
    depth = becker(measured) * np.minimum((1 + z) / (1 + measured), 1) ** 3.6
    if np.max(z) > _BECKER_TO:
        late = np.interp(z, [_BECKER_TO, *_BOSMAN], [becker(_BECKER_TO), *_BOSMAN.values()])
        depth = np.where(z > _BECKER_TO, late, depth)
    return np.exp(-depth)


def flux_scale(tau: Array, mean_flux: float) -> float:
    """The factor on τ that makes the mean of exp(−τ) equal `mean_flux`."""
    from scipy.optimize import brentq  # Slow to load, and reading a spectrum needs none of it.

    if checks.number("mean_flux", mean_flux) >= 1:
        raise ValueError(f"mean_flux must lie between 0 and 1, not {mean_flux:g}")
    sample = tau.ravel()[:: tau.size // _SAMPLE | 1].astype(float)

    def excess(log_scale: float) -> float:
        return np.exp(-np.exp(log_scale) * sample).mean() - mean_flux

    if excess(30) > 0 or excess(-30) < 0:
        raise Refused(f"no scaling of this τ gives a mean flux of {mean_flux:g}")
    return float(np.exp(brentq(excess, -30, 30, xtol=1e-7)))


def scales_along(tau: Array, z: Array) -> Array:
    """`flux_scale` for the measured mean flux at each of many redshifts, from a table."""
    scales = np.geomspace(0.005, 160, 31, dtype=np.float32)
    reached = [np.exp(-scale * tau).mean() for scale in scales]
    return np.exp(np.interp(-mean_flux(z), np.negative(reached), np.log(scales)))


def flux_weights(noise: Array) -> Array:
    """Each pixel's weight in a mean flux: the forest's own variance, of about 0.1, adds to the
    noise's. It is 0 where the pixel is masked."""
    return 1 / (noise**2 + np.float32(0.1))
