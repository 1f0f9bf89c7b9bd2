"""Unit-variance Gaussian random fields along periodic sightlines."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from lyaviz import physics
from lyaviz._utils import grid
from lyaviz._utils.checks import Array

_CUTOFF = 28.9  # h/Mpc
_CORRELATED_BELOW = 2.0  # h/Mpc; shorter modes hardly reach the next sightline


def linear_power(k: Array) -> Array:
    """The linear ΛCDM power spectrum (BBKS shape), cut off by gas pressure, for k in h/Mpc."""
    baryons = physics.OMEGA_B * (1 + (2 * physics.HUBBLE) ** 0.5 / physics.OMEGA_M)
    q = np.maximum(k, 1e-9) / (physics.OMEGA_M * physics.HUBBLE * np.exp(-baryons))
    series = 1 + 3.89 * q + (16.1 * q) ** 2 + (5.46 * q) ** 3 + (6.71 * q) ** 4
    transfer = np.log1p(2.34 * q) / (2.34 * q) / series**0.25
    return k**physics.SPECTRAL_INDEX * transfer**2 * np.exp(-((k / _CUTOFF) ** 2))


def line_power(k: Array) -> Array:
    """The power of that field along a line, ∫ P(q) q dq / 2π over q > k."""
    q = np.geomspace(1e-4, 1e3, 2000)
    density = linear_power(q) * q**2
    # scipy.integrate has this trapezoid rule, but is slow to import.
    below = np.cumsum([0, *(np.diff(np.log(q)) * (density[1:] + density[:-1]) / 2)])
    return np.interp(k, q, below[-1] - below) / (2 * np.pi)


def white_modes(rng: np.random.Generator, *shape: int) -> Array:
    """Complex modes whose real and imaginary parts each have unit variance."""
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0]


def amplitudes(power: Array, cells: int) -> Array:
    """What white modes are multiplied by to give `power`, at unit variance, through `irfft`."""
    copies = np.full(len(power), 4.0)
    copies[0] = 1
    if cells % 2 == 0:
        copies[-1] = 1
    real_only = np.where(copies == 1, 2, 1)
    variance = power * real_only
    return (cells * np.sqrt(variance / (variance * copies).sum())).astype(np.float32)


def correlated_field(
    rng: np.random.Generator,
    shape: tuple[int, int],
    spacing: float,
    cells: int,
    cell: float,
) -> Iterator[tuple[slice, Array]]:
    """Yield (sightlines, field) in pieces, for a transverse grid of `shape`.

    Lengths are in h⁻¹ Mpc. Each long mode along the line is a two-dimensional field across the
    grid. The power that the grid cannot resolve is white across it, so every sightline has the
    full one-dimensional power.
    """
    k = 2 * np.pi * fft.rfftfreq(cells, cell)
    along = line_power(k)
    count = shape[0] * shape[1]
    across = np.hypot(*np.ix_(*(2 * np.pi * fft.fftfreq(n, spacing) for n in shape)))
    long_modes = np.empty((count, np.count_nonzero(k < _CORRELATED_BELOW)), np.complex64)
    for mode in range(long_modes.shape[1]):
        share = linear_power(np.hypot(k[mode], across)) / (spacing**2 * along[mode])
        share += max(0, 1 - share.mean())
        shaped = white_modes(rng, *shape) * np.sqrt(share / share.mean(), dtype=np.float32)
        long_modes[:, mode] = fft.ifft2(shaped, norm="ortho").ravel()

    scale = amplitudes(along, cells)
    for rows in grid.chunks(count, cells):
        long = long_modes[rows]
        short = white_modes(rng, len(long), len(k) - long.shape[1])
        yield rows, fft.irfft(np.hstack([long, short]) * scale, cells)
