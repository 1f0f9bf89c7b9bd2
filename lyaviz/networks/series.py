"""The parts of `posterior` that measure saturated τ: from higher Lyman lines, and damping wings.

Whatever else absorbs at the same wavelengths only darkens the flux. So each higher line, and each
pixel of a wing, gives an upper limit, and the tightest of them is usually near the truth.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lyaviz.networks.inputs import GROUP, MASKED
from lyaviz.networks.layers import Block, Conv, image
from lyaviz.physics import lyman

_CHANNELS = 48
_OF_ALL_LINES, _OF_EACH_LINE = 3 * GROUP, 3 * GROUP + 4  # features at each position
_STRENGTHS = torch.tensor(lyman.STRENGTHS[: lyman.MOST, None], dtype=torch.float32)
_NO_LIMIT = 1e6
_WING_REACHES = (0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 27)  # in groups of pixels
WING_FEATURES = 2


class Higher(NamedTuple):
    """The higher lines, as (sightlines, lines, pixels), and the smoothing."""

    flux: Tensor
    noise: Tensor
    resolution: Tensor
    """ln of the line spread over Lyα's, for each group of pixels, as is `continuum_error`."""
    continuum_error: Tensor
    sigma: Tensor
    """In pixels, for each sightline."""


class SeriesBranch(nn.Module):
    """Adds to the features of Lyα, and adds nothing where no higher line was observed."""

    def __init__(self, channels: int, context: int) -> None:
        super().__init__()
        self.stem = Conv(_OF_ALL_LINES + _OF_EACH_LINE * (lyman.MOST - 1), _CHANNELS, taps=1)
        self.from_alpha = Conv(channels, _CHANNELS, taps=1, gain=0.7)
        self.block = Block(_CHANNELS, context)
        self.back = Conv(_CHANNELS, channels, taps=1)

    def forward(
        self, x: Tensor, context: Tensor, flux: Tensor, noise: Tensor, higher: Higher
    ) -> Tensor:
        """What to add to `x`, which was made from Lyα's `flux` and `noise`."""
        features, trust = _features(flux, noise, higher)
        # A line that is absent has features of 0, so its weights can be left out.
        weight = self.stem.weight[:, : features.shape[2]]
        hidden = image(functional.linear(features, weight, self.stem.bias)) + self.from_alpha(x)
        return self.back(self.block(hidden.relu_(), context)) * trust[:, None, None]


def _features(flux: Tensor, noise: Tensor, higher: Higher) -> tuple[Tensor, Tensor]:
    """(features for each group of pixels, how far its best higher line can be trusted)."""
    flux = torch.cat([flux[:, None], higher.flux], dim=1)
    noise = torch.cat([noise[:, None], higher.noise], dim=1)
    trust = (1 + (noise / 0.3).square()).rsqrt().masked_fill(noise >= MASKED, 0)
    floor = noise.clamp(max=4) + 0.003
    lit = flux / (flux.abs() + 2.5 * floor)  # over a half where the pixel is surely not black
    # The Lyα τ that each line implies, which is kept above what its noise could hide.
    depth = (flux.clamp(min=0) + 0.5 * floor).log().neg().clamp(min=0) + floor
    implied = depth / _STRENGTHS[: flux.shape[1]].to(flux.device)

    tightest = implied.where(lit > 0.5, _NO_LIMIT).amin(dim=1)
    # Where every line is black, τ lies above what blackens Lyα, and perhaps the weakest line too.
    black = tightest == _NO_LIMIT
    least = tightest.where(~black, 3 * implied[:, 0] * trust[:, 0])
    most = tightest.where(~black, 2 * (implied * trust.square()).amax(dim=1))
    guesses = torch.cat([most[:, None], _smoothed(torch.stack([least, most], 1), higher.sigma)], 1)
    of_all = _grouped((guesses + 0.2).log() / 1.5 - 0.3).transpose(1, 2).flatten(2)

    flux, trust, lit, implied = (values[:, 1:] for values in (flux, trust, lit, implied))
    each_pixel = (3 * flux - 1.8).clamp(-6, 6), 0.7 * implied.log() - 1.5, 3 * lit - 1.5
    group_trust = _grouped(trust).mean(dim=3)
    each_group = (
        torch.ones_like(group_trust),
        -0.6 * floor[:, 1:, ::GROUP].log() - 1.2,
        3 * higher.resolution,
        (higher.continuum_error / 0.08 + 0.2).log(),
    )
    of_each = torch.cat(
        [
            *(_grouped(values * trust) for values in each_pixel),
            torch.stack(each_group, dim=3) * group_trust[..., None],
        ],
        dim=3,
    )
    features = torch.cat([of_all, of_each.transpose(1, 2).flatten(2)], dim=2)
    return features, group_trust.amax(dim=1)


def _grouped(values: Tensor) -> Tensor:
    return values.unflatten(-1, (-1, GROUP))


def _smoothed(values: Tensor, sigma: Tensor) -> Tensor:
    """Each sightline's `values` through its own Gaussian. They span too much for float32."""
    k = 2 * math.pi * torch.fft.rfftfreq(values.shape[2], device=values.device, dtype=torch.float64)
    kernel = (-0.5 * (k * sigma[:, None, None]).square()).exp()
    smooth = torch.fft.irfft(torch.fft.rfft(values.double()) * kernel, values.shape[2])
    return smooth.float().clamp(min=0)


def wing_limits(flux: Tensor, noise: Tensor, error: Tensor, pixel_kms: Tensor) -> Tensor:
    """For each group of pixels, the largest absorber centred there whose wings the flux allows.

    One limit is from all the flux nearby, and the other from the edges of the black core alone.
    They agree for a damped absorber, and not for a trough with steep sides.
    """
    brightness = _grouped(flux - 1.5 * noise).mean(dim=2)
    depth = brightness.clamp(0.02, 1).log().neg() + error[:, ::GROUP] + 0.04
    logs = torch.stack([depth, depth.clamp(min=1)], dim=1).log()
    logs = logs.masked_fill(brightness[:, None] < 0.02, 20)
    far, groups = _WING_REACHES[-1], logs.shape[2]
    logs = functional.pad(logs, (far, far), value=20)
    limit = torch.full_like(logs[..., :groups], 20)
    for reach in _WING_REACHES:
        blue, red = (logs[..., start : start + groups] for start in (far - reach, far + reach))
        limit = limit.minimum(blue.minimum(red) + 2 * math.log(reach + 0.5))
    # In ln(N / 10²⁰ cm⁻²), which goes as τ times the square of the distance.
    column = limit - lyman.wing_tau(GROUP * pixel_kms[:, None, None], 20).log()
    return (column.clamp(-6, 3) / 2 + 2).transpose(1, 2)
