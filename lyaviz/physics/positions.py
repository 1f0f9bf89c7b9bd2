"""Convert between the ways of measuring along a sightline."""

from typing import Any

import numpy as np

from lyaviz._utils.checks import Array
from lyaviz.physics.constants import LIGHT_KMS, LYA, OMEGA_M


def velocity(wavelength: Array | float) -> Array:
    """c ln(λ / Lyα) in km/s, for vacuum Å."""
    return LIGHT_KMS * np.log(wavelength / LYA)


def wavelength(velocity: Array | float) -> Array:
    """The inverse of `velocity`."""
    return LYA * np.exp(velocity / LIGHT_KMS)


def kms_per_mpc_h(z: Any, omega_m: float = OMEGA_M, omega_lambda: float | None = None) -> Any:
    """Velocity across one comoving h⁻¹ Mpc, H(z) / (1 + z) / h. Flat unless Ω_Λ is given."""
    dark_energy = 1 - omega_m if omega_lambda is None else omega_lambda
    curvature = 1 - omega_m - dark_energy
    return 100 * np.sqrt(omega_m * (1 + z) ** 3 + curvature * (1 + z) ** 2 + dark_energy) / (1 + z)
