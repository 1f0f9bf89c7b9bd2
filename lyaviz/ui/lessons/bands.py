"""Lesson 6: error bands hold as long as the prior does."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import param

from lyaviz import metrics, physics
from lyaviz.physics import scenarios
from lyaviz.plot.chart import Chart
from lyaviz.plot.figures import statistics
from lyaviz.records import Reconstruction, Sightlines, Spectra
from lyaviz.ui.data.analysis import SHARED, Analysis
from lyaviz.ui.data.datasets import Mock, Setup
from lyaviz.ui.kit.widgets import ladder_slider
from lyaviz.ui.lessons.lesson import Findings, Lesson, along, compared, setup, without

FACTORS = (0, 0.25, 0.5, 1, 1.5, 2, 3, 5, 7, 10)
_BLACK = 5  # the τ beyond which the flux, under 1%, hides any change
_ASKED = 5


class _Denser(Mock):
    """The built-in mock, with whatever τ exceeds `_BLACK` multiplied by `factor`."""

    def __init__(self, factor: float) -> None:
        self._factor = factor

    def lines(self, setup: Setup) -> Sightlines:
        lines = super().lines(setup)
        return replace(lines, tau=lines.tau + (self._factor - 1) * (lines.tau - _BLACK).clip(0))


_denser = lru_cache(32)(_Denser)


def _setup(factor: float) -> Setup:
    """In `paper-text` the flux comes from unsmoothed τ, so black pixels leak into no others."""
    return setup(dataset=_denser(factor), scenario=scenarios.PAPER_TEXT, snr=10)


def _measured(result: Reconstruction, spectra: Spectra) -> tuple[pd.DataFrame, float]:
    """(calibration, the 68% band's mean width in the troughs)."""
    low, high = result.band(0.68)
    width = np.mean(high - low, where=result.tau >= physics.HIGH_TAU)
    return metrics.calibration(result, spectra.truth), float(width)


def _outcome(factor: float) -> tuple[pd.DataFrame, float, pd.Series]:
    """`_measured`, and the 68% band's coverage in each range of estimated τ."""
    table, width = SHARED.measure(_measured, _setup(factor).sample, ["posterior"])["posterior"]
    return table, width, table[table.claimed == 0.68].actual


class Bands(Lesson):
    short = "Error bands"
    title = "When the prior is wrong"
    story = (
        "The network with bands gives a distribution of τ in each pixel, so its 68% band should "
        "hold the truth 68% of the time. Inside a black trough the data say only “at least this "
        "much”. The rest comes from the mock that it was trained on, its prior. Now change the "
        "gas there, and do not tell it. The true τ is smoothed, so some of that gas spills into "
        "the clear pixels nearby."
    )
    question = f"Put {_ASKED} times the hidden gas in the troughs. What do the bands there do?"
    choices = ("They narrow", "They stay about the same", "They widen")

    factor = param.Number(
        1,
        bounds=(0, FACTORS[-1]),
        label="Hidden gas ÷ the prior's",
        doc=f"Multiplies the part of each pixel's τ above {_BLACK}, where no light gets through.",
    )

    def controls(self) -> list[Any]:
        return [ladder_slider(self.param.factor, FACTORS)]

    def sightline(self) -> list[Chart]:
        one = along(Analysis(_setup(self.factor)), "posterior")
        return [
            without(one.observed(), "saturated", "clean", "posterior:flux", height=90),
            without(
                one.tau(log=True), "saturated", "high", "truth:area", ylim=(0.1, 80), height=235
            ),
        ]

    def findings(self) -> Findings:
        table, width, covered = _outcome(self.factor)
        (_, fair_width, fair), (_, wrong_width, wrong) = _outcome(1), _outcome(_ASKED)
        figures = {
            "in the 68% band, clear pixels": f"{covered.iloc[1]:.0%}",
            "in the 68% band, troughs": f"{covered.iloc[-1]:.0%}",
            "its width in troughs": f"{width:.2f}",
        }
        answer = (
            f"The 68% band's width there goes from {fair_width:.2f} to {wrong_width:.2f}, and "
            f"the share of true τ inside it from {fair.iloc[-1]:.0%} to {wrong.iloc[-1]:.0%}. A "
            "band cannot answer to what leaves no trace in the flux. Clear pixels fall too, "
            f"from {fair.iloc[1]:.0%} to {wrong.iloc[1]:.0%}: the true τ is smoothed, which spills "
            "hidden gas into those beside a trough."
        )
        charts = [
            replace(statistics.coverage_bars(table, level), height=180) for level in (0.68, 0.95)
        ]
        return Findings(figures, compared(wrong_width / fair_width), answer, charts)
