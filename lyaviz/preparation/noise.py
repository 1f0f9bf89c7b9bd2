"""Hold a spectrum's stated noise against the scatter of its flux.

Differences between single pixels are almost pure noise, but resampling, as in SDSS, smooths up to
60% of the variance out of them. Differences between pairs of pixels keep all of it, and also some
absorption, which shows as a further rise at four pixels. Together they bound the noise's level.
"""

from typing import NamedTuple

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.records import Note, Raw

PLAIN = 1.3
"""Errors are rescaled only if they are surely off by more than this factor."""
_TAPS = np.array([1.0, -4, 6, -4, 1])
_MOST_HIDDEN = 2.6  # by a pipeline's resampling, in variance
_OVERSAMPLED = 3.0  # A variance that rises by more than this, in one step, is not yet the noise's.
_INTERLEAVED = 1.6  # One that falls by this much comes from exposures of different levels.
_RED_SIDE = (1260.0, 1520.0)  # rest-frame Å: no forest, and only weak emission lines
_NOISE_FREE = 1e-3  # scatter over flux
_PER_LAG = 60  # pixels, to measure a variance to about 30%


class _Level(NamedTuple):
    """The noise's variance over the stated one."""

    low: float
    best: float
    high: float

    @property
    def is_plain(self) -> bool:
        return self.low > PLAIN**2 or self.high < PLAIN**-2


def checked(raw: Raw, z_qso: float, forest: slice, resolution_kms: float | None) -> Raw:
    """`raw`, with its noise rescaled if the flux plainly contradicts it."""
    red = slice(*np.searchsorted(raw.wavelength, np.multiply(_RED_SIDE, 1 + z_qso)))
    level = _without_forest(_Stretch(raw, red))
    if level and Note("noise_estimated") in raw.notes:  # Here its level is better measured.
        return raw.relabelled(noise=raw.noise * level.best**0.5)
    if level and not level.is_plain:
        return raw
    inside = _in_forest(_Stretch(raw, forest), resolution_kms)
    if level and inside:  # The forest must allow it too.
        best = float(np.clip(level.best, inside.low, inside.high))
        level = _Level(min(level.low, inside.high), best, max(level.high, inside.low))
    if not (level := level or inside) or not level.is_plain:
        return raw
    factor = float(f"{level.best**0.5:.3g}")
    notes = (*raw.notes, Note("noise_rescaled", factor=factor))
    return raw.relabelled(noise=raw.noise * factor, notes=notes)


