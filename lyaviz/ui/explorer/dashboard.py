"""The explorer: a state, with every control and panel laid out around it."""

from functools import cached_property
from pathlib import Path
from typing import Any

import panel as pn

from lyaviz._utils import checks
from lyaviz._utils.files import PathLike, atomic
from lyaviz.ui.data import warming
from lyaviz.ui.explorer import links, saving
from lyaviz.ui.explorer.controls import Controls, DataControls
from lyaviz.ui.explorer.panels import SightlinePanel, TopicPanel
from lyaviz.ui.explorer.retrain import Retrain
from lyaviz.ui.explorer.snapshot import Snapshot
from lyaviz.ui.explorer.state import State
from lyaviz.ui.explorer.topics import TOPICS
from lyaviz.ui.kit import address
from lyaviz.ui.kit.background import Latest, attempt
from lyaviz.ui.kit.hooks import Markup
from lyaviz.ui.kit.layout import card, column, flow, note, served, stretched
from lyaviz.ui.kit.turns import in_turn
from lyaviz.ui.kit.widgets import control, helped, slider

TAGLINE = "Optical depth from the noisy, saturated Lyman-α forest"
_INTRO = "Each method estimates the gas's optical depth τ."
_LESSON = ' <a href="?app=lessons&lesson=1">Lesson&nbsp;1 →</a>'
_LOADING = "<b>Loading the neural networks…</b>"
_TABS = ".bk-btn-group { flex-wrap: wrap; height: auto; } .bk-btn { height: auto; }"
_MAKERS = {"html": saving.handout, "csv": saving.numbers} | dict.fromkeys(
    saving.FIGURES, saving.sightline
)


class Explorer(State, pn.viewable.Viewer):
    """Explore the methods on mocks, simulations or real spectra.

    `Explorer(snr=10)`, `Explorer(spectra)` or `Explorer("spec.fits")`. Setting an attribute, as in
    `explorer.snr = 10`, updates the plots, and `spectra`, `results`, `table`, `sample`,
    `sample_results` and `scores` read back what they show.
    """

    def __panel__(self) -> pn.Row:
        return self._layout

    def as_page(self) -> pn.Column:
        """The whole page, which takes a drop anywhere and keeps its URL current."""
        view = self._layout
        self.data_controls.files.view.whole_page = True
        self._intro.object = _LOADING if self.loading else _INTRO + _LESSON
        if self.loading:
            self._loader = Latest(self._loaded)
            pn.state.onload(lambda: self._loader.request(warming.warm_up))
        carrier = address.writer(self, ["changed", *links.ZOOMS], lambda: links.query_of(self))
        return column(view, carrier)

    def _loaded(self, _: Any) -> None:
        self._intro.object, self.loading = _INTRO + _LESSON, False

    @cached_property
    def _layout(self) -> pn.Row:
        buttons, of = pn.widgets.RadioButtonGroup, self.param
        self.data_controls, self.settings_controls = DataControls(self), Controls(self)
        self.sightline_panel = SightlinePanel(self)
        self._title, unsaved = note(kind="title"), note(kind="error")
        self._title.stylesheets = [*self._title.stylesheets, "p { margin-block: 1px 0; }"]
        self._intro = Markup(_INTRO, **stretched({"margin": (0, 6)}))
        self._intro.styles = {"color": "var(--lv-muted)"}
        self._tabs = buttons(**helped("", stylesheets=[_TABS]))
        self._pixel = slider(of.pixel, end=1)
        small = {"sizing_mode": None, "margin": (4, 0, 4, 6)}
        self._quantity = buttons(**helped(of.quantity.doc, **small))
        toolbar = flow(
            column(self._title, self._intro, styles={"flex": "1 1 330px", "min-width": "0"}),
            self._quantity,
            control(buttons, of.unit, **small),
            control(pn.widgets.Toggle, of.log_tau, label="log τ", **small),
            saving.downloader(self, unsaved),
            gap=0,
        )
        upper = card(toolbar, unsaved, self.sightline_panel.figure, basis=None)
        lower = card(self._tabs, self._pixel, TopicPanel(self), basis=None)
        main = column(styles={"flex": "1000 1 560px", "min-width": "0", "gap": "8px"})
        controls = self.settings_controls.__panel__()
        controls.append(Retrain(self))
        side = flow(gap=8)
        side.styles |= {"flex": "1 1 284px", "align-content": "start"}
        in_turn(lambda: main.extend([upper, lower]))
        in_turn(lambda: side.extend([self.data_controls, controls]))
        self.param.watch(self._refresh, "changed", precedence=2)
        self._refresh()
        self._tabs.param.watch(self._choose_panel, "value")
        self._quantity.param.watch(self._choose_quantity, "value")
        return flow(side, main, gap=8)

    def _refresh(self, *_: Any) -> None:
        setup, spectra = self.setup, attempt(lambda: self.spectra)
        if isinstance(spectra, Exception):  # The sightline panel gives the reason.
            self._title.object = self.dataset.name
        else:
            self._title.object = self.dataset.describe(setup, spectra)
            self._pixel.end = max(spectra.shape[1] - 1, 1)
        names = ["tau"] if isinstance(spectra, Exception) else self.quantities
        options = {"τ" if name == "tau" else name: name for name in names}
        shown = self.quantity if self.quantity in names else "tau"
        if (options, shown) != (self._quantity.options, self._quantity.value):
            self._quantity.param.update(options=options, value=shown, visible=len(names) > 1)
        self._pixel.visible = self.panel == "influence"
        tabs = {
            topic.label: name
            for name, topic in TOPICS.items()
            if name == self.panel or topic.suits(self.dataset, setup.scenario)
        }
        if (tabs, self.panel) != (self._tabs.options, self._tabs.value):
            self._tabs.param.update(options=tabs, value=self.panel)

    def _choose_panel(self, event: Any) -> None:
        self.panel = event.new

    def _choose_quantity(self, event: Any) -> None:
        if len(self._quantity.options) > 1:  # Otherwise the choice waits for data that have it.
            self.quantity = event.new

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write this view as a handout (.html), a figure (.png .svg .pdf) or numbers (.csv)."""
        kind = checks.one_of("suffix", Path(path).suffix.lower().lstrip("."), _MAKERS)
        with atomic(path, overwrite) as scratch:
            scratch.write_bytes(_MAKERS[kind](Snapshot.of(self), kind))


def view(data: Any = None, **settings: Any) -> pn.Column:
    """One visitor's page, with the settings in its URL. It does not wait for torch."""
    explorer = Explorer(data, loading=served() and not warming.done.is_set(), **settings)
    links.restore(explorer, address.requested())
    return explorer.as_page()
