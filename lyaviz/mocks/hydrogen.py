"""Strong hydrogen absorbers, and the higher Lyman lines of any gas. Cells run from blue to red."""

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.physics import lyman
from lyaviz.physics.lyman import Profile

STRONG_LOG_N = (18.0, 20.6)
_DEPTH_GROWTH = 0.62  # τ_eff goes as this power of a factor on τ.


def strong_per_kms(z: float) -> float:
    """How often a sightline meets an absorber within `STRONG_LOG_N`, all of which are as common.

    That is about 1.2 for each unit of redshift at z = 3.
    """
    return 1.2 * ((1 + z) / 4) ** 1.5 * (1 + z) / physics.LIGHT_KMS


def absorber(rng: np.random.Generator, offset_kms: Array, log_n: float) -> Profile:
    """One absorber at these distances from its centre, split into a few nearby components."""
    shares = rng.dirichlet(np.full(1 + rng.poisson(0.8), 0.4))
    places = rng.normal(0, 35, len(shares))
    places -= shares @ places
    widths = rng.lognormal(np.log(22), 0.3, len(shares))
    # Far from the core, all components have the wings of a single one.
    near = np.abs(offset_kms) < 500
    core = np.zeros(len(offset_kms), np.float32)
    wings = lyman.wing_tau(np.maximum(np.abs(offset_kms), 500), log_n).astype(np.float32)
    parts = lyman.voigt(offset_kms[near, None] - places, log_n, widths)
    core[near], wings[near] = parts.core @ shares, parts.wings @ shares
    return Profile(core, wings)


def under_foreground(rng: np.random.Generator, gas: Profile, z: float, line: int) -> Array:
    """The τ seen in a higher `line` of periodic sightlines at `z`, where 1 is Lyβ.

    Every lower line of nearer gas falls at the same wavelengths. That gas is taken from the other
    sightlines, reversed and shifted, and thinned to the mean flux of its own redshift.
    """
    nearer_z = (1 + z) * lyman.WAVELENGTHS[line] / lyman.WAVELENGTHS[:line] - 1
    thinning = np.log(physics.rough_mean_flux(nearer_z)) / np.log(physics.rough_mean_flux(z))
    scales = thinning ** (1 / _DEPTH_GROWTH) * lyman.STRENGTHS[:line]
    tau, other = gas.tau(line), gas.tau()[:, ::-1]
    for scale in scales.tolist():
        tau += scale * np.roll(other, tuple(rng.integers(other.shape)), axis=(0, 1))
    return tau
