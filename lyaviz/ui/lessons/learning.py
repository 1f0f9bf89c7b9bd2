"""Lesson 4: Deep Forest's network, with its activations, as it learns."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import param

from lyaviz import networks
from lyaviz.plot.chart import Chart
from lyaviz.plot.figures.learning import architecture
from lyaviz.ui.data.analysis import Analysis
from lyaviz.ui.data.training import STEPS, Run
from lyaviz.ui.kit.layout import note
from lyaviz.ui.kit.widgets import button, slider
from lyaviz.ui.lessons.lesson import Findings, Lesson, along, setup, without

_FEW, _MANY = 15, 150
_HEIGHT = 280
_PIXELS = 512


@cache
def _untrained() -> Any:
    network = networks.build(networks.Settings())
    network.name = "untrained"
    return network


class Learning(Lesson):
    short = "A network"
    title = "What a network learns"
    story = (
        "A trough is black at its centre, but its walls hint at its depth. Deep Forest's network "
        "reads the whole sightline to estimate τ in one pixel. It starts from random weights. "
        "Each training step shows it a few mock sightlines with their true τ, and nudges every "
        "weight to lower the squared error."
    )
    question = "After how many steps will it first beat the smoothed log of the last lesson?"
    choices = (f"Within {_FEW} steps", f"Between {_FEW} and {_MANY}", f"Not within {_MANY}")

    pixel = param.Integer(
        30,
        bounds=(0, _PIXELS - 1),
        label="Target pixel",
        doc="The sightline is rolled to put this pixel at the centre of the network's input.",
    )

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.run = Run()

    def controls(self) -> list[Any]:
        sentence = f"Train for {STEPS} steps at S/N 5. The sightline in view is never trained on."
        self._button, self._problem = button("Train it", self.toggle, sentence), note(kind="error")
        self._button.color = "primary"
        self.run.param.watch(self._progress, "changed")
        self.param.watch(self._reveal, "revealed")
        return [slider(self.param.pixel), self._button, self._problem]

    def toggle(self) -> None:
        """Start training, or stop it."""
        (self.run.cancel if self.run.running else self.run.start)()

    def _reveal(self, *_: Any) -> None:
        if self.revealed and not self.run.running and not self.run.history:
            self.run.start()

    def _progress(self, *_: Any) -> None:
        self._button.label = "Stop training" if self.run.running else "Train it"
        self._problem.object = self.run.problem
        self.redraw()

    @property
    def network(self) -> Any:
        """The one in training, or else an untrained one."""
        return self.run.network or _untrained()

    def sightline(self) -> list[Chart]:
        one = along(Analysis(setup(networks=(self.network,))), "smoothed-log", "cnn")
        chart = without(one.tau(), "saturated", "high", height=240)
        return [replace(chart, layers={**chart.layers, "pixel": one.marker(one.x[self.pixel])})]

    def findings(self) -> Findings:
        network, baseline = self.network, self.run.baseline
        window = np.roll(Analysis(setup()).spectra.flux[0], _PIXELS // 2 - self.pixel)
        charts = [architecture(window, network.activations(window), _HEIGHT)]
        charts.append(self.run.chart(_HEIGHT))
        count = sum(weight.numel() for weight in network.parameters())
        figures = {"weights": f"{count:,}", "steps": "0"}
        figures |= {"RMSE of the network": "–", "of the smoothed log": "–"}
        if not (history := network.history) or baseline is None:
            return Findings(figures, None, "Train it to find out.", charts)
        step, first, last = history[-1]["step"], history[0]["validation"], history[-1]["validation"]
        figures["steps"], figures["RMSE of the network"] = f"{step}", f"{np.sqrt(last):.3f}"
        figures["of the smoothed log"] = f"{np.sqrt(baseline):.3f}"
        progress = f"its RMSE has gone from {np.sqrt(first):.2f} to {np.sqrt(last):.2f}"
        ahead = next((point["step"] for point in history if point["validation"] < baseline), None)
        if ahead is None:
            answer = f"It is still behind at step {step}, though {progress}."
            return Findings(figures, 2 if step >= _MANY else None, answer, charts)
        answer = (
            f"It was first seen ahead at step {ahead}. By step {step}, {progress}, on sightlines "
            "that it never trained on. All that it knows of troughs comes from the mock."
        )
        return Findings(figures, int(ahead > _FEW) + int(ahead > _MANY), answer, charts)
