"""The light of many quasars at once, before any noise, with everything that absorbs it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.mocks import absorption, continua, gas, hydrogen, metals
from lyaviz.mocks.absorption import ForestGas
from lyaviz.physics import lines, lyman
from lyaviz.physics.lyman import Profile
from lyaviz.physics.spectrograph import observed_flux

_REACH_KMS = 1_000  # Redward of this, only the wings of damped absorbers are hydrogen's.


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
    """The forest's Lyα, with the large overdensities and the absorbers that are not damped."""
    damped: Array
    """The transmission of the absorbers' Lyα."""
    outflow: Array
    """The τ of C IV's broad absorption."""
    metal_tau: Array
    ionising: Array
    """What the gas lets through blueward of its Lyman limits. `transmission` includes it."""


def light(
    rng: np.random.Generator,
    gases: Sequence[ForestGas],
    features: Sequence[Features],
    z_qso: Array,
    velocity: Array,
    resolution_kms: Array,
) -> Light:
    """`z_qso` and `resolution_kms` are columns. The pixels at `velocity` are whole cells of gas."""
    count, step = len(gases), float(velocity[1] - velocity[0])
    per_pixel = round(step / gas.CELL_KMS)
    cell_kms = step / per_pixel
    # The line spread acts on a ring, so clear pixels are added to keep the two ends apart.
    padded = fft.next_fast_len(len(velocity) + 8, real=True)
    in_front = int(np.sum(velocity < _REACH_KMS))
    forest = absorption.forests(rng, gases, z_qso, velocity[:in_front])
    places = velocity[0] - step / 2 + cell_kms * (np.arange(forest.shape[1]) + 0.5)
    all_gas, undamped = _with_features(rng, forest, features, places)

    own = np.zeros((count, padded * per_pixel), np.float32)
    own[:, : len(places)] = all_gas.core
    metal_tau = metals.own(rng, own, z_qso, cell_kms)
    metal_tau += metals.nearer(rng, own.shape, cell_kms)
    total = metal_tau.copy()
    total[:, : len(places)] += absorption.series(all_gas, cell_kms)
    transmission = observed_flux(total, cell_kms, padded, resolution_kms)[:, : len(velocity)]

    def in_pixels(cells: Array) -> Array:
        pixels = grid.rebin(cells, cells.shape[1] // per_pixel)[:, : len(velocity)]
        return np.pad(pixels, ((0, 0), (0, len(velocity) - pixels.shape[1])))

    ionising = np.exp(-lyman.continuum_tau(in_pixels(all_gas.core), step))
    transmission = transmission * ionising
    damped, outflow = np.ones(transmission.shape), np.zeros(transmission.shape)
    for row, each in enumerate(features):
        for place, log_column in each.absorbers:
            passed = np.exp(-lines.damped_tau(velocity - place, log_column))
            damped[row] *= passed
            transmission[row, in_front:] *= passed[in_front:]
        if each.broad_absorption:
            passed, outflow[row] = absorption.outflow(rng, velocity)
            transmission[row] *= passed
    # Even a flux-calibrated spectrum has slow errors, which count as continuum.
    size = rng.lognormal(np.log(0.012), 0.6, (count, 1))
    calibration = np.exp(size * continua.bumps(rng, count, velocity, 7_000))
    continuum = continua.continua(rng, count, velocity) * calibration
    tau, metal_tau = in_pixels(undamped), in_pixels(metal_tau)
    return Light(continuum, transmission, tau, damped, outflow, metal_tau, ionising)


def _with_features(
    rng: np.random.Generator, forest: Array, features: Sequence[Features], places: Array
) -> tuple[Profile, Array]:
    """(all of the hydrogen, Lyα's τ without the damped absorbers)."""
    for row, each in enumerate(features):
        for trough in each.troughs:
            forest[row] += absorption.trough(places, *trough)
    all_gas = Profile(forest.copy(), np.zeros_like(forest))
    for row, each in enumerate(features):
        for place, log_column in each.absorbers:
            profile = hydrogen.absorber(rng, places - place, log_column)
            all_gas.core[row] += profile.core
            all_gas.wings[row] += profile.wings
            if log_column < lines.DAMPED:
                forest[row] += profile.tau()
    return all_gas, forest
