"""What both networks share: their settings, and their file format."""

from dataclasses import asdict
from typing import Any

import torch
from torch import nn

from lyaviz.checks import Array
from lyaviz.files import PathLike
from lyaviz.networks import storage
from lyaviz.networks.settings import Settings


class Network(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.history: list[dict[str, float]] = []
        """The validation curve: step, training loss and validation loss."""
        self.source = "unsaved weights"
        """The file's name and checksum, for provenance."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tensor(self, values: Array) -> torch.Tensor:
        """A copy of `values` that the network can take."""
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    def header(self) -> dict[str, Any]:
        return {"settings": asdict(self.settings), "history": self.history}

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write a safetensors file with the training settings inside."""
        storage.write(path, "weights", self.state_dict(), self.header(), overwrite)
