"""What `cnn-mixed` learns from: the squared error at random S/N and σ, relative to its size."""

from itertools import product

import numpy as np
import torch
from torch import Tensor

from lyaviz.mocks import observe
from lyaviz.networks import correction
from lyaviz.networks.mixed import CUBICS, MixedNetwork
from lyaviz.networks.training.data import MOCK_SEEDS, splits, thinned
from lyaviz.records import Sightlines, Spectra

_GROUPS = 2  # settings in each step


class MixedTask:
    def __init__(self, network: MixedNetwork, lines: Sightlines | None) -> None:
        self.network, self.settings = network, network.settings
        (self.train,), (self.validation,) = splits(self.settings, lines)

    def loss(self, rng: np.random.Generator) -> Tensor:
        """A Gaussian's −2 ln likelihood, whose variance is learned for each setting."""
        network, losses = self.network, []
        for _ in range(_GROUPS):
            # Clean, smooth data need the most precise weights, and the range's edges the most care.
            snr, sigma = network.setting(*(1.25 * rng.random(2) ** [0.55, 0.65] - 0.15))
            rows = rng.integers(len(self.train), size=max(1, self.settings.batch // _GROUPS))
            spectra = self._observe(self.train[rows], snr, sigma, int(rng.integers(2**62)))
            tau = network(network.tensor(spectra.flux), snr, sigma)
            error = (tau - network.tensor(spectra.truth)).square().mean()
            log_variance = 3 * network.terms(snr, sigma) @ network.log_error
            losses.append(error * (-log_variance).exp() + log_variance)
        return torch.stack(losses).mean()

    def _observe(self, lines: Sightlines, snr: float, sigma: float, seed: int) -> Spectra:
        return observe(lines, self.settings.scenario, snr, sigma, seed)

    def _predicted(self, lines: Sightlines, *places: float) -> tuple[np.ndarray, np.ndarray]:
        """(the network's τ, the true τ) at a place in the range, always with the same noise."""
        snr, sigma = self.network.setting(*places)
        spectra = self._observe(lines, snr, sigma, MOCK_SEEDS)
        return self.network.for_setting(snr, sigma).predict(spectra.flux), spectra.truth

    def validate(self) -> float:
        """The geometric mean of the squared error at the range's corners and centre."""
        lines, places = thinned(self.validation, 2**18), [(0.5, 0.5), *product((0, 1), repeat=2)]
        errors = [np.mean(np.subtract(*self._predicted(lines, *at)) ** 2) for at in places]
        return float(np.exp(np.mean(np.log(errors))))

    def weights(self) -> dict[str, Tensor]:
        """The network's state, with the cubics of `curve-fit` fitted to the validation data."""
        lines, cubics = thinned(self.validation, 2**21), []
        for places in product(np.linspace(0, 1, CUBICS), repeat=2):
            predicted, truth = self._predicted(lines, *places)
            cubics.append(correction.fit(predicted, predicted, truth))
        fitted = self.network.tensor(np.reshape(cubics, (CUBICS, CUBICS, -1)))
        return self.network.state_dict() | {"cubics": fitted}
