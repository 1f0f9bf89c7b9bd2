"""Views of a `State`. Each embeds alone, and those given the same state move together."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import panel as pn

from lyaviz.plot.chart import Chart
from lyaviz.plot.figures.along import Sightline
from lyaviz.ui.data.analysis import Analysis
from lyaviz.ui.explorer import score_table
from lyaviz.ui.explorer.column import column_in_words
from lyaviz.ui.explorer.files import advice
from lyaviz.ui.explorer.state import State
from lyaviz.ui.explorer.topics import TOPICS, Content, Question
from lyaviz.ui.kit.background import Latest, attempt, urgent
from lyaviz.ui.kit.chart_pane import ChartPane, parse_zoom
from lyaviz.ui.kit.hooks import Markup
from lyaviz.ui.kit.layout import CELL, Fading, Tiles, column, flow, note, stretched
from lyaviz.ui.kit.turns import in_turn

_QUIET = 0.02  # seconds in which the browser paints, before the many-sightline work starts


class View(pn.viewable.Viewer):
    """Given a `State` or an `Explorer`, it shares it. Otherwise it makes a state of its own."""

    def __init__(self, state: Any = None, **settings: Any) -> None:
        super().__init__()
        if isinstance(state, State):
            state.param.update(**settings)
        self.state = state if isinstance(state, State) else State(state, **settings)
        self._layout = self.build()

    def build(self) -> Any:
        raise NotImplementedError

    def __panel__(self) -> Any:
        return self._layout


def question_of(state: State) -> Question:
    display = (
        state.log_tau,
        state.unit,
        state.pixel,
        state.draw if state.draws else None,
        state.quantity,
        parse_zoom(state.zoom).get("x"),
    )
    return Question(state.workbench, state.setup, state.chosen, *display)


def sightline_charts(analysis: Analysis, question: Question) -> list[Chart]:
    results = list(analysis.results(question.methods).values())
    sightline = Sightline(analysis.spectra, results, question.unit, subject=analysis.setup.subject)
    known = any(question.quantity in result.fields for result in results)
    return sightline.stack(question.log_tau, question.draw, question.quantity if known else "tau")


class SightlinePanel(View):
    """Flux, τ and the error along one sightline. It is redrawn at once, before anything else."""

    def build(self) -> pn.Column:
        self.pane = ChartPane(on_tap=self._pick_pixel).share_zoom(self.state)
        self._problem, self.refusals = note(kind="error"), note()
        self.in_view = note()
        self.figure = column(self._problem, self.pane, self.in_view)
        self.state.param.watch(self._redraw, "changed")
        self.state.param.watch(self._measure, ["changed", "zoom"], precedence=1)
        self._redraw()
        self._measure()
        return column(self.figure, self.refusals)

    def _redraw(self, *_: Any) -> None:
        state = self.state
        with urgent(), pn.io.hold():
            charts = attempt(lambda: sightline_charts(state.shown, question_of(state)))
            if isinstance(charts, Exception):
                self._problem.object = f"Nothing to show: {advice(charts)}."
                self.refusals.object, self.pane.visible = "", False
                return
            if state.panel == "influence":
                x = state.spectra.axis(state.unit)
                marker = {"pixel": Sightline.marker(x[min(state.pixel, len(x) - 1)])}
                charts = [replace(chart, layers={**chart.layers, **marker}) for chart in charts]
            self.pane.param.update(object=charts, visible=True)
            self._problem.object = ""
            refusals = state.shown.refusals(state.chosen).values()
            self.refusals.object = " ".join(f"Not shown: {refusal}." for refusal in refusals)

    def _measure(self, *_: Any) -> None:
        """Tell the column density in the range that the visitor has dragged across."""
        state, limits = self.state, parse_zoom(self.state.zoom).get("x")
        words = limits and attempt(
            lambda: column_in_words(state.shown, state.chosen, state.unit, limits)
        )
        self.in_view.object = words if isinstance(words, str) else ""

    def _pick_pixel(self, x: float, y: float) -> None:
        pixel = int(np.abs(self.state.spectra.axis(self.state.unit) - x).argmin())
        self.state.param.update(pixel=pixel, panel="influence")


class TopicPanel(View):
    """One of `TOPICS`, or else the one that the state's `panel` names. It follows the sightline."""

    topic: str | None = None

    def build(self) -> Fading:
        self.content = Content()
        self._asked: tuple[str, Question] | None = None
        self._panes: dict[str, ChartPane] = {}
        self._table = Markup(**stretched({"stylesheets": [score_table.STYLE], "margin": 0}))
        self._table.param.update(styles={"flex": "5 1 620px", "min-width": "0"}, visible=False)
        self._tiles, self._remark = Tiles(flex="1 1 320px"), note()
        self.fading = Fading(flow(self._table, self._tiles, gap=0), self._remark, min_height=190)
        self._latest = Latest(self._arrived, _QUIET)
        self.state.param.watch(self._ask, ["changed", "zoom"], precedence=1)
        pn.state.onload(self._ask)
        return self.fading

    def _ask(self, *_: Any) -> None:
        if self.state.loading:
            return
        topic, question = self.topic or self.state.panel, question_of(self.state)
        question = replace(question, draw=None, quantity="tau")
        if topic != "series":
            question = replace(question, view=None)
        if topic not in ("influence", "web", "series"):
            question = replace(question, setup=question.setup.sample, unit="", pixel=0)
        if (topic, question) != self._asked:
            if self._asked and topic != self._asked[0]:
                self.state.lower_zoom = ""
            self._asked, self.fading.stale = (topic, question), True
            self._latest.request(partial(TOPICS[topic].checked, question))

    def _arrived(self, content: Content | Exception) -> None:
        """The first charts are part of building the page, and so wait their turn."""
        asked = self._asked

        def show() -> None:
            if asked is self._asked:
                self._show(content)

        if self._panes:
            show()
        else:
            in_turn(show)

    def _show(self, content: Content | Exception) -> None:
        if isinstance(content, Exception):
            content = Content(remark=f"Nothing to show: {advice(content)}.")
        self.content, self.fading.stale = content, False
        for name, chart in content.charts.items():
            if name not in self._panes:
                on_tap = {"raw": self._mask, "web": self._pick_sightline}.get(name)
                pane = ChartPane(styles=CELL, on_tap=on_tap)
                self._panes[name] = (
                    pane.share_zoom(self.state, "lower_zoom") if chart.zoom else pane
                )
            self._panes[name].object = chart
        self._table.param.update(object=content.table, visible=bool(content.table))
        self._remark.object = content.remark
        self._tiles.fill([self._panes[name] for name in content.charts])

    def _pick_sightline(self, x: float, y: float) -> None:
        low, high = self._panes["web"].object.ylim
        self.state.sightline = round(np.clip(y, low + 0.5, high - 0.5))

    def _mask(self, x: float, y: float) -> None:
        """The first click marks one end of a mask, and the second adds it."""
        pane, x = self._panes["raw"], round(x, 1)
        layers = dict(pane.object.layers)
        if (first := layers.pop("clicked", None)) is None:
            layers["clicked"] = Sightline.marker(x)
        pane.object = replace(pane.object, layers=layers)
        if first is not None and (start := round(float(first.data["x"][0]), 1)) != x:
            self.state.masks = [*self.state.masks, (min(start, x), max(start, x))]


class ScatterPanel(TopicPanel):
    """Each method's τ against the truth, over a few hundred sightlines."""

    topic = "scatter"


class ScorePanel(TopicPanel):
    """The table and bars of each method's errors."""

    topic = "scores"
