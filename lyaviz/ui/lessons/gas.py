"""Lesson 1: density, temperature and redshift make τ and flux."""

from typing import Any

import numpy as np
import param

from lyaviz.mocks.cosmic_slice import cosmic_slice
from lyaviz.mocks.gas import DOPPLER
from lyaviz.physics import scenarios
from lyaviz.plot import style
from lyaviz.plot.chart import Chart, band, line, shading
from lyaviz.plot.figures import web
from lyaviz.ui.data.datasets import WEB_ROW
from lyaviz.ui.kit.widgets import slider
from lyaviz.ui.lessons.lesson import Findings, Lesson

_BLACK = 0.05
_AXIS = "distance (h⁻¹ Mpc)"


class GasToForest(Lesson):
    short = "Gas to forest"
    title = "From gas to forest"
    story = (
        "Quasar light crosses the cosmic web, seen here in a slice of a simulation, and "
        " each patch absorbs at its own redshifted "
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

    row = param.Integer(
        WEB_ROW,
        bounds=(0, 31),
        label="Sightline",
        doc="Move the quasar behind another part of the web.",
    )

    def controls(self) -> list[Any]:
        of = self.param
        return [slider(of.z, format="0.0"), slider(of.temperature, format="0,0"), slider(of.row)]

    def sightline(self) -> list[Chart]:
        lines = cosmic_slice(self.z, self.temperature)
        xlim, tau = (0, lines.box_mpc_h), lines.tau[self.row]
        x, flux = np.linspace(*xlim, len(tau)), np.exp(-tau)
        black = shading(x, flux < _BLACK, alpha=0.14, label="black in the spectrum")
        charts = [web.chart(lines, self.row, xlim, xlabel=_AXIS, height=140)]
        for label, values, colour, limits, height in (
            ("density ÷ mean", lines.fields["density"][self.row], style.BLUE, (0.06, 90), 108),
            ("optical depth τ", tau, style.PURPLE, (0.003, 600), 118),
            ("flux F", flux, style.GREEN, (0, 1.05), 148),
        ):
            layers = {
                "black": black,
                f"{label}:area": band(x, 0, values, colour=colour),
                label: line(x, values, colour=colour, width=2.25),
            }
            frame: dict[str, Any] = {"xlim": xlim, "ylim": limits, "logy": limits[0] > 0}
            charts.append(Chart(layers, "", _AXIS, label, height=height, **frame))
        return charts

    def findings(self) -> Findings:
        tau = cosmic_slice(self.z, self.temperature).tau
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
