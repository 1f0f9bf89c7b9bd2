"""Find damped Lyα absorbers, whose wings would otherwise pass for forest.

Away from its black core, a damped line transmits T = exp(−(w / Δv)²), where w grows as the square
root of the column density. A matched filter proposes centres; a likelihood ratio, in which the
forest's own scatter vanishes with T, then decides and picks the column density.
"""

from functools import lru_cache

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.preparation import continuum
from lyaviz.records import Note
from lyaviz.records.forest import Absorber

MASK_BELOW = 0.9
"""Pixels are masked where an absorber transmits less than this, and corrected elsewhere."""
_WIDTH_KMS = 508.0  # w at 10²⁰ cm⁻², from Lyα's oscillator strength and damping constant
_COLUMNS = np.arange(19.2, 22.3, 0.15)
_FILTERS = np.searchsorted(_COLUMNS, (20.0, 20.8, 21.4))
_SHIFTS = np.arange(-3, 3.1, 0.5)  # bins from a proposed centre
_REACH = 60  # bins to each side
_WEAKEST = 19.9
_BIN_KMS = 207.0  # Bins this wide are nearly independent.
_FLOOR = 0.04  # Errors of sky subtraction and of the profile, in the core.
# ln likelihood ratios. Where noise does not hide it, the forest has far more black troughs than
# a Gaussian would, so it takes more to be convinced.
_PROPOSED, _ACCEPTED_NOISY, _ACCEPTED_CLEAN = 4.0, 4.5, 14.0
_MOST = 8


def reach_kms(absorber: Absorber) -> float:
    """How far to each side it is masked."""
    return float(_width(absorber.log_column) / np.sqrt(-np.log(MASK_BELOW)))


def note(absorber: Absorber) -> Note:
    place = float(physics.wavelength(absorber.velocity))
    return Note("absorber", wavelength=round(place, 2), log_n=round(absorber.log_column, 2))


def transmission(absorber: Absorber, velocity: Array) -> Array:
    return profile(velocity - absorber.velocity, absorber.log_column)


def _width(log_column: Array | float) -> Array:
    return _WIDTH_KMS * np.sqrt(10.0 ** (log_column - 20))


def profile(offset_kms: Array, log_column: Array | float) -> Array:
    return np.exp(-np.minimum(_width(log_column) ** 2 / (offset_kms**2 + 1), 50))


def agree(first: list[Absorber], second: list[Absorber]) -> bool:
    """Whether two searches found the same absorbers, to within a bin and at the same strengths."""
    return len(first) == len(second) and all(
        a.log_column == b.log_column and abs(a.velocity - b.velocity) < _BIN_KMS
        for a, b in zip(first, second, strict=True)
    )


def shadow(absorbers: list[Absorber], velocity: Array) -> tuple[Array, Array]:
    """The absorbers' joint transmission, kept above zero, and the pixels to mask."""
    shade = np.prod([transmission(one, velocity) for one in absorbers], axis=0)
    damped = np.any([np.abs(velocity - one.velocity) < reach_kms(one) for one in absorbers], axis=0)
    return np.maximum(shade, 1e-3), damped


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

    needed = np.interp(
        np.mean(scatter / (scatter + variance)), (0, 1), (_ACCEPTED_NOISY, _ACCEPTED_CLEAN)
    )

    found: list[Absorber] = []
    score = _matched(flux, mean, variance + scatter, step)
    for _ in range(_MOST):
        peak = int(score.argmax())
        if score[peak] < _PROPOSED:
            break
        near = slice(max(peak - _REACH, 0), peak + _REACH + 1)
        arrays = np.array([flux[near], mean[near], variance[near], scatter[near]], np.float32)
        models = _models(step)[..., near.start - peak + _REACH :][..., : arrays.shape[1]]
        ratio = _log_likelihood(models, *arrays) - _log_likelihood(1.0, *arrays)
        shift, column = np.unravel_index(ratio.argmax(), ratio.shape)
        best = Absorber(float(velocity[peak] + step * _SHIFTS[shift]), float(_COLUMNS[column]))
        score[np.abs(velocity - best.velocity) < max(reach_kms(best) / 2, 4 * step)] = 0
        if ratio.max() > needed and best.log_column > _WEAKEST:
            found.append(best)
            shade = transmission(best, velocity)
            mean, scatter = mean * shade, scatter * shade**2
            score = np.minimum(score, _matched(flux, mean, variance + scatter, step))
    return sorted(found)


@lru_cache(maxsize=8)
def _models(step: float) -> Array:
    """Transmission, shaped (shifts, column densities, bins), on bins `step` km/s wide."""
    offset = step * (np.arange(-_REACH, _REACH + 1) - _SHIFTS[:, None, None])
    return profile(offset, _COLUMNS[:, None]).astype(np.float32).clip(1e-6)


def _matched(flux: Array, mean: Array, variance: Array, step: float) -> Array:
    """At each centre, the best ln likelihood ratio of a few profiles, at constant variance."""
    depths = 1 - _models(step)[len(_SHIFTS) // 2, _FILTERS].astype(float)
    deficit, power = mean * (mean - flux) / variance, mean**2 / variance / 2
    scores = [np.convolve(deficit, depth) - np.convolve(power, depth**2) for depth in depths]
    return np.maximum.reduce(scores)[_REACH:-_REACH]


def _log_likelihood(
    shade: Array | float, flux: Array, mean: Array, variance: Array, scatter: Array
) -> Array:
    total = variance + shade**2 * scatter
    return -0.5 * ((flux - shade * mean) ** 2 / total + np.log(total)).sum(axis=-1)
