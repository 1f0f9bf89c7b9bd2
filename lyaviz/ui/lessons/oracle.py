"""Lesson 5: one of the two curve fits reads the answer."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import param

from lyaviz.plot.chart import Chart
from lyaviz.plot.figures import statistics
from lyaviz.records import Reconstruction, Spectra
from lyaviz.ui.data.analysis import SHARED, Analysis
from lyaviz.ui.data.datasets import MOCK, Dataset, Setup
from lyaviz.ui.kit.widgets import slider
from lyaviz.ui.lessons.lesson import Findings, Lesson, along, compared, setup, without

METHODS = ("cnn", "curve-fit", "curve-fit-oracle")


class _Erased(Dataset):
    """The built-in mock, with its flux moved a `share` of the way to a featureless one."""

    def __init__(self, share: float) -> None:
        self._share = share

    def spectra(self, setup: Setup) -> Spectra:
        spectra = MOCK.spectra(setup)
        flux = spectra.flux + np.float32(self._share) * (spectra.flux.mean() - spectra.flux)
        return replace(spectra, flux=flux, clean_flux=None)


_erased = lru_cache(32)(_Erased)


def _setup(percent: int) -> Setup:
    return setup(dataset=_erased(percent / 100))


def _scatter(result: Reconstruction, spectra: Spectra) -> Chart:
    return statistics.scatter(result, spectra.truth)


class Oracle(Lesson):
    short = "Curve fits"
    title = "Reading the answer"
    story = (
        "The network falls short of high peaks, so Deep Forest multiplies its estimate by a "
        "fitted cubic wherever τ ≥ 2. But a cubic in what? Our curve fit uses the network's "
        "own estimate. The oracle fit, the paper's version, uses the pixel's true τ. A good test "
        "of any method is to take its data away."
    )
    question = "Erase the spectrum altogether. What happens to the oracle's error at τ ≥ 2?"
    choices = ("It falls", "It stays about the same", "It rises")

    erased = param.Integer(
        0,
        bounds=(0, 100),
        step=10,
        label="Spectrum erased (%)",
        doc="Move every pixel's flux towards the mean. At 100 it says nothing about τ.",
    )

    def controls(self) -> list[Any]:
        return [slider(self.param.erased)]

    def sightline(self) -> list[Chart]:
        one = along(Analysis(_setup(self.erased)), *METHODS)
        return [without(one.observed(), "saturated"), without(one.tau(), "saturated")]

    def findings(self) -> Findings:
        now = _setup(self.erased).sample
        scatters = SHARED.measure(_scatter, now, METHODS)
        errors, whole, blank = (
            SHARED.scores(each, METHODS).rmse_high for each in (now, _setup(0), _setup(100))
        )
        cnn, honest, oracle = METHODS
        answer = (
            f"With the spectrum erased, the oracle's RMSE goes from {whole[oracle]:.2f} to "
            f"{blank[oracle]:.2f}, and the network's from {whole[cnn]:.2f} to {blank[cnn]:.2f}. "
            "The cubic hands back the τ that it was given, which no observer has. On the whole "
            f"spectrum, the fit without it scores {whole[honest]:.2f}."
        )
        figures = {f"RMSE at τ ≥ 2 · {statistics.name_of(name)}": f"{errors[name]:.2f}"
                   for name in METHODS}  # fmt: skip
        verdict = compared(blank[oracle] / whole[oracle])
        return Findings(
            figures, verdict, answer, [replace(c, height=180) for c in scatters.values()]
        )
