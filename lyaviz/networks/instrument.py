"""A small network that reads a spectrograph's properties from `summaries.summary`."""

import torch
from torch import Tensor, nn

from lyaviz._utils.checks import Array
from lyaviz.networks import summaries
from lyaviz.networks.base import Network
from lyaviz.networks.scope import Scope
from lyaviz.networks.settings import Settings

_WIDTH = 160
TYPICAL = torch.tensor([0.15, 0.1, 0.1, 0.02])
"""The usual error of each target."""
_USUAL = torch.tensor([3.6, 0, 0, 0])


class InstrumentNetwork(Network):
    """Its targets, in order:

    - ln hypot(the line spread in km/s, `summaries.BLUR_KMS`),
    - ln of the noise over the stated one, as many pixels average down from it,
    - ln of how many pixels share their noise, as after interpolation,
    - the zero level, over the summary's unit of flux.
    """

    def __init__(self, settings: Settings, scope: Scope) -> None:
        super().__init__(settings, scope)
        self.stem = nn.Linear(summaries.COUNT, _WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.SiLU(), nn.Linear(_WIDTH, _WIDTH), nn.SiLU(), nn.Linear(_WIDTH, _WIDTH)
            )
            for _ in range(2)
        )
        self.head = nn.Linear(_WIDTH, 2 * len(TYPICAL))

    def forward(self, summary: Tensor) -> tuple[Tensor, Tensor]:
        """(the targets, their 68% errors), along the last axis."""
        x = self.stem(summary)
        for block in self.blocks:
            x = x + block(x)
        value, log_error = self.head(x).chunk(2, dim=-1)
        usual, typical = _USUAL.to(x.device), TYPICAL.to(x.device)
        return usual + 3 * typical * value, typical * log_error.clamp(-2.5, 2.5).exp()

    @torch.inference_mode()
    def predict(self, summary: Array) -> list[tuple[float, float]]:
        """Each target of one spectrum, with its error."""
        values, errors = self(self.tensor(summary))
        return list(zip(values.tolist(), errors.tolist(), strict=True))
