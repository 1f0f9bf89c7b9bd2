"""What every network shares: its settings, its scope and its file format."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict
from typing import Any, Self

import torch
from torch import nn

from lyaviz._utils.checks import Array
from lyaviz._utils.devices import choose_device
from lyaviz._utils.files import PathLike
from lyaviz.networks import storage
from lyaviz.networks.scope import Scope
from lyaviz.networks.settings import Settings


class Network(nn.Module):
    def __init__(self, settings: Settings, scope: Scope) -> None:
        super().__init__()
        self.settings, self.scope = settings, scope
        self.name = "your unsaved weights"
        """What a legend calls these weights."""
        self.history: list[dict[str, float]] = []
        """The validation curve: step, training loss and validation loss."""
        self.source = self.name
        """The file's name and checksum, for provenance."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def on(self, device: str) -> Self:
        """Itself if it is on that device, and otherwise a copy there: others may be sharing it."""
        wanted = choose_device(device)
        return self if wanted == self.device else deepcopy(self).to(wanted)

    def tensor(self, values: Array) -> torch.Tensor:
        """A copy of `values` that the network can take."""
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def for_setting(self, snr: float, sigma: float) -> "Network":
        """The network that serves this S/N and σ: itself, unless its weights depend on them."""
        return self

    def header(self) -> dict[str, Any]:
        return {
            "settings": asdict(self.settings),
            "scope": asdict(self.scope),
            "history": self.history,
        }

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write a safetensors file with the training settings inside."""
        storage.write(path, "weights", as_arrays(self.state_dict()), self.header(), overwrite)


def as_arrays(tensors: Mapping[str, torch.Tensor]) -> dict[str, Array]:
    return {name: values.detach().cpu().numpy() for name, values in tensors.items()}
