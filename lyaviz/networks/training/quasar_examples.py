"""Simulated raw quasars for training, from survey to echelle quality and with their usual flaws."""

from typing import NamedTuple

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.mocks import continua, instrument
from lyaviz.mocks.absorption import ForestGas
from lyaviz.mocks.light import Features, Light, light
from lyaviz.networks import frames
from lyaviz.physics import lines

Z_RANGE = (1.9, 7.0)
_GAS_Z = np.arange(2, 5.6, 0.25)
# Below 1 these fill the mock's voids, which are emptier than those of hydrodynamic gas (about 0.8).
_POWERS = (1.0, 1.0, 0.86, 0.74, 1.1)
# (Å, optical depth) across the bands of oxygen and water.
# fmt: off
_TELLURIC = np.array([
    (6865, 0), (6872, 0.4), (6925, 0), (7160, 0), (7200, 0.08), (7320, 0),
    (7592, 0), (7605, 1.5), (7621, 0.3), (7632, 0.9), (7680, 0),
    (8130, 0), (8200, 0.12), (8350, 0), (9280, 0), (9340, 0.7), (9550, 0.35), (9750, 0),
])
# fmt: on


class Drawn(NamedTuple):
    light: Light
    features: list[Features]
    z_qso: Array
    resolution_kms: Array
    normalised: Array
    continuum: Array
    """As it is recorded: with the instrument's response, or near 1 if it is normalised."""
    flux: Array
    noise: Array


def gases(seed: int, sightlines: int) -> list[list[ForestGas]]:
    """For each of a range of redshifts, gas of several kinds."""
    rng = np.random.default_rng([seed, 8])
    return [[ForestGas.drawn(rng, z, sightlines, power) for power in _POWERS] for z in _GAS_Z]


def draw(
    rng: np.random.Generator, library: list[list[ForestGas]], count: int, velocity: Array
) -> Drawn:
    """Quasars on the rest-frame pixels `velocity`, with gaps, but with both ends whole."""

    def some(share: float) -> Array:
        return rng.random((count, 1)) < share

    def log_uniform(low: float, high: float) -> Array:
        return np.exp(rng.uniform(np.log(low), np.log(high), (count, 1)))

    z = np.where(some(0.45), rng.uniform(*Z_RANGE, (count, 1)), rng.uniform(2.1, 4.5, (count, 1)))
    z = np.where(some(0.15), rng.uniform(2.1, 3.3, (count, 1)), z)
    nearest = np.abs(_GAS_Z - (0.92 * (1 + z) - 1)).argmin(axis=1)
    sharp = some(0.3)
    resolution = np.where(sharp, rng.uniform(0, 35, (count, 1)), rng.uniform(35, 110, (count, 1)))
    features = [_features(rng) for _ in range(count)]
    chosen = [library[row][rng.integers(len(_POWERS))] for row in nearest]
    found = light(rng, chosen, features, z, velocity, resolution)

    normalised, in_counts = some(0.17), np.where(sharp, some(0.3), some(0.04))
    widths = 30_000, rng.uniform(1_500, 5_000)
    slow, quick = (continua.bumps(rng, count, velocity, width) for width in widths)
    tilt = rng.normal(2, 2.5, (count, 1)) * velocity / physics.LIGHT_KMS
    response = in_counts * (tilt + log_uniform(0.03, 0.3) * slow)
    response += (sharp & some(0.5)) * log_uniform(0.01, 0.05) * quick  # Echelle orders join badly.
    continuum = np.where(
        normalised,
        np.exp(some(0.7) * log_uniform(0.01, 0.08) * (slow + quick) / 1.4),
        found.continuum * np.exp(response),
    )

    # Whoever drew a continuum may have followed it part of the way down a damped absorber's wings.
    followed = normalised * rng.uniform(-0.5, 1, (count, 1)).clip(0)
    continuum = continuum * found.damped.clip(0.85) ** -followed

    snr = np.where(some(0.6), log_uniform(2, 15), log_uniform(0.3, 80))
    snr = np.where(sharp, log_uniform(2, 300), snr)
    passed = found.transmission * _air(rng, (1 + z) * physics.wavelength(velocity))
    flux, noise = _recorded(rng, continuum, passed, velocity, snr)
    return Drawn(found, features, z, resolution, normalised, continuum, flux, noise)


