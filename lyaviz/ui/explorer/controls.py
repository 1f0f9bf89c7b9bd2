"""The explorer's controls. Those that have no effect on the data in view are hidden."""

from functools import partial
from typing import Any

import numpy as np
import panel as pn

from lyaviz.methods import METHODS
from lyaviz.physics import scenarios
from lyaviz.plot.figures.statistics import grid_map
from lyaviz.plot.style import name_of
from lyaviz.records.distribution import Sampler
from lyaviz.ui.explorer.corrections import correction_controls
from lyaviz.ui.explorer.files import Files
from lyaviz.ui.explorer.panels import View
from lyaviz.ui.kit.background import attempt
from lyaviz.ui.kit.chart_pane import ChartPane
from lyaviz.ui.kit.layout import card, column, note
from lyaviz.ui.kit.widgets import button, control, helped, ladder_slider, number_box, slider

# fmt: off
SNR_RUNGS = (
    0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.25, 2.5, 2.8, 3.2, 3.6, 4, 4.5, 5,
    5.5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 25, 30, 35, 40, 50, 60, 70, 85, 100, 140, 200,
)
# fmt: on
_FRAME_MS = 500
_ROOM_FOR_HANDLE = ":host { padding-right: 8px; }"  # for a slider that rests at its end
_BOX_STYLE = "input + * { margin-left: 3px; } :disabled + * { opacity: 0.5; }"


class DataControls(View):
    """Pick the data and the sightline."""

    def build(self) -> pn.Column:
        state, select = self.state, pn.widgets.Select
        self.files = Files(state)
        self._map = ChartPane(on_tap=self._pick_on_map)
        self._mapped: Any = None
        self._listed: Any = None
        self._saturation: Any = None
        self._rows = {
            "scenario": control(select, state.param.scenario, label=""),
            "rescale": control(
                pn.widgets.Toggle, state.param.rescale, label="Match observed mean flux"
            ),
        }
        self._named = select(**helped("Pick among the spectra by name."))
        self._named.param.watch(self._pick, "value")
        small = {"width": 28, "sizing_mode": None, "margin": (4, 0, 4, 3)}
        problem = note(kind="error")
        self._saturated = button(
            "Most saturated",
            self._pick_most_saturated,
            "Go to the sightline with the most pixels of τ > 2. On the map of the sightline "
            "grid, a stronger colour means more of them: click it to pick one.",
        )
        number = number_box(
            state.param.sightline,
            partial(setattr, problem, "object"),
            label="",
            placeholder="sightline",
            **small | {"width": 62, "margin": (4, 0, 4, 6)},
        )
        steps = pn.Row(
            number,
            button("‹", partial(self._step, -1), "The previous sightline.", **small),
            button("›", partial(self._step, 1), "The next sightline.", **small),
            button("Random", self._pick_at_random, "Take any sightline."),
            sizing_mode="stretch_width",
        )
        heading = note("Sightline", "heading")
        self._picker = column(heading, self._named, steps, problem, self._saturated, self._map)
        state.param.watch(self._refresh, "changed", precedence=2)
        self._refresh()
        return card(
            control(select, state.param.source, label=""),
            *self._rows.values(),
            self.files.view,
            note(state.param.message, "error"),
            self._picker,
            title="Data",
            basis=270,
        )

    def _refresh(self, *_: Any) -> None:
        state, setup = self.state, self.state.setup
        if (now := (state.dataset, setup.row, state.scenario, state.z)) == self._mapped:
            return
        self._mapped = now
        for name, row in self._rows.items():
            row.visible = name in state.controls
        self._picker.visible = self._count > 1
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
        self._named.visible = bool(self._named.options)

    def _pick(self, event: Any) -> None:
        if event.new is not None:
            self.state.sightline = event.new

    @property
    def _count(self) -> int:
        return self.state.param.sightline.bounds[1] + 1

    def _step(self, by: int) -> None:
        self.state.sightline = (self.state.sightline + by) % self._count

    def _pick_at_random(self) -> None:
        self._step(int(np.random.default_rng().integers(1, max(self._count, 2))))

    def _pick_most_saturated(self) -> None:
        self.state.sightline = int(np.argmax(self._saturation))

    def _pick_on_map(self, x: float, y: float) -> None:
        shape = self._saturation.shape
        self.state.sightline = int(np.ravel_multi_index((round(y), round(x)), shape, mode="clip"))


