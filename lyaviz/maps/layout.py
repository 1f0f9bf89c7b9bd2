"""Where a map's cells lie: in a simulation's box, or on the sky at comoving distances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.maps.segments import Segments

MAX_CELLS = 2**28
_FEWEST_LINES = 4
_SPARSEST = 3.0  # the spacing of the sightlines, in smoothing lengths
_WIDEST_DEGREES = 30.0  # from the centre, where the projection stretches lengths by 5%


def check_cells(shape: Sequence[int], advice: str = "") -> None:
    if math.prod(shape) > MAX_CELLS:
        size = " × ".join(f"{count:,}" for count in shape)
        raise Refused(f"a map of {size} cells is past the limit of {MAX_CELLS:,}{advice}")


@dataclass(frozen=True)
class Layout:
    """Lengths are in comoving h⁻¹ Mpc. The last axis runs along the sightlines.

    On the sky, x runs east and y north from `centre`, in a zenithal equidistant projection. A cell
    spans one angle at every distance, and is `cell` wide at the distance `reference`.
    """

    origin: tuple[float, ...]
    """The first cell's corner."""
    shape: tuple[int, ...]
    cell: float
    smoothing: float
    """The σ of the Gaussian that the map is smoothed by."""
    centre: tuple[float, ...] | None = None
    """RA and Dec, in degrees; None for a simulation."""
    reference: float = 1.0

    @classmethod
    def around(cls, data: Segments, smoothing: float | None, cell: float | None) -> "Layout":
        """The smallest that holds the sightlines, at a smoothing that their spacing supports."""
        if len(data.lines) < _FEWEST_LINES:
            raise Refused(
                f"a map needs at least {_FEWEST_LINES} sightlines with a position (RA and "
                f"DEC), and {len(data.lines) or 'none'} of these spectra have one"
            )
        distance = data.steps["distance"]
        frame: dict[str, Any] = {}
        if data.on_sky:
            frame = {"centre": _centre(data.lines), "reference": float(np.median(distance))}
        across = cls((), (), 1, 1, **frame).across(data.lines)
        spacing = _spacing(across, data)
        if smoothing is None:
            smoothing = max(2.0, float(f"{spacing:.2g}"))
        if spacing > _SPARSEST * checks.number("smoothing_mpc_h", smoothing, 0.5, inclusive=True):
            raise Refused(
                f"the sightlines lie about {spacing:.3g} h⁻¹ Mpc apart, too sparse for a smoothing "
                f"of {smoothing:g}: smooth by about {spacing:.2g}, or add spectra"
            )
        cell = smoothing / 2 if cell is None else checks.number("cell_mpc_h", cell)
        low = np.floor(np.append(across.min(axis=0), distance.min()) / cell)
        high = np.floor(np.append(across.max(axis=0), distance.max()) / cell) + 1
        shape = tuple(int(count) for count in high - low)
        check_cells(shape, ": use larger cells, or map a smaller area")
        return cls(tuple((low * cell).tolist()), shape, cell, float(smoothing), **frame)

    @property
    def axes(self) -> list[Array]:
        """The cells' centres along x, y and the distance."""
        return [
            low + (np.arange(count) + 0.5) * self.cell
            for low, count in zip(self.origin, self.shape, strict=True)
        ]

    def across(self, lines: Array) -> Array:
        """Each line's (x, y)."""
        places = np.column_stack([lines["u"], lines["v"]])
        if self.centre is None:
            return places
        return (self.wcs().sub([1, 2]).wcs_world2pix(places, 0) + 0.5) * self.cell + (
            self.origin[:2] or 0
        )

    def ends(self, data: Segments) -> Array:
        """Each line's x and y, and its first and last distance."""
        starts = np.searchsorted(data.steps["line"], np.arange(len(data.lines) + 1))
        distance = data.steps["distance"]
        return np.column_stack(
            [self.across(data.lines), distance[starts[:-1]], distance[starts[1:] - 1]]
        )

    def wcs(self) -> Any:
        """An astropy WCS, whose pixel (i, j, k) is the cell [i, j, k]."""
        from astropy.wcs import WCS

        wcs, origin = WCS(naxis=3), np.array(self.origin or (0, 0, 0))
        wcs.wcs.crpix, degrees = 0.5 - origin / self.cell, np.degrees(self.cell / self.reference)
        if self.centre is None:
            wcs.wcs.ctype, wcs.wcs.cdelt = ["X", "Y", "Z"], [self.cell] * 3
        else:
            wcs.wcs.ctype, wcs.wcs.crval = ["RA---ARC", "DEC--ARC", "DISTANCE"], [*self.centre, 0]
            wcs.wcs.cdelt = [degrees, degrees, self.cell]
        wcs.wcs.cname = ["comoving h^-1 Mpc" * (axis == 2 or not self.centre) for axis in range(3)]
        return wcs


def _centre(lines: Array) -> tuple[float, float]:
    ra, dec = np.radians([lines["u"], lines["v"]])
    units = np.array([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])
    x, y, z = mean = units.mean(axis=1) / (np.linalg.norm(units.mean(axis=1)) or 1)
    if (widest := np.degrees(np.arccos((mean @ units).clip(-1, 1))).max()) > _WIDEST_DEGREES:
        raise Refused(
            f"these spectra lie up to {widest:.0f}° from their centre, and a map can reach "
            f"{_WIDEST_DEGREES:g}°: map one field at a time"
        )
    return float(np.degrees(np.arctan2(y, x)) % 360), float(np.degrees(np.arcsin(z)))


def _spacing(across: Array, data: Segments) -> float:
    """1/√(sightlines per area), at the distance that most of them cross."""
    line, slab = data.steps["line"], (data.steps["distance"] / 20).astype(int)
    places = np.unique(across[np.unique(line[slab == np.bincount(slab).argmax()])], axis=0)
    if len(places) < _FEWEST_LINES:
        raise Refused(f"fewer than {_FEWEST_LINES} separate sightlines cross any one distance")
    third = KDTree(places).query(places, [4])[0]  # For random points, its median is 0.92 spacings.
    return float(np.median(third) / 0.92)
