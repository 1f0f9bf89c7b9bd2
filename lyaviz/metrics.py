"""How far a reconstruction lies from the true τ. Masked pixels are never scored."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import fft

from lyaviz import checks, grid
from lyaviz.checks import Array
from lyaviz.physics import HIGH_TAU
from lyaviz.records import Reconstruction

GROUPS = ("all", "high", "low")
LOG_FLOOR = 0.01
"""Errors in ln τ raise both sides to this τ, since a point estimate can be negative."""
CLAIMED = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.68, 0.8, 0.9, 0.95, 0.99)
_CRPS_LEVELS = (np.arange(16) + 0.5) / 16


def _truth_for(result: Reconstruction, truth: ArrayLike | None) -> Array:
    if truth is None:
        raise ValueError("there is no true τ to compare with: only mock spectra have one")
    values = checks.batch("truth", truth)
    if values.shape != result.shape:
        raise ValueError(f"the truth is shaped {values.shape}, but the result {result.shape}")
    checks.require(np.isfinite(values) | result.mask, "truth must be finite")
    return values


def _pixel_sums(result: Reconstruction, truth: Array) -> Array:
    """Sums over the good pixels, in the order that `_score` unpacks them."""
    good = ~result.mask if result.mask.any() else np.s_[:]
    true, tau = truth[good].ravel(), result.tau[good].ravel()
    error, high = (tau - true).astype(float), (true >= HIGH_TAU).astype(float)
    terms = np.stack([np.ones(len(true)), error**2, true])
    ratio = np.maximum(tau, LOG_FLOOR) / np.maximum(true, LOG_FLOOR)
    crps, covered = np.abs(error).sum(), [np.nan, np.nan]
    if result.distribution is not None:
        # CRPS is twice the pinball loss, averaged over the quantile's level.
        crps = 0
        for level in _CRPS_LEVELS.tolist():
            miss = true - result.quantile(level)[good].ravel()
            crps += 2 * np.maximum(level * miss, (level - 1) * miss).sum() / len(_CRPS_LEVELS)
        bands = (result.band(level) for level in (0.68, 0.95))
        covered = [((low <= truth) & (truth <= top))[good].sum() for low, top in bands]
    grouped = (terms.sum(axis=1), terms @ high, terms @ (1 - high))
    return np.hstack([*grouped, np.abs(np.log(ratio)).sum(), crps, *covered])


def _score(result: Reconstruction, truth: ArrayLike | None) -> dict[str, float]:
    values = _truth_for(result, truth)
    sums = np.sum([_pixel_sums(result[r], values[r]) for r in grid.chunks(*values.shape)], axis=0)
    count, squares, total = sums[:9].reshape(3, 3).T
    with np.errstate(divide="ignore", invalid="ignore"):
        rmse = np.sqrt(squares / count)
        figures = [*rmse, *(rmse * count / total), *(sums[9:] / count[0])]
    names = [f"{measure}_{group}" for measure in ("rmse", "fractional") for group in GROUPS]
    return dict(
        zip([*names, "mae_log", "crps", "coverage_68", "coverage_95"], figures, strict=True)
    )


def score(result: Reconstruction | Iterable[Reconstruction], truth: ArrayLike) -> pd.DataFrame:
    """One row of error measures per result, indexed by method.

    - `rmse_*`: root mean squared error over all pixels, those of true τ ≥ 2, and the rest.
    - `fractional_*`: that, over the mean true τ of the same pixels.
    - `mae_log`: mean absolute error in ln τ.
    - `crps`: continuous ranked probability score; for a point estimate, the mean absolute error.
    - `coverage_68`, `coverage_95`: the share of true τ inside each band.
    - `note`: what must be said beside the method's name, such as "uses true τ".
    """
    results = [result] if isinstance(result, Reconstruction) else list(result)
    rows = [{**_score(each, truth), "note": each.note} for each in results]
    return pd.DataFrame(rows, pd.Index([each.method for each in results], name="method"))


def fractional_difference(result: Reconstruction, truth: ArrayLike) -> Array:
    """(estimated − true) / true τ in each pixel; NaN where the true τ is 0."""
    values = _truth_for(result, truth)
    blank = np.full(values.shape, np.nan, np.float32)
    return np.divide(result.tau - values, values, out=blank, where=values > 0)


def calibration(
    result: Reconstruction, truth: ArrayLike, edges: Iterable[float] = (0.5, HIGH_TAU)
) -> pd.DataFrame:
    """Claimed against actual coverage, for all pixels and split by predicted τ at `edges`."""
    good = ~result.mask
    narrowest = np.abs(2 * result.cdf(_truth_for(result, truth))[good] - 1)
    tau = result.tau[good]
    groups = {"all": narrowest}
    for low, high in pairwise([0, *edges, np.inf]):
        name = f"{low:g} ≤ τ < {high:g}".removeprefix("0 ≤ ")
        name = f"τ ≥ {low:g}" if high == np.inf else name
        groups[name] = narrowest[(tau >= low) & (tau < high)]
    rows = [
        (name, claimed, np.count_nonzero(levels <= claimed) / levels.size, levels.size)
        for name, levels in groups.items()
        for claimed in CLAIMED
        if levels.size
    ]
    return pd.DataFrame(rows, columns=["group", "claimed", "actual", "pixels"])


def flux_power(
    flux: ArrayLike, pixel_kms: float, resolution_kms: float | None = None
) -> tuple[Array, Array]:
    """(k in s/km, P in km/s) of F/⟨F⟩ − 1, for noise-free flux without gaps.

    Given `resolution_kms`, the line spread and the pixels' own smoothing are divided out, as they
    are in published measurements.
    """
    values = checks.batch("flux", flux)
    pixels, width = values.shape[1], checks.number("pixel_kms", pixel_kms)
    k = 2 * np.pi * fft.rfftfreq(pixels, width)[1:]
    modes = fft.rfft(values / values.mean())[:, 1:]
    power = np.mean(np.abs(modes) ** 2, axis=0, dtype=float) * width / pixels
    if resolution_kms is not None:
        power /= np.exp(-((k * resolution_kms) ** 2)) * np.sinc(k * width / (2 * np.pi)) ** 2
    return k, power
