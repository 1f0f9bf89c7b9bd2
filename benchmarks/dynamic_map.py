"""The explorer's baseline: the same numbers and plots, as one plain `hv.DynamicMap` per panel.

Served by speed_explorer.py. With `?scatter=1` in its URL it has the scatter panels too.
"""

from dataclasses import replace
from functools import lru_cache

import holoviews as hv
import panel as pn

from lyaviz.methods import METHODS
from lyaviz.ui.data.analysis import Analysis
from lyaviz.ui.explorer.panels import question_of, sightline_charts
from lyaviz.ui.explorer.state import State
from lyaviz.ui.explorer.topics import scatter

hv.extension("bokeh")
state = State(methods=list(METHODS))
snr = pn.widgets.FloatSlider(label="S/N", start=1, end=50, step=0.5, value=state.snr)


@lru_cache(1)
def sightline(value):
    state.snr = value
    return sightline_charts(Analysis(state.setup), question_of(state))


@lru_cache(1)
def scatters(value):
    state.snr = value
    return list(scatter(replace(question_of(state), setup=state.setup.sample)).charts.values())


def overlay(chart, width):
    """Only the curves, bands and images: leaving the shading and the guides out favours it."""
    elements, y = [], chart.ylabel
    for name, layer in chart.layers.items():
        data, style = layer.data, {"color": layer.colour, "alpha": layer.alpha}
        if layer.kind == "line":
            curve = hv.Curve((data["x"], data["y"]), "x", y, label=name)
            elements.append(curve.opts(line_width=layer.width, **style))
        elif layer.kind == "band":
            area = hv.Area(tuple(data.values()), "x", [y, "top"], label=name)
            elements.append(area.opts(line_alpha=0, **style))
        elif layer.kind == "image":
            bounds = [float(data[side][0]) for side in ("left", "bottom", "right", "top")]
            elements.append(hv.Image(data["image"][::-1], bounds=bounds))
    limits = {"xlim": chart.xlim, "ylim": chart.ylim}
    return hv.Overlay(elements).opts(width=width, height=chart.height, show_legend=False, **limits)


def panels(charts, width):
    def panel(place):
        return hv.DynamicMap(pn.bind(lambda value: overlay(charts(value)[place], width), snr))

    return [pn.pane.HoloViews(panel(i), linked_axes=False) for i in range(len(charts(snr.value)))]


upper = panels(sightline, 1100)  # first, so that it is also updated first
lower = panels(scatters, 185) if "scatter" in pn.state.session_args else []
pn.Row(snr, pn.Column(*upper, pn.Row(*lower))).servable()
