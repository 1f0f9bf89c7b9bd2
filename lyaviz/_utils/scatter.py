"""Estimate noise from the flux itself, for files that hold none.

A spectrograph's line spread leaves almost no signal between neighbouring pixels, where white
noise keeps its full power. Sixth differences isolate that scale. A pipeline that resamples, as
SDSS's does, smooths half of the noise out of it, which differences at twice the lag reveal.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from lyaviz._utils.checks import Array

FOLLOWS = -2
"""A `pattern_cost` below this shows that a column follows the flux's scatter."""

_ORDER = 6
_TAPS = np.array([(-1.0) ** n * math.comb(_ORDER, n) for n in range(_ORDER + 1)])
_WINDOW = 301  # pixels; gives the noise to about 7%
_OUTLIER = 4.0**2
_MOST_HIDDEN = 2.5
_MOST_GROWTH = 1.7  # Chance alone seldom moves a window's growth by this factor.
_DROWNED = 3.0  # a growth that a pipeline's resampling does not reach
_POWERS = {"error": 1.0, "variance": 0.5, "ivar": -0.5}
_FEWEST = 50
_FURTHEST = 4.5  # the factor between a column and the scatter, past which it is no noise
_ROUGHEST = 0.15  # its typical change from pixel to pixel, likewise


def estimate(flux: Array, shape: Array | None = None, signal: Sequence[float] = (0, 0)) -> Array:
    """The 1σ noise of each pixel; infinite where the flux is not finite.

    `shape` is proportional to the variance locally, if that is known. `signal` is the variance
    that real structure is expected to add to differences at lags of one and two pixels.
    """
    shape = np.ones(flux.shape) if shape is None else shape
    good = np.isfinite(flux) & np.isfinite(shape)
    noise = np.full(flux.shape, np.inf)
    if good.sum() > 4 * _ORDER:
        finest, wider = (_variance(flux[good], shape[good], lag) for lag in (1, 2))
        variance = np.maximum(finest - signal[0], finest / 4)
        # Judged where the signal is weakest, and with room for twice the expected amount.
        hidden = np.quantile((wider - 2 * signal[1]) / np.maximum(variance, 1e-300), 0.3)
        noise[good] = np.sqrt(variance * np.clip(hidden, 1, _MOST_HIDDEN))
    return noise


