"""The explorer's controls. Those that have no effect on the data in view are hidden."""

from functools import partial
from typing import Any

import numpy as np
import panel as pn

from lyaviz.methods import METHODS
from lyaviz.physics import scenarios
from lyaviz.plot.figures.statistics import grid_map
from lyaviz.plot.style import name_of
from lyaviz.ui.data import opening
from lyaviz.ui.explorer.corrections import correction_controls
from lyaviz.ui.explorer.panels import View
from lyaviz.ui.kit.background import Latest
from lyaviz.ui.kit.chart_pane import ChartPane
from lyaviz.ui.kit.upload import VISITOR_LIMIT_MB, Upload
from lyaviz.ui.kit.widgets import (
    button,
    card,
    control,
    explained,
    ladder_slider,
    note,
    slider,
    stretched,
)

# fmt: off
SNR_RUNGS = (
    0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.25, 2.5, 2.8, 3.2, 3.6, 4, 4.5, 5,
    5.5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 25, 30, 35, 40, 50, 60, 70, 85, 100,
)
# fmt: on
_UPLOAD_HELP = (
    "Drop a quasar spectrum, simulated sightlines or a network's weights, with any files that "
    f"belong to it. Up to {VISITOR_LIMIT_MB:,} MB, held in memory for this tab only."
)
_METHODS_STYLE = """
.bk-input-group { display: flex; flex-flow: row wrap; gap: 2px 0; height: auto; }
label { display: flex; align-items: center; flex: 1 0 50%; cursor: pointer; }
label input[type=checkbox] + span { top: 0; margin-left: 6px; }
""" + "".join(
    f"label:nth-of-type({place}) input {{ accent-color: {method.colour}; }}"
    for place, method in enumerate(METHODS.values(), 1)
)


class DataControls(View):
    """Pick the data and the sightline."""

    def build(self) -> pn.Column:
        state, select = self.state, pn.widgets.Select
        self._reader, self._upload = Latest(self._opened), Upload(self._read, self._refuse)
        self._map = ChartPane(on_tap=self._pick_on_map)
        self._mapped: Any = None
        self._saturation: Any = None
        self._rows = {
            "scenario": control(select, state.param.scenario, label=""),
            "rescale": control(
                pn.widgets.Toggle, state.param.rescale, label="Match observed mean flux"
            ),
        }
        self._number = pn.widgets.IntInput(start=0, width=72, margin=(4, 0, 4, 6))
        self._number.param.watch(self._pick, "value")
        self._named = pn.widgets.Select(**stretched({}))
        self._named.param.watch(self._pick, "value")
        self._names = explained(self._named, "Pick among the spectra by name.")
        self._saturated = explained(
            button("Most saturated", self._pick_most_saturated),
            "Go to the sightline with the most pixels of τ > 2. On the map of the sightline "
            "grid, a stronger colour means more of them: click it to pick one.",
        )
        self._listed: Any = None
        small = {"width": 28, "sizing_mode": None, "margin": (4, 0, 4, 3)}
        self._picker = pn.Column(
            note("Sightline", "heading"),
            self._names,
            explained(
                _row(
                    self._number,
                    button("‹", partial(self._step, -1), **small),
                    button("›", partial(self._step, 1), **small),
                    button("Random", self._pick_at_random),
                ),
                "Type a sightline's number, step to the previous or the next, or take any.",
            ),
            self._saturated,
            self._map,
            sizing_mode="stretch_width",
        )
        self._shipped = button("", partial(state.param.update, weights=None))
        state.param.watch(self._refresh, "changed", precedence=2)
        self._refresh()
        return card(
            control(select, state.param.source, label=""),
            *self._rows.values(),
            explained(self._upload, _UPLOAD_HELP),
            note(state.param.message, "error"),
            self._shipped,
            self._picker,
            title="Data",
            basis=270,
        )

    def _refresh(self, *_: Any) -> None:
        state, setup = self.state, self.state.setup
        if (now := (setup.subject, state.scenario, state.z, state.weights)) == self._mapped:
            return
        self._mapped = now
        for name, row in self._rows.items():
            row.visible = name in state.dataset.controls(state.scenario)
        self._picker.visible = self._count > 1
        self._number.param.update(end=self._count - 1, value=state.sightline)
        self._shipped.visible = state.weights is not None
        if state.weights is not None:
            self._shipped.label = f"Back to the shipped {state.weights.settings.method}"
        saturation = self._saturation = state.dataset.saturation(setup)
        on_grid = saturation is not None and saturation.ndim == 2 and min(saturation.shape) > 1
        self._map.object = grid_map(self._saturation, state.sightline) if on_grid else None
        self._saturated.visible = saturation is not None
        if state.dataset is not self._listed:
            self._listed, names = state.dataset, state.dataset.names()
            options = {f"{row}: {name}": row for row, name in enumerate(names)}
            self._named.param.update(options=options, value=state.sightline if names else None)
        elif self._named.options:
            self._named.value = state.sightline
        self._names.visible = bool(self._named.options)

    def _pick(self, event: Any) -> None:
        if event.new is not None:
            self.state.sightline = int(np.clip(event.new, 0, self._count - 1))

    @property
    def _count(self) -> int:
        return self.state.dataset.count(self.state.scenario)

    def _step(self, by: int) -> None:
        self.state.sightline = (self.state.sightline + by) % self._count

    def _pick_at_random(self) -> None:
        self._step(int(np.random.default_rng().integers(1, max(self._count, 2))))

    def _pick_most_saturated(self) -> None:
        self.state.sightline = int(np.argmax(self._saturation))

    def _pick_on_map(self, x: float, y: float) -> None:
        shape = self._saturation.shape
        self.state.sightline = int(np.ravel_multi_index((round(y), round(x)), shape, mode="clip"))

    def _read(self, files: dict[str, bytes]) -> None:
        self._reader.request(partial(opening.uploaded, files))

    def _refuse(self, reason: str) -> None:
        self.state.message = reason

    def _opened(self, found: Any) -> None:
        if isinstance(found, ValueError):
            self._refuse(str(found))
        elif isinstance(found, opening.Dataset):
            if reason := self._upload.unpacked(found.nbytes):
                self._refuse(f"{found.name}: once read, {reason}")
            else:
                self.state.load(found)
        else:
            methods = list({*self.state.methods, found.settings.method})
            self.state.param.update(weights=found, methods=methods, message="")


