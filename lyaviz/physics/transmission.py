"""The forest's mean flux, and the factor on τ that reaches it."""

from typing import Any

import numpy as np

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused

MEAN_FLUX_SOURCE = "Becker et al. 2013"
_SAMPLE = 2**21  # pixels that settle the mean flux to about 0.1%


def mean_flux(z: Any) -> Any:
    """The forest's mean transmitted flux, from the fit of Becker et al. (2013) for 2 < z < 5."""
    return np.exp(0.132 - 0.751 * ((1 + z) / 4.5) ** 2.90)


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
    scales = np.geomspace(0.005, 20, 25, dtype=np.float32)
    reached = [np.exp(-scale * tau).mean() for scale in scales]
    return np.exp(np.interp(-mean_flux(z), np.negative(reached), np.log(scales)))


def flux_weights(noise: Array) -> Array:
    """Each pixel's weight in a mean flux: the forest's own variance, of about 0.1, adds to the
    noise's. It is 0 where the pixel is masked."""
    return 1 / (noise**2 + np.float32(0.1))