def _middle(values: Array) -> float:
    """A median, in a fifth of `np.median`'s time."""
    return np.partition(values, len(values) // 2)[len(values) // 2]


class _Stretch:
    """The good pixels in some rows of a spectrum."""

    def __init__(self, raw: Raw, rows: slice) -> None:
        good = (raw.noise[rows] > 0) & (raw.noise[rows] < np.inf)
        if good.any():  # A huge error marks a bad pixel, and would hide its neighbours' scatter.
            good &= raw.noise[rows] < 4 * _middle(raw.noise[rows][good])
        self.raw, self.rows = raw, rows
        self.flux, self.variance = raw.flux[rows][good], raw.noise[rows][good] ** 2

    def doubt(self, lag: int) -> float:
        """The factor by which chance could move `excess(lag)`."""
        return 1 + 3 * (lag / len(self.flux)) ** 0.5

    def is_model(self, excess: float) -> bool:
        """Whether its flux is all but free of noise, which has yet to be added."""
        return excess * self.variance.mean() <= (_NOISE_FREE * np.abs(self.flux).mean()) ** 2

    def excess(self, lag: int) -> float:
        """The variance of fourth differences of sums of `lag` pixels, over the stated one."""
        taps = np.repeat(_TAPS, lag)
        power = np.convolve(self.flux, taps, "valid") ** 2
        power /= np.convolve(self.variance, taps**2, "valid")
        level = _middle(power) / 0.455  # χ²'s median
        return float(np.minimum(power, 5 * level).mean() / 0.9555)  # and its mean, cut at 5


def _without_forest(stretch: _Stretch) -> _Level | None:
    """Oversampled data, and interleaved exposures, are followed to a lag where they level off."""
    pixels, lag = len(stretch.flux), 1
    if pixels < 2 * _PER_LAG:
        return None
    fine, wide = stretch.excess(1), stretch.excess(2)
    while not fine / _INTERLEAVED < wide <= _OVERSAMPLED * fine:
        if lag == 8 or pixels < 4 * lag * _PER_LAG:
            return None
        lag, fine, wide = 2 * lag, wide, stretch.excess(4 * lag)
    if stretch.is_model(wide):
        return None
    rise = max(stretch.excess(4 * lag) - wide, 0)
    low, best = (_between(fine, wide - share * rise) for share in (1 / 2, 1 / 4))
    return _Level(low / stretch.doubt(lag), best, max(best, wide) * stretch.doubt(lag))


def _in_forest(stretch: _Stretch, resolution_kms: float | None) -> _Level | None:
    """The forest's expected share is taken off, with room for half or twice as much."""
    if len(stretch.flux) < 2 * _PER_LAG or stretch.is_model(wide := stretch.excess(2)):
        return None
    if (fine := stretch.excess(1)) > _INTERLEAVED * wide:
        return None
    pixel_kms, (in_fine, in_wide) = _absorption(stretch, resolution_kms)
    low = _between(fine - 2 * in_fine, wide - 2 * in_wide)
    least = max(fine - in_fine, fine / 2)
    # Where absorption drowns the wider differences, take the middle of what the finest allow.
    best = least * _MOST_HIDDEN**0.4 if in_wide > 2 * least else _between(least, wide - in_wide)
    if wide <= _OVERSAMPLED * fine:
        high = max(fine, wide)
    elif pixel_kms > 50 and wide < 4 * _OVERSAMPLED * fine:
        high = wide - min(in_wide, wide) / 2
    else:  # The rise may be that of noise on a finer grid than its own.
        high = np.inf
    return _Level(low / stretch.doubt(1), best, max(best, high) * stretch.doubt(1))


def _between(fine: float, wide: float) -> float:
    """The level that `wide` suggests, within what the finest differences allow."""
    return max(min(wide, _MOST_HIDDEN * fine), fine)


def _absorption(stretch: _Stretch, resolution_kms: float | None) -> tuple[float, Array]:
    """(the pixels' width, what the forest is expected to add to `excess(1)` and `excess(2)`)."""
    raw, wavelength = stretch.raw, stretch.raw.wavelength[stretch.rows]
    pixel_kms = max(physics.LIGHT_KMS * float(np.median(np.diff(np.log(wavelength)))), 0.1)
    if resolution_kms is None:
        given = np.empty(0) if raw.resolution_kms is None else raw.resolution_kms[stretch.rows]
        known = given[np.isfinite(given)]
        resolution_kms = known.mean() if len(known) else min(pixel_kms, physics.BOSS_RESOLUTION_KMS)
    phase = np.linspace(0, 2 * np.pi, 64)  # Past π, the power is aliased.
    k = phase / pixel_kms
    power = large_scale_power(wavelength.mean() / physics.LYA - 1) / (1 + k / 0.012)
    power *= np.exp(-(k**2) * (resolution_kms**2 + 14**2)) * np.sinc(phase / (2 * np.pi)) ** 2
    responses = np.sin(phase / 2) ** 8, np.sin(phase) ** 8 * np.cos(phase / 2) ** 2
    variance = [2 / pixel_kms * np.average(power, weights=response) for response in responses]
    return pixel_kms, np.multiply(variance, stretch.flux.mean() ** 2 / np.median(stretch.variance))


def large_scale_power(z: Array | float) -> Array:
    """The power of δ = F/⟨F⟩ − 1 on large scales in km/s: its variance times the length."""
    return np.asarray(55 * ((1 + z) / 4) ** 3.5)
