"""Find damped Lyα absorbers, whose wings would otherwise pass for forest.

Away from its black core, a damped line transmits T = exp(−(w / Δv)²), where w grows as the square
root of the column density. A matched filter proposes centres; a likelihood ratio, in which the
forest's own scatter vanishes with T, then decides and picks the column density.
"""

from typing import NamedTuple

import numpy as np

from lyaviz import physics
from lyaviz.checks import Array
from lyaviz.io import continuum

MASK_BELOW = 0.9
"""Pixels are masked where an absorber transmits less than this, and corrected elsewhere."""
_WIDTH_KMS = 508.0  # w at 10²⁰ cm⁻², from Lyα's oscillator strength and damping constant
_COLUMNS = np.arange(19.2, 22.3, 0.15)
_FILTERS = (20.1, 20.8, 21.5)
_WEAKEST = 19.9
_BIN_KMS = 207.0  # Bins this wide are nearly independent.
_FLOOR = 0.04  # Errors of sky subtraction and of the profile, in the core.
_PROPOSED, _ACCEPTED = 5.0, 14.0  # ln likelihood ratios
_MOST = 8


class Absorber(NamedTuple):
    velocity: float
    """Of its centre: c ln(λ / Lyα)."""
    log_column: float
    """log₁₀ of the neutral hydrogen per cm²: rough, and meant for masking only."""

    @property
    def reach_kms(self) -> float:
        """How far to each side it is masked."""
        return float(_width(self.log_column) / np.sqrt(-np.log(MASK_BELOW)))

    def transmission(self, velocity: Array) -> Array:
        return profile(velocity - self.velocity, self.log_column)


def _width(log_column: Array | float) -> Array:
    return _WIDTH_KMS * np.sqrt(10.0 ** (log_column - 20))


def profile(offset_kms: Array, log_column: Array | float) -> Array:
    return np.exp(-np.minimum(_width(log_column) ** 2 / (offset_kms**2 + 1), 50))


def find(velocity: Array, z: Array, flux: Array, noise: Array, pixel_kms: float) -> list[Absorber]:
    """The damped absorbers in normalised flux on a uniform grid."""
    group = max(1, round(_BIN_KMS / pixel_kms))
    starts = np.arange(0, len(flux) - group + 1, group)
    weight = 1 / (noise[: len(starts) * group] ** 2 + _FLOOR**2)
    total = np.add.reduceat(weight, starts) + 1e-9
    flux = np.add.reduceat(weight * flux[: len(weight)], starts) / total
    variance, step = 1 / total + _FLOOR**2 / 2, group * pixel_kms
    velocity, z = velocity[starts] + (step - pixel_kms) / 2, z[starts]
    mean = physics.mean_flux(z)
    scatter = np.minimum(mean**2 * continuum.large_scale_power(z) / 450, 0.6 * mean * (1 - mean))

    found: list[Absorber] = []
    score = _matched(flux, mean, variance + scatter, step)
    for _ in range(_MOST):
        peak = int(score.argmax())
        if score[peak] < _PROPOSED:
            break
        centres = velocity[peak] + step * np.arange(-3, 3.1, 0.5)
        near = slice(max(peak - 60, 0), peak + 61)
        model = profile(velocity[near] - centres[:, None, None], _COLUMNS[:, None])
        arrays = flux[near], mean[near], variance[near], scatter[near]
        ratio = _log_likelihood(model, *arrays) - _log_likelihood(1.0, *arrays)
        centre, column = np.unravel_index(ratio.argmax(), ratio.shape)
        best = Absorber(float(centres[centre]), float(_COLUMNS[column]))
        score[np.abs(velocity - best.velocity) < max(best.reach_kms / 2, 4 * step)] = 0
        if ratio.max() > _ACCEPTED and best.log_column > _WEAKEST:
            found.append(best)
            shade = best.transmission(velocity)
            mean, scatter = mean * shade, scatter * shade**2
            score = np.minimum(score, _matched(flux, mean, variance + scatter, step))
    return sorted(found)


def _matched(flux: Array, mean: Array, variance: Array, step: float) -> Array:
    """At each centre, the best ln likelihood ratio of a few profiles, at constant variance."""
    reach = min(50, (len(flux) - 1) // 2)
    depths = 1 - profile(step * np.arange(-reach, reach + 1), np.array(_FILTERS)[:, None])
    deficit, power = mean * (mean - flux) / variance, mean**2 / variance
    return np.max(
        [np.convolve(deficit, d, "same") - np.convolve(power, d**2, "same") / 2 for d in depths], 0
    )


def _log_likelihood(
    shade: Array | float, flux: Array, mean: Array, variance: Array, scatter: Array
) -> Array:
    total = variance + shade**2 * scatter
    return -0.5 * ((flux - shade * mean) ** 2 / total + np.log(total)).sum(axis=-1)
