"""Deep Forest's network at any S/N and σ: its weights are a smooth function of the two.

Each weight is a sum of basis weights, times polynomials in ln S/N and ln σ. At any one setting the
sum is an ordinary `PaperNetwork`. The 504 → 64 layer is held on fewer nodes, which spread out as σ
grows, so that what is learned at one σ carries over to the others.
"""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from numpy.polynomial.legendre import legvander
from torch import Tensor, nn

from lyaviz.networks import correction
from lyaviz.networks.base import Network
from lyaviz.networks.cnn import PaperNetwork, offsets, taper
from lyaviz.networks.scope import Scope
from lyaviz.networks.settings import Settings
from lyaviz.physics import HIGH_TAU

_DEGREE = 4
_TERMS = [(i, j) for i in range(_DEGREE + 1) for j in range(_DEGREE + 1 - i)]
_NODES = np.arange(-32, 33)
CUBICS = 7  # along each of the two axes


class MixedNetwork(Network):
    cubics: Tensor
    """`PaperNetwork.correction` on a grid that is even in ln S/N and ln σ."""

    def __init__(self, settings: Settings, scope: Scope) -> None:
        super().__init__(settings, scope)
        plain = PaperNetwork(settings, scope)
        plain.centre_filters()
        self.bases = nn.ParameterDict()
        for name, whole in plain.named_parameters():
            first = whole[:, : len(_NODES)] if name == "hidden.weight" else whole
            rest = [torch.zeros_like(first)] * (len(_TERMS) - 1)
            self.bases[name.replace(".", "_")] = nn.Parameter(torch.cat([first, *rest]).detach())
        self.log_error = nn.Parameter(torch.zeros(len(_TERMS)))
        """Learns the size of the error at each setting, so that training weighs them alike."""
        self.register_buffer("cubics", plain.correction.repeat(CUBICS, CUBICS, 1))
        self._plain = (plain.requires_grad_(False),)  # In a tuple, it is not a part to be saved.

    def places(self, snr: float, sigma: float) -> list[float]:
        """Where S/N and σ lie in their logarithmic ranges, from 0 to 1."""
        pairs = (snr, self.scope.ranges["snr"]), (sigma, self.scope.ranges["sigma"])
        return [float(np.log(np.clip(x, a, b) / a) / np.log(b / a)) for x, (a, b) in pairs]

    def setting(self, *places: float) -> list[float]:
        """The inverse of `places`."""
        pairs = zip(places, (self.scope.ranges["snr"], self.scope.ranges["sigma"]), strict=True)
        return [float(a * (b / a) ** np.clip(place, 0, 1)) for place, (a, b) in pairs]

    def terms(self, snr: float, sigma: float) -> Tensor:
        """Each basis's share. Those of higher order count for less, and so learn more slowly."""
        first, second = legvander(2 * np.array(self.places(snr, sigma)) - 1, _DEGREE)
        shares = [first[i] * second[j] * (0.8 * 0.75 ** (i + j) if i + j else 1) for i, j in _TERMS]
        return self.tensor(np.array(shares))

    def mixed(self, snr: float, sigma: float) -> dict[str, Tensor]:
        """The parameters of the `PaperNetwork` for one setting."""
        terms = self.terms(snr, sigma)
        weights = {
            name.replace("_", "."): torch.tensordot(terms, bases.unflatten(0, (len(terms), -1)), 1)
            for name, bases in self.bases.items()
        }
        stretch = (sigma + 2) / 5
        node = 12 * np.arcsinh(offsets() / (12 * stretch))
        spread = np.maximum(1 - np.abs(node - _NODES[:, None]), 0) * taper(sigma)
        nodes = weights["hidden.weight"]
        return weights | {"hidden.weight": nodes @ self.tensor(spread * (1.2 / stretch**0.5))}

    def forward(self, flux: Tensor, snr: float, sigma: float) -> Tensor:
        """For training. It must not run in two threads at once."""
        return torch.func.functional_call(self._plain[0], self.mixed(snr, sigma), (flux,))

    @torch.no_grad()
    def for_setting(self, snr: float, sigma: float) -> PaperNetwork:
        """The paper's network for this setting, or for the nearest one in range."""
        snr, sigma = self.setting(*self.places(snr, sigma))
        network = deepcopy(self._plain[0]).to(self.device)
        network.load_state_dict(self.mixed(snr, sigma) | {"correction": self._cubic(snr, sigma)})
        ranges = {**self.scope.ranges, "snr": (snr, snr), "sigma": (sigma, sigma)}
        network.scope = replace(self.scope, inputs=("flux",), ranges=ranges)
        network.source, network.name = self.source, self.name
        return network

    def _cubic(self, snr: float, sigma: float) -> Tensor:
        """The cubic that does what those at the grid's surrounding points do on average."""
        rows, columns = (
            np.maximum(1 - np.abs(place * (CUBICS - 1) - np.arange(CUBICS)), 0)
            for place in self.places(snr, sigma)
        )
        shares = np.outer(rows, columns)
        cubics, shares = self.cubics.cpu().numpy()[shares > 0], shares[shares > 0]
        tau = np.linspace(HIGH_TAU, max(shares @ cubics[:, -1], 2 * HIGH_TAU), 50)
        corrected = shares @ [correction.apply(cubic, tau, tau) for cubic in cubics]
        return self.tensor(correction.fit(tau, tau, corrected))
