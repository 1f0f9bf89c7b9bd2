"""Lesson 9: a telescope's time can buy more sightlines, or cleaner ones."""

from dataclasses import replace
from typing import Any

import numpy as np
import param

from lyaviz.mocks import field
from lyaviz.plot import style
from lyaviz.plot.chart import Chart, line, points
from lyaviz.plot.figures import maps
from lyaviz.plot.figures.along import Sightline
from lyaviz.ui.data import surveys
from lyaviz.ui.kit.widgets import ladder_slider
from lyaviz.ui.lessons.lesson import Findings, Lesson

COUNTS = (64, 128, 256, 512, 1024, 2048)
_ASKED, _SNR, _SMOOTHING = 256, 3.0, 3.0
_SIDE = 64  # h⁻¹ Mpc


def _plan(count: float) -> tuple[float, float]:
    """(the spacing, the S/N). The time on each quasar goes as 1/`count`, and S/N as its root."""
    return _SIDE / count**0.5, _SNR * (_ASKED / count) ** 0.5


def _survey(count: float) -> surveys.Survey:
    return surveys.simulated(*_plan(count), _SMOOTHING, 0)


class Mapping(Lesson):
    short = "Mapping"
    title = "More quasars, or longer exposures?"
    story = (
        "Many sightlines side by side make a 3D map: red is dense gas, and blue is empty. Your "
        "time on the telescope is fixed. Observe four times as many quasars, and each gets half "
        "the S/N. Here all are equally bright; in a real survey, the extra ones are fainter."
    )
    question = f"You can observe {_ASKED} quasars at S/N {_SNR:g}. Which gives the truest map?"
    choices = (
        "A quarter as many, twice as clean",
        "Just those",
        "Four times as many, twice as noisy",
    )
    spoilers = ("all",)

    count = param.Number(
        float(_ASKED),
        bounds=(COUNTS[0], COUNTS[-1]),
        label="Quasars",
        doc=f"In a field {_SIDE} h⁻¹ Mpc wide. The more there are, the less time each gets.",
    )

    def controls(self) -> list[Any]:
        return [ladder_slider(self.param.count, COUNTS)]

    def sightline(self) -> list[Chart]:
        one = Sightline(field.survey(*_plan(self.count))[0], [], "Mpc/h").observed()
        return [replace(one, title="One of your spectra", ylim=(-1.5, 3), height=190)]

    def findings(self) -> Findings:
        count = self.count
        survey, scores = _survey(count), {each: _survey(each).correlation or 0 for each in COUNTS}
        plane = maps.Plane(survey.layout.axes, True, _SIDE // 2)
        marks, look = maps.sightlines(survey.ends, plane, 1), {"height": 215}
        layers = {
            "all": line(COUNTS, list(scores.values()), colour=style.BLUE, width=2.25),
            "now": points(count, survey.correlation or 0, colour=style.BLUE, width=2.5),
        }
        ticks = {float(each): str(each) for each in COUNTS[::2]}
        charts = [
            maps.contrast(
                np.asarray(survey.truth), plane, survey.full, {}, title="The true web", **look
            ),
            maps.contrast(survey.delta_flux, plane, survey.full, marks, title="Your map", **look),
            Chart(
                layers,
                "For the same total time",
                "quasars",
                "correlation",
                xlim=(COUNTS[0] / 1.2, COUNTS[-1] * 1.2),
                ylim=(0.4, 1),
                logx=True,
                xticks=ticks,
                zoom=False,
                height=215,
            ),
        ]
        figures = {
            "S/N of each": f"{survey.spectra.snr[0]:.1f}",
            "h⁻¹ Mpc between them": f"{_SIDE / count**0.5:.1f}",
            "correlation with the truth": f"{survey.correlation:.2f}",
        }
        few, asked, many = options = [scores[each] for each in (_ASKED // 4, _ASKED, _ASKED * 4)]
        answer = (
            f"The correlation is {few:.2f}, {asked:.2f} and {many:.2f}. Noise averages away along "
            "a sightline and between neighbours, but no exposure shows the gas in a gap. The gain "
            "levels off once the sightlines are closer than the map's smoothing."
        )
        return Findings(figures, int(np.argmax(options)), answer, charts)
