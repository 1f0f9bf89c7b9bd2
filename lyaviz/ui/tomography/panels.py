"""Views of a `MapState`: the slices, and the spectrum of the sightline that was clicked."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import panel as pn

from lyaviz.methods import reconstruct
from lyaviz.plot.chart import Chart
from lyaviz.plot.figures import maps
from lyaviz.plot.figures.along import Sightline
from lyaviz.records import Spectra
from lyaviz.ui.kit.background import Latest, reason, urgent
from lyaviz.ui.kit.chart_pane import ChartPane
from lyaviz.ui.kit.layout import Fading, flow, note
from lyaviz.ui.tomography.state import MapState

_KEY = "Red is dense gas, blue is empty, and grey has no sightline near. Click a sightline."


class Slices(pn.viewable.Viewer):
    """The truth or the error, the map, and its cells against the truth."""

    def __init__(self, state: MapState) -> None:
        super().__init__()
        self.state, self._caption = state, note(kind="title")
        self.panes = [ChartPane(on_tap=self._pick), ChartPane(on_tap=self._pick), ChartPane()]
        charts = flow(*self.panes, basis=(340, 340, 290), gap=0)
        self.fading = Fading(self._caption, note(_KEY), charts, min_height=440)
        state.param.watch(self._redraw, ["shown", "view", "depth", "sightline"])
        state.param.watch(self._mark, ["busy", "shown", "problem"])
        state.param.watch(self._compare, "shown")
        for refresh in self._redraw, self._mark, self._compare:
            refresh()

    def __panel__(self) -> pn.Column:
        return self.fading.__panel__()

    def _mark(self, *_: Any) -> None:
        state, survey = self.state, self.state.shown
        self.fading.stale, words = state.busy, state.problem or "Mapping…"
        if survey:
            smoothing = survey.layout.smoothing
            words = f"{len(survey.rows):,} sightlines, smoothed over {smoothing:g} h⁻¹ Mpc"
            if survey.truth is not None:
                words += f". Correlation with the true web: {survey.correlation:.3f}"
        self._caption.object = words

    def _compare(self, *_: Any) -> None:
        survey, pane = self.state.shown, self.panes[2]
        pane.visible = bool(survey and survey.truth is not None)
        if pane.visible:
            pane.object = maps.scatter(
                survey.delta_flux, survey.truth, survey.full, title="Cell by cell"
            )

    def _redraw(self, *_: Any) -> None:
        state, survey = self.state, self.state.shown
        with urgent(), pn.io.hold():
            for pane in self.panes[:2]:
                pane.visible = bool(survey)
            if not survey:
                return
            plane = state.plane
            marks = maps.sightlines(
                survey.ends, plane, survey.layout.smoothing / 2, state.sightline
            )
            if survey.truth is None:
                beside = maps.error(
                    survey.cube.error,
                    plane,
                    np.nanmax(plane.of(survey.cube.error), initial=1e-6),
                    marks,
                    title="Its error: darker is less sure",
                )
            else:
                beside = maps.contrast(survey.truth, plane, survey.full, {}, title="The true web")
            title = f"The map, at {'distance' if plane.across else 'y'} {plane.place:.1f} h⁻¹ Mpc"
            self.panes[0].object = beside
            self.panes[1].object = maps.contrast(
                survey.delta_flux, plane, survey.full, marks, title=title
            )

    def _pick(self, right: float, up: float) -> None:
        survey, plane = self.state.shown, self.state.plane
        near = plane.crossed_by(survey.ends, survey.layout.smoothing / 2)
        x, y, first, last = survey.ends[near].T
        apart = (
            np.hypot(x - right, y - up)
            if plane.across
            else np.hypot(x - up, right - np.clip(right, first, last))
        )
        if len(near):
            self.state.sightline = int(near[apart.argmin()])


class ChosenSpectrum(pn.viewable.Viewer):
    """The flux and τ of the sightline that was clicked."""

    def __init__(self, state: MapState) -> None:
        super().__init__()
        self.state, self.pane, self._words = state, ChartPane(), note()
        self.fading, self._latest = Fading(self._words, self.pane), Latest(self._show)
        state.param.watch(self._ask, ["shown", "sightline"])
        self._ask()

    def __panel__(self) -> pn.Column:
        return self.fading.__panel__()

    def _ask(self, *_: Any) -> None:
        survey, line = self.state.shown, self.state.sightline
        if not survey or line is None or line >= len(survey.rows):
            self._latest.cancel()
            self._show(("Click a sightline in the map, to see its spectrum and its τ.", []))
        else:
            self.fading.stale = True
            self._latest.request(partial(_charts, survey.spectra, survey.rows[line]))

    def _show(self, outcome: Any) -> None:
        failed = isinstance(outcome, Exception)
        self._words.object, charts = (
            (f"Nothing to show: {reason(outcome)}.", []) if failed else outcome
        )
        self.pane.param.update(object=charts, visible=bool(charts))
        self.fading.stale = False


def _charts(spectra: Spectra, row: int) -> tuple[str, list[Chart]]:
    one = spectra[row]
    along = Sightline(
        one, [reconstruct(one)], "Mpc/h" if one.wavelength is None else "Angstrom", subject=row
    )
    charts = [replace(along.observed(), height=105), replace(along.tau(log=True), height=150)]
    return f"Sightline {one.ids[0] if one.ids else row}", charts
