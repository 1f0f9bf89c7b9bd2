"""Constants, and Deep Forest's cosmology."""

LIGHT_KMS = 299_792.458
LYA = 1215.67  # vacuum Å
LYB = 1025.72
LYA_CROSS_SECTION = 1.343e-12  # cm² km/s, summed over the line
HIGH_TAU = 2.0  # Deep Forest's boundary between low and high τ
BOSS_PIXEL_KMS = 69.03
BOSS_RESOLUTION_KMS = 70.0  # the Gaussian σ of its line spread

OMEGA_M = 0.275
OMEGA_B = 0.046
HUBBLE = 0.702
SPECTRAL_INDEX = 0.968
SIGMA_8 = 0.816
