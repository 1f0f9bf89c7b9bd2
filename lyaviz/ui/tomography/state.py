"""What one visitor of the map has chosen, and the map that follows from it."""

from functools import partial
from typing import Any

import param

from lyaviz.maps import Map
from lyaviz.plot.figures.maps import Plane, fullest
from lyaviz.records import Spectra
from lyaviz.ui.data import surveys
from lyaviz.ui.data.surveys import Survey
from lyaviz.ui.kit.background import Latest, reason

_COMPUTED = ["spacing", "snr", "smoothing", "seed"]
SETTINGS = [*_COMPUTED, "view", "depth", "sightline"]


class MapState(param.Parameterized):
    spacing = param.Number(
        2.4,
        bounds=(1.5, 8),
        step=0.1,
        label="Sightline spacing (h⁻¹ Mpc)",
        doc="The mean distance between quasars. The densest surveys reach about 2.4.",
    )
    snr = param.Number(3.0, bounds=(0.3, 30), label="S/N", doc="Signal over noise, in 69 km/s.")
    smoothing = param.Number(
        2.0,
        bounds=(1.5, 100),
        label="Smoothing (h⁻¹ Mpc)",
        doc="The Gaussian σ of the map, and of the truth beside it. A smoother map is a surer one.",
    )
    seed = param.Integer(0, bounds=(0, 2**31), doc="Put the quasars elsewhere, with new noise.")
    view: Any = param.Selector(
        objects={"Across sightlines": "across", "Along them": "along"},
        doc="Look down the sightlines, each of which is then a dot, or at them from the side.",
    )
    depth = param.Number(
        50, bounds=(0, 100), step=2, label="Slice (%)", doc="Sweep the slice through the map."
    )
    sightline = param.Integer(None, bounds=(0, None), doc="Whose spectrum to show. Click on one.")
    spectra = param.Parameter(doc="Your own `Spectra`, in place of the simulated survey.")
    message = param.String(doc="Why the last link could not be used.")
    problem = param.String(doc="Why there is no map.")
    busy = param.Boolean(doc="Whether what is shown is behind the settings.")
    shown = param.Parameter(doc="The latest `Survey` to arrive.")

    def __init__(self, spectra: Spectra | None = None, **settings: Any) -> None:
        if unknown := set(settings) - set(SETTINGS):
            raise ValueError(f"unknown setting {min(unknown)!r}: choose from {', '.join(SETTINGS)}")
        super().__init__(spectra=spectra, **settings)
        self._latest, self._suit_smoothing = Latest(self._receive), "smoothing" not in settings
        self.param.watch(self._ask, [*_COMPUTED, "spectra"])
        self._ask()

    def _ask(self, *events: Any) -> None:
        """New spectra start at the smoothing that their spacing suits."""
        if changed := {event.name for event in events}:
            self._suit_smoothing = "smoothing" not in changed
        if changed == {"smoothing"} and self.shown and self._is_shown():
            self._latest.cancel()
            self.busy = False
            return
        self.busy = True
        self._latest.request(self._job())

    def _is_shown(self) -> bool:
        return self.shown.spectra is self.spectra and self.shown.layout.smoothing == self.smoothing

    def _job(self) -> Any:
        if self.spectra is not None:
            return partial(
                surveys.observed, self.spectra, None if self._suit_smoothing else self.smoothing
            )
        return partial(
            surveys.simulated, round(self.spacing, 6), self.snr, min(self.smoothing, 8), self.seed
        )

    def _receive(self, outcome: Survey | Exception) -> None:
        if isinstance(outcome, Exception):
            self.param.update(shown=None, busy=False, problem=f"No map: {reason(outcome)}.")
        else:
            smoothing = min(outcome.layout.smoothing, self.param.smoothing.bounds[1])
            shown = {"shown": outcome, "smoothing": smoothing, "depth": self._depth_for(outcome)}
            self.param.update(**shown, busy=False, problem="")

    def _depth_for(self, survey: Survey) -> float:
        """New spectra open on the slice that they constrain most."""
        if survey.cube is None or (self.shown and self.shown.spectra is survey.spectra):
            return self.depth
        across = self.view == "across"
        return round(
            100 * (fullest(survey.delta_flux, across) + 0.5) / survey.layout.shape[1 + across], 1
        )

    @property
    def plane(self) -> Plane:
        layout, across = self.shown.layout, self.view == "across"
        count = layout.shape[2 if across else 1]
        return Plane(layout.axes, across, min(int(self.depth / 100 * count), count - 1))

    @property
    def map(self) -> Map:
        """The map at the current settings, with its errors and peaks."""
        survey = self.shown if self.shown and not self.busy else self._job()()
        return surveys.whole(survey)
