"""The explorer: a state, with every control and panel laid out around it."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import panel as pn

from lyaviz._utils import checks
from lyaviz._utils.files import PathLike, atomic
from lyaviz.ui.explorer import saving
from lyaviz.ui.explorer.controls import Controls, DataControls
from lyaviz.ui.explorer.panels import SightlinePanel, TopicPanel, question_of
from lyaviz.ui.explorer.retrain import Retrain
from lyaviz.ui.explorer.settings import SETTINGS
from lyaviz.ui.explorer.state import State
from lyaviz.ui.explorer.topics import TOPICS
from lyaviz.ui.kit import address
from lyaviz.ui.kit.page import page
from lyaviz.ui.kit.widgets import card, control, explained, flow, note, slider, stretched

TAGLINE = "Optical depth from the noisy, saturated Lyman-α forest"
_TABS = ".bk-btn-group { flex-wrap: wrap; height: auto; } .bk-btn { height: auto; }"


class Explorer(State, pn.viewable.Viewer):
    """Explore the methods on mocks, simulations or real spectra.

    `Explorer(snr=10)`, `Explorer(spectra)` or `Explorer("spec.fits")`. Setting an attribute, as in
    `explorer.snr = 10`, updates the plots, and `spectra`, `results`, `table`, `sample`,
    `sample_results` and `scores` read back what they show.
    """

    def __panel__(self) -> pn.Row:
        return self._layout

    @cached_property
    def _sightline(self) -> SightlinePanel:
        return SightlinePanel(self)

    @cached_property
    def _layout(self) -> pn.Row:
        buttons, of = pn.widgets.RadioButtonGroup, self.param
        self._title = note(kind="title")
        self._tabs = buttons(**stretched({"stylesheets": [_TABS]}))
        self._pixel: Any = slider(of.pixel, end=1)
        display = [
            control(buttons, of.unit, sizing_mode=None),
            control(pn.widgets.Toggle, of.log_tau, label="log τ", sizing_mode=None),
        ]
        for row in display:
            row.sizing_mode = None
        self._title.styles = {"flex": "1 1 330px", "align-self": "center"}
        unsaved = note(kind="error")
        download = saving.downloader(self._snapshot, unsaved)
        toolbar = flow(self._title, *display, download, gap=4)
        main = pn.Column(
            card(toolbar, unsaved, self._sightline.figure, basis=None),
            card(explained(self._tabs, of.panel.doc), self._pixel, TopicPanel(self), basis=None),
            styles={"flex": "1000 1 560px", "min-width": "0", "gap": "8px"},
            sizing_mode="stretch_width",
        )
        controls = Controls(self).__panel__()
        controls.extend([self._sightline.refusals, Retrain(self)])
        side = flow(DataControls(self), controls, gap=8)
        side.styles |= {"flex": "1 1 284px", "align-content": "start"}
        self.param.watch(self._refresh, "changed", precedence=2)
        self._refresh()
        self._tabs.param.watch(self._choose_panel, "value")
        return flow(side, main, gap=8)

    def _refresh(self, *_: Any) -> None:
        try:
            self._title.object = self.dataset.describe(self.setup, self.spectra)
            self._pixel[0].end = max(self.spectra.shape[1] - 1, 1)
        except ValueError:  # The sightline panel gives the reason.
            self._title.object = self.dataset.name
        self._pixel.visible = self.panel == "influence"
        tabs = {
            topic.label: name
            for name, topic in TOPICS.items()
            if name == self.panel or topic.suits(self.dataset, self.scenario)
        }
        if (tabs, self.panel) != (self._tabs.options, self._tabs.value):
            self._tabs.param.update(options=tabs, value=self.panel)

    def _choose_panel(self, event: Any) -> None:
        self.panel = event.new

    def _snapshot(self) -> saving.Snapshot:
        return saving.Snapshot(question_of(self), self.panel, self._sightline.pane.zoomed())

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write this view as a handout (.html), a figure (.png .svg .pdf) or numbers (.csv)."""
        kinds = {"html": "handout", "csv": "numbers"} | dict.fromkeys(saving.FIGURES, "sightline")
        kind = checks.one_of("suffix", Path(path).suffix.lower().lstrip("."), kinds)
        with atomic(path, overwrite) as scratch:
            scratch.write_bytes(saving.contents(self._snapshot(), f"{kinds[kind]}.{kind}"))


def restore(state: State, query: Mapping[str, str]) -> None:
    """Apply a URL's settings. None names a file, so a link cannot make the server read one."""
    if query.get("source") == "file" and "file" not in state.param.source.objects:
        state.message = "This link was made with an uploaded file: upload it again."
    else:
        address.restore(state, [name for name in SETTINGS if name != "weights"], query)


def linked(state: State) -> list[str]:
    """The settings that have an effect, which a link must hold even at their defaults."""
    wanted = {"source", "sightline", "methods", "unit", "log_tau", "panel"}
    wanted |= state.dataset.controls(state.scenario)
    wanted |= {"pixel"} if state.panel == "influence" else set()
    return [name for name in SETTINGS if name in wanted]


def app(data: Any = None, **settings: Any) -> pn.Template:
    """One visitor's page, with the settings in its URL."""
    explorer = Explorer(data, **settings)
    restore(explorer, address.requested())
    view = pn.Column(explorer, address.writer(explorer, lambda: linked(explorer)))
    view.sizing_mode = "stretch_width"
    return page("explorer", view, TAGLINE)
