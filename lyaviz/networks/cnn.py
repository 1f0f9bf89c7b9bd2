"""Deep Forest's network (Huang, Croft & Arora 2021, figure 2), for all pixels at once.

The paper rolls a sightline once per pixel, to put that pixel at index 256 of a window of 512.
Over all the rolls, the 504 → 64 layer is a circular correlation, so one FFT pass gives every
pixel. A sightline of another length wraps round, or is cut, to fill the same window.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.networks.base import Network
from lyaviz.networks.scope import Scope
from lyaviz.networks.settings import Settings

WINDOW, CENTRE = 512, 256
_REACH = 8  # A pooled value depends on this many pixels after its first.


class PaperNetwork(Network):
    correction: Tensor
    """The cubic of `curve-fit`, from the highest power down, then the largest τ that it saw."""

    def __init__(self, settings: Settings, scope: Scope) -> None:
        super().__init__(settings, scope)
        self.conv = nn.Conv1d(1, 4, 5)
        self.hidden = nn.Linear(WINDOW - _REACH, 64)
        self.neck = nn.Linear(64, 8)
        self.output = nn.Linear(32, 1)
        self.register_buffer("correction", torch.tensor([0.0, 0.0, 0.0, 1.0, 0.0]))

    @torch.no_grad()
    def centre_filters(self) -> None:
        """Start each filter as an average of the flux with its kink at another level."""
        signs = self.conv.weight.new_tensor([1, -1, -1, -1])
        levels = self.conv.weight.new_tensor([0.3, 1.0, 0.4, 0.1])
        self.conv.weight.mul_(0.2).add_(0.4 * signs[:, None, None])
        self.get_parameter("conv.bias").copy_(-2 * signs * levels)
        self.hidden.weight.mul_(4)
        self.neck.bias.fill_(0.1)

    def _pool(self, values: Tensor) -> Tensor:
        if self.settings.pooling == "average":
            return functional.avg_pool1d(values, 5, 1)
        if self.settings.pooling == "min":
            return -functional.max_pool1d(-values, 5, 1)
        return functional.max_pool1d(values, 5, 1)

    def layers(self, windows: Tensor) -> dict[str, Tensor]:
        """The paper's form, layer by layer, for windows shaped (samples, 512)."""
        conv = self.conv(windows[:, None]).relu()
        pool = self._pool(conv)
        hidden = self.hidden(pool).relu()
        neck = self.neck(hidden).relu()
        output = self.output(neck.flatten(1))[:, 0]
        return {"conv": conv, "pool": pool, "hidden": hidden, "neck": neck, "output": output}

    def activations(self, window: Array) -> dict[str, Array]:
        """Each layer's output for 512 fluxes, whose index 256 is the target pixel."""
        with torch.no_grad():
            layers = self.layers(self.tensor(window)[None])
        return {name: values[0].cpu().numpy() for name, values in layers.items()}

    def forward(self, flux: Tensor) -> Tensor:
        """τ in every pixel of periodic flux shaped (sightlines, pixels)."""
        return self._head(self._pooled_modes(flux), self._correlator(flux.shape[1]))

    def _pooled_modes(self, flux: Tensor) -> Tensor:
        """The FFT of the pooled channels, two of them to each complex signal."""
        pooled = self._pool(self.conv(_wrap(flux, 0, _REACH)[:, None]).relu())
        return torch.fft.fft(torch.complex(pooled[:, 0::2], pooled[:, 1::2]))

    def _correlator(self, pixels: int) -> Tensor:
        weight = self.hidden.weight
        lags = (CENTRE - torch.arange(weight.shape[1], device=weight.device)) % pixels
        kernel = weight.new_zeros(len(weight), pixels).index_add(1, lags, weight)
        return torch.fft.fft(kernel, norm="forward")

    def _head(self, modes: Tensor, correlator: Tensor) -> Tensor:
        count, _, pixels = modes.shape
        product = modes[:, :, None] * correlator
        product[..., 0] += torch.complex(self.hidden.bias, self.hidden.bias)  # the constant mode
        hidden = torch.view_as_real(torch.fft.ifft(product, norm="forward"))
        hidden = hidden.view(2 * count, 64, 2 * pixels).relu_()
        weights = self.neck.weight.expand(2 * count, -1, -1)
        neck = torch.baddbmm(self.neck.bias[:, None], weights, hidden).relu_()
        # The paper flattens as (channel, unit); here channel = 2 × signal + real or imaginary.
        weight = self.output.weight.view(2, 2, 8).permute(1, 0, 2).reshape(2, 16)
        both = (weight @ neck.view(count, 16, 2 * pixels)).view(count, 2, pixels, 2)
        return both[:, 0, :, 0] + both[:, 1, :, 1] + self.output.bias

    @torch.inference_mode()
    def predict(self, flux: Array) -> Array:
        """`forward` on arrays, in pieces that stay in cache."""
        tau = np.empty(flux.shape, np.float32)
        correlator = self._correlator(flux.shape[1])
        budget = 2**11 * torch.get_num_threads() if self.device.type == "cpu" else 2**18
        for rows in grid.chunks(len(flux), flux.shape[1], budget=2**18):
            modes = self._pooled_modes(self.tensor(flux[rows]))
            for part in grid.chunks(len(modes), flux.shape[1], budget):
                tau[rows][part] = self._head(modes[part], correlator).cpu().numpy()
        return tau


def offsets() -> Array:
    """How many pixels from the target lies each input of the 504 → 64 layer."""
    return np.arange(WINDOW - _REACH, dtype=np.float32) + _REACH // 2 - CENTRE


def taper(sigma: float) -> Array:
    """A factor on that layer's weights, so that distant ones start small and learn slowly."""
    return 1 / (1 + np.abs(offsets() / np.float32(6 + 2 * sigma)) ** 3)


def _wrap(flux: Tensor, before: int, after: int) -> Tensor:
    pixels = flux.shape[-1]
    return flux[..., torch.arange(-before, pixels + after, device=flux.device) % pixels]
