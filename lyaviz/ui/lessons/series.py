"""Lesson 10: the higher Lyman lines measure the τ that Lyα hides."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import param

from lyaviz import mocks
from lyaviz._utils.checks import Array
from lyaviz.methods import reconstruct
from lyaviz.physics import lyman, scenarios
from lyaviz.plot import style
from lyaviz.plot.chart import Chart, line, points
from lyaviz.plot.figures import series
from lyaviz.plot.figures.along import Sightline
from lyaviz.records import Spectra
from lyaviz.ui.data.datasets import MOCK_SEED
from lyaviz.ui.kit.background import pause
from lyaviz.ui.kit.widgets import slider
from lyaviz.ui.lessons.lesson import Findings, Lesson, compared, without

COUNTS = range(1, lyman.MOST + 1)
_ASKED = 3
_SIGHTLINES, _SNR = 12, 40
_SATURATED = 3.0
_IN_VIEW = 1_100  # km/s to each side of the strongest line that a higher one can measure


@lru_cache(1)
def _observed() -> Spectra:
    lines = mocks.simulate(_SIGHTLINES, scenarios.SURVEY.name, MOCK_SEED)
    echelle: dict[str, Any] = {"pixel_kms": 12, "resolution_kms": 3, "gaps": False}
    return mocks.observe(lines, scenarios.SURVEY.name, _SNR, 1, lyman_lines=lyman.MOST, **echelle)


@lru_cache(1)
def _in_view() -> tuple[Spectra, tuple[float, float]]:
    """One sightline, and the stretch of it to show."""
    spectra = _observed()
    x, peaks = spectra.axis(), spectra.truth.max(axis=1)
    row = np.abs(np.log(peaks / 150)).argmin()
    centre = np.clip(x[spectra.truth[row].argmax()], _IN_VIEW, x[-1] - _IN_VIEW)
    return spectra[row], (centre - _IN_VIEW, centre + _IN_VIEW)


@lru_cache(1)
def measured() -> Array:
    """For each of `COUNTS`, in saturated pixels: the mean |Δ ln τ|, and the 68% band's coverage."""
    spectra, rows = _observed(), []
    saturated = spectra.truth > _SATURATED
    truth = spectra.truth[saturated]
    for count in COUNTS:
        pause()
        result = reconstruct(spectra.with_lyman_lines(count))
        low, high = (edge[saturated] for edge in result.band(0.68))
        error = np.abs(np.log(result.tau[saturated] / truth)).mean()
        rows.append((error, np.mean((low < truth) & (truth < high))))
    return np.transpose(rows)


class LymanSeries(Lesson):
    short = "Lyman series"
    title = "Seeing into a black trough"
    story = (
        "Hydrogen has more lines than Lyα. Lyβ is 6 times weaker, Lyγ 18 times, and so on, so a "
        "trough that is black in one still lets light through in a higher one. But those lines "
        "lie further to the blue, under the forest of nearer gas, which only ever darkens them. "
        "Each gives an upper limit on τ, and the tightest of several is close to the truth."
    )
    question = (
        "Add Lyβ and Lyγ, under their foregrounds. What happens to the error in black troughs?"
    )
    choices = ("It falls by over a third", "It stays about the same", "It grows")
    spoilers = ("error",)

    lines = param.Integer(
        1, bounds=(1, lyman.MOST), label="Lyman lines used", doc="Counting from Lyα."
    )

    def controls(self) -> list[Any]:
        return [slider(self.param.lines)]

    def sightline(self) -> list[Chart]:
        spectra, view = _in_view()
        result = reconstruct(spectra.with_lyman_lines(self.lines))
        tau = Sightline(spectra, [result], "km/s").tau(log=True)
        return [
            series.chart(spectra, result, "km/s", self.lines, xlim=view, height=190),
            without(tau, "saturated", "high", "truth:area", xlim=view, ylim=(0.1, 3e3), height=165),
        ]

    def findings(self) -> Findings:
        errors, covered = measured()
        here = self.lines - 1
        figures = {
            f"mean error in ln τ, where τ > {_SATURATED:g}": f"{errors[here]:.2f}",
            "of those are in the 68% band": f"{covered[here]:.0%}",
        }
        layers = {
            "error": line(COUNTS, errors, colour=style.BLUE, width=2.25),
            "now": points(self.lines, errors[here], colour=style.BLUE, width=2.25),
        }
        chart = Chart(
            layers, f"Over {_SIGHTLINES} echelle spectra at S/N {_SNR}", "Lyman lines used"
        )
        chart = replace(chart, ylabel="|Δ ln τ|", xlim=(0.5, 8.5), ylim=(0, 1.2 * errors[0]))
        answer = (
            f"It goes from {errors[0]:.2f} with Lyα alone to {errors[_ASKED - 1]:.2f} with "
            f"{_ASKED} lines, and to {errors[-1]:.2f} with all {lyman.MOST}. With Lyα alone the "
            "answer there is the prior's. With the others it is a measurement."
        )
        verdict = compared(errors[_ASKED - 1] / errors[0], margin=1.5)
        return Findings(figures, verdict, answer, [replace(chart, height=130, zoom=False)])
