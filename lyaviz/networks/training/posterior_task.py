"""What `posterior` learns from: the pinball loss of each quantile of ln τ, and the flux's error.

Every weight on a pixel's loss depends on the network's inputs alone, never on the true τ, so the
best answer is still the true quantile.
"""

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

from lyaviz.networks.posterior import MARGIN, PosteriorNetwork, bridged
from lyaviz.networks.training import examples
from lyaviz.networks.training.data import MOCK_SEEDS, splits
from lyaviz.physics import scenarios
from lyaviz.records import Sightlines
from lyaviz.records.distribution import KNOTS, MEDIAN

_GROUPS = 4  # different σ, pixel widths and redshifts in each step
_VALIDATION_STEPS = 25


class PosteriorTask:
    def __init__(self, network: PosteriorNetwork, lines: Sightlines | None) -> None:
        self.network, self.settings = network, network.settings
        self.train, self.validation = splits(self.settings, lines)
        self.levels = network.tensor(ndtr(KNOTS))[:, None, None]
        # The outer quantiles see few pixels, so their losses are raised.
        self.emphasis = network.tensor(np.exp(KNOTS**2 / 4))[:, None, None]

    def loss(self, rng: np.random.Generator) -> Tensor:
        """The loss on random training sightlines, observed afresh."""
        return self._losses(rng, self.train)[0]

    def _losses(self, rng: np.random.Generator, boxes: list[Sightlines]) -> tuple[Tensor, Tensor]:
        """(the weighted loss to train on, the plain pinball loss to report)."""
        network, scenario = self.network, scenarios.get(self.settings.scenario)
        count = max(1, self.settings.batch // _GROUPS)
        groups = [
            examples.draw(rng, boxes[box], scenario, count)
            for box in rng.integers(len(boxes), size=_GROUPS)
        ]
        prepared = zip(*(network.tensors(group.inputs) for group in groups), strict=True)
        inputs = [torch.cat(parts) for parts in prepared]
        knots, flux = (output[..., : examples.PIXELS] for output in network(*inputs))
        truth, clean = (
            network.tensor(np.concatenate([getattr(group, name) for group in groups]))
            for name in ("truth", "clean_flux")
        )
        miss = truth.clamp(min=1e-4).log() - knots
        pinball = (miss * (self.emphasis * (self.levels - (miss < 0).float()))).mean(dim=0)
        flux_error = (flux - clean).square()
        with torch.no_grad():
            spread = (knots[MEDIAN + 1] - knots[MEDIAN - 1]) / 2 + 0.003
            weight = 1 / spread
            if not scenario.medium.heavy_tailed:
                # The paper's measure is the squared error of τ, which a few peaks dominate.
                variance = (knots[MEDIAN].clamp(max=4).exp() * spread).square()
                typical = variance.view(_GROUPS, -1).mean(dim=1).repeat_interleave(count)[:, None]
                weight *= (1 + (variance / typical).clamp(max=200)) / 2
            stated, noise = (n[:, MARGIN:-MARGIN] for n in (inputs[1], bridged(*inputs[:2])[1]))
            flux_weight = 0.1 / (0.5 * noise + 0.003).clamp(max=0.15) ** 2
            flux_weight *= 1 + 2 * (stated > noise)  # Masked pixels are few, and hard.
        loss = (weight * pinball).mean() + (flux_weight * flux_error).mean()
        return loss, pinball.mean()

    @torch.no_grad()
    def validate(self) -> float:
        """The pinball loss on the validation sightlines, always with the same noise."""
        rng = np.random.default_rng(MOCK_SEEDS)
        losses = [self._losses(rng, self.validation)[1] for _ in range(_VALIDATION_STEPS)]
        return float(torch.stack(losses).mean())

    def weights(self) -> dict[str, Tensor]:
        return self.network.state_dict()
