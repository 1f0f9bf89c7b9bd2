"""One fully convolutional network for any noise and σ, which returns a distribution of τ.

It works on groups of 4 pixels, with a detour through groups of 16 that widens its view to about
130 pixels each way. Every sightline gets a margin: its own other end if it is periodic, and masked
pixels if it is not, so an open end is just another gap.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.networks.base import Network
from lyaviz.networks.scope import Scope
from lyaviz.networks.settings import Settings
from lyaviz.records.distribution import KNOTS, MEDIAN

MARGIN = 48
_VIEW = 144
_GROUP = 4
_FINE, _COARSE = 32, 64  # channels
_MASKED = 1e4  # the noise that stands for infinity


@dataclass(frozen=True)
class Inputs:
    """What the network is told. `z` and `resolution_kms` are one value, or shaped like `flux`."""

    flux: Array
    noise: Array
    sigma: float
    pixel_kms: float
    z: Any
    resolution_kms: Any
    periodic: bool

    def with_margins(self, rows: slice = slice(None)) -> "Inputs":
        """The chosen sightlines, with `MARGIN` pixels before them and at least as many after.

        An open end's margin spans the network's whole view, so the masked padding that follows a
        short forest in a batch changes nothing.
        """
        pixels = self.flux.shape[1]
        after = (MARGIN if self.periodic else _VIEW) + -pixels % _GROUP**2
        index = np.arange(-MARGIN, pixels + after)
        flux, noise = (v[rows].take(index % pixels, axis=1) for v in (self.flux, self.noise))
        if not self.periodic:
            outside = (index < 0) | (index >= pixels)
            flux[:, outside], noise[:, outside] = 0, np.inf

        def extended(value: Any) -> Any:
            if not np.ndim(value):
                return value
            if self.periodic:
                return value[rows].take(index % pixels, axis=1)
            last = pixels - 1 - np.isfinite(self.noise[rows, ::-1]).argmax(axis=1, keepdims=True)
            return np.take_along_axis(value[rows], index.clip(0, last), axis=1)

        z, resolution = extended(self.z), extended(self.resolution_kms)
        return replace(self, flux=flux, noise=noise, z=z, resolution_kms=resolution)


def bridged(flux: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Fill each masked pixel from its two neighbours; its noise stays huge if either is masked."""
    masked = noise >= _MASKED
    flux, noise = (v.where(~masked, (v.roll(1, 1) + v.roll(-1, 1)) / 2) for v in (flux, noise))
    return flux, noise


def _image(values: Tensor) -> Tensor:
    """(sightlines, positions, channels) as a channels-last image, the CPU's fastest layout."""
    return values[:, None].permute(0, 3, 1, 2)


def _regroup(image: Tensor, channels: int) -> Tensor:
    """The same numbers with `channels` to each position, and so more or fewer positions."""
    return _image(image.permute(0, 2, 3, 1).reshape(len(image), -1, channels))


