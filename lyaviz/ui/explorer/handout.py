"""The current view as one HTML file that needs neither Python nor a network."""

from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

from bokeh import models
from bokeh.embed import file_html
from bokeh.resources import Resources

from lyaviz.methods import METHODS
from lyaviz.physics import scenarios
from lyaviz.plot.chart import Chart
from lyaviz.plot.render import glyphs
from lyaviz.plot.render.captions import captions
from lyaviz.plot.render.live import LiveFigure
from lyaviz.plot.style import name_of
from lyaviz.ui.data.analysis import Analysis
from lyaviz.ui.explorer import score_table
from lyaviz.ui.explorer.panels import sightline_charts
from lyaviz.ui.explorer.topics import TOPICS, Content, Question
from lyaviz.ui.kit import page
from lyaviz.ui.kit.background import attempt
from lyaviz.ui.kit.widgets import CARD, CELL

_STEPS = (0.3, 1, 1.6, 2.5, 3.6, 5, 7, 10, 20, 50, 100)
_SLIDE = """
for (const [model, name, values] of changes) model[name] = values[cb_obj.value]
"""
_TOGGLE = """
const off = names.filter((_, place) => !cb_obj.active.includes(place))
for (const [model, name] of owned) model.visible = !off.includes(name)
sheet.css = off.map((name) => `[data-of="${name}"] { display: none }`).join("")
"""


def handout(question: Question, topic: str, zoom: list[Chart] | None = None) -> str:
    """The sightline and one topic, at each step of S/N. `zoom` gives the limits to open at."""
    setup, on = question.setup, question.methods
    steps = [setup.snr]
    if "snr" in setup.dataset.controls(setup.scenario):
        low, high = scenarios.get(setup.scenario).snr_range
        steps = sorted({setup.snr, *(snr for snr in _STEPS if low <= snr <= high)})
    questions = [
        replace(question, setup=replace(setup, snr=snr), methods=tuple(METHODS)) for snr in steps
    ]
    stacks = [sightline_charts(Analysis(each.setup), each) for each in questions]
    answers = [attempt(partial(TOPICS[topic].checked, each)) for each in questions]
    contents = [each if isinstance(each, Content) else Content() for each in answers]

    sheet = _Sheet(steps.index(setup.snr), on)
    sightline = sheet.figure(stacks)
    for plot, chart in zip(sightline.plots, zoom or (), strict=False):
        for axis, shown in (("x", plot.model.x_range), ("y", plot.model.y_range)):
            shown.update(**dict(zip(("start", "end"), chart.limits(axis), strict=True)))
    cells = [sheet.text([each.table for each in contents])] if contents[sheet.now].table else []
    for name in contents[sheet.now].charts:
        figure = sheet.figure([[each.charts.get(name, Chart({}))] for each in contents])
        figure.model.styles = CELL
        cells.append(sheet.own(figure.model, name))
    remark = sheet.text([escape(each.remark) for each in contents])

    controls = [sheet.slider(steps)] * (len(steps) > 1) + [sheet.toggles()]
    cards = [_wrapping(controls)], [sightline.model], [_wrapping(cells), remark]
    column = partial(models.Column, sizing_mode="stretch_width")
    layout = column(children=[column(children=each, styles=CARD) for each in cards], spacing=10)
    layout.name = "view"
    subject = setup.dataset.describe(setup, setup.dataset.spectra(setup))
    tagline = f"{subject}; σ = {setup.sigma:g} pixels"
    # Left to itself, Bokeh would add links to the scripts of every Panel model that is loaded.
    scripts = Resources("inline", components=["bokeh", "bokeh-widgets"], log_level="warn").js_raw
    variables = {"apps": {}, "current": "handout", "tagline": tagline, "scripts": scripts}
    return file_html(layout, None, template=page.template(), template_variables=variables)


def _wrapping(children: list[Any]) -> models.Row:
    return models.Row(children=children, styles={"flex-wrap": "wrap"}, sizing_mode="stretch_width")


class _Sheet:
    """Collects what the slider changes at each step, and what each method's toggle hides."""

    def __init__(self, now: int, on: tuple[str, ...]) -> None:
        self.now, self._on = now, on
        self._changes: list[tuple[Any, str, list[Any]]] = []
        self._owned: list[tuple[Any, str]] = []
        off = (name for name in METHODS if name not in on)
        rules = "".join(f'[data-of="{name}"] {{ display: none }}' for name in off)
        self._hiding = models.InlineStyleSheet(css=rules)

    def figure(self, stacks: list[list[Chart]]) -> LiveFigure:
        figure = LiveFigure()
        for stack in (*stacks, stacks[self.now]):  # so that it has every layer of every step
            figure.show(stack)
        words = [list(captions(stack)) for stack in stacks]
        for row, plot in enumerate(figure.plots):
            charts = [stack[row] for stack in stacks]
            plot.caption.stylesheets = [*plot.caption.stylesheets, self._hiding]
            self._vary(plot.caption, "text", [each[row] for each in words])
            for end, values in enumerate(
                zip(*(chart.limits("y") for chart in charts), strict=True)
            ):
                self._vary(plot.model.y_range, ("start", "end")[end], list(values))
            for name, renderer in plot.renderers.items():
                renderer.visible = True
                source, layers = renderer.data_source, [chart.layers.get(name) for chart in charts]
                empty: dict[str, Any] = {column: [] for column in source.data}
                steps = [glyphs.columns(layer) if layer else empty for layer in layers]
                source.data = steps[self.now]
                self._changes.append((source, "data", steps))
                self.own(renderer, name.partition(":")[0])
        return figure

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
        known = {"names": names, "owned": self._owned, "sheet": self._hiding}
        toggles.js_on_change("active", models.CustomJS(args=known, code=_TOGGLE))
        return toggles
