"""The mock quasars vary at least as much as real ones, and their mean flux not much more."""

import numpy as np
import pytest

from lyaviz import physics
from lyaviz.mocks.absorption import ForestGas
from lyaviz.mocks.continua import continua
from lyaviz.physics import eboss

REST = physics.wavelength(np.arange(physics.velocity(1020.0), physics.velocity(1600.0), 560))


def between(low, high):
    return (low < REST) & (high > REST)


# The relative scatter of the 50 continua of Suzuki et al. (2005), normalised at 1280 Å.
@pytest.mark.parametrize(
    ("low", "high", "real"),
    [(1040, 1100, 0.128), (1100, 1200, 0.132), (1200, 1260, 0.174), (1320, 1500, 0.114)],
)
def test_continua_are_as_varied_as_suzukis(low, high, real):
    shapes = continua(np.random.default_rng(0), 8000, physics.velocity(REST))
    shapes /= shapes[:, between(1275, 1285)].mean(axis=1, keepdims=True)
    assert (shapes.std(axis=0) / shapes.mean(axis=0))[between(low, high)].mean() > real


@pytest.mark.parametrize("z", [2.6, 3.4, 4.2])
def test_whole_forests_differ_in_mean_flux_about_as_the_measured_power_implies(z):
    rng, pixels = np.random.default_rng(0), 620
    gas = ForestGas.drawn(rng, z, 64)
    means = [np.exp(-gas.cut(rng, np.full(pixels, z), 8)).mean() for _ in range(400)]
    implied = np.sqrt(eboss.flux_power(z)[1][0] / (pixels * physics.BOSS_PIXEL_KMS))
    assert np.mean(means) == pytest.approx(physics.mean_flux(z), rel=0.02)
    assert implied < np.std(means) / np.mean(means) < 1.8 * implied
