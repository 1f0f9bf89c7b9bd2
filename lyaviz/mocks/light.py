"""The light of many quasars at once, before any noise, with everything that absorbs it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lyaviz._utils.checks import Array
from lyaviz.mocks import absorption, continua
from lyaviz.mocks.absorption import ForestGas
from lyaviz.physics import lines


@dataclass(frozen=True)
class Features:
    """What lies before one quasar besides its forest. Places are c ln(rest wavelength / Lyα)."""

    absorbers: Sequence[tuple[float, float]] = ()
    """The place and log₁₀ column density of each damped or Lyman-limit absorber."""
    troughs: Sequence[tuple[float, float, float]] = ()
    """The place, peak τ and Gaussian σ in km/s of each large overdensity."""
    broad_absorption: bool = False


@dataclass(frozen=True, eq=False)
class Light:
    """Each is shaped (quasars, pixels)."""

    continuum: Array
    transmission: Array
    tau: Array
    """The forest's Lyα, with the large overdensities."""
    damped: Array
    """The absorbers' transmission."""
    outflow: Array
    """The τ of C IV's broad absorption."""


def light(
    rng: np.random.Generator,
    gases: Sequence[ForestGas],
    features: Sequence[Features],
    z_qso: Array,
    velocity: Array,
    resolution_kms: Array,
) -> Light:
    """`z_qso` and `resolution_kms` are columns. The pixels at `velocity` are whole cells of gas."""
    count = len(gases)
    transmission, tau = absorption.forests(rng, gases, z_qso, velocity, resolution_kms)
    transmission *= absorption.metals(rng, count, velocity, resolution_kms)
    damped, outflow = np.ones(tau.shape), np.zeros(tau.shape)
    for row, each in enumerate(features):
        for place, log_column in each.absorbers:
            damped[row] *= np.exp(-lines.damped_tau(velocity - place, log_column))
        for trough in each.troughs:
            depth = absorption.trough(velocity, *trough)
            tau[row] += depth
            transmission[row] *= np.exp(-depth)
        if each.broad_absorption:
            passed, outflow[row] = absorption.outflow(rng, velocity)
            transmission[row] *= passed
    # Even a flux-calibrated spectrum has slow errors, which count as continuum.
    size = rng.lognormal(np.log(0.012), 0.6, (count, 1))
    calibration = np.exp(size * continua.bumps(rng, count, velocity, 7_000))
    continuum = continua.continua(rng, count, velocity) * calibration
    return Light(continuum, transmission * damped, tau, damped, outflow)