class MethodControls(View):
    """A box for each method. One that refuses the data is disabled, and says why."""

    def build(self) -> pn.Column:
        self.boxes: dict[str, pn.widgets.Checkbox] = {}
        self.reasons, self._list = note(), column(margin=(3, 0, 0, 0))
        self._refusals: dict[str, Any] = {}
        self._judged: Any = None
        self.state.param.watch(self._refresh, "changed", precedence=2)
        self._refresh()
        return column(note("Methods", "heading"), self._list, self.reasons)

    def _box(self, name: str) -> pn.widgets.Checkbox:
        method = METHODS[name]
        sheet = f"input {{ accent-color: {method.colour}; }} {_BOX_STYLE}"
        options = helped(f"{name}: {method.summary}.", margin=(1, 6), stylesheets=[sheet])
        box = pn.widgets.Checkbox(label=name_of(name), **options)
        box.param.watch(partial(self._toggle, name), "value")
        return box

    def _toggle(self, name: str, event: Any) -> None:
        methods = self.state.methods
        if name not in self._refusals and event.new != (name in methods):
            self.state.methods = (
                [*methods, name] if event.new else [m for m in methods if m != name]
            )

    def _refresh(self, *_: Any) -> None:
        state, setup = self.state, self.state.setup
        if list(self.boxes) != list(METHODS):
            self.boxes = {name: self.boxes.get(name) or self._box(name) for name in METHODS}
            self._list.objects = list(self.boxes.values())
        # Methods that are off are tried on new data only, and not at every step of a slider.
        judged = setup.dataset, setup.row, setup.scenario, setup.networks, state.runnable
        asked = state.runnable if judged != self._judged else {*state.chosen, *self._refusals}
        found = attempt(lambda: state.shown.refusals(asked))
        self._judged, self._refusals = (
            (None, {}) if isinstance(found, Exception) else (judged, found)
        )
        for name, box in self.boxes.items():
            refused = name in self._refusals
            box.param.update(value=name in state.methods and not refused, disabled=refused)

        by_reason: dict[str, list[str]] = {}
        for name in (name for name in METHODS if name in self._refusals):
            why = str(self._refusals[name]).removeprefix(name).split(":")[0].strip()
            by_reason.setdefault(why, []).append(METHODS[name].title or name)
        lines = [f"{', '.join(names)}: {why}." for why, names in by_reason.items()]
        self.reasons.object = " ".join(lines)


class DrawControls(View):
    """Show joint draws, and play through them. They need a method that has them."""

    def build(self) -> pn.Row:
        self._timer: Any = None
        self.play = pn.widgets.Toggle(label="Play", **helped("Keep drawing new possible curves."))
        self.play.param.watch(self._toggle, "value")
        self.shown = control(pn.widgets.Toggle, self.state.param.draws, label="Possible τ")
        self.state.param.watch(self._refresh, "changed", precedence=2)
        self._refresh()
        return pn.Row(self.shown, self.play, sizing_mode="stretch_width")

    def _refresh(self, *_: Any) -> None:
        results = attempt(lambda: self.state.results)
        spreads = (
            [] if isinstance(results, Exception) else [r.distribution for r in results.values()]
        )
        able = any(isinstance(spread, Sampler) for spread in spreads)
        self.shown.disabled = self.play.disabled = not able
        self.play.value &= able and self.state.draws

    def _toggle(self, event: Any) -> None:
        if self._timer:
            self._timer.stop()
        self._timer = pn.state.add_periodic_callback(self._next, _FRAME_MS) if event.new else None
        if event.new:
            self._next()

    def _next(self) -> None:
        self.state.param.update(draws=True, draw=self.state.draw + 1)


class Controls(View):
    """Adjust the observation, and choose the methods."""

    def build(self) -> pn.Column:
        state, of = self.state, self.state.param
        self._rows: dict[str, Any] = {
            "snr": ladder_slider(of.snr, SNR_RUNGS),
            "sigma": slider(of.sigma, format="0.[0]"),
            "z": slider(of.z, format="0.0"),
            "resolution": slider(of.resolution, format="0"),
            "lyman_lines": slider(of.lyman_lines, stylesheets=[_ROOM_FOR_HANDLE]),
            "seed": button("New noise draw", self._redraw_noise, of.seed.doc),
        }
        self._heading = note("Observation", "heading")
        self._corrections = column()
        self.methods = MethodControls(state)
        self._suited: Any = None
        state.param.watch(self._refresh, "changed", precedence=2)
        self._refresh()
        rows = *self._rows.values(), self._corrections, self.methods, DrawControls(state)
        return card(self._heading, *rows, basis=270)

    def _refresh(self, *_: Any) -> None:
        state = self.state
        if (now := (state.dataset, state.scenario, state.sigma_scale)) == self._suited:
            return
        self._suited = now
        self._corrections.visible = "masks" in state.controls
        if self._corrections.visible and not self._corrections.objects:
            self._corrections.append(correction_controls(state))
        for name, row in self._rows.items():
            row.visible = name in state.controls
        self._heading.visible = "snr" in state.controls
        start, end = map(SNR_RUNGS.index, scenarios.get(state.scenario).snr_range)
        self._rows["snr"].param.update(start=start, end=end)
        start, end = np.multiply(scenarios.SIGMA_RANGE, state.sigma_scale).tolist()
        self._rows["sigma"].param.update(start=start, end=end, step=start / 2)

    def _redraw_noise(self) -> None:
        self.state.seed += 1
