"""The higher Lyman lines of a training example, through all that real spectra do to them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.mocks import hydrogen, instrument
from lyaviz.networks.training.examples import POSITION, Ring, correlated, some_of
from lyaviz.physics import lyman
from lyaviz.physics.lyman import Profile
from lyaviz.physics.spectrograph import observed_flux

_HIGHER = lyman.MOST - 1
_LINES = np.arange(_HIGHER)[:, None]
_BLUENESS = (lyman.OFFSETS_KMS[1 : lyman.MOST, None] / lyman.OFFSETS_KMS[_HIGHER]).astype("f4")


class Alpha(NamedTuple):
    """How Lyα was observed. All but the noise are columns."""

    noise: Array
    told_kms: Array
    resolution_kms: Array
    zero_error: Array
    real: Array


def draw(
    rng: np.random.Generator, gas: Profile, metal_tau: Array, z: float, ring: Ring, alpha: Alpha
) -> tuple[Array, ...]:
    """The arrays of a `Series` with every line. Those that are missing are masked."""
    count = len(metal_tau)
    some = partial(some_of, rng, count)
    shape = count, _HIGHER, len(POSITION)
    lines = rng.choice([1, 2, 3, 4, 7], p=[0.1, 0.15, 0.15, 0.15, 0.45])
    spread = rng.lognormal(0, 0.15 * alpha.real[..., None] * some(0.6)[..., None], (*shape[:2], 1))
    errors = _continuum_errors(rng, alpha.real)

    clean = np.zeros(shape, np.float32)
    for line in range(lines):
        tau = hydrogen.under_foreground(rng, gas, z, line + 1)
        tau += alpha.real * np.roll(metal_tau, (line + 1, rng.integers(tau.shape[1])), axis=(0, 1))
        resolution = alpha.resolution_kms * spread[:, line]
        flux = ring.shown(observed_flux(tau, ring.cell_kms, ring.pixels, resolution))
        flux *= instrument.continuum_ratio(rng, errors[:, line], shape[2], ring.pixel_kms, 7_000)
        clean[:, line] = instrument.with_zero_level(rng, flux, 1.5 * alpha.zero_error)
    clean *= _unflagged_steps(rng, alpha.real)
    # The two ends of a spectrum never agree on wavelengths exactly.
    slip = (0.1 * alpha.real * some(0.6))[..., None] * rng.standard_normal((*shape[:2], 1))
    clean += slip.astype(np.float32) * np.gradient(clean, axis=2)

    noise = _noise(rng, alpha)
    flux = clean + noise * correlated(rng, rng.standard_normal(shape, np.float32))
    missing = _missing(rng, count, lines) | _beyond_ends(alpha.noise)
    flux[missing], noise[missing] = 0, np.inf
    return flux, noise, *np.broadcast_arrays(alpha.told_kms[..., None] * spread, errors, flux)[:2]


def _continuum_errors(rng: np.random.Generator, real: Array) -> Array:
    count = len(real)
    usual = np.exp(rng.uniform(np.log(0.02), np.log(0.2), (count, 1, 1)))
    exact = ~real & some_of(rng, count, 0.3)
    return ~exact[..., None] * usual * rng.lognormal(0, 0.25, (count, _HIGHER, 1))


def _after_a_step(rng: np.random.Generator, count: int) -> Array:
    """True blueward of a random place in a random line, and so in all higher lines too."""
    along = _LINES + np.linspace(1, 0, len(POSITION))
    return along > rng.uniform(0, _HIGHER, (count, 1, 1)) * rng.random((count, 1, 1)) ** 0.5


def _unflagged_steps(rng: np.random.Generator, real: Array) -> Array:
    """What the continuum missed of a Lyman limit, and of the join between two arms."""
    count = len(real)
    limit = real * some_of(rng, count, 0.2) * np.exp(rng.uniform(-3, 1.5, (count, 1)))
    join = real * some_of(rng, count, 0.1) * rng.normal(0, 0.2, (count, 1))
    logs = sum(size[..., None] * _after_a_step(rng, count) for size in (-limit, join))
    return np.exp(logs, dtype=np.float32)


def _noise(rng: np.random.Generator, alpha: Alpha) -> Array:
    """It usually grows to the blue, at times until the lines are useless."""
    count = len(alpha.noise)
    some = partial(some_of, rng, count)
    usual = np.nan_to_num(grid.finite_median(alpha.noise), posinf=1)[:, None].clip(0.002)
    growth = np.where(some(0.12), rng.uniform(1, 5, (count, 1)), rng.normal(0.7, 0.5, (count, 1)))
    growth *= alpha.real | some(0.4)
    by_line = usual[..., None] * np.exp(growth[..., None] * _BLUENESS**2)
    other_arm = some(0.1)[..., None] & _after_a_step(rng, count)
    by_line = by_line * np.where(other_arm, rng.lognormal(0.5, 1, (count, 1, 1)), 1)
    patterns = np.where(some(0.8), instrument.noise_pattern(rng, count, len(POSITION)), 1)
    return (by_line * patterns[rng.integers(count, size=(count, _HIGHER))]).astype(np.float32)


def _missing(rng: np.random.Generator, count: int, lines: int) -> Array:
    """The lines beyond the first `lines`, a blue end, gaps, and some whole lines."""
    some = partial(some_of, rng, count)
    fewer = np.where(some(0.2), rng.integers(1, lines + 1, (count, 1)), lines)
    missing = (fewer[..., None] <= _LINES) | (some(0.35)[..., None] & _after_a_step(rng, count))
    gaps = some(0.6) & instrument.gaps(rng, count, len(POSITION))
    missing |= gaps[rng.integers(count, size=(count, _HIGHER))]
    return missing | (rng.random((count, _HIGHER, 1)) < 0.03)


def _beyond_ends(noise: Array) -> Array:
    """A series ends where its Lyα does."""
    seen = np.isfinite(noise)
    after_first = np.maximum.accumulate(seen, axis=1)
    before_last = np.maximum.accumulate(seen[:, ::-1], axis=1)[:, ::-1]
    return ~(after_first & before_last)[:, None]
