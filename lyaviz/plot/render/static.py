"""Charts as HoloViews objects, styled for both Bokeh and Matplotlib."""

from typing import Any

import holoviews as hv
import numpy as np
from matplotlib.collections import PatchCollection
from matplotlib.legend import Legend
from matplotlib.legend_handler import HandlerPolyCollection

from lyaviz._utils import checks
from lyaviz.plot.chart import COLUMNS, LOG_FLOOR, Chart, Layer
from lyaviz.plot.style import ramp

_BACKENDS = ("bokeh", "matplotlib")
_WIDTH = 700  # screen pixels, which become hundredths of an inch on paper


def holoviews(*charts: Chart, columns: int = 1, width: int = _WIDTH) -> hv.Overlay | hv.Layout:
    """One chart as an overlay, or several as a layout with `columns` side by side."""
    current = hv.Store.current_backend if hv.Store.renderers else "bokeh"
    for backend in _BACKENDS:
        hv.renderer(backend)
    hv.Store.set_current_backend(current)
    if PatchCollection not in Legend.get_default_handler_map():  # Matplotlib 3.10 has none.
        Legend.update_default_handler_map({PatchCollection: HandlerPolyCollection()})
    overlays = [_overlay(chart, width // columns) for chart in charts]
    if len(overlays) == 1:
        return overlays[0]
    stacked = columns == 1 and len({chart.xlabel for chart in charts}) == 1
    for overlay in overlays[:-1] * stacked:
        for backend in _BACKENDS:
            overlay.opts(xaxis="bare", backend=backend)
    return hv.Layout(overlays).cols(columns).opts(sublabel_format="", backend="matplotlib")


def _overlay(chart: Chart, width: int) -> hv.Overlay:
    # HoloViews links the axes of figures that share a dimension, so name each after its label.
    x, y = f"x: {chart.xlabel}", f"y: {chart.ylabel}"
    elements = [_element(layer, chart, x, y) for layer in chart.layers.values()]
    shared: dict[str, Any] = {
        "title": chart.title,
        "xlabel": chart.xlabel,
        "ylabel": chart.ylabel,
        "xlim": chart.limits("x"),
        "ylim": chart.limits("y"),
        "logx": chart.logx,
        "logy": chart.logy,
    }
    for axis, ticks in (("x", chart.xticks), ("y", chart.yticks)):
        if ticks is not None:
            shared |= {f"{axis}ticks": list(ticks.items())} if ticks else {f"{axis}axis": None}
    overlay = hv.Overlay(elements)
    # An overlay's own options are lost when it is multiplied, but those of its elements are not.
    for each in (*elements[:1], overlay):
        each.opts(**shared, frame_width=width, frame_height=chart.height, backend="bokeh")
        each.opts(
            **shared, aspect=width / chart.height, fig_inches=width / 100, backend="matplotlib"
        )
    return overlay.opts(legend_position="right", show_legend=chart.legend, backend="bokeh").opts(
        show_legend=chart.legend,
        fontsize={"legend": 8, "title": 11},
        backend="matplotlib",
    )


def _element(layer: Layer, chart: Chart, x: str, y: str) -> hv.Element:
    logs = COLUMNS["x"] * chart.logx + COLUMNS["y"] * chart.logy
    data = {
        name: np.maximum(values, LOG_FLOOR) if name in logs else values
        for name, values in layer.data.items()
    }
    colour, label, dashes = layer.colour, layer.label, "dashed" if layer.dashed else "solid"
    bokeh: dict[str, Any] = {"color": colour, "line_width": layer.width, "line_dash": dashes}
    paper: dict[str, Any] = {"color": colour, "linewidth": 0.7 * layer.width, "linestyle": dashes}
    if layer.kind in ("band", "boxes", "strips"):
        bokeh, paper = {"color": colour, "line_alpha": 0}, {"facecolor": colour, "linewidth": 0}
    values, corners = tuple(data.values()), [x, y, "x1", "y1"]
    match layer.kind:
        case "line":
            element = hv.Curve(values, x, y, label=label)
        case "segments":
            element = hv.Segments(values, corners, label=label)
        case "level" | "upright":  # hv.HLines would relabel a layout's first axes in Matplotlib.
            across, up = ([data[a]] * 2 if a in data else chart.limits(a) for a in "xy")
            ends = np.broadcast_arrays(across[0], up[0], across[1], up[1])
            element = hv.Segments(tuple(ends), corners, label=label)
        case "band":
            element = hv.Area(values, x, [y, "top"], label=label)
            paper["color"] = colour
        case "boxes":
            sides = tuple(data[side] for side in ("left", "bottom", "right", "top"))
            element = hv.Rectangles(sides, corners, label=label)
        case "strips":
            low, high = chart.limits("y")
            sides = np.broadcast_arrays(data["left"], low, data["right"], high)
            element = hv.Rectangles(tuple(sides), corners, label=label)
        case "points":
            element = hv.Scatter(values, x, y, label=label)
            bokeh = {"color": colour, "size": 4 * layer.width}
            paper = {"color": colour, "s": (2.5 * layer.width) ** 2}
        case "text":
            element = hv.Labels(values, [x, y], "text")
            bokeh = {"text_color": colour, "text_font_size": f"{7 * layer.width:g}px"}
            return element.opts(**bokeh, backend="bokeh").opts(color=colour, backend="matplotlib")
        case _:
            rows, count = data["image"].shape
            xs = _edges(data["left"], data["right"], count, chart.logx)
            ys = _edges(data["bottom"], data["top"], rows, chart.logy)
            element = hv.QuadMesh((xs, ys, data["image"] / 255), [x, y], "density")
            shades = {"cmap": ramp(colour), "clim": (0, 1)}
            return element.opts(**shades, backend="bokeh").opts(**shades, backend="matplotlib")
    common = {"alpha": layer.alpha, "show_legend": bool(label)}
    return element.opts(**common, **bokeh, backend="bokeh").opts(
        **common, **paper, backend="matplotlib"
    )


def _edges(low: checks.Array, high: checks.Array, cells: int, log: bool) -> checks.Array:
    return (np.geomspace if log else np.linspace)(float(low[0]), float(high[0]), cells + 1)
