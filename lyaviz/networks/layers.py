"""The layers that the convolutional networks share. They work on channels-last images."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def image(values: Tensor) -> Tensor:
    """(sightlines, positions, channels) as a channels-last image, the CPU's fastest layout."""
    return values[:, None].permute(0, 3, 1, 2)


def plain(picture: Tensor) -> Tensor:
    """An `image` as (sightlines, positions, channels) again."""
    return picture.permute(0, 2, 3, 1)[:, 0]


def regroup(picture: Tensor, channels: int) -> Tensor:
    """The same numbers with `channels` to each position, and so more or fewer positions."""
    return image(plain(picture).reshape(len(picture), -1, channels))


class Conv(nn.Module):
    """A convolution along an `image`, with its weight held as a matrix."""

    def __init__(
        self, inputs: int, outputs: int, taps: int = 3, gain: float = 1.0, dilation: int = 1
    ) -> None:
        super().__init__()
        self.taps, self.dilation = taps, dilation
        fan_in = taps * inputs
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) * (gain / fan_in**0.5))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        weight = image(self.weight.view(len(self.bias), self.taps, -1))
        reach = self.taps // 2 * self.dilation
        return functional.conv2d(x, weight, self.bias, 1, (0, reach), (1, self.dilation))


class Block(nn.Module):
    """A residual block whose units are scaled according to each sightline's context."""

    def __init__(self, channels: int, context: int, dilation: int = 1) -> None:
        super().__init__()
        self.first = Conv(channels, channels, dilation=dilation)
        self.gain = nn.Linear(context, channels)
        self.second = Conv(channels, channels, gain=0.3, dilation=dilation)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        hidden, gain = self.first(x).relu_(), image(1 + self.gain(context))
        return self.second(hidden * gain if hidden.requires_grad else hidden.mul_(gain)).add_(x)
