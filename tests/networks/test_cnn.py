import numpy as np
import pytest
import torch
from torch import nn

import lyaviz
from lyaviz import networks
from lyaviz.networks import Settings


def one_roll_per_pixel(network, flux):
    """The paper's figure 2 in plain torch layers, on windows cut with NumPy."""
    pool = {
        "max": nn.MaxPool1d(5, 1),
        "average": nn.AvgPool1d(5, 1),
        "min": lambda x: x.unfold(-1, 5, 1).amin(-1),
    }[network.settings.pooling]
    windows = np.array([np.resize(np.roll(flux, 256 - i), 512) for i in range(len(flux))])
    pooled = pool(network.conv(torch.tensor(windows)[:, None]).relu())
    assert pooled.shape[1:] == (4, 504)
    hidden = network.neck(network.hidden(pooled).relu()).relu()
    return network.output(hidden.flatten(1))[:, 0].detach().numpy()


@pytest.mark.parametrize("pooling", ["max", "min", "average"])
@pytest.mark.parametrize("pixels", [512, 37, 700])
def test_the_fft_form_equals_the_rolled_form(pooling, pixels):
    network = networks.build(Settings(pooling=pooling))
    flux = 10 * np.random.default_rng(0).standard_normal(pixels, np.float32)
    expected = one_roll_per_pixel(network, flux)
    assert expected.std() > 0.01
    np.testing.assert_allclose(network.predict(flux[None])[0], expected, atol=1e-5)


def test_the_shipped_network_is_the_papers():
    network = networks.shipped("cnn", "paper-tables", 5.0)
    assert sum(p.numel() for p in network.parameters()) == 32_897
    spectra = lyaviz.observe(lyaviz.simulate(1))
    expected = one_roll_per_pixel(network, spectra.flux[0])
    np.testing.assert_allclose(lyaviz.reconstruct(spectra, "cnn").tau[0], expected, atol=1e-4)
