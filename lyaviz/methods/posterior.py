"""A distribution of smoothed τ in every pixel, and the denoised flux. `.tau` is the median."""

from typing import Any

import numpy as np

from lyaviz import networks
from lyaviz._utils.checks import Array, Refused, frozen
from lyaviz.methods import ranges
from lyaviz.methods.request import Request
from lyaviz.physics import MEAN_FLUX_SOURCE
from lyaviz.records import Estimate, Quantiles, Reconstruction
from lyaviz.records.distribution import MEDIAN


def choose_network(request: Request) -> Any:
    scenario = request.spectra.scenario
    if request.network is None:
        return networks.shipped("posterior", scenario)
    if (trained := request.network.scope.scenario) != scenario:
        raise Refused(f"these weights were trained for {trained}, not for {scenario} spectra")
    return request.network


def posterior(request: Request) -> Reconstruction:
    spectra = request.spectra
    network = choose_network(request)
    inputs, merge = ranges.into_range(spectra, request.sigma, network.scope)
    outputs = network.on(request.device).predict(inputs)
    if merge > 1:
        outputs = {
            name: ranges.unmerged(values, spectra.shape[1], merge, spectra.periodic)
            for name, values in outputs.items()
        }
    log_tau, flux = outputs.pop("tau"), outputs.pop("flux")
    meta = {"weights": network.source}
    if "z" in network.scope.inputs and network.settings.data == "mock":
        meta["mean_flux"] = MEAN_FLUX_SOURCE
    return request.answer(
        frozen(np.exp(log_tau[MEDIAN])),
        distribution=networks.coupled(
            Quantiles(log_tau), spectra.scenario, request.sigma, spectra.periodic
        ),
        flux=frozen(np.maximum(flux, 0, out=flux)),
        note=ranges.caveat(request, network),
        meta=meta,
        fields={
            name: Estimate(frozen(np.exp(logs[MEDIAN])), Quantiles(logs))
            for name, logs in outputs.items()
        },
    )


def posterior_influence(request: Request, pixel: int) -> Array:
    import torch

    from lyaviz.networks.inputs import MARGIN

    spectra, network = request.spectra, choose_network(request)
    inputs, merge = ranges.into_range(spectra, request.sigma, network.scope)
    cells, pixels = spectra.shape[1], inputs.flux.shape[1]
    width = ranges.merged_grid(cells, merge, spectra.periodic)[1]
    flux, *rest = network.tensors(inputs.with_margins())
    median = network(flux.requires_grad_(), *rest)[0][MEDIAN, 0, int(pixel / width)].exp()
    padded = torch.autograd.grad(median, flux)[0][0].cpu().numpy()
    # A periodic sightline's margins are copies of its own pixels; an open one's are masked.
    slope = padded[MARGIN : MARGIN + pixels]
    if spectra.periodic:
        slope = np.bincount((np.arange(len(padded)) - MARGIN) % pixels, padded)
    slope = slope[(np.arange(cells) / width).astype(int)] / width
    return np.where(spectra.mask[0], 0, slope).astype(np.float32)
