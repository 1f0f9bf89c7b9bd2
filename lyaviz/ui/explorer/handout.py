"""The current view as one HTML file that needs neither Python nor a network."""

import json
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

from bokeh import models
from bokeh.embed import file_html
from bokeh.resources import Resources

from lyaviz.methods import METHODS
from lyaviz.plot.chart import Chart, Zoom
from lyaviz.plot.render import glyphs
from lyaviz.plot.render.captions import captions
from lyaviz.plot.render.live import LiveFigure
from lyaviz.plot.style import name_of
from lyaviz.ui.data.analysis import Analysis
from lyaviz.ui.explorer import score_table
from lyaviz.ui.explorer.panels import sightline_charts
from lyaviz.ui.explorer.snapshot import Snapshot
from lyaviz.ui.explorer.topics import TOPICS, Content
from lyaviz.ui.kit import page
from lyaviz.ui.kit.background import attempt
from lyaviz.ui.kit.layout import CARD, CELL, grid_rules

_STEPS = (0.3, 1, 1.6, 2.5, 3.6, 5, 7, 10, 20, 50, 100, 200)
_SLIDE = """
for (const [model, name, values] of changes) model[name] = values[cb_obj.value]
"""
_TOGGLE = """
const off = names.filter((_, place) => !cb_obj.active.includes(place))
for (const [model, name] of owned) model.visible = !off.includes(name)
for (const [tool, rows, owners] of readouts)
  tool.tooltips = rows.filter((_, row) => !off.includes(owners[row]))
sheet.css = off.map((name) => `[data-of="${name}"] { display: none }`).join("")
"""


def handout(snapshot: Snapshot, kind: str = "html") -> bytes:
    """The sightline and the lower panel, at each step of S/N, opening at the viewer's zoom."""
    question, topic = snapshot.question, snapshot.topic
    setup, on = question.setup, question.methods
    steps = [setup.snr]
    if "snr" in setup.dataset.controls(setup.scenario):
        low, high = setup.scenario.snr_range
        steps = sorted({setup.snr, *(snr for snr in _STEPS if low <= snr <= high)})
    questions = [
        replace(question, setup=replace(setup, snr=snr), methods=tuple(METHODS)) for snr in steps
    ]
    stacks = [sightline_charts(Analysis(each.setup), each) for each in questions]
    answers = [attempt(partial(TOPICS[topic].checked, each)) for each in questions]
    contents = [each if isinstance(each, Content) else Content() for each in answers]

    sheet = _Sheet(steps.index(setup.snr), on)
    sightline = sheet.figure(stacks, snapshot.zoom)
    table = [sheet.text([each.table for each in contents])] if contents[sheet.now].table else []
    cells = []
    for name in contents[sheet.now].charts:
        stack = [[each.charts.get(name, Chart({}))] for each in contents]
        figure = sheet.figure(stack, snapshot.lower_zoom if stack[sheet.now][0].zoom else {})
        figure.model.styles = CELL
        cells.append(sheet.own(figure.model, name))
    remark = sheet.text([escape(each.remark) for each in contents])

    controls = [sheet.slider(steps)] * (len(steps) > 1) + [sheet.toggles()]
    tiles = models.Row(
        children=cells, stylesheets=[grid_rules(len(cells))], sizing_mode="stretch_width"
    )
    small_print = sheet.text([f"<small>{escape(snapshot.caption)}</small>"] * len(steps))
    cards = [_wrapping(controls)], [sightline.model], [*table, tiles, remark, small_print]
    column = partial(models.Column, sizing_mode="stretch_width")
    frame = {**CARD, "container-type": "inline-size"}
    layout = column(children=[column(children=each, styles=frame) for each in cards], spacing=10)
    layout.name = "view"
    subject = setup.dataset.describe(setup, setup.dataset.spectra(setup))
    tagline = f"{subject}; σ = {setup.sigma:g} pixels"
    # Left to itself, Bokeh would add links to the scripts of every Panel model that is loaded.
    scripts = Resources("inline", components=["bokeh", "bokeh-widgets"], log_level="warn").js_raw
    variables = {"apps": {}, "current": "handout", "tagline": tagline, "scripts": scripts}
    variables["provenance"] = json.dumps(snapshot.provenance)
    return file_html(layout, None, template=page.template(), template_variables=variables).encode()


