"""Lesson 7: a histogram of estimates misses the tails, and unfolding brings them back."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import param

from lyaviz._utils.checks import Array
from lyaviz.analysis import comparison
from lyaviz.plot.figures.unfolding import estimate_charts
from lyaviz.ui.kit.background import pause
from lyaviz.ui.kit.widgets import slider
from lyaviz.ui.lessons.lesson import Findings, Lesson, compared
from lyaviz.unfolding import Unfolded, emd

_ITERATIONS, _SIGHTLINES = 20, 300
_TAIL = 10  # The tail begins at the first bin edge above this τ.


@lru_cache(16)
def _unfolded(power: float) -> tuple[Unfolded, Array, Array]:
    """(IBU's result, the truth, the naive histogram)."""
    problem, truth = comparison.forest_case(0, _SIGHTLINES, power=power, mock=2 * _SIGHTLINES)
    pause()
    return problem.unfold("ibu", iterations=_ITERATIONS, replicas=60), truth, problem.naive()


class Distributions(Lesson):
    short = "Unfolding"
    title = "From pixels to distributions"
    story = (
        "Often we want to know only how many pixels have each τ. The naive way is to make a "
        "histogram of the network's estimates. Unfolding instead learns from a mock how true τ "
        "scatters into estimates, and undoes that. Iterative Bayesian unfolding (IBU) starts at "
        "the mock's own histogram and lets the data correct it."
    )
    question = "IBU starts from the wrong shape. How does it end, beside the naive histogram?"
    choices = ("Closer to the truth", "About as close", "Further from it")

    iteration = param.Integer(
        0,
        bounds=(0, _ITERATIONS),
        label="Iterations",
        doc="At 0 the estimate is the mock's histogram. Later ones have less bias and more noise.",
    )
    power = param.Number(
        1.2,
        bounds=(1, 1.4),
        step=0.1,
        label="True τ = (mock's τ) to the power",
        doc="Above 1, the true distribution is wider than the mock's. IBU is not told this.",
    )

    def controls(self) -> list[Any]:
        return [slider(self.param.iteration), slider(self.param.power, format="0.0")]

    def findings(self) -> Findings:
        result, truth, naive = _unfolded(round(self.power, 3))
        edges, distances, missed = result.edges, emd(result.history, truth), emd(naive, truth)
        upper, ratio = estimate_charts(
            result, truth, naive, edges, self.iteration, "smoothed τ", "share of pixels"
        )
        figures = {
            "naive: distance to the truth (bins)": f"{missed:.3f}",
            f"IBU at iteration {self.iteration}: distance": f"{distances[self.iteration]:.3f}",
        }
        first = np.searchsorted(edges, _TAIL)
        true, counted, found = (np.nansum(v[first:]) for v in (truth, naive, result.estimate))
        answer = (
            f"After {result.iterations} iterations its distance is {distances[-1]:.3f}, against "
            f"{missed:.3f}. Of the pixels from τ = {edges[first]:.0f} to {edges[-1]:.0f}, it finds "
            f"{found / true:.0%} and the naive histogram {counted / true:.0%}. The best estimate "
            "for each pixel leans towards typical τ."
        )
        charts = [replace(upper, height=340), replace(ratio, height=210)]
        return Findings(figures, compared(distances[-1] / missed), answer, [charts])