class Controls(View):
    """Adjust the observation, and choose the methods."""

    def build(self) -> pn.Column:
        state, of = self.state, self.state.param
        self._rows: dict[str, Any] = {
            "snr": ladder_slider(of.snr, SNR_RUNGS),
            "sigma": slider(of.sigma, format="0.[0]"),
            "z": slider(of.z, format="0.0"),
            "resolution": slider(of.resolution, format="0"),
            "seed": explained(button("New noise draw", self._redraw_noise), of.seed.doc),
        }
        self._heading = note("Observation", "heading")
        self._corrections = pn.Column(sizing_mode="stretch_width")
        methods = control(
            pn.widgets.CheckBoxGroup,
            of.methods,
            options={name_of(name): name for name in METHODS},
            stylesheets=[_METHODS_STYLE],
        )
        self._suited: Any = None
        state.param.watch(self._refresh, "changed", precedence=2)
        self._refresh()
        rows = self._heading, *self._rows.values(), self._corrections
        return card(*rows, note("Methods", "heading"), methods, basis=270)

    def _refresh(self, *_: Any) -> None:
        dataset, scenario = self.state.dataset, scenarios.get(self.state.scenario)
        if (now := (dataset, scenario, self.state.sigma_scale)) == self._suited:
            return
        self._suited = now
        self._corrections.visible = "masks" in dataset.controls(scenario.name)
        if self._corrections.visible and not self._corrections.objects:
            self._corrections.append(correction_controls(self.state))
        for name, row in self._rows.items():
            row.visible = name in dataset.controls(scenario.name)
        self._heading.visible = any(row.visible for row in self._rows.values())
        start, end = map(SNR_RUNGS.index, scenario.snr_range)
        self._rows["snr"][0].param.update(start=start, end=end)
        start, end = np.multiply(scenarios.SIGMA_RANGE, self.state.sigma_scale).tolist()
        self._rows["sigma"][0].param.update(start=start, end=end, step=start / 2)

    def _redraw_noise(self) -> None:
        self.state.seed += 1


def _row(*objects: Any) -> pn.Row:
    return pn.Row(*objects, sizing_mode="stretch_width")
