"""Cubic splines across the unusable pixels of many sightlines at once."""

import numpy as np
from scipy.linalg.lapack import dptsv

from lyaviz._utils import grid
from lyaviz._utils.checks import Array, Refused


def invert(flux: Array, mask: Array, periodic: bool) -> Array:
    """−ln F, with a cubic spline across the pixels whose flux is not positive or is masked.

    A gap that holds a masked pixel is bridged by a straight line, since a spline through noisy
    knots swings wildly over a wide gap. Beyond the last knot of an open end, τ is held level.
    """
    tau = np.empty(flux.shape, np.float32)
    for rows in grid.chunks(len(flux), flux.shape[1], budget=2**14):
        known = (flux[rows] > 0) & ~mask[rows]
        counts = np.count_nonzero(known, axis=1)
        if not counts.all():
            row = rows.start + counts.argmin()
            raise Refused(f"sightline {row} has no pixel of positive flux to take the log of")
        with np.errstate(divide="ignore", invalid="ignore"):
            tau[rows] = -np.log(flux[rows])
        if counts.sum() < known.size:
            _fill(tau[rows].reshape(-1), known, counts, mask[rows].ravel(), periodic)
    return tau


def _fill(values: Array, known: Array, counts: Array, masked: Array, periodic: bool) -> None:
    """Fill the flat `values` in place. The knots of all sightlines form one sequence."""
    pixels = known.shape[1]
    x, holes = np.flatnonzero(known), np.flatnonzero(~known)
    y = values[x].astype(float)
    last = np.cumsum(counts) - 1
    first = last - counts + 1

    # Interval i runs from knot i to the next; a sightline's last one wraps to its first knot.
    width, rise = np.empty((2, len(x)))
    np.subtract(x[1:], x[:-1], out=width[:-1])
    np.subtract(y[1:], y[:-1], out=rise[:-1])
    width[last], rise[last] = x[first] + pixels - x[last], y[first] - y[last]
    curvature = _curvature(width, rise / width, first, last, periodic)

    row = holes // pixels
    left = holes - np.arange(len(holes)) - 1
    leading = left < first[row]
    left = np.where(leading, last[row], left)
    wraps = left == last[row]
    right = np.where(wraps, first[row], left + 1)
    t = (holes + leading * pixels - x[left]) / width[left]
    if not periodic:
        t = np.where(wraps, leading, t)
    bend = t * (t - 1) * width[left] ** 2 * ((2 - t) * curvature[left] + (1 + t) * curvature[right])
    if masked.any():
        bend[np.isin(left, left[masked[holes]])] = 0
    values[holes] = y[left] + t * rise[left] + bend


def _curvature(width: Array, slope: Array, first: Array, last: Array, periodic: bool) -> Array:
    """A sixth of the spline's second derivative at each knot, from one tridiagonal solve.

    A periodic sightline's matrix is tridiagonal plus h u uᵀ, where u marks its first and last
    knots and h is the wrapping interval; the Sherman–Morrison formula takes care of that term.
    """
    diagonal, sides = np.empty(len(width)), np.zeros((2, len(width)))
    np.add(width[1:], width[:-1], out=diagonal[1:])
    np.subtract(slope[1:], slope[:-1], out=sides[0, 1:])
    diagonal[first], sides[0, first] = width[first] + width[last], slope[first] - slope[last]
    diagonal *= 2
    coupling, wrap = width.copy(), width[last]
    coupling[last] = 0
    for end in (first, last):
        diagonal[end] -= wrap
        sides[1, end] += 1
    if not periodic:  # A natural spline: no curvature at either end.
        coupling[first] = coupling[last - 1] = sides[0, first] = sides[0, last] = 0
    if len(width) == 1:
        return sides[0]
    plain, response = dptsv(diagonal, coupling[:-1], sides.T, True, True, True)[2].T
    if not periodic:
        return plain
    factor = wrap * (plain[first] + plain[last]) / (1 + wrap * (response[first] + response[last]))
    return plain - response * np.repeat(factor, last - first + 1)
