"""The map's page: a state, with its controls and panels laid out around it."""

import tempfile
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import panel as pn

from lyaviz.maps import write_map
from lyaviz.ui.data import surveys
from lyaviz.ui.kit import address
from lyaviz.ui.kit.background import Latest, reason
from lyaviz.ui.kit.layout import card, column, flow, note
from lyaviz.ui.kit.widgets import button, control, downloads, ladder_slider, slider
from lyaviz.ui.tomography.panels import ChosenSpectrum, Slices
from lyaviz.ui.tomography.sample import Sample
from lyaviz.ui.tomography.state import SETTINGS, MapState

TAGLINE = "The cosmic web, from the gas between many sightlines"
_SNR_RUNGS = (0.3, 0.5, 0.7, 1, 1.4, 2, 3, 4, 6, 10, 15, 30)
_SMOOTHING_RUNGS = (1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100)
_STORY = (
    "Each quasar lights one line through the gas. A Wiener filter fills in between the lines, as "
    "far as gas at one place tells of gas at another."
)


class Tomography(MapState, pn.viewable.Viewer):
    """Explore a 3D map: of a simulated survey, or with `Tomography(spectra)` of your own.

    Setting an attribute, as in `tomography.spacing = 4`, updates the plots. `.map` is the `Map`.
    """

    def __panel__(self) -> pn.Row:
        return self._layout

    @cached_property
    def _layout(self) -> pn.Row:
        of, self.sample = self.param, Sample(self)
        again = button(
            "New quasars", lambda: setattr(self, "seed", (self.seed + 1) % 2**31), of.seed.doc
        )
        self._simulated = column(
            slider(of.spacing, format="0.0"), ladder_slider(of.snr, _SNR_RUNGS), again
        )
        self._smoothing, self._unsaved = (
            ladder_slider(of.smoothing, _SMOOTHING_RUNGS),
            note(kind="error"),
        )
        carrier, self._send = downloads()
        self._saver = Latest(self._saved)
        survey = card(
            note(_STORY),
            self._simulated,
            self.sample.view,
            note(of.message, "error"),
            title="Survey",
            basis=260,
        )
        viewing = card(
            self._smoothing,
            control(pn.widgets.RadioButtonGroup, of.view),
            slider(of.depth, format="0"),
            button("Save map", self._save, "The whole map, with its errors, as FITS."),
            self._unsaved,
            carrier,
            title="Map",
            basis=260,
        )
        side = flow(survey, viewing)
        side.styles |= {"flex": "1 1 284px", "align-content": "start"}
        self.slices, self.spectrum = Slices(self), ChosenSpectrum(self)
        main = column(
            card(self.slices, basis=None),
            card(self.spectrum, basis=None),
            styles={"flex": "1000 1 560px", "min-width": "0", "gap": "10px"},
        )
        self.param.watch(self._refresh, "spectra")
        self._refresh()
        return flow(side, main)

    def _refresh(self, *_: Any) -> None:
        self._simulated.visible = self.spectra is None
        self._smoothing.end = _SMOOTHING_RUNGS.index(8 if self.spectra is None else 100)

    def _save(self) -> None:
        if self.shown:
            settings = address.query_of(self, SETTINGS[:4]) if self.spectra is None else {}
            self._saver.request(partial(_as_fits, self.shown, settings))

    def _saved(self, outcome: Any) -> None:
        failed = isinstance(outcome, Exception)
        self._unsaved.object = f"Not saved: {reason(outcome)}." if failed else ""
        if not failed:
            self._send(*outcome)


def _as_fits(survey: surveys.Survey, settings: dict[str, str]) -> tuple[str, bytes]:
    cube = surveys.whole(survey)
    with tempfile.TemporaryDirectory() as folder:
        write_map(
            path := Path(folder, "map.fits"), replace(cube, meta={**cube.meta, "view": settings})
        )
        return (
            f"lyaviz-map-{len(survey.rows)}-sightlines-smoothing{cube.layout.smoothing:g}.fits",
            path.read_bytes(),
        )


def view() -> pn.Column:
    """One visitor's page, with the settings in its URL."""
    dashboard, query = Tomography(), address.requested()
    dashboard.message = address.complaint(address.restore(dashboard, SETTINGS, query))
    if "files" in query:
        dashboard.message += " This link showed uploaded files: drop them again."

    def written() -> dict[str, str]:
        return address.query_of(dashboard, SETTINGS) | (
            {} if dashboard.spectra is None else {"files": "own"}
        )

    layout = dashboard.__panel__()
    dashboard.sample.view.whole_page = True
    return column(layout, address.writer(dashboard, [*SETTINGS, "spectra"], written))