def _wrapping(children: list[Any]) -> models.Row:
    return models.Row(children=children, styles={"flex-wrap": "wrap"}, sizing_mode="stretch_width")


class _Sheet:
    """Collects what the slider changes at each step, and what each method's toggle hides."""

    def __init__(self, now: int, on: tuple[str, ...]) -> None:
        self.now, self._on = now, on
        self._changes: list[tuple[Any, str, list[Any]]] = []
        self._owned: list[tuple[Any, str]] = []
        self._readouts: list[tuple[Any, list[Any], list[str]]] = []
        off = (name for name in METHODS if name not in on)
        rules = "".join(f'[data-of="{name}"] {{ display: none }}' for name in off)
        self._hiding = models.InlineStyleSheet(css=rules)

    def figure(self, stacks: list[list[Chart]], zoom: Zoom) -> LiveFigure:
        figure = LiveFigure()
        for stack in (*stacks, stacks[self.now]):  # so that it has every layer of every step
            figure.show(stack, zoom)
        words = [list(captions(stack)) for stack in stacks]
        for row, plot in enumerate(figure.plots):
            charts = [stack[row] for stack in stacks]
            plot.caption.stylesheets = [*plot.caption.stylesheets, self._hiding]
            self._vary(plot.caption, "text", [each[row] for each in words])
            for end, name in enumerate(("start", "end")):
                self._vary(plot.model.y_range, name, [chart.limits("y")[end] for chart in charts])
            if plot.readout:
                self._list_on_hover(plot.readout)
            for name, renderer in plot.renderers.items():
                renderer.visible = True
                source, layers = renderer.data_source, [chart.layers.get(name) for chart in charts]
                empty: dict[str, Any] = {column: [] for column in source.data}
                steps = [glyphs.columns(layer) if layer else empty for layer in layers]
                source.data = steps[self.now]
                self._changes.append((source, "data", steps))
                self.own(renderer, name.partition(":")[0])
        return figure

    def _list_on_hover(self, readout: Any) -> None:
        rows, owners = (
            list(readout.tool.tooltips),
            ["", *(n.partition(":")[0] for n in readout.names)],
        )
        self._readouts.append((readout.tool, rows, owners))
        pairs = zip(rows, owners, strict=True)
        readout.tool.tooltips = [
            row for row, name in pairs if name in self._on or name not in METHODS
        ]

    def text(self, steps: list[str]) -> models.Div:
        sheets = [score_table.STYLE, self._hiding]
        block = models.Div(text=steps[self.now], disable_math=True, stylesheets=sheets)
        block.styles = {"max-width": "100%"}
        self._vary(block, "text", steps)
        return block

    def own(self, model: Any, name: str) -> Any:
        if name in METHODS:
            model.visible = name in self._on
            self._owned.append((model, name))
        return model

    def _vary(self, model: Any, name: str, steps: list[Any]) -> None:
        if len(set(steps)) > 1:
            self._changes.append((model, name, steps))

    def slider(self, steps: list[float]) -> models.Slider:
        shown = models.CustomJSTickFormatter(args={"steps": steps}, code="return `${steps[tick]}`")
        slider = models.Slider(
            title="S/N", start=0, end=len(steps) - 1, value=self.now, format=shown
        )
        slider.js_on_change("value", models.CustomJS(args={"changes": self._changes}, code=_SLIDE))
        return slider

    def toggles(self) -> models.CheckboxGroup:
        names = [name for name in METHODS if any(name == owner for _, owner in self._owned)]
        toggles = models.CheckboxGroup(
            labels=[name_of(name) for name in names],
            active=[place for place, name in enumerate(names) if name in self._on],
            inline=True, align="center", styles={"max-width": "95%"},
            stylesheets=[".bk-input-group { flex-wrap: wrap; gap: 0 10px; }"],
        )  # fmt: skip
        known = {
            "names": names,
            "owned": self._owned,
            "sheet": self._hiding,
            "readouts": self._readouts,
        }
        toggles.js_on_change("active", models.CustomJS(args=known, code=_TOGGLE))
        return toggles