def _variance(flux: Array, shape: Array, lag: int) -> Array:
    taps = np.zeros(_ORDER * lag + 1)
    taps[::lag] = _TAPS
    power = np.convolve(flux, taps, "valid") ** 2 / np.convolve(shape, taps**2, "valid")
    power = np.pad(power, len(taps) // 2, mode="reflect")
    level = uniform_filter1d(power, _WINDOW)
    for _ in range(3):  # Cosmic rays and sharp lines must not set the level.
        level = uniform_filter1d(np.minimum(power, _OUTLIER * level), _WINDOW).clip(0)
    return level * shape


def _growth(flux: Array) -> Array:
    """How the scatter's variance rises from a lag of one pixel to two. Lines raise it steeply."""
    finest, wider = (_variance(flux, np.ones(len(flux)), lag) for lag in (1, 2))
    return wider / np.maximum(finest, 1e-300)


def _quiet(flux: Array, usable: Array) -> Array:
    """Those `usable` pixels whose scatter is mostly noise. At a high S/N, the forest's is lines."""
    quiet = usable & np.isfinite(flux)
    if quiet.sum() > 2 * _WINDOW:
        growth = _growth(flux[quiet])
        quiet[quiet] = growth <= _MOST_GROWTH * max(np.quantile(growth, 0.25), 1)
    return quiet


def is_drowned(flux: Array) -> bool:
    """Whether lines outweigh the noise throughout, as in a forest alone at a high S/N."""
    flux = flux[np.isfinite(flux)]
    return len(flux) >= _FEWEST and bool(np.quantile(_growth(flux), 0.25) > _DROWNED)


def is_placeholder(flux: Array, noise: Array) -> bool:
    """Whether an error array is only a fixed fraction of a flux that has real troughs."""
    both = np.isfinite(flux) & np.isfinite(noise) & (flux != 0)
    if not both.any():
        return False
    with np.errstate(over="ignore"):
        ratio = np.abs(noise[both] / flux[both])
    low, high = np.quantile(ratio, [0.05, 0.95])
    return bool(0 < high < 1.001 * low and (flux[both] < 0).any())


def as_sigma(column: Array, kind: str) -> Array:
    """The 1σ error from an "error", "variance" or "ivar" column; infinite where that is bad."""
    with np.errstate(all="ignore"):
        sigma = np.asarray(column, float) ** _POWERS[kind]
    return np.where((column > 0) & (sigma > 0), sigma, np.inf)


def is_smooth(column: Array) -> bool:
    """Whether a column is positive, and changes little between pixels, as noise levels do."""
    values = column[np.isfinite(column) & (column > 0)]
    if len(values) < max(2, 0.3 * np.count_nonzero(np.nan_to_num(column))):
        return False
    return bool(np.median(np.abs(np.diff(np.log(values)))) < _ROUGHEST)


def miss(flux: Array, sigma: Array) -> float:
    """How far `sigma` is from the flux's scatter, as |ln| of their typical ratio."""
    good = _quiet(flux, np.isfinite(sigma))
    if good.sum() < _FEWEST:
        return math.inf
    return _apart(estimate(flux[good]), sigma[good])


def _apart(measured: Array, sigma: Array) -> float:
    with np.errstate(divide="ignore"):
        return float(abs(np.log(np.median(measured / sigma))))


def _misfit(flux: Array, sigma: Array) -> float:
    """How badly the pattern of `sigma`, at its best level, fits the scatter: a tempered χ²."""
    with np.errstate(all="ignore"):
        expected = np.convolve(sigma**2, _TAPS**2, "valid")
        pulls = np.convolve(flux, _TAPS, "valid") ** 2 / expected
        pulls = np.minimum(pulls, 3 * _OUTLIER * np.median(pulls))
        return min(len(flux) / 10, 200) * (np.log(pulls.mean()) + np.log(expected).mean())


def _cost_in(pixels: Array, flux: Array, sigma: Array) -> float:
    if pixels.sum() < _FEWEST:
        return 0.0
    return _misfit(flux[pixels], sigma[pixels]) - _misfit(flux[pixels], sigma[pixels] ** 0)


def pattern_cost(flux: Array, column: Array, kind: str) -> float:
    """The χ² of `column` as that kind of noise at its best level, less that of even noise.

    It is negative where the column rises and falls with the flux's scatter. Unless the quiet pixels
    bear that out, all are asked, since another spectrum gives itself away by its own lines.
    """
    sigma = as_sigma(column, kind)
    good = np.isfinite(flux) & np.isfinite(sigma)
    quiet = _cost_in(_quiet(flux, good), flux, sigma)
    return quiet if quiet < FOLLOWS else max(quiet, _cost_in(good, flux, sigma))


def is_surely_noise(flux: Array, column: Array) -> bool:
    """Whether an array that no name vouches for is this flux's noise, and no other spectrum."""
    costs = readings(flux, column)
    is_even = np.nanmin(column, initial=np.inf) == np.nanmax(column, initial=-np.inf)
    return min(costs.values(), default=math.inf) < (2 if is_even else FOLLOWS)


def fits_only_as(flux: Array, column: Array, said: str, other: str) -> bool:
    """Whether `column` fits the scatter, in level and in pattern, as `other` and not as `said`."""
    good = np.isfinite(flux) & np.isfinite(column) & (column > 0)
    flux, named, rival = flux[good], as_sigma(column[good], said), as_sigma(column[good], other)
    if (away := miss(flux, rival)) > 0.3 or away > miss(flux, named) + 0.1:
        return False
    return _misfit(flux, rival) < min(_misfit(flux, named**0), _misfit(flux, named)) - 4


def readings(flux: Array, column: Array) -> dict[str, float]:
    """Which of "error", "variance" and "ivar" an unnamed `column` can be, each with its χ².

    Noise has the size of the flux's scatter, rises where that does, and is itself far smoother.
    The likeliest reading comes first, and those that are far less likely are left out.
    """
    good = np.isfinite(flux) & np.isfinite(column) & (column > 0)
    if good.sum() < max(_FEWEST, 0.3 * np.isfinite(flux).sum()):
        return {}
    flux, column, costs = flux[good], column[good], {}
    quiet, drowned = _quiet(flux, np.isfinite(flux)), is_drowned(flux)
    measured = estimate(flux[quiet])
    for kind in _POWERS:
        if not is_smooth(sigma := as_sigma(column, kind)):
            continue
        if drowned:  # The scatter is then up to four times the noise, in a pattern of its own.
            away, pattern = max(_apart(measured, 2 * sigma[quiet]) - math.log(2), 0), 0.0
        else:
            away, pattern = _apart(measured, sigma[quiet]), _cost_in(quiet, flux, sigma)
        if away < math.log(_FURTHEST):
            costs[kind] = (away / 0.35) ** 2 + pattern
    ranked = sorted(costs, key=costs.__getitem__)
    return {kind: costs[kind] for kind in ranked if costs[kind] < costs[ranked[0]] + 4}
