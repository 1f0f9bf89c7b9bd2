"""One fully convolutional network for any noise and σ, which returns a distribution of τ.

It works on groups of 4 pixels, with a detour through groups of 16 that widens its view to about
130 pixels each way. For `survey` it also reads the higher Lyman lines, and tells metals apart.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.networks.base import Network
from lyaviz.networks.inputs import GROUP, MARGIN, MASKED, Inputs, bridged, features
from lyaviz.networks.layers import Block, Conv, image, plain, regroup
from lyaviz.networks.scope import Scope
from lyaviz.networks.series import WING_FEATURES, Higher, SeriesBranch, wing_limits
from lyaviz.networks.settings import Settings
from lyaviz.records.distribution import KNOTS, MEDIAN

_FINE, _COARSE = 32, 64  # channels
# Which steps lead from the median to each knot: the first three go down, and the others up.
_OUTWARD = torch.zeros(len(KNOTS), 2 * MEDIAN)
_OUTWARD[:MEDIAN, :MEDIAN] = -torch.ones(MEDIAN, MEDIAN).tril().flip(0)
_OUTWARD[MEDIAN + 1 :, MEDIAN:] = torch.ones(MEDIAN, MEDIAN).tril()


class Tensors(NamedTuple):
    """`Inputs` as the network takes them. Each has a row per sightline."""

    flux: Tensor
    noise: Tensor
    settings: Tensor
    continuum_error: Tensor
    pixel_kms: Tensor
    higher: Higher | None


class PosteriorNetwork(Network):
    def __init__(self, settings: Settings, scope: Scope) -> None:
        super().__init__(settings, scope)
        context = 16
        self.context = nn.Sequential(nn.Linear(2, context), nn.Tanh())
        self.knows_continuum = "continuum_error" in scope.inputs
        self.reads_series = "series" in scope.inputs
        told = 5 * GROUP + 6 if self.knows_continuum else 4 * GROUP + 4
        self.stem = Conv(told + 3 + WING_FEATURES if self.reads_series else told, _FINE)
        self.before = Block(_FINE, context)
        self.down = Conv(GROUP * _FINE, _COARSE, taps=1)
        self.coarse = nn.ModuleList(Block(_COARSE, context) for _ in range(3))
        self.up = Conv(_COARSE, GROUP * _FINE, taps=1, gain=0.5)
        self.after = nn.ModuleList(Block(_FINE, context) for _ in range(2))
        self.head = Conv(_FINE, GROUP * (len(KNOTS) + 1), taps=1, gain=0.05)
        self.field_heads = nn.ModuleList(
            Conv(_FINE, GROUP * len(KNOTS), taps=1, gain=0.05) for _ in scope.fields
        )
        if self.reads_series:
            self.series = SeriesBranch(_FINE, context)
            self.metal_head = Conv(_FINE, GROUP, taps=1, gain=0.05)

    def tensors(self, inputs: Inputs) -> Tensors:
        """What `forward` takes, for inputs that have their margins."""

        def tensor(values: Array) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(values, np.float32)).to(self.device)

        higher = None
        if self.reads_series and inputs.series is not None:
            higher = Higher(*map(tensor, inputs.higher_lines()))
        return Tensors(
            flux=tensor(inputs.flux),
            noise=tensor(np.minimum(inputs.noise, MASKED)),
            settings=tensor(inputs.settings(self.scope.inputs)),
            continuum_error=tensor(np.full(inputs.flux.shape, inputs.continuum_error, np.float32)),
            pixel_kms=tensor(np.full(len(inputs.flux), inputs.pixel_kms)),
            higher=higher,
        )

    def forward(self, told: Tensors, pixels: int | None = None) -> dict[str, Tensor]:
        """Each of the scope's targets, without the left margin.

        τ and the other fields come as the knots of their logarithms, and "metal" as a logit.
        Given the number of `pixels` that are wanted, it spends no time on the right margin either.
        """
        flux, noise = bridged(told.flux, told.noise)
        error = told.continuum_error if self.knows_continuum else None
        views = features(flux, noise, told.noise >= MASKED, error)
        grouped = [*(view.view(len(flux), -1, GROUP) for view in views), told.settings]
        if self.reads_series:
            grouped.append(wing_limits(flux, noise, told.continuum_error, told.pixel_kms))
        context = self.context(told.settings[:, :1, :2])
        x = self.stem(image(torch.cat(grouped, dim=2)))
        if told.higher is not None:  # A batch may hold these for its first sightlines only.
            first = slice(len(told.higher.flux))
            x[first] += self.series(
                x[first].clone(), context[first], flux[first], noise[first], told.higher
            )
        x = self.before(x, context)
        wide = self.down(regroup(x, GROUP * _FINE))
        for block in self.coarse:
            wide = block(wide, context)
        # The last blocks see one coarse position to each side, so the rest of the margins can go.
        end = wide.shape[3] if pixels is None else (MARGIN + pixels - 1) // GROUP**2 + 2
        start = MARGIN // GROUP**2 - 1
        x = regroup(self.up(wide[..., start:end]), _FINE).add_(x[..., GROUP * start : GROUP * end])
        for block in self.after:
            x = block(x, context)

        raw = _by_pixel(self.head(x))
        flux, noise = (values[:, MARGIN : MARGIN + raw.shape[2]] for values in (flux, noise))
        outputs = {
            "tau": _knots(raw[0], raw[2:]),
            "flux": torch.lerp(0.6 + 0.3 * raw[1], flux, (0.05 / (0.05 + noise)).square()),
        }
        for name, head in zip(self.scope.fields, self.field_heads, strict=True):
            raw = _by_pixel(head(x))
            outputs[name] = _knots(raw[0], raw[1:])
        if self.reads_series:
            outputs["metal"] = 2 * _by_pixel(self.metal_head(x))[0] - 5
        return outputs

    @torch.inference_mode()
    def predict(self, inputs: Inputs) -> dict[str, Array]:
        """`forward` on arrays, in pieces that stay in cache."""
        count, pixels = shape = inputs.flux.shape
        with_knots = "tau", *self.scope.fields
        outputs = {
            name: np.empty((len(KNOTS), *shape) if name in with_knots else shape, np.float32)
            for name in self.scope.targets
        }
        budget = 2**16 if self.device.type == "cpu" else 2**20
        for rows in grid.chunks(count, pixels, budget):
            for name, piece in self(self.tensors(inputs.with_margins(rows)), pixels).items():
                outputs[name][..., rows, :] = piece[..., :pixels].cpu().numpy()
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
