"""Lesson 3: smoothing trades variance for bias."""

from functools import lru_cache
from typing import Any

import numpy as np
import param

from lyaviz import mocks, physics
from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.methods import METHODS
from lyaviz.plot import style
from lyaviz.plot.chart import Chart, band, line, points, rule
from lyaviz.records import Spectra
from lyaviz.ui.data.datasets import MOCK
from lyaviz.ui.kit.background import pause
from lyaviz.ui.kit.widgets import ladder_slider
from lyaviz.ui.lessons.lesson import ROW, SNR_RUNGS, Findings, Lesson, compared, setup

WIDTHS = (0, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16)
_DRAWS = 8
_FAINTEST = 0.02
_CLEAN, _NOISY = 20, 2  # the two S/N of the question
_COLOUR = METHODS["smoothed-log"].colour


def _repeated(rows: Any, snr: float) -> Spectra:
    """The mock's sightlines `rows`, each observed `_DRAWS` times."""
    return mocks.observe(MOCK.lines(setup().sample)[np.tile(rows, _DRAWS)], snr=snr)


def _draws(spectra: Spectra, width: float) -> Array:
    """(draws, pixels). The smoothed log's splines would add wild errors of their own."""
    return -np.log(np.maximum(grid.smooth(spectra.flux, width), _FAINTEST)).reshape(_DRAWS, -1)


@lru_cache(32)
def errors(snr: float) -> Array:
    """Rows of rms bias, scatter and total error at each of `WIDTHS`, where τ is not saturated."""
    spectra = _repeated(np.arange(0, 256, 17), snr)
    truth = spectra.truth.reshape(_DRAWS, -1)[0]
    low, squares = truth < physics.HIGH_TAU, []
    for width in WIDTHS:
        pause()
        misses = (_draws(spectra, width) - truth)[:, low]
        total, variance = np.mean(misses**2), misses.var(axis=0, ddof=1).mean()
        squares.append((max(total - variance, 0), variance, total))
    return np.sqrt(squares).T


def _best(snr: float) -> float:
    return WIDTHS[errors(snr)[2].argmin()]


class Smoothing(Lesson):
    short = "Smoothing"
    title = "Bias against variance"
    story = (
        "Average neighbouring pixels before taking the logarithm, and noise cancels. Here one "
        f"sightline is observed {_DRAWS} times. The spread of the curves is the scatter. What "
        "they all get wrong together is the bias: smoothing also blurs real peaks, and lets "
        f"light leak into troughs. Flux below {_FAINTEST} is read as {_FAINTEST}."
    )
    question = f"The S/N falls from {_CLEAN} to {_NOISY}. What happens to the best smoothing width?"
    choices = ("It shrinks", "It stays about the same", "It grows")

    width = param.Number(
        2,
        bounds=(0, WIDTHS[-1]),
        label="Smoothing width (pixels)",
        doc="The σ of the Gaussian applied to the flux. The true τ does not change with it.",
    )
    snr = param.Number(5, bounds=(1, 50), label="S/N", doc="Signal over noise in each pixel.")

    def controls(self) -> list[Any]:
        return [ladder_slider(self.param.width, WIDTHS), ladder_slider(self.param.snr, SNR_RUNGS)]

    def sightline(self) -> list[Chart]:
        spectra = _repeated(ROW, self.snr)
        x, truth, draws = spectra.axis("Mpc/h"), spectra.truth[0], _draws(spectra, self.width)
        apart = (np.append(curves, np.full((_DRAWS, 1), np.nan), 1).ravel() for curves in
                 np.broadcast_arrays(x, draws))  # fmt: skip
        layers = {
            "truth:area": band(x, 0, truth),
            "draws": line(*apart, colour=_COLOUR, width=1, alpha=0.7, label=f"{_DRAWS} estimates"),
            "truth": line(x, truth, width=2.5, label="true τ"),
            "mean": line(x, draws.mean(axis=0), colour=style.VERMILION, label="their mean"),
        }
        labels = "distance (h⁻¹ Mpc)", "optical depth τ"
        return [Chart(layers, "", *labels, (x[55], x[-1]), (-0.5, 5), height=300)]

    def findings(self) -> Findings:
        curves = errors(self.snr)
        here = [float(np.interp(self.width, WIDTHS, curve)) for curve in curves]
        names, colours = ("bias", "scatter", "total error"), (style.VERMILION, _COLOUR, style.BLUE)
        layers = {"now": rule(x=self.width, width=1.5)}
        for name, curve, value, colour in zip(names, curves, here, colours, strict=True):
            layers[name] = line(WIDTHS, curve, colour=colour, width=2.25, label=name)
            layers[f"{name}:now"] = points(self.width, value, colour=colour, width=2.25)
        chart = Chart(
            layers, f"Where τ < {physics.HIGH_TAU:g}", "smoothing width (pixels)", "rms error in τ",
            (0, WIDTHS[-1]), (0, 1.08 * curves[2].max()), height=230, zoom=False,
        )  # fmt: skip
        clean, noisy = _best(_CLEAN), _best(_NOISY)
        answer = (
            f"The total error is least at a width of {clean:g} at S/N {_CLEAN}, and {noisy:g} at "
            f"S/N {_NOISY}. The best width is where one more step would add as much squared bias "
            "as it removes variance, and the variance grows with the noise."
        )
        figures = {name: f"{value:.3f}" for name, value in zip(names, here, strict=True)}
        return Findings(figures, compared((noisy + 0.1) / (clean + 0.1)), answer, [chart])
