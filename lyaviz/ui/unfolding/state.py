"""What one visitor of the unfolding dashboard has chosen, and what follows from it."""

from functools import partial
from typing import Any

import pandas as pd
import param

from lyaviz._utils.checks import Array
from lyaviz.ui.kit.background import Latest, reason
from lyaviz.ui.kit.chart_pane import zoom_parameter
from lyaviz.ui.unfolding import experiments
from lyaviz.ui.unfolding.experiments import (
    ITERATIONS,
    STEPS,
    Experiment,
    MockForest,
    Telescope,
    Trial,
)
from lyaviz.unfolding import METHODS, Unfolded, emd

_COMPUTED = ["use", "index_offset", "classifier", "tau_power", "match", "seed", "step", "n_df"]
SETTINGS = [*_COMPUTED, "iteration", "methods", "zoom"]


class _Step(param.Selector):
    """Takes 0.6 as well as "0.6", which is how a URL holds it."""

    def __set__(self, owner: Any, value: Any) -> None:
        super().__set__(owner, f"{value:g}" if isinstance(value, int | float) else value)


class UnfoldingState(param.Parameterized):
    """Settings that any number of unfolding panels can share. Set them like attributes."""

    use: Any = param.Selector(
        objects={"Telescope": "telescope", "Forest": "forest"},
        doc="Unfold the energies seen by a simulated Cherenkov telescope, or the distribution "
        "of τ in mock forest spectra.",
    )
    index_offset = param.Number(
        -0.7,
        bounds=(-1.5, 1.0),
        step=0.1,
        label="Training index − true index",
        doc="How far the training prior is from the truth. Below 0, the simulation has too many "
        "energetic events.",
    )
    tau_power = param.Number(
        1.2,
        bounds=(0.8, 1.4),
        step=0.05,
        label="True τ = mock's τ to the power",
        doc="How far the training prior is from the truth. Above 1, the true distribution is "
        "wider than the mock's. The methods are not told this.",
    )
    match = param.Boolean(
        True,
        label="Match the mock's mean flux",
        doc="Rescale the mock that gives the response to the data's mean flux. That "
        "corrects its level, but not its shape.",
    )
    seed = param.Integer(0, bounds=(0, 2**31), doc="Simulate another observation.")
    iteration = param.Integer(
        10,
        bounds=(0, ITERATIONS),
        label="Iteration (IBU, DSEA)",
        doc="Iteration 0 is the training prior. Later ones have less of its bias, and more noise.",
    )
    n_df = param.Number(
        8.0,
        bounds=(2, 10),
        step=0.5,
        label="Degrees of freedom n_df (RUN)",
        doc="Few make RUN's estimate smooth but biased. Many make it faithful but noisy.",
    )
    step = _Step(
        default="search",
        objects=STEPS,
        label="Step rule (DSEA)",
        doc="The share α of the way to its new estimate that DSEA moves in iteration k.",
    )
    classifier: Any = param.Selector(
        objects={"Naive Bayes": "naive-bayes", "Logistic regression": "logistic"},
        label="Classifier (DSEA)",
        doc="Naive Bayes is overconfident on correlated features, which leads DSEA away from "
        "the truth again. Logistic regression is well calibrated.",
    )
    methods = param.ListSelector(
        list(METHODS),
        objects={name.upper(): name for name in METHODS},
        doc="IBU applies Bayes' theorem repeatedly. RUN fits a smooth spectrum by likelihood. "
        "DSEA adds up a classifier's confidences.",
    )
    zoom = zoom_parameter()
    message = param.String(doc="Why the last link or settings could not be used.")
    busy = param.Boolean(doc="Whether what is shown is behind the settings.")
    provisional = param.Boolean(doc="Whether the error bars shown are still to be resampled.")
    shown = param.Parameter(doc="The latest `Trial` to arrive, which the panels draw.")
    changed = param.Event(doc="Fires when there is something new to draw.")

    def __init__(self, **settings: Any) -> None:
        if unknown := set(settings) - set(SETTINGS):
            raise ValueError(f"unknown setting {min(unknown)!r}: choose from {', '.join(SETTINGS)}")
        super().__init__(**settings)
        self._estimates, self._errors = Latest(self._preview), Latest(self._receive, quiet=0.15)
        self._failed = False
        self.param.watch(self._ask, _COMPUTED)
        self.param.watch(lambda *_: self.param.trigger("changed"), ["iteration", "methods"])
        self._ask()

    def _question(self) -> Experiment:
        source: experiments.Subject = MockForest(self.seed, round(self.tau_power, 6), self.match)
        if self.use == "telescope":
            source = Telescope(self.seed, round(self.index_offset, 6), self.classifier)
        return Experiment(source, float(self.n_df), self.step)

    def _ask(self, *_: Any) -> None:
        """The estimates come first, and their resampled errors once the controls rest."""
        self.busy = True
        self._errors.cancel()
        self._estimates.request(partial(self._question().answer, 0, self.shown))

    def _preview(self, outcome: Trial | Exception) -> None:
        self._receive(outcome, provisional=isinstance(outcome, Trial))
        if isinstance(outcome, Trial):
            self._errors.request(outcome.question.answer)

    def _receive(self, outcome: Trial | Exception, provisional: bool = False) -> None:
        if isinstance(outcome, Exception):
            self.message = f"These settings cannot be unfolded: {reason(outcome)}."
        elif self._failed:
            self.message = ""
        self._failed = isinstance(outcome, Exception)
        self.param.update(
            shown=None if self._failed else outcome, busy=False, provisional=provisional
        )
        self.param.trigger("changed")

    @property
    def outcome(self) -> Trial:
        """The data and results for the current settings, computed now if they are not ready."""
        return self._question().answer()

    @property
    def results(self) -> dict[str, Unfolded]:
        """Each method's result, with every iteration in its history."""
        return dict(self.outcome.results)

    @property
    def table(self) -> pd.DataFrame:
        """What the estimate panel shows, with one row per bin."""
        outcome = self.outcome
        columns = {"low": outcome.edges[:-1], "high": outcome.edges[1:]}
        columns |= {"truth": outcome.truth, "naive": outcome.naive}
        for name, result in self.chosen(outcome).items():
            columns[name], columns[f"{name}_error"] = result.at(self.iteration)
        return pd.DataFrame(columns).rename_axis("bin")

    @property
    def distances(self) -> pd.Series:
        """The earth mover's distance of each histogram shown to the truth, in bins."""
        return pd.Series(self.distances_in(self.outcome), name="distance")

    def chosen(self, outcome: Trial) -> dict[str, Unfolded]:
        return {name: result for name, result in outcome.results.items() if name in self.methods}

    def at_iteration(self, outcome: Trial) -> dict[str, Unfolded]:
        """The chosen results, each with the fit of the iteration that is shown."""
        return {
            name: result.stopped_at(self.iteration) for name, result in self.chosen(outcome).items()
        }

    def distances_in(self, outcome: Trial) -> dict[str, float]:
        found: dict[str, Array] = {"naive": outcome.naive}
        found |= {name: each.at(self.iteration)[0] for name, each in self.chosen(outcome).items()}
        return {name: float(emd(values, outcome.truth)) for name, values in found.items()}
