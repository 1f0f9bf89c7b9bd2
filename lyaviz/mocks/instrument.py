"""The flaws of a real observation: continuum error, uneven noise and gaps."""

import numpy as np

from lyaviz._utils import grid
from lyaviz._utils.checks import Array


def waves(rng: np.random.Generator, count: int, position: Array, shortest: float) -> Array:
    """A slow random curve per sightline, of unit variance: an offset and three sine waves."""
    rate = (rng.random((3, count, 1), np.float32) * (2 * np.pi / shortest)).astype(np.float32)
    phase = rng.random((3, count, 1), np.float32) * np.float32(2 * np.pi)
    size = rng.standard_normal((4, count, 1), np.float32)
    waves = (size[1:] * np.sin(rate * position.astype(np.float32) + phase)).sum(axis=0)
    return (size[0] + waves) / 2.5**0.5


def continuum_errors(rng: np.random.Generator, count: int, rms: float) -> Array:
    """Each sightline's 1σ in ln(continuum). Some fits are better than others: 0 to √3 `rms`."""
    return 3**0.5 * rms * rng.random((count, 1), np.float32)


def continuum_ratio(
    rng: np.random.Generator,
    error: Array,
    pixels: int,
    pixel_kms: float,
    shortest_kms: float = 12_000,
) -> Array:
    """True over fitted continuum, for an `error` in each sightline or in each pixel."""
    return np.exp(error * waves(rng, len(error), np.arange(pixels) * pixel_kms, shortest_kms))


def with_zero_level(rng: np.random.Generator, flux: Array, error: Array) -> Array:
    """Normalised flux from which too much or too little sky was taken, by 1σ of `error`."""
    zero = error * waves(rng, len(flux), np.arange(flux.shape[1]), shortest=600)
    return (flux + zero * (1 - flux)).astype(np.float32)


def noise_pattern(rng: np.random.Generator, count: int, pixels: int) -> Array:
    """Relative noise with median 1: a drift along the spectrum, jitter and a few sky lines."""
    log_noise = 0.25 * waves(rng, count, np.arange(pixels), shortest=250)
    log_noise += 0.2 * rng.random((count, pixels), np.float32)
    log_noise += runs(rng, count, pixels, rate=1 / 150, widest=5) * np.float32(0.9)
    return np.exp(log_noise - grid.finite_median(log_noise)[:, None])


def gaps(rng: np.random.Generator, count: int, pixels: int) -> Array:
    """A mask of single bad pixels, short runs and a rare wide gap; never a whole sightline."""
    mask = runs(rng, count, pixels, rate=1 / 150, widest=8)
    mask |= runs(rng, count, pixels, rate=1 / 1500, widest=100)
    mask[mask.mean(axis=1) > 0.6] = False
    return mask


def runs(rng: np.random.Generator, count: int, pixels: int, rate: float, widest: int) -> Array:
    """Runs of True, `rate` of them per pixel, of log-uniform width."""
    size = count * pixels
    starts = rng.integers(size, size=rng.poisson(rate * size))
    widths = ((widest + 1) ** rng.random(len(starts))).astype(int)
    covered = np.repeat(starts - (np.cumsum(widths) - widths), widths) + np.arange(widths.sum())
    inside = np.zeros(size, bool)
    inside[covered % size] = True
    return inside.reshape(count, pixels)
