"""The few numbers that turn `posterior`'s bands into joint draws: `records.coupling`'s mixing."""

import torch
from torch import Tensor, nn

from lyaviz.networks.base import Network
from lyaviz.networks.scope import Scope
from lyaviz.networks.settings import Settings
from lyaviz.records.coupling import FEATURES, FIELDS


class CouplingNetwork(Network):
    def __init__(self, settings: Settings, scope: Scope) -> None:
        super().__init__(settings, scope)
        self.mixing = nn.Parameter(torch.zeros(FEATURES, FIELDS))

    def forward(self, features: Tensor) -> Tensor:
        """Each field's factor in each pixel. Their squares add up to 1."""
        return ((features @ self.mixing).log_softmax(dim=-1) / 2).exp()
