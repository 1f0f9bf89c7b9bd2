"""Deep Forest's network. Each set of weights serves one scenario, one S/N and one σ."""

from typing import Any

import numpy as np

from lyaviz.checks import Array
from lyaviz.methods.ranges import require_normalised
from lyaviz.methods.request import Request
from lyaviz.records import Reconstruction


def choose_network(request: Request) -> Any:
    """The user's network, or the shipped one nearest in S/N."""
    from lyaviz import networks

    spectra = request.spectra
    if spectra.scenario == "survey" or not spectra.periodic or spectra.mask.any():
        raise ValueError(
            f"{request.method} needs periodic, unmasked spectra of a paper scenario: it knows "
            "nothing of gaps, open ends, line spread or uneven noise. Use posterior"
        )
    require_normalised(spectra)
    if request.network is not None:
        return request.network
    snr = np.clip(np.median(spectra.snr), 0.1, 100)
    nearest = min(networks.SHIPPED_SNR, key=lambda trained: abs(np.log(trained / snr)))
    return networks.shipped("cnn", spectra.scenario, nearest)


def predict(request: Request) -> tuple[Any, Array, dict[str, Any]]:
    """(network, its τ, the result's note and provenance), computed once for all three methods."""
    if "cnn" not in request.shared:
        network = choose_network(request)
        trained, spectra = network.settings, request.spectra
        matches = (trained.scenario, trained.sigma) == (spectra.scenario, request.sigma)
        matches = matches and np.allclose(spectra.snr, trained.snr, rtol=0.01)
        where = "" if trained.scenario == spectra.scenario else f" in {trained.scenario}"
        note = "" if matches else f"trained at S/N {trained.snr:g}, σ = {trained.sigma:g}{where}"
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
