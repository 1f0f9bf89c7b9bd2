"""Charts along one sightline. A method's layers are named after it: "cnn", "posterior:68"."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lyaviz import metrics, physics
from lyaviz._utils.checks import Array
from lyaviz.plot.chart import Chart, Layer, Limits, band, line, padded, rule, shading
from lyaviz.plot.style import FAINT, INK, ORANGE, PURPLE, colour_of, label_of, name_of
from lyaviz.records import Reconstruction, Spectra
from lyaviz.records.distribution import Sampler

UNITS = {"Mpc/h": "h⁻¹ Mpc", "km/s": "km/s", "Angstrom": "Å", "z": "redshift"}
DRAWS = 3
SATURATED_FLUX = np.exp(-physics.HIGH_TAU)
AXES = {
    "Mpc/h": "distance (h⁻¹ Mpc)",
    "km/s": "velocity (km/s)",
    "Angstrom": "wavelength (Å)",
    "z": "redshift of the absorbing gas",
}


class Sightline:
    """Makes the charts of a batch of one. `shared` holds further arguments for each `Chart`."""

    def __init__(
        self, spectra: Spectra, results: Sequence[Reconstruction], unit: str, **shared: Any
    ) -> None:
        self.spectra, self.results = spectra, results
        self.x = spectra.axis(unit)
        self.mask = spectra.mask[0]
        self.flux = np.where(self.mask, np.nan, spectra.flux[0])
        self.denoiser = next((result for result in results if result.flux is not None), None)
        seen = self.x[~self.mask]
        self._shared = {
            "xlabel": AXES[unit],
            "xlim": padded(seen, margin=0),
            "readout": True,
            **shared,
        }

    def stack(self, log: bool = False, draw: int | None = None, field: str = "tau") -> list[Chart]:
        """Flux, τ or another field, and either the error or, without a truth, the residuals."""
        if field != "tau":
            last = self.error(field) if field in self.spectra.truths else self.residuals()
            return [self.observed(), self.field(field, log), last]
        last = self.residuals() if self.spectra.truth is None else self.error()
        return [self.observed(), self.tau(log, draw), last]

    def observed(self) -> Chart:
        layers = {"flux": line(self.x, self.flux, colour=FAINT, width=1, label="observed flux")}
        if self.spectra.clean_flux is not None:
            layers["clean"] = line(self.x, self.spectra.clean_flux[0], label="noise-free flux")
        if result := self.denoiser:
            label = f"denoised flux ({result.note})" if result.note else "denoised flux"
            layers[f"{result.method}:flux"] = self._curve(result, result.flux[0], label)
        room = 0.4  # Fixed for a mock, so that a change of S/N shows as one.
        if self.spectra.truth is None:
            room = max(room, 2.5 * float(np.median(self.spectra.noise[0][~self.mask])))
        return self._chart(layers, ylabel="flux", ylim=(-room, 1 + room), height=130)

    def tau(self, log: bool = False, draw: int | None = None) -> Chart:
        """With `draw`, the seed of a few joint draws to show."""
        layers = {}
        if (truth := self.spectra.truth) is not None:
            layers["truth:area"] = band(self.x, 0, truth[0], alpha=0.2)
        for result in self.results:
            layers |= self._bands(result, "tau")
            if draw is not None and isinstance(result.distribution, Sampler):
                for number, curve in enumerate(result.sample(DRAWS, draw)[:, 0]):
                    label = "" if number else "possible τ"
                    style = {"colour": colour_of(result.method), "width": 1, "label": label}
                    layers[f"{result.method}:draw{number}"] = line(self.x, curve, **style)
        layers["high"] = rule(y=physics.HIGH_TAU, label=f"τ = {physics.HIGH_TAU:g}")
        if truth is not None:
            layers["truth"] = line(self.x, truth[0], width=2.5, label="true τ")
        for result in self.results:
            layers[result.method] = self._curve(result, result.tau[0], label_of(result))
        limits = self._tau_limits(log)
        return self._chart(layers, ylabel="optical depth τ", ylim=limits, logy=log, height=172)

    def field(self, name: str, log: bool = False) -> Chart:
        """A field besides τ, such as "density", by each method that estimates it."""
        able, layers = self._estimating(name), dict[str, Layer]()
        for result in able:
            layers |= self._bands(result, name)
        curves = [result.fields[name].median for result in able]
        if (truth := self.spectra.truths.get(name)) is not None:
            layers["truth"], curves = (
                line(self.x, truth[0], width=2.5, label=f"true {name}"),
                [truth],
            )
        for result in able:
            layers[result.method] = self._curve(
                result, result.fields[name].median[0], label_of(result)
            )
        low, high = np.nanmin(curves), np.nanmax(curves)
        limits = (max(low, 1e-3 * high) / 2, 3 * high) if log else (0, 1.4 * high)
        label = "density ÷ mean" if name == "density" else name
        return self._chart(layers, ylabel=label, ylim=limits, logy=log, height=172)

    def error(self, field: str = "tau") -> Chart:
        layers = {"zero": rule(y=0)}
        for result in self._estimating(field):
            estimate, truth = result.estimates[field].median, self.spectra.truths[field]
            difference = metrics.fractional_difference(replace(result, tau=estimate), truth)[0]
            layers[f"{result.method}:error"] = self._curve(result, difference, label_of(result), 1)
        return self._chart(
            layers,
            ylabel="Δτ / τ" if field == "tau" else "relative error",
            ylim=(-1.15, 1.15),
            height=132,
        )

    def residuals(self) -> Chart:
        layers = {"zero": rule(y=[-2, 0, 2])}
        if result := self.denoiser:
            label = "(observed − denoised flux) / noise"
            pulls = residuals(self.spectra, result)[0]
            layers[f"{result.method}:residual"] = self._curve(result, pulls, label, 1)
        return self._chart(
            layers, ylabel="residual/noise", ylim=(-4.5, 4.5), height=132, legend=False
        )

    def influence(self, gradients: Mapping[str, Array], pixel: int, height: int = 215) -> Chart:
        """dτ(pixel)/dF along the sightline, for the method of each of the results."""
        layers = {"zero": rule(y=0), "pixel": self.marker(self.x[pixel])}
        for result in self.results:
            layers[result.method] = self._curve(result, gradients[result.method], label_of(result))
        return self._chart(layers, ylabel=f"∂τ({pixel}) / ∂F", height=height)

    @staticmethod
    def marker(x: float) -> Layer:
        return rule(x=x, colour=INK, width=1.5, dashed=False)

    def _estimating(self, field: str) -> list[Reconstruction]:
        return [result for result in self.results if field in result.estimates]

    def _bands(self, result: Reconstruction, field: str) -> dict[str, Layer]:
        estimate, layers = result.estimates[field], {}
        for level, alpha in ((95, 0.14), (68, 0.26)) if estimate.distribution is not None else ():
            low, high = estimate.band(level / 100)
            style = {"colour": colour_of(result.method), "alpha": alpha, "label": f"{level}% band"}
            layers[f"{result.method}:{level}"] = band(self.x, low[0], high[0], **style)
        return layers

    def _curve(self, result: Reconstruction, y: Array, label: str, width: float = 1.75) -> Layer:
        # Unsmoothed curves are drawn thin, which also keeps them quick to paint.
        width, alpha = (1, 0.55) if result.method == "log" else (width, 1)
        if result.method == "cnn":  # The curve fits are drawn over it, and equal it below τ = 2.
            width += 1.75
        brief = name_of(result.method) if label == label_of(result) else ""
        return line(
            self.x,
            y,
            colour=colour_of(result.method),
            label=label,
            brief=brief,
            width=width,
            alpha=alpha,
        )

    def _chart(self, layers: dict[str, Layer], **options: Any) -> Chart:
        best = self.spectra.clean_flux
        if best is None:
            best = self.denoiser.flux if self.denoiser else self.spectra.flux
        dark = (best[0] < SATURATED_FLUX) & ~self.mask
        under = {"saturated": shading(self.x, dark, alpha=0.1, label="saturated")}
        if self.denoiser and np.any(self.spectra.metal_odds):
            under |= metal_shading(self.x, self.denoiser)
        if self.mask.any():
            under["masked"] = shading(self.x, self.mask, colour=PURPLE, alpha=0.2, label="masked")
        return Chart(under | layers, **{**options, **self._shared})

    def _tau_limits(self, log: bool) -> Limits:
        """They follow the truth alone where there is one, and so hold still as S/N changes."""
        known = self.spectra.truth
        curves = [result.tau for result in self.results] if known is None else [known]
        top = max([3, *(float(np.nanmax(curve)) for curve in curves)])
        if log:
            bottom = 0.02 if known is None else np.clip(known.min() / 2, 1e-3, 0.08)
            return float(bottom), 3 * min(top, 100 if self.spectra.series is None else 10_000)
        top = 1.3 * min(top, 15)  # One dense absorber must not flatten everything else.
        return -0.03 * top, top


def metal_shading(x: Array, result: Reconstruction) -> dict[str, Layer]:
    flagged = result.is_metal[0]
    label = "metal line" if flagged.any() else ""
    return {"metal": shading(x, flagged, colour=ORANGE, alpha=0.35, label=label)}


def residuals(spectra: Spectra, result: Reconstruction) -> Array:
    """(observed − denoised flux) / noise, which is NaN where there is no measurement."""
    measured = ~spectra.mask & (spectra.noise > 0)
    return (spectra.flux - result.flux) / np.where(measured, spectra.noise, np.nan)
