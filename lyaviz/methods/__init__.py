"""The reconstruction methods, and their registry.

A method is a function from a `Request` to a `Reconstruction`. Add it to `METHODS`, and it appears
in every menu, table and plot. Methods import torch only when they run a network. One that
cannot serve the spectra raises `Refused`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from lyaviz import networks
from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.methods.cnn import cnn, cnn_influence
from lyaviz.methods.curve_fit import curve_fit
from lyaviz.methods.curve_fit_oracle import curve_fit_oracle
from lyaviz.methods.log import log
from lyaviz.methods.pod import pod
from lyaviz.methods.posterior import posterior, posterior_influence
from lyaviz.methods.request import Request
from lyaviz.methods.smoothed_log import smoothed_log
from lyaviz.physics import scenarios
from lyaviz.records import Reconstruction, Spectra, splitting

__all__ = ["METHODS", "Method", "influence", "reconstruct", "reconstruct_many"]


@dataclass(frozen=True)
class Method:
    name: str
    run: Callable[[Request], Reconstruction]
    summary: str
    colour: str
    """From Okabe and Ito's palette or Tol's, which colour-blind readers can tell apart."""
    default: bool = False
    """Whether the explorer opens with it on."""
    network: str | None = None
    """The kind of weights that it uses."""
    uses_truth: bool = False
    influence: Callable[[Request, int], Array] | None = None
    title: str = ""
    """What menus and legends call it, if not by its name."""


# fmt: off
METHODS = {method.name: method for method in (
    Method("log", log, "−ln F, with splines across non-positive flux", "#009E73",
           title="Log inversion", default=True),
    Method("smoothed-log", smoothed_log, "−ln of the smoothed flux", "#E69F00",
           title="Smoothed log"),
    Method("pod", pod, "−ln F, or else the least τ that a higher Lyman line implies", "#999933",
           title="Pixel optical depth"),
    Method("cnn", cnn, "Deep Forest's network", "#D55E00",
           title="Neural network", default=True, network="cnn", influence=cnn_influence),
    Method("curve-fit", curve_fit, "the network, corrected by a cubic in its own prediction",
           "#56B4E9", title="Curve fit", default=True, network="cnn"),
    Method("curve-fit-oracle", curve_fit_oracle, "the network, corrected by a cubic in the true τ",
           "#CC79A7", title="Oracle fit", network="cnn", uses_truth=True),
    Method("posterior", posterior, "a distribution of τ in every pixel", "#0072B2",
           title="Network with bands", default=True, network="posterior",
           influence=posterior_influence),
)}
# fmt: on


def reconstruct(
    spectra: Spectra,
    method: str = "posterior",
    sigma: float | None = None,
    weights: Any = None,
    *,
    sigma_kms: float | None = None,
    device: str = "cpu",
) -> Reconstruction:
    """Estimate τ, smoothed over `sigma` pixels, or over `sigma_kms` km/s.

    `sigma` defaults to the one that a mock was observed with, or else to the scenario's.
    `weights` is a weights file or a trained network, to use in place of the shipped one.
    `device` is where a network runs: "cuda", or "auto" for a GPU if torch finds one.
    """
    request = _request(spectra, method, in_pixels(spectra, sigma, sigma_kms), _load(weights), {})
    if weights is not None and request.network is None:
        raise ValueError(f"these weights are not for the method {method}")
    return METHODS[method].run(replace(request, device=device))


def reconstruct_many(
    spectra: Spectra, methods: Iterable[str], sigma: float | None = None, weights: Any = None
) -> dict[str, Reconstruction | Refused]:
    """Run several methods, sharing their common work. One that refuses gives its `Refused`.

    `weights` goes to the methods that it fits; the others use their shipped weights.
    """
    results: dict[str, Reconstruction | Refused] = {}
    network, shared = _load(weights), dict[str, Any]()
    for name in methods:
        request = _request(spectra, name, sigma, network, shared)
        try:
            results[name] = METHODS[name].run(request)
        except Refused as refusal:
            results[name] = refusal.with_traceback(None)
    return results


def influence(
    spectra: Spectra, method: str, pixel: int, sigma: float | None = None, weights: Any = None
) -> Array:
    """How a network's τ at `pixel` responds to each pixel's flux, dτ/dF, in one sightline."""
    request = _request(spectra, method, sigma, _load(weights), {})
    if (gradient := METHODS[method].influence) is None:
        able = " and ".join(name for name, entry in METHODS.items() if entry.influence)
        raise ValueError(f"influence is defined for {able}, not for {method}")
    if len(spectra) != 1 or checks.whole("pixel", pixel, 0) >= spectra.shape[1]:
        raise ValueError(f"influence needs one sightline and one of its {spectra.shape[1]} pixels")
    return gradient(request, pixel)


def default_sigma(spectra: Spectra, network: Any = None) -> float:
    """The σ of a mock's truth, or else the scenario's. Fine pixels get the same width in km/s.

    Where coarse pixels were split to join a batch, it is the one that suits the coarsest.
    """
    if spectra.sigma is not None:
        return spectra.sigma
    finest = (
        network.scope.ranges["pixel_kms"][0] if network and "z" in network.scope.inputs else None
    )
    split = float(splitting.ratios(spectra).max())
    return split * scenarios.get(spectra.scenario).default_sigma(split * spectra.pixel_kms, finest)


def in_pixels(spectra: Spectra, sigma: float | None, sigma_kms: float | None) -> float | None:
    """The smoothing in pixels, whichever way it was given."""
    if sigma_kms is None:
        return sigma
    if sigma is not None:
        raise ValueError("give the smoothing as sigma or as sigma_kms, not both")
    kms = checks.number("sigma_kms", checks.in_unit(sigma_kms, "km/s"), inclusive=True)
    return kms / spectra.pixel_kms


def _load(weights: Any) -> Any:
    if weights is None:
        return None
    return networks.load(weights)


def _request(
    spectra: Spectra, name: str, sigma: float | None, network: Any, shared: dict[str, Any]
) -> Request:
    if not isinstance(spectra, Spectra):
        raise ValueError(f"methods take Spectra, not {type(spectra).__name__}")
    method = METHODS[checks.one_of("method", name, METHODS)]
    sigma = default_sigma(spectra, network) if sigma is None else sigma
    if not method.uses_truth:
        spectra = spectra.without_truths()
    fits = network is not None and network.settings.serves == method.network
    sigma = checks.number("sigma", sigma, inclusive=True)
    return Request(name, spectra, sigma, network if fits else None, shared)
