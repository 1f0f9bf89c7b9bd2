"""A figure described as plain data, so that it is defined once and drawn two ways.

A function builds a `Chart` from named layers, which takes microseconds:

    Chart({"truth": line(x, tau, label="true τ"), "limit": rule(y=2)}, xlabel="km/s", ylabel="τ")

`lyaviz.plot.render.static.holoviews` turns it into a HoloViews object, and `lyaviz.ui.ChartPane`
shows it in a page, where a later chart with the same layer names changes only the data.
Every layer takes the style keywords of `Layer`.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lyaviz._utils.checks import Array
from lyaviz.plot.style import FAINT, INK

Limits = tuple[float, float]
LOG_FLOOR = 1e-30  # where a logarithmic axis draws values that are not positive
COLUMNS = {"x": ("x", "left", "right", "x0", "x1"), "y": ("y", "bottom", "top", "y0", "y1")}


@dataclass(frozen=True, eq=False)
class Layer:
    kind: str
    data: Mapping[str, Array]
    colour: str = INK
    """As #rrggbb."""
    label: str = ""
    """The legend's text; a layer without one is left out of the legend."""
    brief: str = ""
    """Stands for the label in the hover readout, which is slow to change."""
    alpha: float = 1.0
    width: float = 1.75
    """Of a line, in screen pixels. Points are four times as wide, and text seven times as tall."""
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Chart:
    layers: Mapping[str, Layer]
    """Drawn in order, the last on top."""
    title: str = ""
    xlabel: str = ""
    ylabel: str = ""
    xlim: Limits | None = None
    """By default the data's range. Fixed limits hold the axes still while a slider moves."""
    ylim: Limits | None = None
    logx: bool = False
    logy: bool = False
    xticks: Mapping[float, str] | None = None
    """Positions and their labels; empty hides the axis."""
    yticks: Mapping[float, str] | None = None
    height: int = 260
    """In screen pixels. The width is that of the container."""
    subject: Hashable = None
    """What is being shown. A viewer's zoom stays until this changes."""
    zoom: bool = True
    legend: bool = True
    readout: bool = False
    """On hover, list every labelled line and band. They must all share their x."""

    def limits(self, axis: str) -> Limits:
        """The range of the "x" or the "y" axis."""
        given, log = (self.xlim, self.logx) if axis == "x" else (self.ylim, self.logy)
        if given is not None:
            return float(given[0]), float(given[1])
        columns = [
            values
            for layer in self.layers.values()
            for name, values in layer.data.items()
            if name in COLUMNS[axis]
        ]
        return padded(np.concatenate([np.empty(0), *columns]), log)


Zoom = Mapping[str, Limits]
"""A viewer's limits for a stack of charts: "x" for all of them, and "y0", "y1"… for each."""


def zoomed(charts: Sequence[Chart], zoom: Zoom) -> list[Chart]:
    return [
        replace(chart, xlim=zoom.get("x", chart.xlim), ylim=zoom.get(f"y{row}", chart.ylim))
        for row, chart in enumerate(charts)
    ]


def padded(values: ArrayLike, log: bool = False, margin: float = 0.05) -> Limits:
    """Limits that hold every drawable value, with a margin."""
    drawable = np.asarray(values, float)
    if log:
        low, high = padded(np.log10(drawable[drawable > 0]), margin=margin)
        return 10**low, 10**high
    drawable = drawable[np.isfinite(drawable)]
    low, high = (drawable.min(), drawable.max()) if drawable.size else (0, 1)
    room = margin * (high - low) if high > low else 0.5
    return float(low - room), float(high + room)


def _layer(kind: str, style: Mapping[str, Any], **columns: ArrayLike) -> Layer:
    arrays = np.broadcast_arrays(*(np.atleast_1d(values) for values in columns.values()))
    data = {
        name: np.array(values, None if name == "text" else np.float32)
        for name, values in zip(columns, arrays, strict=True)
    }
    return Layer(kind, data, **style)


def line(x: ArrayLike, y: ArrayLike, **style: Any) -> Layer:
    """A curve, broken wherever y is NaN."""
    return _layer("line", style, x=x, y=y)


def steps(edges: ArrayLike, values: ArrayLike, **style: Any) -> Layer:
    """The outline of a histogram."""
    return line(np.repeat(edges, 2)[1:-1], np.repeat(values, 2), **style)


def band(x: ArrayLike, low: ArrayLike, high: ArrayLike, **style: Any) -> Layer:
    """The area between two curves."""
    return _layer("band", {"alpha": 0.2, **style}, x=x, bottom=low, top=high)


def points(x: ArrayLike, y: ArrayLike, **style: Any) -> Layer:
    return _layer("points", style, x=x, y=y)


def segments(x0: ArrayLike, y0: ArrayLike, x1: ArrayLike, y1: ArrayLike, **style: Any) -> Layer:
    return _layer("segments", style, x0=x0, y0=y0, x1=x1, y1=y1)


def errorbars(x: ArrayLike, y: ArrayLike, error: ArrayLike, **style: Any) -> Layer:
    """Upright bars of y ± error. Add `points` for the centres."""
    return segments(x, np.subtract(y, error), x, np.add(y, error), **style)


def boxes(
    left: ArrayLike, right: ArrayLike, bottom: ArrayLike, top: ArrayLike, **style: Any
) -> Layer:
    """Filled rectangles, such as the bars of a histogram."""
    return _layer("boxes", style, left=left, right=right, bottom=bottom, top=top)


def strips(left: ArrayLike, right: ArrayLike, **style: Any) -> Layer:
    """Full-height strips."""
    return _layer("strips", {"alpha": 0.15, **style}, left=left, right=right)


def shading(x: ArrayLike, where: ArrayLike, **style: Any) -> Layer:
    """Strips over the pixels, centred on `x`, in which `where` holds."""
    centres = np.asarray(x, float)
    padded_centres = np.pad(centres, 1, "reflect", reflect_type="odd")
    edges = (padded_centres[1:] + padded_centres[:-1]) / 2
    turns = edges[np.flatnonzero(np.diff(np.asarray(where, bool), prepend=False, append=False))]
    return strips(turns[::2], turns[1::2], **style)


def rule(x: ArrayLike | None = None, y: ArrayLike = (), **style: Any) -> Layer:
    """Guides across the whole chart: upright at `x`, or else level at `y`."""
    style = {"colour": FAINT, "width": 1, "dashed": True, **style}
    return _layer("level", style, y=y) if x is None else _layer("upright", style, x=x)


def text(x: ArrayLike, y: ArrayLike, words: ArrayLike, **style: Any) -> Layer:
    """Words centred on points."""
    return _layer("text", style, x=x, y=y, text=words)


def image(values: ArrayLike, x: Limits, y: Limits, **style: Any) -> Layer:
    """values[row, column], with row 0 at the bottom: 0 is transparent and 1 the full colour.

    The cells are evenly spaced on the screen, so on a logarithmic axis they are in the logarithm.
    """
    shades = np.rint(255 * np.clip(np.nan_to_num(values), 0, 1)).astype(np.uint8)
    frame = _layer("image", {}, left=x[0], right=x[1], bottom=y[0], top=y[1]).data
    return Layer("image", {**frame, "image": shades}, **style)