class _Conv(nn.Module):
    """A convolution along an `_image`, with its weight held as a matrix."""

    def __init__(self, inputs: int, outputs: int, taps: int = 3, gain: float = 1.0) -> None:
        super().__init__()
        self.taps = taps
        fan_in = taps * inputs
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) * (gain / fan_in**0.5))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        weight = _image(self.weight.view(len(self.bias), self.taps, -1))
        return functional.conv2d(x, weight, self.bias, padding=(0, self.taps // 2))


class _Block(nn.Module):
    """A residual block whose units are scaled according to σ and the pixel width."""

    def __init__(self, channels: int, context: int) -> None:
        super().__init__()
        self.first = _Conv(channels, channels)
        self.gain = nn.Linear(context, channels)
        self.second = _Conv(channels, channels, gain=0.3)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        hidden, gain = self.first(x).relu_(), _image(1 + self.gain(context))
        return self.second(hidden * gain if hidden.requires_grad else hidden.mul_(gain)).add_(x)


class PosteriorNetwork(Network):
    def __init__(self, settings: Settings, scope: Scope) -> None:
        super().__init__(settings, scope)
        context = 16
        self.context = nn.Sequential(nn.Linear(2, context), nn.Tanh())
        self.stem = _Conv(4 * _GROUP + 4, _FINE)
        self.before = _Block(_FINE, context)
        self.down = _Conv(_GROUP * _FINE, _COARSE, taps=1)
        self.coarse = nn.ModuleList(_Block(_COARSE, context) for _ in range(3))
        self.up = _Conv(_COARSE, _GROUP * _FINE, taps=1, gain=0.5)
        self.after = nn.ModuleList(_Block(_FINE, context) for _ in range(2))
        self.head = _Conv(_FINE, _GROUP * (len(KNOTS) + 1), taps=1, gain=0.05)

    def tensors(self, inputs: Inputs) -> tuple[Tensor, ...]:
        """The arguments of `forward`, for inputs that have their margins."""
        count, length = inputs.flux.shape
        settings = np.zeros((count, length // _GROUP, 4), np.float32)
        settings[..., 0] = np.log(inputs.sigma / 3.5)
        if "z" in self.scope.inputs:
            z, resolution = (
                np.broadcast_to(value, (count, length))[:, ::_GROUP]
                for value in (inputs.z, inputs.resolution_kms)
            )
            settings[..., 1] = 2 * np.log(inputs.pixel_kms / 69)
            settings[..., 2] = (1.3 * (z - 3.3)).clip(-1.7, 1.7)
            settings[..., 3] = ((resolution - 60) / 35).clip(max=1.9)
        arrays = (inputs.flux, np.minimum(inputs.noise, _MASKED), settings)
        return tuple(torch.from_numpy(values).to(self.device) for values in arrays)

    def forward(self, flux: Tensor, noise: Tensor, settings: Tensor) -> tuple[Tensor, Tensor]:
        """(ln τ at the knots, denoised flux), without the left margin."""
        count, length = flux.shape
        masked = noise >= _MASKED
        flux, noise = bridged(flux, noise)
        weight = (1 + (noise / 0.3).square()).rsqrt()
        trust = 0.05 / (0.05 + noise)
        floor = noise + 0.01
        features = (
            (3 * (flux - 0.6) * weight).clamp(-6, 6),
            ((flux.clamp(0, 2) + floor) / ((1 - flux).clamp(0, 2) + floor)).log(),
            2 * weight.masked_fill(masked, 0) - 1,
            3 * trust - 1,
        )
        grouped = [feature.view(count, -1, _GROUP) for feature in features]
        context = self.context(settings[:, :1, :2])
        x = self.before(self.stem(_image(torch.cat([*grouped, settings], dim=2))), context)
        wide = self.down(_regroup(x, _GROUP * _FINE))
        for block in self.coarse:
            wide = block(wide, context)
        x = x + _regroup(self.up(wide), _FINE)
        for block in self.after:
            x = block(x, context)

        raw = self.head(x).permute(0, 2, 3, 1).reshape(count, -1, len(KNOTS) + 1, _GROUP)
        raw = raw.permute(2, 0, 1, 3).reshape(-1, count, length)
        steps = (raw[2:] - 1.5).clamp(-8, 2).exp().unbind()
        knots = [raw[0]]
        for below, above in zip(steps[:MEDIAN], steps[MEDIAN:], strict=True):
            knots = [knots[0] - below, *knots, knots[-1] + above]
        denoised = torch.lerp(0.6 + 0.3 * raw[1], flux, trust.square())
        return torch.stack(knots)[..., MARGIN:], denoised[:, MARGIN:]

    @torch.inference_mode()
    def predict(self, inputs: Inputs) -> tuple[Array, Array]:
        """`forward` on arrays, in pieces that stay in cache."""
        count, pixels = inputs.flux.shape
        log_tau = np.empty((len(KNOTS), count, pixels), np.float32)
        flux = np.empty((count, pixels), np.float32)
        budget = 2**16 if self.device.type == "cpu" else 2**20
        for rows in grid.chunks(count, pixels, budget):
            knots, denoised = self(*self.tensors(inputs.with_margins(rows)))
            log_tau[:, rows] = knots[..., :pixels].cpu().numpy()
            flux[rows] = denoised[:, :pixels].cpu().numpy()
        return log_tau, flux
