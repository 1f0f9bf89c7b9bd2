"""What `coupling` learns from: how the truth's rank in `posterior` changes between pixels."""

from typing import Any

import numpy as np
import torch
from scipy import fft
from scipy.special import ndtri
from torch import Tensor

from lyaviz import networks
from lyaviz.networks.coupling import CouplingNetwork
from lyaviz.networks.training import examples
from lyaviz.networks.training.data import MOCK_SEEDS, splits
from lyaviz.networks.training.posterior_task import GROUPS, draw_groups
from lyaviz.physics import scenarios
from lyaviz.records import Quantiles, Sightlines, coupling

_LAGS = np.array([0.5, 1, 1.5, 2, 3, 5, 8, 16])  # in σ
_VALIDATION_STEPS = 10


class CouplingTask:
    def __init__(self, network: CouplingNetwork, lines: Sightlines | None) -> None:
        self.network, self.settings = network, network.settings
        self.train, self.validation = splits(self.settings, lines)
        self.posterior: Any = networks.shipped("posterior", self.settings.scenario)

    def loss(self, rng: np.random.Generator) -> Tensor:
        return self._mean_loss(rng, self.train)

    def _mean_loss(self, rng: np.random.Generator, boxes: list[Sightlines]) -> Tensor:
        scenario, count = scenarios.get(self.settings.scenario), self.settings.batch // GROUPS
        groups = draw_groups(rng, boxes, scenario, max(1, count))
        return torch.stack([self._loss(group) for group in groups]).mean()

    def _loss(self, group: examples.Examples) -> Tensor:
        """A Gaussian's −2 ln likelihood, for differences between the truth's normal scores."""
        tensor = self.network.tensor
        with torch.no_grad():
            knots = self.posterior(self.posterior.tensors(group.inputs))["tau"]
        logs, sigma = knots[..., : examples.PIXELS].numpy(), group.inputs.sigma
        scores = tensor(ndtri(Quantiles(logs).cdf(group.truths["tau"]).clip(1e-4, 1 - 1e-4)))
        factors = self.network(tensor(coupling.features(logs, sigma)))
        correlations = tensor(fft.irfft(coupling.amplitudes(sigma, 2048) ** 2))
        losses = []
        for lag in np.ceil(_LAGS * sigma).astype(int):
            variance = 2.01 - 2 * (factors[:, lag:] * factors[:, :-lag]) @ correlations[:, lag]
            squares = (scores[:, lag:] - scores[:, :-lag]).square()
            losses.append((squares / variance + variance.log()).mean())
        return torch.stack(losses).mean()

    @torch.no_grad()
    def validate(self) -> float:
        rng = np.random.default_rng(MOCK_SEEDS)
        return float(
            np.mean(
                [self._mean_loss(rng, self.validation).item() for _ in range(_VALIDATION_STEPS)]
            )
        )

    def weights(self) -> dict[str, Tensor]:
        return self.network.state_dict()
