"""What one visitor has chosen, and the data and results that follow from it. It draws nothing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import param

from lyaviz import networks
from lyaviz._utils.checks import Refused
from lyaviz.methods import METHODS, default_sigma
from lyaviz.physics import scenarios
from lyaviz.preparation import Options
from lyaviz.records import Reconstruction, Spectra
from lyaviz.ui.data import opening
from lyaviz.ui.data.analysis import SHARED, Analysis, Workbench
from lyaviz.ui.data.datasets import MOCK, WEB, Dataset, Setup
from lyaviz.ui.data.quasars import CORRECTIONS, QUASARS
from lyaviz.ui.data.workspace import KEY_LENGTH, Item
from lyaviz.ui.explorer.settings import SETTINGS, Choices
from lyaviz.ui.explorer.topics import TOPICS

_BUILT_IN = {"mock": MOCK, "web": WEB, "quasar": QUASARS}


class State(Choices):
    """Settings that any number of panels can share. Set them like attributes.

    `data` is `Spectra`, `Sightlines` or a file's path; without it the built-in mock is shown.
    """

    items = param.Parameter((), doc="The workspace: an `Item` for everything loaded.")
    file = param.String(doc='The key of the item that the source "file" shows.')
    message = param.String(doc="Why the last link could not be used.")
    loading = param.Boolean(doc="Whether the methods that need a network must wait for it.")
    changed = param.Event(
        doc="Fires once the settings agree with each other: watch this to redraw."
    )

    def __init__(self, data: Any = None, **settings: Any) -> None:
        if unknown := set(settings) - set(self.param):
            raise ValueError(f"unknown setting {min(unknown)!r}: choose from {', '.join(SETTINGS)}")
        super().__init__(methods=[name for name, method in METHODS.items() if method.default])
        self.corrected: dict[str, dict[str, Any]] = {}
        """The corrections that differ from the defaults, for each spectrum by its `place`."""
        self.awaited: dict[str, str] = {}
        """A link's settings, for as long as they wait for a file to be dropped again."""
        self.sigma_scale = 1.0
        """How many of the pixels in view stand for one that the networks were trained on."""
        self._private = Workbench(analyses=1, measures=128)
        self._shown: Analysis | None = None
        self._opened = MOCK.key, self.scenario
        self._place = self.place
        self._rows: dict[str, int] = {}
        self._settling = False
        self.param.sightline.bounds = 0, MOCK.count(scenarios.get(self.scenario)) - 1
        self.param.watch(self._settle, [*SETTINGS, "items", "file", "loading"], precedence=0)
        if data is not None:
            self.load(data)
        for name in sorted(settings, key=list(self.param).index):
            setattr(self, name, settings[name])

    def load(self, data: Any, **options: Any) -> None:
        """Add `Spectra`, `Sightlines` or a file to the workspace, and show it.

        `options` go to the file's reader.
        """
        item = Item.of_dataset(opening.dataset(data, **options))
        self.hold([*(each for each in self.items if each.key != item.key), item], show=item)

    def hold(self, items: Sequence[Item], show: Item | None = None) -> None:
        """Make `items` the workspace. The view stays where it is, unless its item has gone."""
        keys = [item.key for item in items if item.dataset]
        file = show.key if show else self.file if self.file in keys else "".join(keys[-1:])
        source = "file" if show else self.source if keys or self.source != "file" else "mock"
        sources = {label: key for label, key in self.param.source.names.items() if key != "file"}
        gone = [item.network for item in self.items if item.key not in [each.key for each in items]]
        weights = _packed([network for network in self.networks if network not in gone])
        self.param.source.objects = sources | ({"Your files": "file"} if keys else {})
        self.param.update(items=tuple(items), file=file, source=source, weights=weights)

    def use(self, network: Any, wanted: bool = True) -> None:
        """Put `network` in place of the one of its kind, or else go back to the shipped one."""
        kind = network.settings.serves
        others = [each for each in self.networks if each.settings.serves != kind]
        self.weights = _packed(others + [network] * wanted)

    def _settle(self, *events: param.parameterized.Event) -> None:
        """Bring the settings that depend on the data or the scenario into line with them."""
        if self._settling:
            return
        self._settling = True
        try:
            given = {event.name: event for event in events}
            if "weights" in given:
                self._load_weights(given["weights"].old)
            if self._opened != (self.dataset.key, self.scenario):
                self._adapt(set(given))
            last = self.dataset.count(scenarios.get(self.scenario)) - 1
            self.param.sightline.bounds = 0, last
            self.sightline = self._rows[self.dataset.key] = min(self.sightline, last)
            self._swap_corrections(set(given))
            if not self.dataset.has_truth:
                self._scale_sigma(set(given))
        finally:
            self._settling = False
        self.param.trigger("changed")

    def _load_weights(self, previous: Any) -> None:
        try:
            self.weights = _packed([networks.load(each) for each in self.networks])
        except ValueError:
            self.weights = previous
            raise

    def _adapt(self, given: set[str]) -> None:
        """Take the settings that suit new data or a new scenario, apart from those just `given`."""
        dataset, (old_key, old_name) = self.dataset, self._opened
        wanted = {}
        if dataset.key != old_key:
            wanted = {"sightline": 0, **dataset.start}
            wanted["sightline"] = self._rows.get(dataset.key, wanted["sightline"])
        wanted = {name: value for name, value in wanted.items() if name not in given}
        if "scenario" not in dataset.controls(scenarios.get(self.scenario)):
            wanted["scenario"] = dataset.start["scenario"]
        scenario, old = (
            scenarios.get(wanted.get("scenario", self.scenario)),
            scenarios.get(old_name),
        )
        if "sigma" not in given:
            wanted.setdefault("sigma", scenario.sigma)
        if "log_tau" not in given and scenario.medium.heavy_tailed != old.medium.heavy_tailed:
            wanted["log_tau"] = scenario.medium.heavy_tailed
        if "snr" not in given:
            wanted["snr"] = float(np.clip(self.snr, *scenario.snr_range))
        if not TOPICS[wanted.get("panel", self.panel)].suits(dataset, scenario):
            wanted["panel"] = "scatter" if dataset.has_truth else "agreement"
        self.param.sightline.bounds = 0, None
        self.param.update(**wanted)
        self._opened, self.sigma_scale = (dataset.key, self.scenario), 1.0

    def _swap_corrections(self, given: set[str]) -> None:
        """Each spectrum keeps its own, so one quasar's redshift never reaches the next."""
        plain = {name: State.param[name].default for name in CORRECTIONS}
        if self.place != self._place:
            self._place, own = self.place, plain | self.corrected.get(self.place, {})
            self.param.update({name: own[name] for name in own if name not in given})
        self.corrected.pop(self.place, None)
        if made := {name: now for name in plain if (now := getattr(self, name)) != plain[name]}:
            self.corrected[self.place] = made

    def _scale_sigma(self, given: set[str]) -> None:
        """Very fine pixels need a σ of more of them."""
        with suppress(Refused):
            usual = default_sigma(replace(self.spectra, sigma=None))
            if (scale := usual / scenarios.get(self.scenario).sigma) != self.sigma_scale:
                self.sigma_scale = scale
                self.sigma = self.sigma if "sigma" in given else default_sigma(self.spectra)

    @property
    def dataset(self) -> Dataset:
        if self.source in _BUILT_IN:
            return _BUILT_IN[self.source]
        return next(item.dataset for item in self.items if item.key == self.file)

    @property
    def place(self) -> str:
        """Names the spectrum in view, by its file's content and its row."""
        return f"{self.dataset.key[:KEY_LENGTH]}:{self.sightline}"

    @property
    def networks(self) -> tuple[Any, ...]:
        """`weights`, as a tuple."""
        if isinstance(self.weights, list | tuple):
            return tuple(self.weights)
        return () if self.weights is None else (self.weights,)

    @property
    def setup(self) -> Setup:
        dataset = self.dataset
        return Setup(
            dataset=dataset,
            row=self.sightline,
            scenario=scenarios.get(self.scenario),
            snr=self.snr,
            # A given truth is smoothed already.
            sigma=dataset.start.get("sigma", self.sigma) if dataset.has_truth else self.sigma,
            seed=self.seed,
            z=self.z,
            resolution=self.resolution,
            lyman_lines=self.lyman_lines,
            rescale=self.rescale,
            z_qso=self.z_qso,
            options=Options(
                **{name: getattr(self, name) for name in CORRECTIONS if name != "z_qso"}
            ),
            networks=self.networks,
        )

    @property
    def controls(self) -> set[str]:
        """The settings that have an effect on the data in view."""
        return self.dataset.controls(scenarios.get(self.scenario))

    @property
    def chosen(self) -> tuple[str, ...]:
        """The methods that are on and can run, in the registry's order."""
        return tuple(name for name in self.runnable if name in self.methods)

    @property
    def runnable(self) -> list[str]:
        return [name for name, method in METHODS.items() if not (self.loading and method.network)]

    @property
    def workbench(self) -> Workbench:
        return SHARED if self.dataset in (MOCK, WEB) and not self.networks else self._private

    @property
    def shown(self) -> Analysis:
        setup = self.setup
        if self._shown is None or self._shown.setup != setup:
            self._shown = Analysis(setup)
        return self._shown

    @property
    def spectra(self) -> Spectra:
        """The sightline in view."""
        return self.shown.spectra

    @property
    def results(self) -> dict[str, Reconstruction]:
        """Its reconstruction by each method that is on and can serve it."""
        return self.shown.results(self.chosen)

    @property
    def quantities(self) -> list[str]:
        """What the methods that are on can show of this sightline: "tau", and any other fields."""
        return list(
            dict.fromkeys(["tau", *(name for r in self.results.values() for name in r.fields)])
        )

    @property
    def sample(self) -> Spectra:
        """The sightlines behind the scores. The scatter shows every other one."""
        return self.workbench.analysis(self.setup.sample).spectra

    @property
    def sample_results(self) -> dict[str, Reconstruction]:
        return self.workbench.analysis(self.setup.sample).results(self.chosen)

    @property
    def scores(self) -> pd.DataFrame:
        return self.workbench.scores(self.setup, self.chosen)

    @property
    def table(self) -> pd.DataFrame:
        """The numbers behind the sightline's figure, a row per pixel."""
        return self.shown.table(self.chosen)


def _packed(chosen: list[Any]) -> Any:
    """Networks as `weights` holds them: None, one alone, or a tuple."""
    return tuple(chosen) if len(chosen) > 1 else chosen[0] if chosen else None
