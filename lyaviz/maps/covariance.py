"""The covariance of the flux contrast in `lyaviz.universe`'s gas.

Its power has the form of Arinyo-i-Prats et al. (2015): linear theory with a bias and redshift-space
distortions, raised by gravity on small scales, and cut by velocities along the line and by
pressure. `python -m benchmarks accuracy_map_fit` fits the numbers.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy import fft

from lyaviz._utils.checks import Array
from lyaviz.maps.mesh import Mesh, wavenumbers
from lyaviz.physics import cosmology

# z: bias, β, the rise, the velocity and pressure scales in h/Mpc, and −d ln(density) / dδ
FITS = {
    2.0: (0.1, 0.728, 0.573, 14.1, 4.49, 8.59),
    2.5: (0.214, 0.432, 0.517, 20.1, 4.24, 4.74),
    3.2: (0.442, 0.186, 0.613, 20.1, 3.8, 2.56),
    4.5: (1.12, 0.0707, 1.26, 20.1, 3.17, 1.03),
}
STEP = 0.7  # of the mesh, in smoothing lengths
REACH = 9  # beyond which correlations are dropped, likewise


def flux_power(across: Array, along: Array, z: float, fit: Any = None) -> Array:
    """In (h⁻¹ Mpc)³, at wavenumbers across and along the line of sight."""
    bias, beta, rise, flow, pressure = _at(z)[:5] if fit is None else fit
    k = np.maximum(np.hypot(across, along), 1e-6)
    linear, mu = cosmology.matter_power(k) * cosmology.growth(1 / (1 + z)) ** 2, np.abs(along) / k
    clumping = rise * k**3 * linear / (2 * np.pi**2) * (1 - (k / flow) ** 0.5 * mu**1.5)
    return (bias * (1 + beta * mu**2)) ** 2 * linear * np.exp(clumping - (k / pressure) ** 2)


def _at(z: float) -> list[float]:
    return [float(np.exp(np.interp(z, list(FITS), logs))) for logs in np.log(list(FITS.values())).T]


def density_slope(z: float) -> float:
    return -_at(z)[5]


class Covariance:
    """For one redshift, smoothing length and line spread, the last two in h⁻¹ Mpc."""

    def __init__(self, z: float, smoothing: float, blur: float) -> None:
        self.smoothing, self.step, self.reach = smoothing, STEP * smoothing, REACH * smoothing
        self._blur = np.hypot(blur, self.step / 12**0.5)  # The data are averaged over a step.
        # The kernel comes from a box much larger than its reach, so that it has the long waves.
        shape, steps = (96,) * 3, np.full(3, self.step)
        x, y, along = wavenumbers(shape, steps)
        across = np.hypot(x, y)
        table = np.linspace(0, across.max(), 200)  # Across the line, only the length of k matters.
        power = flux_power(table[:, None], along[0], z) * self._resolved(table[:, None], along[0])
        index = np.rint(across[..., 0] / table[1]).astype(int)
        correlation = fft.irfftn(power[index] / self.step**3, shape)
        self._lags = np.arange(-(most := int(self.reach / self.step)), most + 1)
        apart = self.step * np.sqrt(sum(lag**2 for lag in np.ix_(*[self._lags] * 3)))
        self._kernel = correlation[np.ix_(*[self._lags] * 3)] * np.exp(
            -((apart / (0.68 * self.reach)) ** 4)
        )

        across, typical = np.geomspace(1e-3, 30, 400), np.array(0.5 / smoothing)
        left = flux_power(across, typical, z) * (1 - self._resolved(across, 0 * typical))
        self.unresolved = float(np.trapezoid(left * across, across) / (2 * np.pi) / self.step)
        """What is too fine for the mesh adds this variance to each step of a sightline."""
        self.along_line = float(self._kernel[most, most] @ np.exp(-((self._lags * STEP) ** 2) / 8))
        """The variance that a sightline's steps share, summed over a smoothing length or two."""

    def _resolved(self, across: Array, along: Array) -> Array:
        return np.exp(-((across * self.step / 2.5) ** 8) - (along * self.step / 2.8) ** 8)

    def on(self, mesh: Mesh) -> tuple[Array, Array, Array]:
        """Its transform, and those of the filters that give the data and the smoothed map."""
        kernel = np.zeros(mesh.shape, np.float32)
        np.add.at(kernel, np.ix_(*(self._lags % count for count in mesh.shape)), self._kernel)
        x, y, z = (np.exp(-((k * self.smoothing) ** 2) / 2) for k in mesh.k)
        return (
            fft.rfftn(kernel).real.clip(min=0),
            np.exp(-((mesh.k[2] * self._blur) ** 2) / 2),
            x * y * z,
        )


covariance = lru_cache(32)(Covariance)
