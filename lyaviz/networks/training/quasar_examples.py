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
_DIMMEST = 0.05  # Below this share of its light, a continuum is of no use.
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
    impostor: Array
    """Whether it is some other object, with no forest. `light` and `features` then do not apply."""
    continuum: Array
    """As it is recorded: dimmed by Lyman limits and the instrument, or near 1 if normalised."""
    flux: Array
    noise: Array


def gases(seed: int, sightlines: int) -> list[list[ForestGas]]:
    """For each of a range of redshifts, gas of several kinds."""
    rng = np.random.default_rng([seed, 8])
    return [[ForestGas.drawn(rng, z, sightlines, power) for power in _POWERS] for z in _GAS_Z]


def gases_for(
    rng: np.random.Generator, library: list[list[ForestGas]], z_qso: Array
) -> list[ForestGas]:
    """For each quasar in the column `z_qso`, some gas at about the redshift of its forest."""
    nearest = np.abs(_GAS_Z - (0.92 * (1 + z_qso) - 1)).argmin(axis=1)
    return [library[row][rng.integers(len(_POWERS))] for row in nearest]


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
    sharp = some(0.3)
    resolution = np.where(sharp, rng.uniform(0, 35, (count, 1)), rng.uniform(35, 110, (count, 1)))
    in_front = [features(rng) for _ in range(count)]
    found = light(rng, gases_for(rng, library, z), in_front, z, velocity, resolution)

    normalised, in_counts = some(0.14), np.where(sharp, some(0.3), some(0.04))
    widths = 30_000, rng.uniform(1_500, 5_000)
    slow, quick = (continua.bumps(rng, count, velocity, width) for width in widths)
    tilt = rng.normal(2, 2.5, (count, 1)) * velocity / physics.LIGHT_KMS
    response = in_counts * (tilt + log_uniform(0.03, 0.3) * slow)
    response += (sharp & some(0.5)) * log_uniform(0.01, 0.05) * quick  # Echelle orders join badly.
    response += _miscalibration(rng, z, velocity)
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
    passed, impostor = found.transmission.copy(), some(0.04)
    if rows := np.flatnonzero(impostor).tolist():
        passed[rows], normalised[rows] = 1, False
        continuum[rows] = continua.impostors(rng, len(rows), velocity)
    passed *= _air(rng, (1 + z) * physics.wavelength(velocity))
    flux, noise = _recorded(rng, continuum, passed, velocity, snr)
    continuum = continuum * found.ionising.clip(_DIMMEST)
    told = resolution * np.where(some(0.4), rng.lognormal(0, 0.15, (count, 1)), 1)
    return Drawn(found, in_front, z, told, normalised, impostor, continuum, flux, noise)


def _miscalibration(rng: np.random.Generator, z: Array, velocity: Array) -> Array:
    """ln of a response with a poor blue end, two arms that disagree, or flux per frequency."""
    count = len(z)
    per_frequency, joined, poor = rng.random((3, count, 1)) < [[[0.04]], [[0.05]], [[0.3]]]
    join = rng.uniform(physics.velocity(900.0), physics.velocity(1400.0), (count, 1))
    blueness = np.maximum(physics.velocity(1020.0) - velocity, 0) / 30_000
    return (
        per_frequency * (2 * velocity / physics.LIGHT_KMS)
        + joined * rng.normal(0, 0.25, (count, 1)) * (velocity < join)
        + poor * rng.normal(0, 0.12, (count, 1)) * blueness**2
    )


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
    blueness = np.maximum(physics.velocity(1040.0) - velocity, 0) / 45_000
    pattern = pattern * np.exp(rng.uniform(-0.5, 1.8, (count, 1)).clip(0) * blueness)
    noise = level / (snr * merged**0.5) * pattern * np.where(some(0.5), photons, 1)
    unit, leak = (
        rng.standard_normal(flux.shape, np.float32),
        0.3 * some(0.3) * rng.random((count, 1)),
    )
    flux += noise * (unit + leak * np.roll(unit, 1, axis=1)) / np.sqrt(1 + leak**2)
    # The sky is never quite removed.
    flux += some(0.4) * 0.012 * rng.standard_t(3, (count, 1)).clip(-10, 10) * level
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


def features(rng: np.random.Generator) -> Features:
    """What lies before one quasar. Strong absorbers are commoner than in nature."""

    def place() -> float:
        return rng.uniform(float(physics.velocity(1004.0)), 0)

    columns = [*(20 + rng.exponential(0.55, rng.poisson(0.45)).clip(max=2.3))]
    columns += [*rng.uniform(18.3, 20, rng.poisson(0.9))]
    absorbers = [(place(), column) for column in columns]
    # Nearer ones lie among the higher lines.
    for _ in range(rng.poisson(0.4)):
        absorbers.append(
            (rng.uniform(frames.REST[0], float(physics.velocity(1004.0))), rng.uniform(19, 21))
        )
    # Gas that is black over such a width is usually damped, so most of these stay below that.
    troughs = [
        (place(), np.exp(0.2 + rng.gamma(2, 0.4)), rng.uniform(200, 650))
        for _ in range(rng.poisson(0.3))
    ]
    for centre, column in absorbers:  # Strong lines cluster around a damped one, and widen it.
        for _ in range(rng.poisson(1.3) if column >= lines.DAMPED else 0):
            troughs.append(
                (centre + rng.normal(0, 900), rng.lognormal(1.2, 1), rng.uniform(30, 130))
            )
    return Features(absorbers, troughs, rng.random() < 0.1)
