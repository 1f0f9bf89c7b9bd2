"""What the paper's network learns from: one S/N, one σ and a squared error."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from lyaviz._utils import grid
from lyaviz.mocks import observe
from lyaviz.networks import correction
from lyaviz.networks.cnn import PaperNetwork, taper
from lyaviz.networks.training.data import MOCK_SEEDS, splits, thinned
from lyaviz.physics import HIGH_TAU
from lyaviz.records import Sightlines, Spectra

_CLASS_EDGES = (HIGH_TAU, 30.0)
_VALIDATION_PIXELS = 2**20


class _Taper(nn.Module):
    """Scales the 504 → 64 weights by their distance from the target pixel, while training."""

    profile: Tensor

    def __init__(self, sigma: float) -> None:
        super().__init__()
        profile = torch.tensor(taper(sigma), dtype=torch.float32)
        self.register_buffer("profile", profile, persistent=False)

    def forward(self, weight: Tensor) -> Tensor:
        return weight * self.profile


class CnnTask:
    def __init__(self, network: PaperNetwork, lines: Sightlines | None) -> None:
        self.network, self.settings = network, network.settings
        settings = network.settings
        (self.train,), (validation,) = splits(settings, lines)
        self.validation = self._observe(thinned(validation, _VALIDATION_PIXELS), MOCK_SEEDS)
        if settings.loss == "class-weighted":
            classes = np.digitize(grid.smooth(self.train.tau, settings.sigma), _CLASS_EDGES)
            counts = np.bincount(classes.ravel(), minlength=3)
            self.class_weights = classes.size / np.maximum(counts, 1)
        if settings.taper:
            network.centre_filters()
            tapered = _Taper(settings.sigma).to(network.device)
            parametrize.register_parametrization(network.hidden, "weight", tapered)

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
