"""What `posterior` learns from: the pinball loss of each quantile of ln τ and of any other
field, the flux's error, and the cross-entropy of its flag on metals.

Every weight on a pixel's loss depends on the network's inputs alone, never on the true τ, so the
best answer is still the true quantile.
"""

from typing import Any

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor
from torch.nn import functional

from lyaviz.networks.inputs import GROUP, MARGIN, MASKED, bridged
from lyaviz.networks.posterior import PosteriorNetwork, Tensors
from lyaviz.networks.series import Higher
from lyaviz.networks.training import examples, survey_examples
from lyaviz.networks.training.data import MOCK_SEEDS, splits
from lyaviz.networks.training.examples import Examples
from lyaviz.physics import scenarios
from lyaviz.physics.scenarios import Scenario
from lyaviz.records import Sightlines
from lyaviz.records.distribution import KNOTS, MEDIAN

GROUPS = 4  # different σ, pixel widths and redshifts in each step
_VALIDATION_STEPS = 25
_FIELD_WEIGHT = 0.6
_METAL_WEIGHT = 3.0


class PosteriorTask:
    def __init__(self, network: PosteriorNetwork, lines: Sightlines | None) -> None:
        self.network, self.settings = network, network.settings
        self.train, self.validation = splits(self.settings, lines)
        self.levels = network.tensor(ndtr(KNOTS))[:, None, None]
        # The outer quantiles see few pixels, so their losses are raised.
        self.emphasis = network.tensor(np.exp(KNOTS**2 / 4))[:, None, None]
        self.floors = {"tau": 1e-4}
        heads: Any = network.field_heads
        for name, head in zip(network.scope.fields, heads, strict=True):
            values = next(box.fields[name] for box in self.train if name in box.fields)
            self.floors[name] = 1e-4 * (typical := float(np.median(values[values > 0])))
            head.bias.data[:GROUP] = np.log(typical)  # A field can be in any unit.

    def loss(self, rng: np.random.Generator) -> Tensor:
        """The loss on random training sightlines, observed afresh."""
        return self._losses(rng, self.train)[0]

    def _losses(self, rng: np.random.Generator, boxes: list[Sightlines]) -> tuple[Tensor, Tensor]:
        """(the weighted loss to train on, the plain pinball loss to report)."""
        network, scenario = self.network, scenarios.get(self.settings.scenario)
        count = max(1, self.settings.batch // GROUPS)
        groups = draw_groups(rng, boxes, scenario, count, network.scope.fields)
        told = _joined([network.tensors(group.inputs) for group in groups])
        said = {name: values[..., : examples.PIXELS] for name, values in network(told).items()}
        knots = said["tau"]

        def truth(name: str) -> Tensor:
            return network.tensor(
                np.concatenate([g.truths[name] for g in groups if name in g.truths])
            )

        pinball = self._pinball(knots, truth("tau"), "tau")
        with torch.no_grad():
            spread = _spread(knots)
            weight = 1 / spread
            if not scenario.medium.heavy_tailed:
                # The paper's measure is the squared error of τ, which a few peaks dominate.
                variance = (knots[MEDIAN].clamp(max=4).exp() * spread).square()
                typical = variance.view(GROUPS, -1).mean(dim=1).repeat_interleave(count)[:, None]
                weight *= (1 + (variance / typical).clamp(max=200)) / 2
            else:  # Saturated lines are few, and those with damping wings fewer still.
                weight *= 1 + (knots[MEDIAN] - 1).sigmoid() + 3 * (knots[MEDIAN + 1] - 8).sigmoid()
            weight *= _rarity(told.noise >= MASKED)[:, MARGIN:-MARGIN]
            stated = told.noise[:, MARGIN:-MARGIN]
            noise = bridged(told.flux, told.noise)[1][:, MARGIN:-MARGIN]
            flux_weight = 0.1 / (0.5 * noise + 0.003).clamp(0.008, 0.15) ** 2
            flux_weight = torch.where(stated > noise, 3 * flux_weight.clamp(max=100), flux_weight)
        flux_misses = (said["flux"] - truth("flux")).square()
        loss = (weight * pinball).mean() + (flux_weight * flux_misses).mean()
        for name in network.scope.fields:
            if (known := np.repeat([name in group.truths for group in groups], count)).any():
                rows = torch.from_numpy(known)
                field = said[name][:, rows]
                misses = self._pinball(field, truth(name), name) / _spread(field.detach())
                if scenario.instrument:
                    misses = misses * truth("gas")[rows]
                loss = loss + _FIELD_WEIGHT * known.mean() * misses.mean()
        if "metal" in said:
            misses = functional.binary_cross_entropy_with_logits(said["metal"], truth("metal"))
            loss = loss + _METAL_WEIGHT * misses
        return loss, pinball.mean()

    def _pinball(self, knots: Tensor, truth: Tensor, name: str) -> Tensor:
        miss = truth.clamp(min=self.floors[name]).log() - knots
        return (miss * (self.emphasis * (self.levels - (miss < 0).float()))).mean(dim=0)

    @torch.no_grad()
    def validate(self) -> float:
        """The pinball loss on the validation sightlines, always with the same noise."""
        rng = np.random.default_rng(MOCK_SEEDS)
        losses = [self._losses(rng, self.validation)[1] for _ in range(_VALIDATION_STEPS)]
        return float(torch.stack(losses).mean())

    def weights(self) -> dict[str, Tensor]:
        return self.network.state_dict()


def draw_groups(
    rng: np.random.Generator,
    boxes: list[Sightlines],
    scenario: Scenario,
    count: int,
    fields: tuple[str, ...] = (),
) -> list[Examples]:
    """The groups of one step. With a spectrograph, the first half have higher Lyman lines."""
    chosen = [boxes[box] for box in rng.integers(len(boxes), size=GROUPS)]
    if not scenario.instrument:
        return [examples.draw(rng, lines, scenario, count, fields) for lines in chosen]
    return [
        survey_examples.draw(rng, lines, scenario, count, fields, with_series=number < GROUPS // 2)
        for number, lines in enumerate(chosen)
    ]


def _joined(groups: list[Tensors]) -> Tensors:
    """Several groups as one batch. Those with higher lines must come first."""
    alpha = [torch.cat(parts) for parts in zip(*(group[:-1] for group in groups), strict=True)]
    series = [group.higher for group in groups if group.higher is not None]
    higher = Higher(*map(torch.cat, zip(*series, strict=True))) if series else None
    return Tensors._make([*alpha, higher])


def _spread(knots: Tensor) -> Tensor:
    return (knots[MEDIAN + 1] - knots[MEDIAN - 1]) / 2 + 0.003


def _rarity(masked: Tensor) -> Tensor:
    """More weight beside gaps and ends, where pixels are few, and less deep inside them."""
    share = functional.avg_pool1d(masked[:, None].float(), 13, 1, 6)[:, 0]
    return torch.where(share > 0.99, 0.3, 1 + (4 * share).clamp(max=1))
