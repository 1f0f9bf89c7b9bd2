"""A 3D map, with its errors, its constrained draws and its peaks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import ndimage

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.maps.layout import MAX_CELLS, Layout
from lyaviz.maps.segments import Segments, redshift_at
from lyaviz.maps.tiles import Filtered, tiles
from lyaviz.records.base import Record

if TYPE_CHECKING:
    import pandas as pd

_LARGEST = 5  # smoothing lengths to each side of a peak, within which its size is measured


@dataclass(frozen=True, eq=False, repr=False)
class Map(Record):
    """Arrays are indexed [x, y, distance], and are NaN where no sightline constrains the cell."""

    delta_flux: Array
    """F/⟨F⟩ − 1, smoothed. It is negative where the gas is dense."""
    error: Array
    """Its 1σ error."""
    density: Array
    """The median gas density over the mean, smoothed likewise, in redshift space."""
    layout: Layout
    data: Segments
    """What it was made from."""
    meta: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._set(delta_flux=self.delta_flux, error=self.error, density=self.density)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layout.shape

    @property
    def constrained(self) -> Array:
        return np.isfinite(self.delta_flux)

    @property
    def axes(self) -> list[Array]:
        """The cells' centres along x, y and the comoving distance, in h⁻¹ Mpc."""
        return self.layout.axes

    @property
    def wcs(self) -> Any:
        """An astropy WCS, whose pixel (i, j, k) is the cell [i, j, k]."""
        return self.layout.wcs()

    def _facts(self) -> dict[str, str]:
        return self.summary()

    def summary(self) -> dict[str, str]:
        return {
            "size": "{} × {} × {}".format(*self.shape) + f" cells of {self.layout.cell:g} h⁻¹ Mpc",
            "smoothing": f"{self.layout.smoothing:g} h⁻¹ Mpc",
            "sightlines": f"{len(self.data.lines):,}",
            "constrained": f"{np.mean([np.isfinite(xy).mean() for xy in self.delta_flux.T]):.0%}",
        }

    def sample(self, count: int = 1, seed: int = 0) -> Array:
        """Maps of `delta_flux` that each could have made these spectra: (count, x, y, distance)."""
        if checks.whole("the number of draws", count) * self.delta_flux.size > MAX_CELLS:
            raise Refused(f"{count:,} draws of this map exceed the limit of {MAX_CELLS:,} values")
        rng = np.random.default_rng([checks.whole("seed", seed, 0), 1])
        draws = np.repeat(self.delta_flux[None].astype(np.float32), count, axis=0)
        for tile in tiles(self.data, self.layout):
            filtered = Filtered(tile)
            for draw in draws:
                draw[tile.cells] += filtered.residual(rng)
        return draws

    def peaks(self, least_significance: float = 3.0) -> "pd.DataFrame":
        """A row for each "peak" and "void" of the density, the most significant first.

        `significance` is |`delta_flux`| over its error. `radius_mpc_h` is that of a sphere as large
        as the region around it in which the contrast is over half its own.
        """
        import pandas as pd

        least = checks.number("least_significance", least_significance)
        height, reach = (
            np.abs(np.nan_to_num(self.delta_flux)),
            round(self.layout.smoothing / self.layout.cell),
        )
        tops = (height == ndimage.maximum_filter(height, 2 * max(reach, 1) + 1)) & (
            height >= least * self.error
        )
        cells, index = np.argwhere(tops), np.nonzero(tops)
        x, y, distance = (axis[along] for axis, along in zip(self.axes, index, strict=True))
        volumes = (
            np.array([self._cells_around(cell, _LARGEST * max(reach, 1)) for cell in cells])
            * self.layout.cell**3
        )
        columns = {
            "kind": np.where(self.delta_flux[index] < 0, "peak", "void"),
            "x": x,
            "y": y,
            "distance": distance,
        }
        if self.layout.centre:
            ra, dec, _ = self.wcs.wcs_pix2world(*index, 0)
            columns |= {"ra": ra, "dec": dec, "z": redshift_at(distance)}
            volumes = volumes * (distance / self.layout.reference) ** 2
        columns |= {
            "delta_flux": self.delta_flux[index].astype(float),
            "density": self.density[index].astype(float),
            "radius_mpc_h": (3 * volumes / (4 * np.pi)) ** (1 / 3),
            "significance": (height[index] / self.error[index]).astype(float),
        }
        return pd.DataFrame(columns).sort_values("significance", ascending=False, ignore_index=True)

    def _cells_around(self, cell: Array, reach: int) -> int:
        start = np.maximum(cell - reach, 0)
        near = (
            self.delta_flux[tuple(map(slice, start, cell + reach + 1))]
            / self.delta_flux[tuple(cell)]
        )
        regions = ndimage.label(near > 0.5)[0]
        return int(np.sum(regions == regions[tuple(cell - start)]))
