"""Linear theory in Deep Forest's flat ΛCDM universe: how structure grows, and its power."""

from functools import cache
from typing import Any

import numpy as np
from scipy.special import hyp2f1, spherical_jn

from lyaviz._utils.checks import Array
from lyaviz.physics.constants import HUBBLE, OMEGA_B, OMEGA_M, SIGMA_8, SPECTRAL_INDEX

_CMB = 2.7255 / 2.7


def expansion(a: Any) -> Any:
    """H(a) / H₀, at the scale factor `a`."""
    return np.sqrt(OMEGA_M / a**3 + 1 - OMEGA_M)


def growth(a: Any) -> Any:
    """The linear growth factor, which is 1 today."""
    dark = (OMEGA_M - 1) / OMEGA_M
    return a * hyp2f1(1 / 3, 1, 11 / 6, dark * a**3) / hyp2f1(1 / 3, 1, 11 / 6, dark)


def growth_rate(a: Any) -> Any:
    """d ln `growth` / d ln a."""
    return np.log(growth(a * 1.001) / growth(a / 1.001)) / (2 * np.log(1.001))


def matter_power(k: Array) -> Array:
    """The linear power today in (h⁻¹ Mpc)³, for k in h/Mpc."""
    return _shape(k) * _amplitude()


def _shape(k: Array) -> Array:
    """From the transfer function of Eisenstein & Hu (1998), without its baryon wiggles."""
    matter, baryons, share = OMEGA_M * HUBBLE**2, OMEGA_B * HUBBLE**2, OMEGA_B / OMEGA_M
    horizon = HUBBLE * 44.5 * np.log(9.83 / matter) / np.sqrt(1 + 10 * baryons**0.75)
    alpha = 1 - 0.328 * np.log(431 * matter) * share + 0.38 * np.log(22.3 * matter) * share**2
    gamma = OMEGA_M * HUBBLE * (alpha + (1 - alpha) / (1 + (0.43 * k * horizon) ** 4))
    q = k * _CMB**2 / gamma
    log = np.log(2 * np.e + 1.8 * q)
    return k**SPECTRAL_INDEX * (log / (log + (14.2 + 731 / (1 + 62.5 * q)) * q**2)) ** 2


@cache
def _amplitude() -> float:
    k = np.geomspace(1e-4, 50, 4000)
    sphere = 3 * spherical_jn(1, 8 * k) / (8 * k)
    return SIGMA_8**2 / np.trapezoid(k**3 * _shape(k) * sphere**2 / (2 * np.pi**2), np.log(k))
