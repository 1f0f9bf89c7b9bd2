"""Slices of a 3D map, and its cells against the truth."""

from typing import Any, NamedTuple

import numpy as np

from lyaviz._utils.checks import Array
from lyaviz.plot.chart import Chart, Layer, image, line, points, segments
from lyaviz.plot.style import BLUE, FAINT, GREEN, INK, VERMILION

_LABELS = ("x (h⁻¹ Mpc)", "y (h⁻¹ Mpc)", "distance (h⁻¹ Mpc)")
_MOST_DOTS = 1500


class Plane(NamedTuple):
    """One layer of a map's cells."""

    axes: list[Array]
    """The cells' centres."""
    across: bool
    """Whether it lies across the sightlines. Otherwise it lies along them, at one y."""
    layer: int

    @property
    def normal(self) -> int:
        return 2 if self.across else 1

    @property
    def shown(self) -> tuple[int, int]:
        """The axes that run to the right, and up."""
        return (0, 1) if self.across else (2, 0)

    @property
    def place(self) -> float:
        return float(self.axes[self.normal][self.layer])

    def of(self, cube: Array) -> Array:
        return cube[:, :, self.layer].T if self.across else cube[:, self.layer]

    def limits(self) -> list[tuple[float, float]]:
        half = max(np.ptp(axis) / max(len(axis) - 1, 1) for axis in self.axes) / 2
        return [(self.axes[axis][0] - half, self.axes[axis][-1] + half) for axis in self.shown]

    def crossed_by(self, ends: Array, reach: float) -> Array:
        """Which sightlines to draw on it, of rows of (x, y, first distance, last distance)."""
        if self.across:
            return np.flatnonzero(
                (ends[:, 2] <= self.place + reach) & (ends[:, 3] >= self.place - reach)
            )
        return np.flatnonzero(np.abs(ends[:, 1] - self.place) <= reach)


def fullest(cube: Array, across: bool) -> int:
    """The layer with the most constrained cells, and of those the nearest to the middle."""
    counts = np.isfinite(cube).sum(axis=(0, 1) if across else (0, 2))
    return int(np.argmax(counts - np.abs(np.linspace(-0.5, 0.5, len(counts)))))


def contrast(cube: Array, plane: Plane, full: float, marks: dict[str, Layer], **more: Any) -> Chart:
    """Dense gas in red and voids in blue, at full colour where the contrast is ∓`full`."""
    values, (x, y) = plane.of(cube), plane.limits()
    layers = {
        "dense": image(-values / full, x, y, colour=VERMILION),
        "void": image(values / full, x, y, colour=BLUE),
        "unknown": image(0.45 * np.isnan(values), x, y, colour=FAINT),
    }
    return _framed(layers | marks, plane, **more)


def error(cube: Array, plane: Plane, full: float, marks: dict[str, Layer], **more: Any) -> Chart:
    shades = np.nan_to_num(plane.of(cube) / full, nan=1)
    return _framed(
        {"error": image(0.8 * shades, *plane.limits(), colour=INK)} | marks, plane, **more
    )


def _framed(layers: dict[str, Layer], plane: Plane, **more: Any) -> Chart:
    (right, up), (xlim, ylim) = plane.shown, plane.limits()
    frame: dict[str, Any] = {"xlim": xlim, "ylim": ylim, "height": 360, "zoom": False, **more}
    return Chart(layers, xlabel=_LABELS[right], ylabel=_LABELS[up], **frame)


def sightlines(
    ends: Array, plane: Plane, reach: float, chosen: int | None = None
) -> dict[str, Layer]:
    """Dots where they cross the plane, or lines where they run within `reach` of it."""
    near = plane.crossed_by(ends, reach)
    looks: dict[str, Any] = {
        "sightlines": (near, {"alpha": 0.6, "width": 0.7 if plane.across else 1}),
        "chosen": (near[near == chosen], {"colour": GREEN, "width": 2.75}),
    }
    layers = {}
    for name, (rows, look) in looks.items():
        x, y, first, last = ends[rows].T
        layers[name] = points(x, y, **look) if plane.across else segments(first, x, last, x, **look)
    return layers


def scatter(estimate: Array, truth: Array, full: float, **more: Any) -> Chart:
    """Some cells of the map, against the same cells of the truth."""
    cells = np.random.default_rng(0).integers(truth.size, size=_MOST_DOTS)
    limits = -1.3 * full, 1.1 * full
    layers = {
        "cells": points(
            truth.ravel()[cells], estimate.ravel()[cells], colour=BLUE, alpha=0.4, width=0.8
        ),
        "equal": line(limits, limits, dashed=True, width=1),
    }
    frame: dict[str, Any] = {"xlim": limits, "ylim": limits, "height": 360, "zoom": False, **more}
    return Chart(layers, xlabel="true flux contrast", ylabel="mapped", **frame)


def correlation(estimate: Array, truth: Array) -> float:
    """Over all cells. One that is unconstrained counts as average gas."""
    return float(np.corrcoef(np.nan_to_num(estimate).ravel(), truth.ravel())[0, 1])
