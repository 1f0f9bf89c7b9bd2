"""The button that retrains `cnn` in the page."""

from dataclasses import replace
from typing import Any

import numpy as np
import panel as pn

from lyaviz.ui.data import training
from lyaviz.ui.data.workspace import Item
from lyaviz.ui.explorer.panels import View
from lyaviz.ui.kit.chart_pane import ChartPane
from lyaviz.ui.kit.layout import column, note
from lyaviz.ui.kit.widgets import button

_RETRAIN = "Retrain the network here"


class Retrain(View):
    """Train `cnn` at the state's scenario, S/N and σ, and show it there as it learns.

    Cancelling brings back the weights that were in use. In `survey` it is hidden, since `cnn`
    does not apply there and `posterior` needs no retraining.
    """

    def build(self) -> pn.Column:
        self.run = training.Run()
        self._before = self._lent = None
        sentence = (
            f"Train Deep Forest's network from scratch for {training.STEPS} steps, on a small mock "
            "with this scenario, S/N and σ. The shipped weights were trained for far longer."
        )
        self._button = button(_RETRAIN, self.toggle, sentence)
        self._shipped = button(
            "Back to the shipped weights", lambda: self.state.param.update(weights=None)
        )
        self._curve, self._status = ChartPane(visible=False), note()
        self._column = column(self._button, self._curve, self._status)
        self.run.param.watch(self._show, "changed")
        self.state.param.watch(self._follow, "changed", precedence=2)
        self._follow()
        return column(self._column, self._shipped)

    def toggle(self) -> None:
        """Start training, or cancel it."""
        state = self.state
        if self.run.running:
            self.run.cancel()
            if self._lent:
                state.use(self._before or self._lent, wanted=bool(self._before))
            self._status.object = ""
            return
        self._before = self._lent = state.setup.network_for("cnn")
        snr = state.snr if "snr" in state.controls else float(np.median(state.spectra.snr))
        state.methods = list(dict.fromkeys([*state.methods, "cnn"]))
        self.run.start(state.scenario, snr, state.sigma)

    def _show(self, *_: Any) -> None:
        run, state = self.run, self.state
        self._button.label = "Cancel training" if run.running else _RETRAIN
        self._curve.param.update(object=replace(run.chart(130), legend=False), visible=run.running)
        self._status.object = run.status
        if run.network is not None and run.network is not self._lent:
            self._lent = run.network
            state.use(run.network)
            if run.step == training.STEPS:  # It joins the workspace, to be used again later.
                state.hold([*state.items, Item.of_network(run.network)])

    def _follow(self, *_: Any) -> None:
        """Other weights, or a scenario that the network cannot serve, end the run."""
        setup = self.state.setup
        self._column.visible = setup.scenario.periodic
        self._shipped.visible = bool(setup.networks) and not self.run.running
        if self.run.running and not self._column.visible:
            self.toggle()
        elif setup.network_for("cnn") is not self._lent:
            if self.run.running:
                self.run.cancel()
            self._status.object = ""
