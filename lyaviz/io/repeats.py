"""Wavelengths that occur twice in one table: copied rows, overlapping orders, or two quasars."""

from itertools import combinations

import numpy as np

from lyaviz import physics
from lyaviz._utils import scatter
from lyaviz._utils.checks import Array, Refused
from lyaviz.records import Note

_BINS_KMS = (800.0, 5000.0)  # wide enough to show a forest, and a continuum, through the noise
_CALIBRATION = 0.1  # how far two recordings of one quasar may differ in shape
_MOST_RUNS = 400


def distinct_rows(wavelength: Array, flux: Array) -> tuple[Array | slice, list[Note]]:
    """The rows to keep. Those that overlap must be recordings of one spectrum."""
    steps = np.diff(wavelength)
    if ((steps > 0).all() or (steps < 0).all()) and not _alternates(flux):
        return slice(None), []
    rows = np.sort(np.unique(wavelength + 1j * np.nan_to_num(flux), return_index=True)[1])
    usable = rows[np.isfinite(flux[rows]) & (wavelength[rows] > 0) & (wavelength[rows] < np.inf)]
    passes = [usable[each] for each in _passes(wavelength[usable], flux[usable]) if len(each) > 20]
    joined = False
    for first, second in combinations(passes, 2):
        both = second[
            np.clip(wavelength[second], *wavelength[first[[0, -1]]]) == wavelength[second]
        ]
        if len(both) < 100:
            continue
        other = np.interp(wavelength[both], wavelength[first], flux[first])
        if np.median(np.abs(flux[both] - other)) < 0.05 * np.median(np.abs(np.diff(other))):
            rows = np.setdiff1d(rows, both)  # They share their noise: a copy, but for rounding.
        elif _agree(physics.velocity(wavelength[both]), flux[both], other):
            joined = True
        else:
            raise Refused(
                "its wavelengths are repeated with different flux, so it holds more than one "
                "spectrum: split the file, or name the column that tells them apart, as in id=NAME",
                "columns",
            )
    copies = int(np.isfinite(flux).sum() - np.isfinite(flux[rows]).sum())
    notes = [Note("rows_repeated", count=copies)] * bool(copies)
    return rows, notes + [Note("overlaps_joined")] * joined


def _alternates(flux: Array) -> bool:
    """Whether a pixel is more like its second neighbour than its first, as in two sorted as one."""
    flux = flux[np.isfinite(flux)]
    return len(flux) > 200 and bool(
        np.abs(np.diff(flux)).mean() > 1.2 * np.abs(flux[2:] - flux[:-2]).mean()
    )


def _passes(wavelength: Array, flux: Array) -> list[Array]:
    """The rows of each pass over the wavelengths, sorted: the file's runs, or else its repeats."""
    steps = np.diff(wavelength)
    direction = 1 if np.sum(steps > 0) >= np.sum(steps < 0) else -1
    turns = np.flatnonzero(direction * steps < 0) + 1
    if 0 < len(turns) < min(_MOST_RUNS, len(wavelength) / 20):
        return [run[::direction] for run in np.split(np.arange(len(wavelength)), turns)]
    order = np.argsort(wavelength, kind="stable")
    repeat = np.arange(len(order)) - np.searchsorted(wavelength[order], wavelength[order])
    if repeat.mean() < 0.1 and _alternates(flux[order]):
        return [order[::2], order[1::2]]
    return [order[repeat == n] for n in range(min(repeat.max(initial=0) + 1, _MOST_RUNS))]


def _agree(velocity: Array, flux: Array, other: Array) -> bool:
    """Whether two passes over the same pixels differ only by noise and by a calibration."""
    if flux.mean() * other.mean() <= 0:
        return True
    level = (flux / flux.mean() + other / other.mean()) / 2
    difference = flux / flux.mean() - other / other.mean()
    # Rows that were sorted can swap passes at any pixel, which only their squares are blind to.
    allowed = scatter.estimate(2 * level) ** 2 + (_CALIBRATION * level) ** 2
    if np.minimum(difference**2 / np.maximum(allowed, 1e-12), 16).mean() > 2:
        return False
    # Twice the variance between neighbours allows for noise that resampling has correlated.
    variance = np.diff(difference, prepend=difference[0]) ** 2
    for width in _BINS_KMS:
        bins = ((velocity - velocity[0]) // width).astype(int)
        miss, noise, height = (np.bincount(bins, a) for a in (difference, variance, level))
        allowed = noise + (_CALIBRATION * height) ** 2
        chi2 = np.minimum(miss[allowed > 0] ** 2 / allowed[allowed > 0], 16)
        if len(chi2) >= 4 and chi2.mean() > 1 + 3 * np.sqrt(2 / len(chi2)):
            return False
    return True
