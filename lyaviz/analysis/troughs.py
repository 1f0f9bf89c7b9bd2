"""Absorption troughs, each with its column density of neutral hydrogen."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.signal import find_peaks

from lyaviz import physics
from lyaviz._utils import checks, grid
from lyaviz._utils.checks import Array
from lyaviz.physics import lyman
from lyaviz.records import Reconstruction, Spectra
from lyaviz.records.coupling import Coupled

if TYPE_CHECKING:
    import pandas as pd

SATURATED = 3.0  # Past this τ, the flux no longer changes.
_DIP = np.log(1.5)  # Two peaks are two troughs if τ falls by this much between them.
_LONGEST = 2048  # pixels; a longer trough gets no interval


def log_column(total_tau: Array, pixel_kms: float) -> Array:
    """log₁₀ of the H I per cm² whose τ, summed over pixels, is `total_tau`."""
    return np.log10(np.maximum(total_tau * (pixel_kms / physics.LYA_CROSS_SECTION), 1))


def is_lower_limit(spectra: Spectra, result: Reconstruction) -> Array:
    """True where hydrogen saturates Lyα, and no higher line lets light through to bound its τ."""
    black = result.flux is not None and result.flux < np.exp(-SATURATED)
    saturated = (result.tau > SATURATED) | (black & ~result.is_metal)
    if spectra.series is None:
        return saturated
    return saturated & ~(spectra.series.flux > 3 * spectra.series.noise).any(axis=1)


def troughs(spectra: Spectra, result: Reconstruction, least_tau: float = 1.0) -> "pd.DataFrame":
    """A row for each peak of `result.tau` above `least_tau`, unless its pixel is masked.

    A trough runs from `blue` to `red`, in Å: to the dip before the next one, or until τ falls to a
    tenth of its peak or to 0.3, whichever is lower. `width_kms` is its width above half the peak.
    `log_n` is log₁₀ of its H I per cm², with a 68% interval from `log_n_low` to `log_n_high`.
    Where `lower_limit` is true the core is black in every Lyman line and shows no damping wings, so
    only the prior bounds it from above. `masked` is its share of masked pixels, and `metal` the
    probability that its core's absorption is mostly a metal's. `log_n` is the hydrogen's even then.
    """
    import pandas as pd

    table = pd.DataFrame(trough_columns(spectra, result, least_tau))
    ids = np.array(spectra.ids or range(len(spectra)))
    table.insert(1, "id", pd.array(ids[table.sightline], "string"))
    return table


def trough_columns(
    spectra: Spectra, result: Reconstruction, least_tau: float = 1.0
) -> dict[str, Array]:
    """The same, as arrays and without the ids."""
    if spectra.shape != result.shape:
        raise ValueError(f"a result of shape {result.shape} is not of spectra of {spectra.shape}")
    line, peak, first, length = _extents(spectra, result.tau, checks.number("least_tau", least_tau))
    wavelength, size = spectra.wavelength, spectra.shape[1]
    if wavelength is None:
        wavelength = np.array([spectra.axis("Angstrom", row) for row in range(len(spectra))])
    height, saturated = result.tau[line, peak], is_lower_limit(spectra, result)
    metals = np.zeros(result.shape, np.float32) if result.metal is None else result.metal

    half_width, black, masked, metal = np.zeros((4, len(line)))
    sums = np.full((3, len(line)), np.nan)
    padded = 2 ** np.ceil(np.log2(np.maximum(length, 8))).astype(int)
    for longest in np.unique(padded):  # Troughs of like length are measured together.
        alike = np.flatnonzero(padded == longest)
        for rows in (alike[part] for part in grid.chunks(len(alike), longest, 2**14)):
            inside = np.arange(longest) < length[rows, None]
            pixels = (first[rows, None] + np.arange(longest)) % size
            tau, dark, gaps, chances = (
                np.where(inside, values[line[rows, None], pixels], 0)
                for values in (result.tau, saturated, spectra.mask, metals)
            )
            core = tau > height[rows, None] / 2
            half_width[rows], metal[rows] = core.sum(axis=1), chances.mean(axis=1, where=core)
            black[rows], masked[rows], sums[1, rows] = dark.any(1), gaps.sum(1), tau.sum(1)
            if isinstance(result.distribution, Coupled) and longest <= _LONGEST:
                sums[:, rows] = result.distribution.sums(line[rows], pixels, inside)
    low, middle, high = log_column(sums, spectra.pixel_kms)
    return {
        "sightline": line,
        "wavelength": wavelength[line, peak],
        "z": wavelength[line, peak] / physics.LYA - 1,
        "blue": wavelength[line, first],
        "red": wavelength[line, (first + length - 1) % size],
        "width_kms": half_width * spectra.pixel_kms,
        "tau_peak": height.astype(float),
        "log_n": middle,
        "log_n_low": low,
        "log_n_high": high,
        "lower_limit": (black > 0) & ~(low >= lyman.WINGED_LOG_N),
        "masked": masked / length,
        "metal": metal,
    }


def _extents(spectra: Spectra, tau: Array, least: float) -> Array:
    """Each trough's sightline, peak, first pixel and length. A weaker one still ends it."""
    count, size = tau.shape
    # The sightlines are searched as one curve, between walls that no peak can see over.
    turn = tau.argmin(axis=1) if spectra.periodic else np.zeros(count, int)  # so none is cut in two
    pixel = (np.arange(size + 1) + turn[:, None]) % size
    curve = np.log(np.maximum(np.take_along_axis(tau, pixel, axis=1), 1e-3), dtype=float)
    good = ~spectra.mask
    seen = (
        np.maximum.accumulate(good, axis=1) & np.maximum.accumulate(good[:, ::-1], axis=1)[:, ::-1]
    )
    curve[:, :-1][~(seen | spectra.periodic)] = curve[:, -1] = np.nan
    curve = curve.ravel()
    peaks = find_peaks(curve, prominence=_DIP)[0]
    if not len(peaks):
        return np.empty((4, 0), int)

    place = np.arange(len(curve))
    between = np.searchsorted(peaks, place, side="right")  # 0 before the first peak
    cuts = np.union1d(peaks, place[:: size + 1])
    lowest = np.fmin.reduceat(curve, cuts)[np.searchsorted(cuts, place, side="right") - 1]
    ends = np.isnan(curve) | (curve == lowest)
    clear = np.minimum(curve[peaks], np.log(SATURATED)) - np.log(10)
    blue = ends | (curve < clear[between.clip(max=len(peaks) - 1)])
    red = ends | (curve < clear[between - 1])
    start = np.maximum.accumulate(np.where(blue, place, -1))[peaks] + 1
    stop = np.minimum.accumulate(np.where(red, place, len(curve))[::-1])[::-1][peaks]

    line, peak = peaks // (size + 1), pixel.ravel()[peaks]
    found = np.array([line, peak, pixel.ravel()[start], stop - start])
    found = found[:, (tau[line, peak] >= least) & good[line, peak]]
    return found[:, np.lexsort(found[1::-1])]
