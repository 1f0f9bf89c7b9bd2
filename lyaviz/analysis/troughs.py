"""Absorption troughs, each with its column density of neutral hydrogen."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import find_peaks

from lyaviz import physics
from lyaviz._utils import checks
from lyaviz._utils.checks import Array
from lyaviz.records import Reconstruction, Spectra
from lyaviz.records.distribution import Sampler

_DRAWS = 200
_DIP = np.log(1.5)  # Two peaks are two troughs if τ falls by this much between them.
_SATURATED = 3.0  # Past this τ, the flux no longer changes.
_COLUMNS = {
    "sightline": "int64",
    "id": "string",
    **dict.fromkeys(["wavelength", "z", "blue", "red", "width_kms", "tau_peak"], "float64"),
    **dict.fromkeys(["log_n", "log_n_low", "log_n_high"], "float64"),
    "lower_limit": "bool",
    "masked": "float64",
}


def log_column(tau: Array, pixel_kms: float) -> Array:
    """log₁₀ of the H I per cm² that gives this τ, summed along the last axis."""
    total = tau.sum(axis=-1, dtype=float) * pixel_kms / physics.LYA_CROSS_SECTION
    return np.log10(np.maximum(total, 1))


class ColumnDensity:
    """The column density in any pixels of one sightline, from one set of its draws."""

    def __init__(self, spectra: Spectra, result: Reconstruction, line: int, seed: int = 0) -> None:
        self._tau, self._pixel_kms = result.tau[line], spectra.pixel_kms
        self._flux = np.exp(-self._tau) if result.flux is None else result.flux[line]
        drawable = isinstance(result.distribution, Sampler)
        self._draws = result[line].sample(_DRAWS, seed)[:, 0] if drawable else None

    def of(self, pixels: Array) -> dict[str, Any]:
        """The median of log₁₀ N and its 68% interval, which is NaN for a method without draws."""
        low, median, high = np.nan, log_column(self._tau[pixels], self._pixel_kms), np.nan
        if self._draws is not None:
            sums = log_column(self._draws[:, pixels], self._pixel_kms)
            low, median, high = np.quantile(sums, (0.16, 0.5, 0.84))
        black = self._tau[pixels].max() > _SATURATED or self._flux[pixels].min() < np.exp(
            -_SATURATED
        )
        return {"log_n": median, "log_n_low": low, "log_n_high": high, "lower_limit": bool(black)}


def troughs(
    spectra: Spectra, result: Reconstruction, least_tau: float = 1.0, seed: int = 0
) -> pd.DataFrame:
    """A row for each peak of `result.tau` above `least_tau`, unless its pixel is masked.

    A trough runs from `blue` to `red`, in Å: to the dip before the next one, or until τ falls to a
    tenth of its peak or to 0.3, whichever is lower. `width_kms` is its width above half the peak.
    `log_n` is log₁₀ of its H I per cm², with a 68% interval from `log_n_low` to `log_n_high`.
    Where `lower_limit` is true the core is saturated, and only the prior bounds it from above.
    `masked` is its share of masked pixels.
    """
    if spectra.shape != result.shape:
        raise ValueError(f"a result of shape {result.shape} is not of spectra of {spectra.shape}")
    least, seed = checks.number("least_tau", least_tau), checks.whole("seed", seed, 0)
    rows = [row for n in range(len(spectra)) for row in _along(spectra, result, n, least, seed)]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _along(
    spectra: Spectra, result: Reconstruction, line: int, least: float, seed: int
) -> list[dict[str, Any]]:
    mask, wavelength = spectra.mask[line], spectra.axis("Angstrom", line)
    good = np.flatnonzero(~mask)
    order = np.arange(good[0], good[-1] + 1)
    if spectra.periodic:  # Start where no trough is cut in two.
        order = np.roll(np.arange(len(mask)), -result.tau[line].argmin())
    tau, column, rows = result.tau[line, order], ColumnDensity(spectra, result, line, seed), []
    for peak, part in _extents(tau, least):
        if mask[order[peak]]:
            continue
        pixels = order[part]
        rows.append(
            {
                "sightline": line,
                "id": spectra.ids[line] if spectra.ids else str(line),
                "wavelength": wavelength[order[peak]],
                "z": wavelength[order[peak]] / physics.LYA - 1,
                "blue": wavelength[pixels[0]],
                "red": wavelength[pixels[-1]],
                "width_kms": np.sum(tau[part] > tau[peak] / 2) * spectra.pixel_kms,
                "tau_peak": tau[peak],
                **column.of(pixels),
                "masked": mask[pixels].mean(),
            }
        )
    return sorted(rows, key=lambda row: row["wavelength"])


def _extents(tau: Array, least: float) -> Iterator[tuple[int, slice]]:
    """(its peak, its pixels) for each trough. Weaker ones still end their neighbours."""
    peaks = find_peaks(np.log(np.maximum(tau, 1e-3)), prominence=_DIP)[0]
    dips = [start + tau[start:stop].argmin() for start, stop in pairwise([0, *peaks, len(tau)])]
    for peak, (start, stop) in zip(peaks, pairwise(dips), strict=True):
        if tau[peak] >= least:
            clear = start + np.flatnonzero(tau[start:stop] < min(tau[peak], _SATURATED) / 10)
            first, end = (
                clear[clear < peak].max(initial=start - 1) + 1,
                clear[clear > peak].min(initial=stop),
            )
            yield peak, slice(first, end)
