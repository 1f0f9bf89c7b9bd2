"""What the paper's network learns from: one S/N, one σ and a squared error."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from lyaviz._utils import grid
from lyaviz.mocks import observe
from lyaviz.networks import correction
from lyaviz.networks.cnn import CENTRE, PaperNetwork
from lyaviz.networks.training.data import MOCK_SEEDS, splits
from lyaviz.physics import HIGH_TAU
from lyaviz.records import Sightlines, Spectra

_CLASS_EDGES = (HIGH_TAU, 30.0)
_VALIDATION_PIXELS = 2**20


class _Taper(nn.Module):
    """Scales the 504 → 64 weights by their distance from the target pixel, while training."""

    profile: Tensor

    def __init__(self, size: int, sigma: float) -> None:
        super().__init__()
        distance = (torch.arange(size) + 4 - CENTRE) / (6 + 2 * sigma)
        self.register_buffer("profile", 1 / (1 + distance.abs() ** 3), persistent=False)

    def forward(self, weight: Tensor) -> Tensor:
        return weight * self.profile


class CnnTask:
    def __init__(self, network: PaperNetwork, lines: Sightlines | None) -> None:
        self.network, self.settings = network, network.settings
        settings = network.settings
        (self.train,), (validation,) = splits(settings, lines)
        every = max(1, validation.tau.size // _VALIDATION_PIXELS)
        self.validation = self._observe(validation[::every], MOCK_SEEDS)
        if settings.loss == "class-weighted":
            classes = np.digitize(grid.smooth(self.train.tau, settings.sigma), _CLASS_EDGES)
            counts = np.bincount(classes.ravel(), minlength=3)
            self.class_weights = classes.size / np.maximum(counts, 1)
        if settings.taper:
            self._centre()
            taper = _Taper(network.hidden.in_features, settings.sigma).to(network.device)
            parametrize.register_parametrization(network.hidden, "weight", taper)

    @torch.no_grad()
    def _centre(self) -> None:
        """Start each filter as an average of the flux with its kink at another level."""
        network = self.network
        signs = network.conv.weight.new_tensor([1, -1, -1, -1])
        levels = network.conv.weight.new_tensor([0.3, 1.0, 0.4, 0.1])
        network.conv.weight.mul_(0.2).add_(0.4 * signs[:, None, None])
        network.get_parameter("conv.bias").copy_(-2 * signs * levels)
        network.hidden.weight.mul_(4)
        network.neck.bias.fill_(0.1)

    def _observe(self, lines: Sightlines, seed: int) -> Spectra:
        return observe(lines, self.settings.scenario, self.settings.snr, self.settings.sigma, seed)

    def loss(self, rng: np.random.Generator) -> Tensor:
        """The loss on random training sightlines, with fresh noise."""
        lines = self.train[rng.integers(len(self.train), size=self.settings.batch)]
        spectra = self._observe(lines, int(rng.integers(2**62)))
        tensor = self.network.tensor
        error = (self.network(tensor(spectra.flux)) - tensor(spectra.truth)).square()
        if self.settings.loss == "class-weighted":
            error = error * tensor(self.class_weights[np.digitize(spectra.truth, _CLASS_EDGES)])
        return error.mean()

    def validate(self) -> float:
        """The mean squared error on the validation sightlines. Also refits `curve-fit` to them."""
        predicted, truth = self.network.predict(self.validation.flux), self.validation.truth
        if np.isfinite(predicted).all():
            cubic = correction.fit(predicted, predicted, truth)
            self.network.correction.copy_(self.network.tensor(cubic))
        return float(np.mean((predicted - truth) ** 2, dtype=float))

    def weights(self) -> dict[str, Tensor]:
        """The state of a plain `PaperNetwork`, with the taper folded in."""
        state = {k: v for k, v in self.network.state_dict().items() if "parametrizations" not in k}
        return {**state, "hidden.weight": self.network.hidden.weight.detach()}
