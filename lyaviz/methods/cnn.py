"""Deep Forest's network. Each set of weights serves one scenario, one S/N and one σ."""

from typing import Any

import numpy as np

from lyaviz import networks
from lyaviz._utils.checks import Array, Refused
from lyaviz.methods.ranges import caveat, require_normalised
from lyaviz.methods.request import Request
from lyaviz.physics import scenarios
from lyaviz.records import Reconstruction


def choose_network(request: Request) -> Any:
    """The user's network, or the shipped one nearest in S/N."""
    spectra = request.spectra
    if not (scenarios.get(spectra.scenario).periodic and spectra.periodic) or spectra.mask.any():
        raise Refused(
            f"{request.method} needs periodic, unmasked spectra of a paper scenario: it knows "
            "nothing of gaps, open ends, line spread or uneven noise. Use posterior"
        )
    require_normalised(spectra)
    if request.network is not None:
        return request.network
    snr = np.clip(np.median(spectra.snr), 0.1, 100)
    nearest = min((2.5, 5.0, 10.0), key=lambda trained: abs(np.log(trained / snr)))
    return networks.shipped("cnn", spectra.scenario, nearest)


def predict(request: Request) -> tuple[Any, Array, dict[str, Any]]:
    """(network, its τ, the result's note and provenance), computed once for all three methods."""
    if "cnn" not in request.shared:
        network = choose_network(request)
        spectra = request.spectra
        note = caveat(spectra, request.sigma, network.scope)
        fields = {"note": note, "meta": {"weights": network.source}}
        request.shared["cnn"] = network, network.predict(spectra.flux), fields
    return request.shared["cnn"]


def cnn(request: Request) -> Reconstruction:
    _, tau, fields = predict(request)
    return request.answer(tau, **fields)


def cnn_influence(request: Request, pixel: int) -> Array:
    import torch

    network = choose_network(request)
    flux = network.tensor(request.spectra.flux).requires_grad_()
    return torch.autograd.grad(network(flux)[0, pixel], flux)[0][0].cpu().numpy()
