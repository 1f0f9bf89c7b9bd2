import numpy as np
import pytest

import lyaviz
from lyaviz import networks
from lyaviz.networks.cnn import PaperNetwork
from lyaviz.networks.training import Trainer


def test_at_any_setting_it_is_the_papers_network():
    mixed = networks.shipped("cnn-mixed", "paper-tables")
    one, flux = mixed.for_setting(17, 2.5), lyaviz.observe(lyaviz.simulate(2)).flux
    assert type(one) is PaperNetwork and sum(p.numel() for p in one.parameters()) == 32_897
    np.testing.assert_allclose(one.predict(flux), mixed(mixed.tensor(flux), 17, 2.5), atol=1e-4)


@pytest.mark.parametrize("scenario", ["paper-tables", "paper-text"])
@pytest.mark.parametrize(("snr", "sigma"), [(10, 2), (1, 1), (1.2, 12), (50, 1), (50, 12), (20, 4)])
def test_it_keeps_up_with_posterior_across_the_sliders(scenario, snr, sigma):
    table = lyaviz.evaluate(lyaviz.simulate(3000, seed=4)[::5], scenario, [snr], sigma, draws=1)
    errors = table.loc[snr].rmse_all
    assert errors["cnn"] < min(1.1 * errors["posterior mean"], errors["smoothed-log"])
    assert errors["curve-fit"] < 1.06 * errors["cnn"]


def test_training_learns_every_corner():
    trainer = Trainer(networks.Settings("cnn-mixed", steps=120, batch=4, mock_sightlines=100))
    before = trainer.validate()
    for _ in range(120):
        trainer.step()
    assert trainer.validate() < 0.6 * before
