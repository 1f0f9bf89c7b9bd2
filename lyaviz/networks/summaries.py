"""What the `instrument` network is told of a spectrum, whatever its pixels and length.

A line spread cuts off the forest's power at a fixed wavenumber. Noise is level up to the pixels'
own limit, unless they were interpolated. Black troughs show the zero level. This loads no torch.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft

from lyaviz._utils.checks import Array

RED_SIDE = (1260.0, 1520.0)
"""Rest-frame Å with no forest, and only weak emission lines."""
BLUR_KMS = 8.0
"""The network gives ln hypot(line spread, this), since no forest shows a sharper one."""

_WAVENUMBERS = np.geomspace(1e-3, 0.5, 23)  # the edges of the bands, in s/km
_PIECE = 32  # pixels
_TAPER = np.hanning(_PIECE + 2)[1:-1]
_IN_PIECE = np.arange(_PIECE)
# These take off a piece's mean, taper it and transform it, and then average its modes in pairs.
_WAVES = fft.rfft((np.eye(_PIECE) - 1 / _PIECE) * _TAPER)[:, 1:].copy().view(float)
_IN_BANDS = np.eye(_PIECE // 4).repeat(4, axis=0) / 2
_LEVELS = np.array([0.002, 0.01, 0.03, 0.07, 0.15, 0.3, 0.5, 0.7, 0.9, 0.98])
_DIFFERENCE = np.array([1, -6, 15, -20, 15, -6, 1]) / 20.5  # Its median size is the noise's σ.
_CLEANEST = 1e-3  # noise over flux
COUNT = 3 * (len(_WAVENUMBERS) - 1) + 4 * (_PIECE // 4 + 1) + 2 * len(_LEVELS) + 5


class Stretch(NamedTuple):
    flux: Array
    noise: Array

    def usable(self) -> "Stretch":
        """Without bad pixels, very noisy ones, and unflagged cosmic rays and fill values."""
        good = np.isfinite(self.noise)
        if not good.any():
            return Stretch(self.flux[good], self.noise[good])
        good &= self.noise <= 3 * _quantile(self.noise[good], 0.5)
        good &= ~wild(self.flux, np.where(good, self.noise, np.inf))
        return Stretch(self.flux[good], self.noise[good])

    def merged(self, count: int) -> "Stretch":
        if count == 1:
            return self
        whole, shares = len(self.flux) // count * count, np.full(count, 1 / count)
        flux, variance = (v[:whole].reshape(-1, count) @ shares for v in (self.flux, self.noise**2))
        return Stretch(flux, np.sqrt(variance / count))

    def over(self, level: float) -> "Stretch":
        return Stretch(self.flux / level, np.maximum(self.noise / level, _CLEANEST))


def wild(flux: Array, noise: Array) -> Array:
    """Unflagged cosmic rays and fill values such as −999, which would ruin the continuum."""
    sizes = np.abs(flux[np.isfinite(noise)])
    if not len(sizes):
        return np.zeros(len(flux), bool)
    level = _quantile(sizes, 0.8)
    return (flux > 12 * level + 8 * noise) | (flux < -2 * level - 8 * noise)


def rough_noise_factor(forest: Stretch) -> float:
    """What brings an absurd error within reach of the flux's scatter; 1 for any other.

    Noise is no larger than the flux's spread, and no smaller than its finest scatter.
    """
    stated = _quantile(forest.noise, 0.5)
    least = _quantile(np.abs(np.convolve(forest.flux, _DIFFERENCE, "valid")), 0.5)
    most = float(forest.flux.std())
    if stated > 6 * most > 0:
        return most / stated
    return least / stated if 0 < 6 * stated < least else 1.0


def summary(forest: Stretch, red: Stretch, pixel_kms: float, z: float) -> tuple[Array, float]:
    """(`COUNT` numbers near unit size, the flux that counts as 1), for `usable` stretches."""
    # The flux's distribution is taken on the scale of a narrow line, and of a wide trough.
    most = max(len(forest.flux) // 10, 1)
    fine, wide = (forest.merged(min(int(kms / pixel_kms) + 1, most)) for kms in (25, 180))
    level = max(_quantile(wide.flux, 0.9), _quantile(wide.noise, 0.5), 1e-300)
    forest, red = forest.over(level), red.over(level)
    variance = np.mean(forest.noise**2)
    ranked = [np.sort(each.flux)[(_LEVELS * len(each.flux)).astype(int)] for each in (fine, wide)]
    parts = (
        *_bands(forest.flux, variance, pixel_kms),
        *(_scatter(each.merged(count)) for each in (forest, red) for count in (1, 4)),
        *(np.arcsinh(values / level / 0.1) - 1.5 for values in ranked),
        [np.log(pixel_kms / 30), np.log(variance * pixel_kms) / 3, z - 3.3],
        [np.log(len(forest.flux) * pixel_kms / 30_000), 4 * forest.flux.mean() - 2.5],
    )
    return np.concatenate(parts).clip(-8, 8).astype(np.float32), float(level)


def _quantile(values: Array, share: float) -> float:
    """In a fifth of `np.quantile`'s time."""
    rank = int(len(values) * share)
    return np.partition(values, rank)[rank]


def _bands(flux: Array, variance: float, pixel_kms: float) -> tuple[Array, ...]:
    """In each band: the power, the same over the stated noise's, and how many modes tell it."""
    bridged = flux - (flux[-1] - flux[0]) / (len(flux) - 1) * np.arange(
        len(flux)
    )  # so that its two ends meet
    power = np.abs(fft.rfft(bridged)) ** 2 / len(flux)
    band = np.searchsorted(_WAVENUMBERS, 2 * np.pi * fft.rfftfreq(len(flux), pixel_kms))
    modes, total = (np.bincount(band, v, len(_WAVENUMBERS) + 1)[1:-1] for v in (None, power))
    mean = total / np.maximum(modes, 1) + 0.01 * variance
    seen = modes > 0
    return (
        seen * np.log(mean * pixel_kms) / 2,
        seen * np.log(mean / variance) / 2,
        np.log1p(modes) / 3,
    )


def _scatter(stretch: Stretch) -> Array:
    """The power over the stated noise's up to the pixels' limit, and how many pieces tell it.

    Its logarithm is averaged over short pieces, so a few sharp lines count for little.
    """
    found = np.zeros(_PIECE // 4 + 1)
    if len(stretch.flux) >= _PIECE:
        starts = np.arange(0, len(stretch.flux) - _PIECE + 1, _PIECE // 2)
        pieces = starts[:, None] + _IN_PIECE
        power = (stretch.flux[pieces] @ _WAVES) ** 2 @ _IN_BANDS
        expected = (stretch.noise**2)[pieces] @ _TAPER**2
        found[:-1] = np.log(power / expected[:, None] + 1e-4).sum(axis=0) / (1.5 * len(starts))
        found[-1] = math.log1p(len(starts)) / 3
    return found
