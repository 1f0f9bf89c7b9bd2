import numpy as np
import pytest
import torch

import lyaviz
from lyaviz import networks
from lyaviz.networks import Settings
from lyaviz.networks.training import Trainer

SMALL = {"batch": 4, "mock_sightlines": 100}


def same_weights(first, second):
    return all(map(torch.equal, first.parameters(), second.parameters()))


def stepped(trainer, steps):
    for _ in range(steps):
        trainer.step()
    return trainer


@pytest.mark.parametrize(
    ("method", "scenario"), [("cnn", "paper-text"), ("posterior", "paper-tables")]
)
def test_training_learns(method, scenario):
    trainer = Trainer(Settings(method, scenario, steps=60, **SMALL))
    before = trainer.validate()
    assert trainer.validate() == before
    assert stepped(trainer, 60).validate() < 0.6 * before


@pytest.mark.parametrize(("method", "scenario"), [("cnn", "paper-tables"), ("posterior", "survey")])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, method, scenario):
    settings = Settings(method, scenario, steps=6, **SMALL)
    unbroken = stepped(Trainer(settings), 3)
    unbroken.save_checkpoint(tmp_path / "run")
    resumed = Trainer(settings)
    resumed.load_checkpoint(tmp_path / "run")
    assert same_weights(stepped(resumed, 3).snapshot(), stepped(unbroken, 3).snapshot())


def test_a_checkpoint_of_another_run_is_refused(tmp_path):
    Trainer(Settings(snr=5, **SMALL)).save_checkpoint(tmp_path / "run")
    with pytest.raises(ValueError, match=r"snr = 5\.0, not 10"):
        lyaviz.train(snr=10, checkpoint=tmp_path / "run", **SMALL)


def test_only_the_training_split_shapes_the_weights():
    tau = lyaviz.simulate(10).tau
    altered = tau * np.array([3, 3, 1, 1, 1, 1, 1, 1, 3, 3])[:, None]
    first, second = (
        lyaviz.train(lines=lyaviz.Sightlines(t, 90, 3), steps=5, batch=4, progress=False)
        for t in (tau, altered)
    )
    assert same_weights(first, second)
    assert first.history != second.history


def test_noise_is_fresh_at_each_step():
    lines = lyaviz.Sightlines(np.ones((5, 64)), 90, 3)
    trainer = Trainer(Settings(learning_rate=1e-30, batch=1), lines)
    assert len({trainer.step() for _ in range(4)}) == 4


def test_the_class_weighted_loss_divides_by_each_class_share():
    lines = lyaviz.Sightlines(np.tile(np.repeat([1, 5, 40], [90, 9, 1]), (5, 1)), 90, 3)
    trainer = Trainer(Settings(loss="class-weighted", sigma=0, batch=1), lines)
    with torch.no_grad():
        trainer.network.output.weight.zero_(), trainer.network.output.bias.zero_()
    assert trainer.step() == pytest.approx(1**2 + 5**2 + 40**2, rel=1e-5)


def test_the_papers_hyperparameters_take_adams_steps_of_a_constant_ten_thousandth():
    untrained = networks.build(Settings()).output.bias
    for steps in 1, 3:
        network = lyaviz.train(paper_hyperparameters=True, steps=steps, progress=False, **SMALL)
        assert (network.output.bias - untrained).item() == pytest.approx(steps * 1e-4, rel=0.05)


def test_a_missing_device_is_named():
    with pytest.raises(ValueError, match="cuda:99"):
        lyaviz.train(device="cuda:99", **SMALL)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("method", ["cnn", "posterior"])
def test_a_gpu_step_matches_the_cpu(method):
    gpu, cpu = (Trainer(Settings(method, **SMALL), device=d).step() for d in ("cuda", "cpu"))
    assert gpu == pytest.approx(cpu, rel=0.01)
