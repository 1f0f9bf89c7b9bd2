"""One fully convolutional network for any noise and σ, which returns a distribution of τ.

It works on groups of 4 pixels, with a detour through groups of 16 that widens its view to about
130 pixels each way.
"""

import numpy as np
import torch
from torch import Tensor, nn

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.networks.base import Network
from lyaviz.networks.inputs import GROUP, MARGIN, MASKED, Inputs, bridged, features
from lyaviz.networks.layers import Block, Conv, image, plain, regroup
from lyaviz.networks.scope import Scope
from lyaviz.networks.settings import Settings
from lyaviz.records.distribution import KNOTS, MEDIAN

_FINE, _COARSE = 32, 64  # channels
# Which steps lead from the median to each knot: the first three go down, and the others up.
_OUTWARD = torch.zeros(len(KNOTS), 2 * MEDIAN)
_OUTWARD[:MEDIAN, :MEDIAN] = -torch.ones(MEDIAN, MEDIAN).tril().flip(0)
_OUTWARD[MEDIAN + 1 :, MEDIAN:] = torch.ones(MEDIAN, MEDIAN).tril()


class PosteriorNetwork(Network):
    def __init__(self, settings: Settings, scope: Scope) -> None:
        super().__init__(settings, scope)
        context = 16
        self.context = nn.Sequential(nn.Linear(2, context), nn.Tanh())
        self.knows_continuum = "continuum_error" in scope.inputs
        self.stem = Conv(5 * GROUP + 6 if self.knows_continuum else 4 * GROUP + 4, _FINE)
        self.before = Block(_FINE, context)
        self.down = Conv(GROUP * _FINE, _COARSE, taps=1)
        self.coarse = nn.ModuleList(Block(_COARSE, context) for _ in range(3))
        self.up = Conv(_COARSE, GROUP * _FINE, taps=1, gain=0.5)
        self.after = nn.ModuleList(Block(_FINE, context) for _ in range(2))
        self.head = Conv(_FINE, GROUP * (len(KNOTS) + 1), taps=1, gain=0.05)
        self.field_heads = nn.ModuleList(
            Conv(_FINE, GROUP * len(KNOTS), taps=1, gain=0.05) for _ in scope.fields
        )

    def tensors(self, inputs: Inputs) -> tuple[Tensor, ...]:
        """The arguments of `forward`, for inputs that have their margins."""
        arrays = [inputs.flux, np.minimum(inputs.noise, MASKED), inputs.settings(self.scope.inputs)]
        if self.knows_continuum:
            arrays.append(np.full(inputs.flux.shape, inputs.continuum_error, np.float32))
        return tuple(torch.from_numpy(values).to(self.device) for values in arrays)

    def forward(
        self,
        flux: Tensor,
        noise: Tensor,
        settings: Tensor,
        error: Tensor | None = None,
        *,
        pixels: int | None = None,
    ) -> tuple[Tensor, ...]:
        """(ln τ's knots, the denoised flux, each field's knots), without the left margin.

        Given the number of `pixels` that are wanted, it spends no time on the right one either.
        """
        masked = noise >= MASKED
        flux, noise = bridged(flux, noise)
        grouped = [view.view(len(flux), -1, GROUP) for view in features(flux, noise, masked, error)]
        context = self.context(settings[:, :1, :2])
        x = self.before(self.stem(image(torch.cat([*grouped, settings], dim=2))), context)
        wide = self.down(regroup(x, GROUP * _FINE))
        for block in self.coarse:
            wide = block(wide, context)
        # The last blocks see one coarse position to each side, so the rest of the margins can go.
        end = wide.shape[3] if pixels is None else (MARGIN + pixels - 1) // GROUP**2 + 2
        start = MARGIN // GROUP**2 - 1
        x = regroup(self.up(wide[..., start:end]), _FINE).add_(x[..., GROUP * start : GROUP * end])
        for block in self.after:
            x = block(x, context)

        raw, *others = (_by_pixel(head(x)) for head in (self.head, *self.field_heads))
        flux, noise = (values[:, MARGIN : MARGIN + raw.shape[2]] for values in (flux, noise))
        denoised = torch.lerp(0.6 + 0.3 * raw[1], flux, (0.05 / (0.05 + noise)).square())
        return _knots(raw[0], raw[2:]), denoised, *(_knots(one[0], one[1:]) for one in others)

    @torch.inference_mode()
    def predict(self, inputs: Inputs) -> dict[str, Array]:
        """`forward` on arrays, by the names of its targets, in pieces that stay in cache."""
        count, pixels = shape = inputs.flux.shape
        outputs = {
            name: np.empty(shape if name == "flux" else (len(KNOTS), *shape), np.float32)
            for name in self.scope.targets
        }
        budget = 2**16 if self.device.type == "cpu" else 2**20
        for rows in grid.chunks(count, pixels, budget):
            pieces = self(*self.tensors(inputs.with_margins(rows)), pixels=pixels)
            for whole, piece in zip(outputs.values(), pieces, strict=True):
                whole[..., rows, :] = piece[..., :pixels].cpu().numpy()
        return outputs


def _by_pixel(picture: Tensor) -> Tensor:
    """A head's output as (its numbers for a pixel, sightlines, pixels), without the left margin."""
    values = plain(picture)[:, GROUP:].unflatten(2, (-1, GROUP))
    return values.permute(2, 0, 1, 3).flatten(2)


def _knots(median: Tensor, log_steps: Tensor) -> Tensor:
    """Rising values, from the middle one and the steps outward from it."""
    steps = (log_steps - 1.5).clamp_(-8, 2).exp_()
    return torch.addmm(median.flatten(), _OUTWARD.to(steps.device), steps.flatten(1)).unflatten(
        1, median.shape
    )
