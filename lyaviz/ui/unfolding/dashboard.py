"""The unfolding dashboard: a state, with its controls and panels laid out around it."""

from functools import cached_property
from typing import Any

import panel as pn

from lyaviz.ui.kit import address
from lyaviz.ui.kit.layout import card, column, flow, note
from lyaviz.ui.kit.widgets import button, control, slider
from lyaviz.ui.unfolding.panels import ConvergencePanel, EstimatePanel, FitPanel, ResponsePanel
from lyaviz.ui.unfolding.state import SETTINGS, UnfoldingState

TAGLINE = "Recover a distribution from indirect measurements"
_STORIES = {
    "telescope": "The telescope records images of air showers, not energies. It blurs them, "
    "misses faint ones and counts cosmic rays too. The naive histogram gives each event its "
    "likeliest energy.",
    "forest": "The network's estimates shrink towards typical τ, so their naive histogram misses "
    "the tails. The response comes from a mock, and DSEA's confidences from the network.",
}


class Unfolding(UnfoldingState, pn.viewable.Viewer):
    """Compare IBU, RUN and DSEA on a simulated Cherenkov telescope or on the forest.

    `Unfolding(use="forest", n_df=6)`. Setting an attribute updates the plots, and `results`,
    `table` and `distances` read back what they show.
    """

    def __panel__(self) -> pn.Row:
        return self._layout

    @cached_property
    def _layout(self) -> pn.Row:
        of, widgets = self.param, pn.widgets
        self._only = {
            "telescope": [slider(of.index_offset), control(widgets.Select, of.classifier)],
            "forest": [slider(of.tau_power), control(widgets.Checkbox, of.match)],
        }
        (offset, classifier), forest = self._only.values()
        self._story, self._status, self._problem = note(), note(), note(kind="error")
        self._status.height = 26  # Its coming and going must move nothing.
        draw = button(
            "New draw", lambda: setattr(self, "seed", (self.seed + 1) % 2**31), of.seed.doc
        )
        data = card(
            control(widgets.RadioButtonGroup, of.use),
            self._story,
            offset,
            *forest,
            draw,
            title="Data",
            basis=260,
        )
        methods = card(
            control(widgets.CheckButtonGroup, of.methods),
            slider(of.iteration),
            slider(of.n_df),
            control(widgets.Select, of.step),
            classifier,
            self._status,
            title="Methods",
            basis=260,
        )
        side = flow(data, methods)
        side.styles |= {"flex": "1 1 284px", "align-content": "start"}
        estimate = flow(
            card(self._problem, EstimatePanel(self), basis=560, grow=2.2),
            card(FitPanel(self), basis=290),
        )
        lower = flow(
            card(ResponsePanel(self), basis=270), card(ConvergencePanel(self), basis=560, grow=2.4)
        )
        main = pn.Column(
            estimate,
            lower,
            styles={"flex": "1000 1 560px", "min-width": "0", "gap": "10px"},
            sizing_mode="stretch_width",
        )
        self.param.watch(self._refresh, ["use", "busy", "provisional", "message"])
        self._refresh()
        return flow(side, main)

    def _refresh(self, *_: Any) -> None:
        with pn.io.hold():
            for use, controls in self._only.items():
                for each in controls:
                    each.visible = use == self.use
            self._story.object, self._problem.object = _STORIES[self.use], self.message
            resampling = "Error bars are provisional: resampling…" * self.provisional
            self._status.object = "Unfolding…" if self.busy else resampling


def view() -> pn.Column:
    """One visitor's page, with the settings in its URL."""
    dashboard = Unfolding()
    dashboard.message = address.complaint(address.restore(dashboard, SETTINGS, address.requested()))
    carrier = address.writer(dashboard, SETTINGS, lambda: address.query_of(dashboard, SETTINGS))
    return column(dashboard, carrier)
