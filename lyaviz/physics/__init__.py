"""Constants, the mean flux, published tables, and the scenarios."""

from lyaviz.physics.constants import (
    BOSS_PIXEL_KMS,
    BOSS_RESOLUTION_KMS,
    HIGH_TAU,
    HUBBLE,
    LIGHT_KMS,
    LYA,
    LYA_CROSS_SECTION,
    LYB,
    OMEGA_B,
    OMEGA_M,
    SPECTRAL_INDEX,
)
from lyaviz.physics.positions import kms_per_mpc_h, velocity, wavelength
from lyaviz.physics.transmission import (
    MEAN_FLUX_SOURCE,
    flux_scale,
    flux_weights,
    mean_flux,
    rough_mean_flux,
    scales_along,
)

__all__ = [
    "BOSS_PIXEL_KMS",
    "BOSS_RESOLUTION_KMS",
    "HIGH_TAU",
    "HUBBLE",
    "LIGHT_KMS",
    "LYA",
    "LYA_CROSS_SECTION",
    "LYB",
    "MEAN_FLUX_SOURCE",
    "OMEGA_B",
    "OMEGA_M",
    "SPECTRAL_INDEX",
    "flux_scale",
    "flux_weights",
    "kms_per_mpc_h",
    "mean_flux",
    "rough_mean_flux",
    "scales_along",
    "velocity",
    "wavelength",
]
