"""A distribution of hydrogen's smoothed τ in every pixel, from Lyα and any higher Lyman lines.

`.tau` is the median. It also gives the denoised flux, and in `survey` where metals absorb.
"""

from typing import Any

import numpy as np
from scipy.special import expit

from lyaviz import networks
from lyaviz._utils.checks import Array, Refused, frozen
from lyaviz.methods import ranges
from lyaviz.methods.request import Request
from lyaviz.physics import MEAN_FLUX_SOURCE
from lyaviz.records import Estimate, Quantiles, Reconstruction, Spectra, splitting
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
    outputs = _predicted(network.on(request.device), spectra, request.sigma)
    log_tau, flux = outputs.pop("tau"), outputs.pop("flux")
    metal = frozen(expit(outputs.pop("metal"))) if network.reads_series else None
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
        metal=metal,
        fields={
            name: Estimate(frozen(np.exp(logs[MEDIAN])), Quantiles(logs))
            for name, logs in outputs.items()
        },
    )


def _predicted(network: Any, spectra: Spectra, sigma: float) -> dict[str, Array]:
    """The outputs on the pixels of `spectra`. The network sees each sightline on its own pixels."""
    splits = splitting.ratios(spectra)
    if splits.min() < splits.max():
        groups = [np.flatnonzero(splits == split) for split in np.unique(splits)]
        parts = [_predicted(network, spectra[rows], sigma) for rows in groups]
        order = np.argsort(np.concatenate(groups))
        joined = {name: np.concatenate([p[name] for p in parts], axis=-2) for name in parts[0]}
        return {name: values.take(order, axis=-2) for name, values in joined.items()}
    if (merge := float(splits[0])) > 1:
        outputs = _predicted(network, splitting.rejoined(spectra), sigma / merge)
    else:
        inputs, merge = ranges.into_range(spectra, sigma, network.scope)
        outputs = network.predict(inputs)
    if merge == 1:
        return outputs
    cells, periodic = spectra.shape[1], spectra.periodic
    return {name: ranges.unmerged(v, cells, merge, periodic) for name, v in outputs.items()}


def posterior_influence(request: Request, pixel: int) -> Array:
    import torch

    from lyaviz.networks.inputs import MARGIN

    spectra, network = request.spectra, choose_network(request)
    inputs, merge = ranges.into_range(spectra, request.sigma, network.scope)
    cells, pixels = spectra.shape[1], inputs.flux.shape[1]
    width = ranges.merged_grid(cells, merge, spectra.periodic)[1]
    told = network.tensors(inputs.with_margins())
    told.flux.requires_grad_()
    median = network(told)["tau"][MEDIAN, 0, int(pixel / width)].exp()
    padded = torch.autograd.grad(median, told.flux)[0][0].cpu().numpy()
    # A periodic sightline's margins are copies of its own pixels; an open one's are masked.
    slope = padded[MARGIN : MARGIN + pixels]
    if spectra.periodic:
        slope = np.bincount((np.arange(len(padded)) - MARGIN) % pixels, padded)
    slope = slope[(np.arange(cells) / width).astype(int)] / width
    return np.where(spectra.mask[0], 0, slope).astype(np.float32)
