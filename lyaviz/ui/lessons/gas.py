"""Lesson 1: density, temperature and redshift make τ and flux."""

from functools import lru_cache
from typing import Any

import numpy as np
import param

from lyaviz.mocks.gas import CELL_KMS, DOPPLER, Gas, gas
from lyaviz.physics import scenarios
from lyaviz.plot import style
from lyaviz.plot.chart import Chart, band, line, shading
from lyaviz.ui.kit.widgets import slider
from lyaviz.ui.lessons.lesson import Findings, Lesson

_CELLS, _SIGHTLINES, _ROW = 512, 256, 27
_BLACK = 0.05


@lru_cache(8)
def _gas(z: float, temperature: float) -> Gas:
    return gas(_SIGHTLINES, z, cells=_CELLS, temperature=temperature)


class GasToForest(Lesson):
    short = "Gas to forest"
    title = "From gas to forest"
    story = (
        "Quasar light crosses a web of hydrogen, and each patch absorbs at its own redshifted "
        "wavelength. The optical depth τ grows nearly as density squared. Gas motion shifts it "
        "and heat blurs it. We see only the flux, F\u00a0=\u00a0exp(−τ), here scaled to the "
        "mean flux measured at each redshift."
    )
    question = "Some pixels are black, with F below 5%. How much of a sightline's τ is in them?"
    choices = ("Under a third", "Between one and two thirds", "Over two thirds")

    z = param.Number(
        3.0,
        bounds=scenarios.SURVEY.medium.z_range,
        step=0.1,
        label="Redshift",
        doc="Earlier gas is denser and more neutral, though less clumped.",
    )
    temperature = param.Integer(
        12_000,
        bounds=(2_000, 40_000),
        step=2_000,
        label="Temperature at mean density (K)",
        doc="Hotter atoms move faster, so each patch absorbs over a wider range of velocity.",
    )

    def controls(self) -> list[Any]:
        return [slider(self.param.z, format="0.0"), slider(self.param.temperature, format="0,0")]

    def sightline(self) -> list[Chart]:
        found, x = _gas(self.z, self.temperature), np.arange(_CELLS) * CELL_KMS
        flux = np.exp(-found.tau[_ROW])
        black = shading(x, flux < _BLACK, alpha=0.14, label="black in the spectrum")
        charts = []
        for label, values, colour, limits, height in (
            ("density ÷ mean", found.density[_ROW], style.BLUE, (0.06, 90), 130),
            ("T (1000 K)", found.temperature[_ROW] / 1000, style.VERMILION, (0.7, 130), 110),
            ("optical depth τ", found.tau[_ROW], style.PURPLE, (0.003, 600), 140),
            ("flux F", flux, style.GREEN, (0, 1.05), 175),
        ):
            layers = {
                "black": black,
                f"{label}:area": band(x, 0, values, colour=colour),
                label: line(x, values, colour=colour, width=2.25),
            }
            frame: dict[str, Any] = {"xlim": (0, x[-1]), "ylim": limits, "logy": limits[0] > 0}
            charts.append(Chart(layers, "", "velocity (km/s)", label, height=height, **frame))
        return charts

    def findings(self) -> Findings:
        tau = _gas(self.z, self.temperature).tau
        flux = np.exp(-tau)
        black = flux < _BLACK
        # A sum over all sightlines would be that of their one densest absorber.
        share = float(np.median(tau.sum(axis=1, where=black) / tau.sum(axis=1)))
        middle, top = np.quantile(tau[black], [0.5, 0.9])
        figures = {
            "mean flux": f"{flux.mean():.2f}",
            "of pixels are black": f"{black.mean():.0%}",
            "thermal width b": f"{DOPPLER * np.sqrt(self.temperature):.0f} km/s",
        }
        answer = (
            f"At z = {self.z:.1f}, {black.mean():.0%} of pixels are black, and they hold "
            f"{share:.0%} of a typical sightline's τ. Half of them have τ above {middle:.0f} and "
            f"a tenth above {top:.0f}, yet they all look alike."
        )
        return Findings(figures, min(int(3 * share), 2), answer)
