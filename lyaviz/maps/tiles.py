"""A map is filtered in overlapping tiles, each with the covariance and scale of its distance."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from scipy import fft, optimize, sparse

from lyaviz._utils.checks import Array
from lyaviz.maps import covariance
from lyaviz.maps.layout import Layout
from lyaviz.maps.mesh import Mesh, Wiener
from lyaviz.maps.segments import Segments

WIDTH = 48  # of a tile, in smoothing lengths
_DEPTH_MPC_H = 250  # Over this, the forest's bias changes by a third.
_MARGIN = 8  # smoothing lengths
_LEAST_KNOWN = 0.03  # the share of a cell's variance that the sightlines must explain
_TEST_VOLUME = 150_000  # cubic smoothing lengths of simulated maps, to measure the errors on


class Tile(NamedTuple):
    """All that one process needs. Lengths are true comoving ones."""

    cells: tuple[slice, ...]
    axes: list[Array]
    smoothing: float
    xyz: Array
    steps: Array
    lines: Array


def tiles(data: Segments, layout: Layout, width: float = WIDTH) -> Iterator[Tile]:
    """Those that have any data."""
    data, axes, margin = (
        data.merged(covariance.STEP * layout.smoothing),
        layout.axes,
        _MARGIN * layout.smoothing,
    )
    sizes = width * layout.smoothing, width * layout.smoothing, max(_DEPTH_MPC_H, 4 * margin)
    cuts = [
        np.linspace(0, count, int(np.ceil(count * layout.cell / size)) + 1).astype(int).tolist()
        for count, size in zip(layout.shape, sizes, strict=True)
    ]
    across, first = (
        layout.across(data.lines),
        np.searchsorted(data.steps["line"], np.arange(len(data.lines) + 1)),
    )
    for ends in product(*map(pairwise, cuts)):
        cells = tuple(slice(*pair) for pair in ends)
        x, y, along = (axis[part] for axis, part in zip(axes, cells, strict=True))
        scale = along.mean() / layout.reference if layout.centre else 1.0
        beside = (across > np.array([x[0], y[0]]) - margin / scale) & (
            across < np.array([x[-1], y[-1]]) + margin / scale
        )
        near = np.flatnonzero(beside.all(axis=1))
        steps = np.concatenate(
            [data.steps[:0], *(data.steps[first[n] : first[n + 1]] for n in near)]
        )
        steps = steps[
            (steps["distance"] > along[0] - margin) & (steps["distance"] < along[-1] + margin)
        ]
        if len(steps):
            xyz = np.column_stack([across[steps["line"]] * scale, steps["distance"]])
            used, steps["line"] = np.unique(steps["line"], return_inverse=True)
            yield Tile(
                cells, [x * scale, y * scale, along], layout.smoothing, xyz, steps, data.lines[used]
            )


class Filtered:
    """One tile's Wiener filter. Its arrays are on the tile's cells, and NaN where unconstrained."""

    def __init__(self, tile: Tile) -> None:
        self.tile, steps = tile, tile.steps
        self.z, blur = (
            round(float(steps["z"].mean()), 2),
            round(float(np.median(tile.lines["blur"])), 2),
        )
        self._model = model = covariance.covariance(self.z, tile.smoothing, blur)
        low, high = (
            pick([pick(tile.xyz, axis=0), [pick(axis) for axis in tile.axes]], axis=0)
            for pick in (np.min, np.max)
        )
        self._mesh = mesh = Mesh(low, high, np.full(3, model.step), model.reach)
        self._spectrum, self._seen, self._smooth = model.on(mesh)
        self._cross = self._spectrum * self._seen * self._smooth
        # A continuum's error shifts a whole sightline.
        index = np.arange(len(steps)), steps["line"]
        offsets = sparse.csr_array((tile.lines["offset"][steps["line"]], index))
        noise = steps["noise"].astype(float) ** 2 + model.unresolved
        self._filter = Wiener(mesh, tile.xyz, self._spectrum * self._seen**2, noise, offsets)
        self.variance = float(fft.irfftn(self._spectrum * self._smooth**2, mesh.shape)[0, 0, 0])
        """Of the smoothed flux contrast, before any data."""

    def _read(self, values: Array, multiplier: Array) -> Array:
        return self._mesh.on_axes(self._mesh.convolved(values, multiplier), self.tile.axes)

    def _estimate(self, delta: Array) -> Array:
        return self._read(self._filter.solve(delta), self._cross / self._mesh.window**2)

    @cached_property
    def _known(self) -> Array:
        """The share of each cell's variance that sightlines would explain, were they apart."""
        squares = fft.rfftn(fft.irfftn(self._cross, self._mesh.shape) ** 2).real
        weights = self._filter.spread(1 / (self._filter.variance + self._model.along_line))
        return self._read(weights, squares / self._mesh.window**2) / self.variance

    @cached_property
    def delta_flux(self) -> Array:
        return np.where(
            self._known > _LEAST_KNOWN, self._estimate(self.tile.steps["delta"]), np.float32(np.nan)
        )

    @property
    def density(self) -> Array:
        """The gas is lognormal, and its logarithm follows the flux contrast."""
        slope = covariance.density_slope(self.z)
        return np.exp(slope * self.delta_flux - slope**2 * self.variance / 2)

    def residual(self, rng: np.random.Generator) -> Array:
        """What the filter misses of a random field, seen through the same sightlines and noise."""
        white, wiener = rng.standard_normal(self._mesh.shape, np.float32), self._filter
        amplitude = np.sqrt(self._spectrum) / self._mesh.window
        data = wiener.reader @ self._mesh.convolved(white, amplitude * self._seen).ravel()
        data = data + np.sqrt(wiener.variance) * rng.standard_normal(len(data))
        data += (self.tile.lines["offset"] * rng.standard_normal(len(self.tile.lines)))[
            self.tile.steps["line"]
        ]
        return self._read(white, amplitude * self._smooth) - self._estimate(data)

    @property
    def error(self) -> Array:
        """The residuals' rms, among all the cells that are about as well known as this one."""
        usable, rng = self._known > _LEAST_KNOWN, np.random.default_rng(0)
        error, known = np.full(usable.shape, np.nan, np.float32), np.log(self._known[usable])
        if not known.size:
            return error
        volume = np.prod([np.ptp(axis) / self.tile.smoothing + 1 for axis in self.tile.axes])
        draws = int(np.clip(np.ceil(_TEST_VOLUME / volume / usable.mean()), 1, 12))
        squares = sum(self.residual(rng)[usable] ** 2 for _ in range(draws)) / draws
        bins = ((known - known.min()) * (15.99 / (np.ptp(known) or 1))).astype(int)
        counts, places, means = (np.bincount(bins, values) for values in (None, known, squares))
        middles, averages = (v[counts > 0] / counts[counts > 0] for v in (places, means))
        falling = optimize.isotonic_regression(
            averages, weights=counts[counts > 0], increasing=False
        ).x
        error[usable] = np.sqrt(np.minimum(np.interp(known, middles, falling), self.variance))
        return error


def solve(tile: Tile) -> Array:
    """Its flux contrast, that contrast's error, and its density."""
    filtered = Filtered(tile)
    return np.array([filtered.delta_flux, filtered.error, filtered.density])
