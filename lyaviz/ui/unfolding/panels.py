"""Views of an `UnfoldingState`."""

from dataclasses import replace
from typing import Any

import panel as pn

from lyaviz.plot.chart import Chart
from lyaviz.plot.figures import unfolding as plots
from lyaviz.ui.kit.chart_pane import ChartPane
from lyaviz.ui.kit.layout import Fading, flow, note
from lyaviz.ui.unfolding.experiments import SIGHTLINES, Telescope, Trial
from lyaviz.ui.unfolding.state import UnfoldingState
from lyaviz.unfolding import emd


class _Panel(pn.viewable.Viewer):
    """Given an `UnfoldingState` or an `Unfolding`, it shares it. Otherwise it makes its own."""

    figures = 1
    min_height = 290

    def __init__(self, state: UnfoldingState | None = None, **settings: Any) -> None:
        super().__init__()
        if state is None:
            state = UnfoldingState(**settings)
        elif not isinstance(state, UnfoldingState):
            raise ValueError(f"expected an UnfoldingState, not {type(state).__name__}")
        state.param.update(**settings)
        self.state, self.panes = state, [ChartPane() for _ in range(self.figures)]
        self._caption = note(kind="title")
        charts = flow(*self.panes, basis=270, gap=0)
        self.fading = Fading(self._caption, charts, min_height=self.min_height)
        self.fading.stale = state.busy
        state.param.watch(lambda event: setattr(self.fading, "stale", event.new), "busy")
        state.param.watch(self._redraw, "changed")
        self._redraw()

    def __panel__(self) -> pn.Column:
        return self.fading.__panel__()

    def _redraw(self, *_: Any) -> None:
        outcome = self.state.shown
        with pn.io.hold():
            self._caption.object = self.caption(outcome) if outcome else self.state.message
            for pane in self.panes:
                pane.visible = outcome is not None
            for pane, charts in zip(
                self.panes, self.charts(outcome) if outcome else (), strict=False
            ):
                pane.object = [replace(chart, subject=outcome.edges[0]) for chart in charts]

    def charts(self, outcome: Trial) -> list[list[Chart]]:
        """A stack of charts for each of the `figures`."""
        raise NotImplementedError

    def caption(self, outcome: Trial) -> str:
        return ""


class EstimatePanel(_Panel):
    """The truth, the naive histogram and each method's estimate with its error bars."""

    min_height = 442

    def __init__(self, state: UnfoldingState | None = None, **settings: Any) -> None:
        super().__init__(state, **settings)
        self.panes[0].share_zoom(self.state)

    def charts(self, outcome: Trial) -> list[list[Chart]]:
        labels = ("smoothed τ", "share of pixels")
        if isinstance(outcome.question.source, Telescope):
            labels = ("true energy (TeV)", "γ rays per bin")
        results, iteration = self.state.chosen(outcome), self.state.iteration
        histograms = outcome.truth, outcome.naive, outcome.edges
        return [plots.estimate_charts(results, *histograms, iteration, *labels)]

    def caption(self, outcome: Trial) -> str:
        data = f"τ in {SIGHTLINES} mock sightlines at S/N 5"
        if isinstance(outcome.question.source, Telescope):
            data = f"Energies of {outcome.truth.sum():,.0f} simulated γ rays"
        distances = " · ".join(
            f"{name if name == 'naive' else name.upper()}\N{NO-BREAK SPACE}{value:.3f}"
            for name, value in self.state.distances_in(outcome).items()
        )
        return f"{data}. Distance to the truth: {distances}"


class ResponsePanel(_Panel):
    """The response matrix that IBU and RUN invert."""

    def charts(self, outcome: Trial) -> list[list[Chart]]:
        return [[plots.response_chart(outcome.response)]]


class FitPanel(_Panel):
    """The counts, against each method's estimate folded with the response again."""

    def charts(self, outcome: Trial) -> list[list[Chart]]:
        return [[plots.refolded_chart(self.state.at_iteration(outcome), height=440)]]


class ConvergencePanel(_Panel):
    """Distance to the truth against iteration: for each method, and for each of DSEA's steps."""

    figures = 2

    def charts(self, outcome: Trial) -> list[list[Chart]]:
        state = self.state
        levels = {k: v for k, v in state.distances_in(outcome).items() if k in ("naive", "run")}
        curves = {
            name: emd(result.history, outcome.truth)
            for name, result in state.chosen(outcome).items()
            if name != "run"
        }
        return [
            [plots.distance_chart(curves, levels, state.iteration, "The three methods")],
            [plots.distance_chart(outcome.by_step, None, state.iteration, "DSEA's step rules")],
        ]
