"""What a method is given."""

from dataclasses import dataclass, field
from typing import Any

from lyaviz._utils.checks import Array
from lyaviz.records import Reconstruction, Spectra


@dataclass(frozen=True)
class Request:
    method: str
    spectra: Spectra
    """Without their true τ, unless the method is the oracle."""
    sigma: float
    network: Any = None
    """The user's own network, if it is of the kind that this method uses."""
    shared: dict[str, Any] = field(default_factory=dict)
    """Work that other methods, asked for the same spectra, can reuse."""
    device: str = "cpu"
    """Where a network is to run."""

    def answer(self, tau: Array, **fields: Any) -> Reconstruction:
        mask, blank = self.spectra.mask, self.spectra.blank
        return Reconstruction(tau, self.method, self.sigma, mask, blank=blank, **fields)
