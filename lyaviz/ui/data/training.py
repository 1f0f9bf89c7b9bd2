"""A short training run of `cnn` that a visitor can watch and cancel.

Runs take turns of a few steps on one thread, so however many there are they use one core, all
of them advance, and sliders and panels are still answered.
"""

import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, ClassVar

import numpy as np
import panel as pn
import param

from lyaviz import metrics
from lyaviz.methods import reconstruct
from lyaviz.mocks import deep_forest
from lyaviz.networks import Settings
from lyaviz.plot.chart import Chart
from lyaviz.plot.figures.learning import loss_chart
from lyaviz.records import Sightlines
from lyaviz.ui.kit.background import Latest, pause, reason
from lyaviz.ui.kit.layout import served

STEPS, BATCH = 600, 8
MOST_RUNS = 32
_SIGHTLINES = 40 * 40
_FRAME = 0.15  # seconds between turns, which lets the eye follow
_TRAINER = ThreadPoolExecutor(1, "lyaviz-training")


@cache
def _lines() -> Sightlines:
    """A mock of its own, so that none in view is trained on. Far apart, few go a long way."""
    from lyaviz.networks.training.data import MOCK_SEEDS

    return deep_forest.sightlines(
        _SIGHTLINES, 512, np.random.default_rng(MOCK_SEEDS), independent=True
    )


class _Learner:
    """One run's work, on the training thread."""

    def __init__(self, **settings: Any) -> None:
        self._settings = settings
        self._trainer: Any = None

    def turn(self) -> tuple[Any, float]:
        """(the network a few steps later, the smoothed log's loss on its validation data)."""
        if self._trainer is None:
            self._begin()
        else:
            done = self._trainer.steps_done  # Early turns are short, as most changes then.
            for _ in range(min(np.clip(done // 4, 4, 30), STEPS - done)):
                pause()
                self._trainer.step()
        pause()
        self._trainer.validate()
        network = self._trainer.snapshot()
        network.name = f"your {self._trainer.steps_done}-step training"
        return network, self._baseline

    def _begin(self) -> None:
        from lyaviz.networks.training import Trainer

        self._trainer = Trainer(Settings(steps=STEPS, batch=BATCH, **self._settings), _lines())
        spectra = self._trainer.task.validation
        scores = metrics.score(reconstruct(spectra, "smoothed-log"), spectra.truth)
        self._baseline = float(scores.rmse_all.iloc[0] ** 2)


class Run(param.Parameterized):
    """One visitor's training. Starting it again replaces the run in progress."""

    network = param.Parameter(doc="The network as it stands, or None before the first turn.")
    running = param.Boolean(False)
    changed = param.Event(doc="Fires after each turn, and on starting and stopping.")

    _running: ClassVar[weakref.WeakSet["Run"]] = weakref.WeakSet()  # only to count them

    def __init__(self) -> None:
        super().__init__()
        self.baseline: float | None = None
        self.problem = ""
        self._learner: _Learner | None = None
        self._turns = Latest(self._advanced, _FRAME, _TRAINER)
        if served():
            pn.state.on_session_destroyed(lambda _: self._release())

    def start(self, scenario: str = "paper-tables", snr: float = 5, sigma: float = 6) -> None:
        if len(self._running - {self}) >= MOST_RUNS:
            self.problem = f"The server is training {MOST_RUNS} networks: try again shortly."
            self.param.trigger("changed")
            return
        self._running.add(self)
        self._learner = _Learner(scenario=scenario, snr=snr, sigma=sigma)
        self.problem, self.baseline = "", None
        self.param.update(network=None, running=True, changed=True)
        self._turns.request(self._learner.turn)

    def cancel(self) -> None:
        self._release()
        self.param.update(running=False, changed=True)

    def _release(self) -> None:
        self._turns.cancel()
        self._running.discard(self)
        self._learner = None

    def _advanced(self, outcome: tuple[Any, float] | Exception) -> None:
        if isinstance(outcome, Exception):
            self.problem = f"Training failed: {reason(outcome)}."
        else:
            self.network, self.baseline = outcome
        if self.problem or self.step == STEPS:
            self.cancel()
            return
        self.param.trigger("changed")
        if self._learner:  # A watcher may have cancelled.
            self._turns.request(self._learner.turn)

    @property
    def history(self) -> list[dict[str, float]]:
        return self.network.history if self.network else []

    @property
    def step(self) -> int:
        return int(self.history[-1]["step"]) if self.history else 0

    @property
    def status(self) -> str:
        if not self.history or self.baseline is None:
            return self.problem or "Preparing the mock…" * self.running
        ours, theirs = np.sqrt([self.history[-1]["validation"], self.baseline])
        return self.problem or (
            f"Step {self.step} of {STEPS}: validation RMSE {ours:.3f}, "
            f"against the smoothed log's {theirs:.3f}."
        )

    def chart(self, height: int) -> Chart:
        return loss_chart(self.history, STEPS, self.baseline, height)
