"""Operations along the last axis of arrays on a uniform pixel grid."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.ndimage import gaussian_filter1d

from lyaviz._utils.checks import Array, Refused


def chunks(rows: int, pixels: int, budget: int = 2**16) -> Iterator[slice]:
    """Slices of sightlines of about `budget` pixels each, so that the work stays in cache."""
    step = max(1, budget // pixels)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def smooth(values: Array, sigma: float, periodic: bool = True) -> Array:
    """Convolve with a Gaussian of `sigma` pixels, cut at 4σ. Beyond an open end lie zeros."""
    if sigma > 10 * values.shape[-1]:
        raise Refused(f"σ = {sigma:g} pixels is far longer than the {values.shape[-1]} given")
    if sigma < 0.1:
        return values.copy()
    return gaussian_filter1d(values, sigma, mode="wrap" if periodic else "constant")


def finite_median(values: Array) -> Array:
    """The lower median of each sightline's values, leaving out those that are +∞."""
    count = np.isfinite(values).sum(axis=1, keepdims=True)
    return np.take_along_axis(np.sort(values, axis=1), (count - 1) // 2, axis=1)[:, 0]


@lru_cache(maxsize=8)
def overlap(cells: int, pixels: int) -> sparse.csr_array:
    """The (pixels, cells) matrix that averages cells into pixels over the same length."""
    bounds = np.arange(pixels + 1) * cells
    edges = np.sort(np.concatenate([np.arange(1, cells) * pixels, bounds]), kind="stable")
    share = (np.diff(edges) / cells).astype(np.float32)
    return sparse.csr_array(
        (share, edges[:-1] // pixels, edges.searchsorted(bounds)), (pixels, cells)
    )


def rebin(values: Array, pixels: int) -> Array:
    """Average into `pixels` equal pixels over the same length, which keeps the mean."""
    cells = values.shape[-1]
    if cells == pixels:
        return values
    if cells % pixels == 0:
        width = cells // pixels
        return values.reshape(*values.shape[:-1], pixels, width) @ np.full(width, 1 / width, "f4")
    return np.ascontiguousarray(values @ overlap(cells, pixels).T)
