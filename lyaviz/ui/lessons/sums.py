"""Lesson 8: the errors of neighbouring pixels go together, and so do not add in quadrature."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import param

from lyaviz._utils.checks import Array
from lyaviz.plot import style
from lyaviz.plot.chart import Chart, line, points, rule, strips
from lyaviz.ui.data.analysis import SHARED, Analysis
from lyaviz.ui.kit.background import pause
from lyaviz.ui.kit.widgets import ladder_slider
from lyaviz.ui.lessons.lesson import Findings, Lesson, along, compared, setup, without

SPANS = (1, 2, 3, 5, 7, 10, 15, 20, 30, 45, 60)
_ASKED = 15
_CENTRE = 180  # a pixel in a trough of the lessons' sightline
_LINES, _DRAWS = 64, 50
_KINDS = "in quadrature", "from whole curves"


def _sums(values: Array, span: int) -> Array:
    whole = values[..., : values.shape[-1] // span * span]
    return whole.reshape(*whole.shape[:-1], -1, span).sum(axis=-1)


@lru_cache(1)
def coverage() -> Array:
    """How often a 68% interval holds the true sum, at each of `SPANS`: in quadrature, by draws."""
    sample = SHARED.analysis(setup().sample)
    result, truth = (
        sample.results(["posterior"])["posterior"][:_LINES],
        sample.spectra.truth[:_LINES],
    )
    draws, shares = result.sample(_DRAWS), []
    for span in SPANS:
        pause()
        true, centre = _sums(truth, span), _sums(result.tau, span)
        below, above = (
            np.sqrt(_sums((edge - result.tau) ** 2, span)) for edge in result.band(0.68)
        )
        drawn = np.quantile(_sums(draws, span), (0.16, 0.84), axis=0, method="weibull")
        intervals = (centre - below, centre + above), drawn
        shares.append([np.mean((low < true) & (true < high)) for low, high in intervals])
    return np.transpose(shares)


class Sums(Lesson):
    short = "Sums"
    title = "Errors that go together"
    story = (
        "The hydrogen in a trough is the sum of its τ. Independent errors partly cancel in a sum, "
        "so they add in quadrature: square, add, and take the root. But the thin curves, which "
        "could each have made this flux, lie high or low across a whole trough. To get the sum's "
        "error, sum each curve, and see how far those sums spread."
    )
    question = (
        f"Add the 68% errors of {_ASKED} pixels in quadrature. How often is the true sum inside?"
    )
    choices = ("Far less than 68% of the time", "About 68% of the time", "Far more often")
    spoilers = _KINDS

    span = param.Number(
        1.0,
        bounds=(1, SPANS[-1]),
        label="Pixels in the sum",
        doc="The width of the marked stretch.",
    )

    def controls(self) -> list[Any]:
        return [ladder_slider(self.param.span, SPANS)]

    def sightline(self) -> list[Chart]:
        one = along(Analysis(setup()), "posterior")
        half = self.span * (one.x[1] - one.x[0]) / 2
        summed = strips(one.x[_CENTRE] - half, one.x[_CENTRE] + half, alpha=0.25, label="summed")
        hidden = "saturated", "high", "truth:area", "posterior:95", "posterior"
        chart, view = without(one.tau(draw=1), *hidden), (one.x[_CENTRE - 70], one.x[_CENTRE + 70])
        layers = {"summed": summed, **chart.layers}
        return [replace(chart, layers=layers, xlim=view, ylim=(0, 9), height=290)]

    def findings(self) -> Findings:
        colours = style.VERMILION, style.BLUE
        layers, figures = {"claimed": rule(y=0.68, label="claimed")}, {}
        for name, curve, colour in zip(_KINDS, coverage(), colours, strict=True):
            here = float(np.interp(self.span, SPANS, curve))
            layers[name] = line(SPANS, curve, colour=colour, width=2.25)
            layers[f"{name}:now"] = points(self.span, here, colour=colour, width=2.25, label=name)
            figures[f"of true sums are within the error {name}"] = f"{here:.0%}"
        chart = Chart(
            layers, f"Over {_LINES} sightlines", "pixels in the sum", "share inside the interval",
            (0, SPANS[-1] + 1), (0, 1), height=230, zoom=False,
        )  # fmt: skip
        plain, joint = coverage()[:, SPANS.index(_ASKED)]
        answer = (
            f"It is inside {plain:.0%} of the time, against {joint:.0%} for the spread of whole "
            "curves. Neighbouring pixels are estimated from the same flux, so their errors hardly "
            "cancel."
        )
        return Findings(figures, compared(plain / 0.68), answer, [chart])
