"""Deep Forest's network.

At the three settings of its tables, the shipped weights were trained for that setting alone.
Everywhere else they are mixed from weights that were trained over the whole range.
"""

from typing import Any

import numpy as np

from lyaviz import networks
from lyaviz._utils.checks import Array, Refused, frozen
from lyaviz.methods.ranges import caveat, require_normalised
from lyaviz.methods.request import Request
from lyaviz.physics import scenarios
from lyaviz.records import Reconstruction

_TABLES_SIGMA, _TABLES_SNR = 6, (2.5, 5.0, 10.0)


def choose_network(request: Request) -> Any:
    """The user's network, or the shipped one, at the spectra's median S/N and the σ asked for."""
    spectra = request.spectra
    if not (scenarios.get(spectra.scenario).periodic and spectra.periodic) or spectra.mask.any():
        raise Refused(
            f"{request.method} needs periodic, unmasked spectra of an idealised scenario: it "
            "knows nothing of gaps, open ends, line spread or uneven noise. Use posterior"
        )
    require_normalised(spectra)
    snr = float(np.median(spectra.snr))
    if request.network is not None:
        return request.network.for_setting(snr, request.sigma)
    for trained in _TABLES_SNR if request.sigma == _TABLES_SIGMA else ():
        if abs(snr / trained - 1) < 1e-4:
            return networks.shipped("cnn", spectra.scenario, trained)
    return networks.shipped("cnn-mixed", spectra.scenario).for_setting(snr, request.sigma)


def predict(request: Request) -> tuple[Any, Array, dict[str, Any]]:
    """(network, its τ, the result's note and provenance), computed once for all three methods."""
    if "cnn" not in request.shared:
        network = choose_network(request)
        spectra = request.spectra
        note = caveat(request, network)
        fields = {"note": note, "meta": {"weights": network.source}}
        tau = frozen(network.on(request.device).predict(spectra.flux))
        request.shared["cnn"] = network, tau, fields
    return request.shared["cnn"]


def cnn(request: Request) -> Reconstruction:
    _, tau, fields = predict(request)
    return request.answer(tau, **fields)


def cnn_influence(request: Request, pixel: int) -> Array:
    import torch

    network = choose_network(request)
    flux = network.tensor(request.spectra.flux).requires_grad_()
    return torch.autograd.grad(network(flux)[0, pixel], flux)[0][0].cpu().numpy()
