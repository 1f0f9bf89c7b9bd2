"""The button that retrains `cnn` in the page."""

from dataclasses import replace
from typing import Any

import numpy as np
import panel as pn

from lyaviz.physics import scenarios
from lyaviz.ui.data import training
from lyaviz.ui.explorer.panels import View
from lyaviz.ui.kit.chart_pane import ChartPane
from lyaviz.ui.kit.widgets import button, explained, note


class Retrain(View):
    """Train `cnn` at the state's scenario, S/N and σ, and show it there as it learns.

    Cancelling brings back the weights that were in use. In `survey` it is hidden, since `cnn`
    does not apply there and `posterior` needs no retraining.
    """

    def build(self) -> pn.Column:
        self.run = training.Run()
        self._before = self._lent = None
        self._button = button("Retrain cnn at these settings", self.toggle)
        self._curve, self._status = ChartPane(visible=False), note()
        sentence = (
            f"Train Deep Forest's network from scratch for {training.STEPS} steps, on a small mock with "
            "this scenario, S/N and σ. The shipped weights were trained for far longer."
        )
        self._column = pn.Column(
            explained(self._button, sentence),
            self._curve,
            self._status,
            sizing_mode="stretch_width",
        )
        self.run.param.watch(self._show, "changed")
        self.state.param.watch(self._follow, "changed", precedence=2)
        self._follow()
        return self._column

    def toggle(self) -> None:
        """Start training, or cancel it."""
        state = self.state
        if self.run.running:
            self.run.cancel()
            state.weights, self._status.object = self._before, ""
            return
        self._before = self._lent = state.weights
        snr = state.snr
        if "snr" not in state.dataset.controls(state.scenario):
            snr = float(np.median(state.spectra.snr))
        state.methods = list({*state.methods, "cnn"})
        self.run.start(state.scenario, snr, state.sigma)

    def _show(self, *_: Any) -> None:
        run = self.run
        self._button.label = "Cancel training" if run.running else "Retrain cnn at these settings"
        self._curve.param.update(object=replace(run.chart(130), legend=False), visible=run.running)
        self._status.object = run.status
        if run.network is not None and run.network is not self._lent:
            self._lent = self.state.weights = run.network

    def _follow(self, *_: Any) -> None:
        """Other weights, or the survey scenario, end the run."""
        self._column.visible = scenarios.get(self.state.scenario).periodic
        if self.run.running and not self._column.visible:
            self.toggle()
        elif self.state.weights is not self._lent:
            if self.run.running:
                self.run.cancel()
            self._status.object = ""
