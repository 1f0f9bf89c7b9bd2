"""A distribution of smoothed τ in every pixel, and the denoised flux. `.tau` is the median."""

from typing import Any

import numpy as np

from lyaviz.checks import Array
from lyaviz.methods import ranges
from lyaviz.methods.request import Request
from lyaviz.physics import MEAN_FLUX_SOURCE
from lyaviz.records import Quantiles, Reconstruction
from lyaviz.records.quantiles import MEDIAN


def choose_network(request: Request) -> Any:
    from lyaviz import networks

    scenario = request.spectra.scenario
    if request.network is None:
        return networks.shipped("posterior", scenario)
    if (trained := request.network.settings.scenario) != scenario:
        raise ValueError(f"these weights were trained for {trained}, not for {scenario} spectra")
    return request.network


def _note(request: Request, network: Any) -> str:
    """The paper scenarios' mock has one pixel width and redshift, which other gas may not share."""
    from lyaviz.mocks.deep_forest import PIXEL_KMS, Z

    spectra = request.spectra
    if spectra.scenario == "survey" or network.settings.data != "mock":
        return ""
    if abs(spectra.pixel_kms / PIXEL_KMS - 1) < 0.1 and abs(np.mean(spectra.z) - Z) < 0.1:
        return ""
    return f"trained at z = {Z:g} with {PIXEL_KMS:g} km/s pixels"


def posterior(request: Request) -> Reconstruction:
    spectra = request.spectra
    inputs, merge = ranges.into_range(spectra, request.sigma)
    network = choose_network(request)
    log_tau, flux = network.predict(inputs)
    if merge > 1:
        log_tau, flux = (
            ranges.unmerged(values, spectra.shape[1], spectra.periodic)
            for values in (log_tau, flux)
        )
    meta = {"weights": network.source}
    if spectra.scenario == "survey":
        meta["mean_flux"] = MEAN_FLUX_SOURCE
    return request.answer(
        np.exp(log_tau[MEDIAN]),
        distribution=Quantiles(log_tau),
        flux=np.maximum(flux, 0, out=flux),
        note=_note(request, network),
        meta=meta,
    )


def posterior_influence(request: Request, pixel: int) -> Array:
    import torch

    from lyaviz.networks.posterior import MARGIN

    spectra = request.spectra
    inputs, _ = ranges.into_range(spectra, request.sigma)
    network, cells, pixels = choose_network(request), spectra.shape[1], inputs.flux.shape[1]
    flux, *rest = network.tensors(inputs.with_margins())
    median = network(flux.requires_grad_(), *rest)[0][MEDIAN, 0, pixel * pixels // cells].exp()
    padded = torch.autograd.grad(median, flux)[0][0].cpu().numpy()
    # A periodic sightline's margins are copies of its own pixels; an open one's are masked.
    slope = padded[MARGIN : MARGIN + pixels]
    if spectra.periodic:
        slope = np.bincount((np.arange(len(padded)) - MARGIN) % pixels, padded)
    slope = slope[np.arange(cells) * pixels // cells] * (pixels / cells)
    return np.where(spectra.mask[0], 0, slope).astype(np.float32)
