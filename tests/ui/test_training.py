import asyncio

import numpy as np
import pytest

import lyaviz
from lyaviz.ui import Retrain, State
from lyaviz.ui.data import training
from lyaviz.ui.data.training import Run


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(training, "STEPS", 12)
    monkeypatch.setattr(training, "_FRAME", 0)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


def test_retraining_learns_and_is_named_and_kept(monkeypatch):
    monkeypatch.setattr(training, "STEPS", 120)
    state = State(snr=30, sigma=2, methods=["smoothed-log"])
    retrain = Retrain(state)
    retrain.toggle()
    assert (retrain.run.step, retrain.run.running) == (120, False)
    assert state.results["cnn"].note == "your 120-step training"
    assert state.scores.rmse_all["cnn"] < state.scores.rmse_all["smoothed-log"]
    assert [item.network for item in state.items] == [state.weights]
    assert State().weights is None


def test_given_spectra_are_trained_for_at_their_own_noise():
    state = State(lyaviz.observe(lyaviz.simulate(2), snr=17, sigma=3))
    Retrain(state).toggle()
    np.testing.assert_allclose([state.weights.settings.snr, state.weights.settings.sigma], [17, 3])


@pytest.mark.parametrize("ending", ["cancel", "other weights", "survey"])
def test_a_run_can_be_ended(ending, monkeypatch):
    monkeypatch.setattr(training, "STEPS", 600)
    before = lyaviz.networks.shipped("cnn", "paper-tables", 10.0)
    state = State(weights=before)
    retrain = Retrain(state)

    async def visit():
        retrain.toggle()
        await until(lambda: retrain.run.step)
        assert state.weights is retrain.run.network
        if ending == "cancel":
            retrain.toggle()
        else:
            state.param.update({"scenario": "survey"} if ending == "survey" else {"weights": None})
        step = retrain.run.step
        await asyncio.wrap_future(training._TRAINER.submit(int))
        await asyncio.sleep(0.02)
        assert (retrain.run.step, retrain.run.running) == (step, False)

    asyncio.run(visit())
    assert state.weights is (None if ending == "other weights" else before)


def test_runs_take_turns_and_are_bounded_in_number(monkeypatch):
    monkeypatch.setattr(training, "MOST_RUNS", 2)
    first, second, third = Run(), Run(), Run()

    async def visit():
        for run in first, first, second, third:
            run.start()
        assert (first.running, second.running, third.running) == (True, True, False)
        assert "try again" in third.status
        await until(lambda: not first.running)
        assert second.step > 0
        third.start()
        await until(lambda: not second.running and not third.running)

    asyncio.run(visit())
    assert first.history == second.history == third.history
    assert first.history[-1]["validation"] < first.history[0]["validation"]


def test_bad_settings_give_a_reason_and_free_the_place():
    run = Run()
    run.start("survey")
    assert "train posterior for survey" in run.status
    assert not run.running
    assert run not in Run._running
