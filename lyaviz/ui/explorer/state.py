"""What one visitor has chosen, and the data and results that follow from it. It draws nothing."""

from contextlib import suppress
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import pandas as pd
import param

from lyaviz.methods import METHODS, default_sigma
from lyaviz.physics import scenarios
from lyaviz.records import Reconstruction, Spectra
from lyaviz.ui.data import opening
from lyaviz.ui.data.analysis import SHARED, Analysis, Workbench
from lyaviz.ui.data.datasets import CORRECTIONS, MOCK, Corrections, Dataset, Setup
from lyaviz.ui.data.quasars import QUASARS
from lyaviz.ui.explorer.settings import SETTINGS, Choices
from lyaviz.ui.explorer.topics import TOPICS

_SURVEY = scenarios.get("survey")


class State(Choices):
    """Settings that any number of panels can share. Set them like attributes.

    `data` is `Spectra`, `Sightlines` or a file's path; without it the built-in mock is shown.
    """

    message = param.String(doc="Why the last file or link could not be used.")
    changed = param.Event(
        doc="Fires once the settings agree with each other: watch this to redraw."
    )

    def __init__(self, data: Any = None, **settings: Any) -> None:
        if unknown := set(settings) - set(self.param):
            raise ValueError(f"unknown setting {min(unknown)!r}: choose from {', '.join(SETTINGS)}")
        super().__init__()
        self._datasets: dict[str, Dataset] = {"mock": MOCK, "quasar": QUASARS}
        self._private = Workbench(analyses=1, measures=128)
        self._shown: Analysis | None = None
        self._opened: tuple[Dataset, str] = MOCK, self.scenario
        self._corrected: dict[tuple[str, int], dict[str, Any]] = {}
        self._spectrum = self.source, self.sightline
        self.sigma_scale = 1.0
        """How many of the pixels in view stand for one that the networks were trained on."""
        self._settling = False
        self.param.sightline.bounds = 0, MOCK.count(self.scenario) - 1
        self.param.watch(self._settle, SETTINGS, precedence=0)
        if data is not None:
            self.load(data)
        for name in sorted(settings, key=list(self.param).index):
            setattr(self, name, settings[name])

    def load(self, data: Any, **options: Any) -> None:
        """Show `Spectra`, `Sightlines` or a file. `options` go to the file's reader."""
        dataset = self._datasets["file"] = opening.dataset(data, **options)
        self.param.source.objects = {**self._builtin_sources(), f"Yours: {dataset.name}": "file"}
        self.message = ""
        self._corrected = {key: old for key, old in self._corrected.items() if key[0] != "file"}
        self._spectrum = "", 0
        if self.source == "file":
            self._settle()
        self.source = "file"

    def _builtin_sources(self) -> dict[str, str]:
        return {label: key for label, key in self.param.source.names.items() if key != "file"}

    def _settle(self, *events: param.parameterized.Event) -> None:
        """Bring the settings that depend on the data or the scenario into line with them."""
        if self._settling:
            return
        self._settling = True
        try:
            given = {event.name: event for event in events}
            if "weights" in given:
                self._load_weights(given["weights"].old)
            if self._opened != (self.dataset, self.scenario):
                self._adapt(set(given))
            self._swap_corrections(set(given))
            if not self.dataset.has_truth:
                self._scale_sigma(set(given))
        finally:
            self._settling = False
        self.param.trigger("changed")

    def _load_weights(self, previous: Any) -> None:
        try:
            self.weights = opening.network(self.weights)
        except ValueError:
            self.weights = previous
            raise

    def _adapt(self, given: set[str]) -> None:
        dataset, (before, old_scenario) = self.dataset, self._opened
        wanted = {} if dataset is before else {"sightline": 0, **dataset.start}
        wanted = {name: value for name, value in wanted.items() if name not in given}
        if "scenario" not in dataset.controls(self.scenario):
            wanted["scenario"] = dataset.start["scenario"]
        scenario = scenarios.get(wanted.get("scenario", self.scenario))
        last = dataset.count(scenario.name) - 1
        wanted["sightline"] = min(wanted.get("sightline", self.sightline), last)
        if "sigma" not in given and (dataset is not before or scenario.name != old_scenario):
            wanted.setdefault("sigma", scenario.sigma)
        if "log_tau" not in given and (scenario is _SURVEY) != (old_scenario == _SURVEY.name):
            wanted["log_tau"] = scenario is _SURVEY  # Its τ spans many decades.
        if "snr" not in given:
            wanted["snr"] = float(np.clip(self.snr, *scenario.snr_range))
        if not TOPICS[wanted.get("panel", self.panel)].suits(dataset, scenario.name):
            wanted["panel"] = "scatter" if dataset.has_truth else "agreement"
        self.param.sightline.bounds = 0, last
        self.param.update(**wanted)
        self._opened, self.sigma_scale = (dataset, self.scenario), 1.0

    def _swap_corrections(self, given: set[str]) -> None:
        """Each spectrum keeps its own, so one quasar's redshift never reaches the next."""
        spectrum, plain = (self.source, self.sightline), {**asdict(Corrections()), "masks": []}
        if spectrum != self._spectrum:
            own, self._spectrum = self._corrected.get(spectrum, plain), spectrum
            self.param.update({name: own[name] for name in own if name not in given})
        now = {name: getattr(self, name) for name in CORRECTIONS}
        if now != self._corrected.get(spectrum, plain):
            self._corrected[spectrum] = now

    def _scale_sigma(self, given: set[str]) -> None:
        """Very fine pixels need a σ of more of them."""
        with suppress(ValueError):
            usual = default_sigma(replace(self.spectra, sigma=None))
            if (scale := usual / scenarios.get(self.scenario).sigma) != self.sigma_scale:
                self.sigma_scale = scale
                self.sigma = self.sigma if "sigma" in given else default_sigma(self.spectra)

    @property
    def dataset(self) -> Dataset:
        return self._datasets[self.source]

    @property
    def setup(self) -> Setup:
        same = {field.name: getattr(self, field.name) for field in fields(Setup)[3:]}
        by_hand = {name: getattr(self, name) for name in CORRECTIONS}
        by_hand["masks"] = (
            tuple(map(tuple, np.atleast_2d(self.masks).tolist())) if self.masks else ()
        )
        if self.dataset.has_truth:  # A given truth is smoothed already.
            same["sigma"] = self.dataset.start.get("sigma", self.sigma)
        return Setup(self.dataset, self.sightline, Corrections(**by_hand), **same)

    @property
    def chosen(self) -> tuple[str, ...]:
        """The methods that are on, in the registry's order."""
        return tuple(name for name in METHODS if name in self.methods)

    @property
    def workbench(self) -> Workbench:
        return SHARED if self.dataset is MOCK and self.weights is None else self._private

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
    def sample(self) -> Spectra:
        """The sightlines behind the scatter and the scores."""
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
