"""Constants and published relations that the rest of the package shares."""

from typing import Any

import numpy as np

LIGHT_KMS = 299_792.458
LYA = 1215.67  # vacuum Å
HIGH_TAU = 2.0  # Deep Forest's boundary between low and high τ
BOSS_PIXEL_KMS = 69.03

# Deep Forest's cosmology.
OMEGA_M = 0.275
OMEGA_B = 0.046
HUBBLE = 0.702
SPECTRAL_INDEX = 0.968

MEAN_FLUX_SOURCE = "Becker et al. 2013"


def mean_flux(z: Any) -> Any:
    """The forest's mean transmitted flux, from the fit of Becker et al. (2013) for 2 < z < 5."""
    return np.exp(0.132 - 0.751 * ((1 + z) / 4.5) ** 2.90)


def kms_per_mpc_h(z: Any, omega_m: float = OMEGA_M, omega_lambda: float | None = None) -> Any:
    """Velocity across one comoving h⁻¹ Mpc, H(z) / (1 + z) / h. Flat unless Ω_Λ is given."""
    dark_energy = 1 - omega_m if omega_lambda is None else omega_lambda
    curvature = 1 - omega_m - dark_energy
    return 100 * np.sqrt(omega_m * (1 + z) ** 3 + curvature * (1 + z) ** 2 + dark_energy) / (1 + z)