def _air(rng: np.random.Generator, wavelength: Array) -> Array:
    """The atmosphere's transmission, which is left uncorrected in a third of the spectra."""
    passed = np.ones(wavelength.shape)
    for row in np.flatnonzero(rng.random(len(passed)) < 1 / 3):
        depth = np.interp(wavelength[row], *_TELLURIC.T) * rng.uniform(0.3, 1.3)
        passed[row] = np.exp(-depth * rng.lognormal(0, rng.uniform(0, 0.7), len(depth)))
    return passed


def _recorded(
    rng: np.random.Generator, continuum: Array, transmission: Array, velocity: Array, snr: Array
) -> tuple[Array, Array]:
    """(flux, its stated noise), for an `snr` in each of the forest's BOSS pixels."""
    count, merged = len(continuum), (velocity[1] - velocity[0]) / frames.PIXEL_KMS

    def some(share: float) -> Array:
        return rng.random((count, 1)) < share

    offset = velocity - physics.velocity(1120.0)
    level = continuum[:, np.abs(offset) < 15_000].mean(axis=1, keepdims=True)
    flux = continuum * transmission
    # The sky's noise rises to one end, and the quasar's own photons add some.
    drift = rng.normal(-1, 2, (count, 1)) * offset / physics.LIGHT_KMS
    photons = np.sqrt(1 + rng.random((count, 1)) * 0.9 * (flux / level - 0.7).clip(-1))
    pattern = np.where(some(0.85), instrument.noise_pattern(rng, *flux.shape) * np.exp(drift), 1)
    noise = level / (snr * merged**0.5) * pattern * np.where(some(0.5), photons, 1)
    unit, leak = (
        rng.standard_normal(flux.shape, np.float32),
        0.3 * some(0.3) * rng.random((count, 1)),
    )
    flux += noise * (unit + leak * np.roll(unit, 1, axis=1)) / np.sqrt(1 + leak**2)
    flux += some(0.4) * rng.normal(0, 0.015, (count, 1)) * level  # The sky is never quite removed.
    hit = rng.integers(count, size=count // 2), rng.integers(len(velocity), size=count // 2)
    flux[hit] += rng.exponential(2, count // 2) * level[hit[0], 0] / merged  # cosmic rays
    for row in np.flatnonzero(some(0.06)):  # Coarse pixels are repeated to fill the grid.
        width = rng.integers(2, 4)
        whole = len(velocity) // width * width
        flux[row, :whole] = flux[row, :whole].reshape(-1, width).mean(axis=1).repeat(width)
    noise *= np.where(some(0.4), rng.lognormal(0, 0.12, (count, 1)), 1)
    mask = some(0.7) & instrument.gaps(rng, *flux.shape)
    flux[mask], noise[mask] = 0, np.inf
    return flux, noise


def _features(rng: np.random.Generator) -> Features:
    def place() -> float:
        return rng.uniform(frames.REST[0], 0)

    columns = [*(20 + rng.exponential(0.55, rng.poisson(0.45)).clip(max=2.3))]
    columns += [*rng.uniform(18.3, 20, rng.poisson(0.9))]
    absorbers = [(place(), column) for column in columns]
    # Gas that is black over such a width is damped, so these stay below that.
    troughs = [
        (place(), np.exp(rng.uniform(0.2, 1.3)), rng.uniform(200, 650))
        for _ in range(rng.poisson(0.25))
    ]
    for centre, column in absorbers:  # Strong lines cluster around a damped one, and widen it.
        for _ in range(rng.poisson(1.3) if column >= lines.DAMPED else 0):
            troughs.append(
                (centre + rng.normal(0, 900), rng.lognormal(1.2, 1), rng.uniform(30, 130))
            )
    return Features(absorbers, troughs, rng.random() < 0.1)
