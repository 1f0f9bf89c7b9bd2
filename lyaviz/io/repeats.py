"""Wavelengths that occur twice in one table: copied rows, overlapping orders, or two quasars."""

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
    if (steps > 0).all() or (steps < 0).all():
        return slice(None), []
    rows = np.sort(np.unique(wavelength + 1j * np.nan_to_num(flux), return_index=True)[1])
    copies = int(np.isfinite(flux).sum() - np.isfinite(flux[rows]).sum())
    notes = [Note("rows_repeated", count=copies)] * bool(copies)
    usable = rows[np.isfinite(flux[rows]) & (wavelength[rows] > 0) & (wavelength[rows] < np.inf)]
    velocity, flux = physics.velocity(wavelength[usable]), flux[usable]
    passes = [each for each in _passes(velocity) if len(each) > 20]
    verdicts = [
        _agree(velocity[first], flux[first], velocity[second], flux[second])
        for place, second in enumerate(passes)
        for first in passes[:place]
        if velocity[first[0]] < velocity[second[-1]] and velocity[second[0]] < velocity[first[-1]]
    ]
    if not all(verdicts):
        raise Refused(
            "its wavelengths are repeated with different flux, so it holds more than one "
            "spectrum: split the file, or name the column that tells them apart, as in id=NAME",
            "columns",
        )
    return rows, notes + [Note("overlaps_joined")] * bool(verdicts)


def _passes(velocity: Array) -> list[Array]:
    """The rows of each pass over the wavelengths, sorted: the file's runs, or else its repeats."""
    steps = np.diff(velocity)
    direction = 1 if np.sum(steps > 0) >= np.sum(steps < 0) else -1
    turns = np.flatnonzero(direction * steps < 0) + 1
    if 0 < len(turns) < min(_MOST_RUNS, len(velocity) / 20):
        return [run[::direction] for run in np.split(np.arange(len(velocity)), turns)]
    order = np.argsort(velocity, kind="stable")
    repeat = np.arange(len(order)) - np.searchsorted(velocity[order], velocity[order])
    return [order[repeat == n] for n in range(min(repeat.max(initial=0) + 1, _MOST_RUNS))]


def _agree(velocity: Array, flux: Array, other_velocity: Array, other_flux: Array) -> bool:
    """Whether two overlapping passes differ only by noise and by a calibration."""
    both = (velocity >= other_velocity[0]) & (velocity <= other_velocity[-1])
    velocity, flux = velocity[both], flux[both]
    other = np.interp(velocity, other_velocity, other_flux)
    if len(flux) < 100 or flux.mean() * other.mean() <= 0:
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
