"""Lesson 2: saturation and noise defeat −ln F."""

from dataclasses import replace
from typing import Any

import numpy as np
import param

from lyaviz.methods import METHODS
from lyaviz.physics import scenarios
from lyaviz.plot.chart import Chart, band, line, points, rule
from lyaviz.plot.figures import statistics
from lyaviz.plot.style import VERMILION
from lyaviz.records import Reconstruction, Spectra
from lyaviz.ui.data.analysis import SHARED, Analysis
from lyaviz.ui.kit.widgets import ladder_slider
from lyaviz.ui.lessons.lesson import SNR_RUNGS, Findings, Lesson, along, setup, without

_SIGNAL = scenarios.PAPER_TABLES.signal
_SHORT, _LONG = 5, 50  # the two S/N of the question


def _reach(spectra: Spectra) -> float:
    """The τ whose flux equals the noise."""
    return float(-np.log(spectra.noise[0, 0]))


def _measured(result: Reconstruction, spectra: Spectra) -> tuple[Chart, float, float]:
    """(scatter, the share of flux that is not positive, the share of τ beyond reach)."""
    negative, beyond = np.mean(spectra.flux <= 0), np.mean(spectra.truth > _reach(spectra))
    return statistics.scatter(result, spectra.truth), float(negative), float(beyond)


class Saturation(Lesson):
    short = "Saturation"
    title = "Why −ln F fails"
    story = (
        "If F = exp(−τ), then τ = −ln F, and without noise that is the end of it. But each step "
        "in τ leaves less light to measure. Once the flux sinks into the noise, every larger τ "
        "looks the same, and some fluxes come out negative and have no logarithm at all. "
        f"The noise is {_SIGNAL} ÷ S/N, since the typical flux, the signal, is {_SIGNAL}."
    )
    question = (
        f"Observing 100 times longer takes the S/N from {_SHORT} to {_LONG}. How much further in "
        "τ can you then see?"
    )
    choices = ("Ten times as far", "About twice as far", "No further")

    snr = param.Number(
        5, bounds=(1, 50), label="S/N", doc="Signal over noise. The noise draw stays the same."
    )

    def controls(self) -> list[Any]:
        return [ladder_slider(self.param.snr, SNR_RUNGS)]

    def sightline(self) -> list[Chart]:
        one = along(Analysis(setup(snr=self.snr)), "log")
        tau = without(one.tau(), "saturated", "high")
        limit = rule(y=_reach(one.spectra), colour=VERMILION, width=2, label="flux = noise")
        return [
            without(one.observed(), "saturated", height=110),
            replace(tau, layers={**tau.layers, "reach": limit}),
        ]

    def findings(self) -> Findings:
        def measured(snr: float) -> tuple[Chart, float, float]:
            return SHARED.measure(_measured, setup(snr=snr).sample, ["log"])["log"]

        spectra, *asked = (Analysis(setup(snr=snr)).spectra for snr in (self.snr, _SHORT, _LONG))
        scatter, negative, beyond = measured(self.snr)
        figures = {
            "τ at which flux = noise": f"{_reach(spectra):.1f}",
            "of pixels lie beyond it": f"{beyond:.1%}",
            "of fluxes are negative": f"{negative:.1%}",
        }
        short, long = map(_reach, asked)
        answer = (
            f"The flux meets the noise at τ = ln(1 / noise) = ln(S/N ÷ {_SIGNAL}), which moves "
            f"from {short:.1f} to {long:.1f}. "
            f"Each tenfold gain in S/N adds only {long - short:.1f}. Even at S/N "
            f"{_LONG}, {measured(_LONG)[2]:.1%} of the pixels are out of reach."
        )
        verdict = int(np.abs(np.log(long / short / np.array([10, 2, 1]))).argmin())
        scatter = replace(scatter, title="−ln F against the truth")
        return Findings(figures, verdict, answer, [_transmission(spectra), scatter])


def _transmission(spectra: Spectra) -> Chart:
    tau, noise = np.linspace(0, 8, 81), spectra.noise[0, 0]
    flux, colour = np.exp(-tau), METHODS["log"].colour
    layers = {
        "noise": band(tau, flux - noise, flux + noise),
        "pixels": points(spectra.truth[0], spectra.flux[0], colour=colour, alpha=0.5, width=1),
        "curve": line(tau, flux),
        "zero": rule(y=0),
        "limit": rule(x=_reach(spectra), colour=VERMILION, width=2),
    }
    limits = (0, 8), (-0.4, 1.1)
    title = "F = exp(−τ) ± noise"
    return Chart(layers, title, "true τ", "flux", *limits, height=statistics.HEIGHT, zoom=False)
