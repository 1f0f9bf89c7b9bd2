"""Controls that answer what was inferred of a raw spectrum: its redshift, and each absorber."""

from functools import partial
from typing import Any

import panel as pn

from lyaviz.preparation.redshift import WrongRedshift
from lyaviz.records.masking import Absorber
from lyaviz.ui.explorer.panels import View
from lyaviz.ui.kit.background import attempt
from lyaviz.ui.kit.layout import column
from lyaviz.ui.kit.widgets import button, control, helped


class RedshiftOffer(View):
    """Shown when the spectrum contradicts its redshift: take the one that fits, or insist."""

    def build(self) -> pn.Column:
        self._fits = 0.0
        self.take = button("", self._take, "The emission lines and the forest's edge fit this one.")
        self.take.color = "primary"
        self.insist = control(pn.widgets.Checkbox, self.state.param.keep_redshift)
        self.state.param.watch(self._refresh, "changed", precedence=2)
        self._refresh()
        return column(self.take, self.insist)

    def _refresh(self, *_: Any) -> None:
        problem = attempt(lambda: self.state.spectra)
        if isinstance(problem, WrongRedshift):
            self._fits, self.take.label = problem.fits, f"Use z = {problem.fits:g}"
        self.take.visible = isinstance(problem, WrongRedshift)
        self.insist.visible = self.take.visible or self.state.keep_redshift

    def _take(self) -> None:
        self.state.z_qso = self._fits


class AbsorberList(View):
    """A box for each absorber in view, ticked if it is masked."""

    def build(self) -> pn.Column:
        self.boxes, self._listed = column(), tuple[Absorber, ...]()
        self.state.param.watch(self._refresh, "changed", precedence=2)
        self._refresh()
        return self.boxes

    def _refresh(self, *_: Any) -> None:
        spectra = attempt(lambda: self.state.spectra)
        if isinstance(spectra, Exception) or not spectra.facts:
            found: tuple[Absorber, ...] = ()
        else:
            found = spectra.facts[0].absorbers
        if found != self._listed:
            self._listed, self.boxes.objects = found, [self._box(each) for each in found]

    def _box(self, absorber: Absorber) -> pn.widgets.Checkbox:
        words = (
            f"log N = {absorber.log_n:.2f} ± {absorber.log_n_error:.2f}. "
            "Tick it to mask it as a damped absorber, or clear it to keep it as forest."
        )
        label = f"{absorber.wavelength:.0f} Å: damped at {absorber.probability:.0%}"
        box = pn.widgets.Checkbox(
            label=label, value=absorber.masked, **helped(words, margin=(1, 6, 1, 22))
        )
        box.param.watch(partial(self._decide, round(absorber.wavelength)), "value")
        return box

    def _decide(self, wavelength: int, event: Any) -> None:
        accepted, rejected = (
            [at for at in listed if abs(at - wavelength) > 20]
            for listed in (self.state.accept_absorbers, self.state.reject_absorbers)
        )
        (accepted if event.new else rejected).append(wavelength)
        self.state.param.update(accept_absorbers=accepted, reject_absorbers=rejected)
