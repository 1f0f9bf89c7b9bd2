"""Hold spectra against the `Scope` of the weights that are to serve them.

What a network is told must lie in its range, or be brought there. What it is not told cannot break
it outright, so there a result is labelled with what the weights were trained at.
"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lyaviz._utils.checks import Array, Refused
from lyaviz.methods.request import Request
from lyaviz.networks.scope import Scope
from lyaviz.physics import BOSS_PIXEL_KMS, flux_weights, scenarios
from lyaviz.physics.spectrograph import Instrument
from lyaviz.records import Spectra
from lyaviz.records.base import span
from lyaviz.records.spectra import DOUBTS

if TYPE_CHECKING:
    from lyaviz.networks.inputs import Inputs

_SLACK = 1e-3  # for values that sit on a limit, up to rounding


def require_normalised(spectra: Spectra) -> None:
    """Refuse flux whose level no forest could give, such as raw counts or a flux contrast."""
    level = spectra.flux.mean(axis=1)
    if not (suspect := np.flatnonzero((level > 1.3) | (level < -0.1))).size:
        return
    weight = flux_weights(spectra.noise[suspect])
    level = (weight * spectra.flux[suspect]).sum(axis=1) / weight.sum(axis=1)
    excess = np.maximum(level - 1.3, -0.1 - level) * np.sqrt(weight.sum(axis=1))
    if excess[worst := excess.argmax()] > 3:
        raise Refused(
            f"sightline {suspect[worst]} has a mean flux of {level[worst]:.3g}: "
            "the networks need flux divided by the continuum, between about 0 and 1"
        )


def caveat(request: Request, network: Any) -> str:
    """What a legend must add: whose weights these are, and what else they were trained at."""
    spectra, sigma, scope = request.spectra, request.sigma, network.scope
    parts, ranges = [], scope.ranges

    def away(name: str, value: Any, tolerance: float) -> bool:
        low, high = ranges.get(name, (0, np.inf))
        return bool(np.min(value) < low * (1 - tolerance) or np.max(value) > high * (1 + tolerance))

    def trained(name: str) -> str:
        return span(ranges[name])

    other = scope.scenario != spectra.scenario
    if "noise" not in scope.inputs and (
        other or away("snr", spectra.snr, 0.01) or away("sigma", sigma, _SLACK)
    ):
        where = f" in {scope.scenario}" if other else ""
        parts.append(f"S/N {trained('snr')}, σ = {trained('sigma')}{where}")
    if "z" not in scope.inputs and (
        away("z", np.mean(spectra.z), 1 / 30) or away("pixel_kms", spectra.pixel_kms, 0.1)
    ):
        parts.append(f"z = {trained('z')} with {trained('pixel_kms')} km/s pixels")
    whose = "" if request.network is None else network.name
    where = f"trained at {', '.join(parts)}" if parts else ""
    return "; ".join(filter(None, [whose, where, scope.doubt]))


def _require(name: str, values: Any, limits: tuple[float, float], unit: str = "") -> None:
    low, high = limits
    for value in (np.min(values), np.max(values)):
        if not low * (1 - _SLACK) <= value <= high * (1 + _SLACK):
            raise Refused(
                f"posterior was trained for {name} from {low:.3g} to {high:.3g}{unit}, "
                f"not {value:.3g}: use smoothed-log, which has no such limits"
            )


def into_range(spectra: Spectra, sigma: float, scope: Scope) -> tuple["Inputs", int]:
    """(the network's inputs, how many pixels were merged into each of them)."""
    from lyaviz.networks.inputs import Inputs

    require_normalised(spectra)
    scenario, merge = scenarios.get(spectra.scenario), 1
    smallest, largest = scope.ranges["sigma"]
    if "z" in scope.inputs:
        z, resolution = (
            value[~spectra.mask] if np.ndim(value) else value
            for value in (spectra.z, spectra.resolution_kms)
        )
        _require("z", z, scope.ranges["z"])
        _require("a line spread", resolution, scope.ranges["resolution_kms"], " km/s")
        finest, widest = scope.ranges["pixel_kms"]
        _require("pixels", max(spectra.pixel_kms, finest), (finest, widest), " km/s")
        merge = math.ceil(finest / spectra.pixel_kms - _SLACK)
        # Pixels that are well below a survey's are merged further for a wide σ.
        most = int(widest / spectra.pixel_kms) if 2 * spectra.pixel_kms <= BOSS_PIXEL_KMS else 1
        _require("σ", sigma, (smallest * merge, largest * most), " of these pixels")
        merge = max(merge, math.ceil(sigma / largest - _SLACK))
    else:
        _require("σ", sigma, (smallest, largest), " pixels")

    inputs = Inputs(
        flux=spectra.flux,
        noise=spectra.noise,
        sigma=sigma,
        pixel_kms=spectra.pixel_kms,
        z=spectra.z,
        resolution_kms=spectra.resolution_kms,
        continuum_error=_continuum_error(spectra, scope),
        periodic=spectra.periodic,
    )
    if "series" in scope.inputs:
        doubts = {name: getattr(spectra, name) for name in DOUBTS}
        series = None if spectra.series is None else spectra.series.arrays
        inputs = replace(inputs, series=series, **doubts)
    if merge > 1:
        inputs = _merged(inputs, merge)
    lowest, highest = scope.ranges["snr"]
    if inputs.noise.max() > scenario.signal / lowest:
        snr = spectra.snr * merge**0.5
        _require("S/N", np.minimum(snr, highest), (lowest, highest))
    return _with_noise_floor(inputs, scenario.signal / highest), merge


def _continuum_error(spectra: Spectra, scope: Scope) -> Any:
    if "continuum_error" not in scope.inputs:
        return 0.0
    if spectra.continuum_error is None:
        return Instrument.continuum_error
    limits = scope.ranges["continuum_error"]
    if spectra.continuum_error.max() <= limits[1]:
        return spectra.continuum_error
    _require("a continuum error", spectra.continuum_error[~spectra.mask], limits)
    return spectra.continuum_error.clip(*limits)


def merged_grid(cells: int, merge: float, periodic: bool) -> tuple[int, float]:
    """(how many merged pixels there are, the cells in each).

    They must fill a periodic sightline exactly. An open one is merged from its start, and ends in
    a masked pixel, so that its length makes no difference.
    """
    pixels = max(1, int(cells / merge))
    return (pixels, cells / pixels) if periodic else (pixels + 2, merge)


def _merged(inputs: "Inputs", merge: int) -> "Inputs":
    """Average about `merge` pixels into each. One that is mostly masked is masked."""
    from lyaviz.networks.inputs import VARYING

    pixels, width = merged_grid(inputs.flux.shape[1], merge, inputs.periodic)
    # Each cell goes whole into one pixel, which keeps the noise independent between pixels.
    edges = np.round(np.arange(pixels + 1) * width).astype(int)

    def at_middles(values: Array) -> Array:
        return values.take(edges[:-1] + merge // 2, axis=-1, mode="clip")

    changes: dict[str, Any] = {
        name: at_middles(value) for name in VARYING if np.ndim(value := getattr(inputs, name))
    }
    if inputs.series is not None:
        flux, noise, *others = inputs.series
        changes["series"] = *_averaged(flux, noise, edges), *map(at_middles, others)
    flux, noise = _averaged(inputs.flux, inputs.noise, edges)
    sigma, pixel_kms = inputs.sigma / width, inputs.pixel_kms * width
    return replace(inputs, flux=flux, noise=noise, sigma=sigma, pixel_kms=pixel_kms, **changes)


def _averaged(flux: Array, noise: Array, edges: Array) -> tuple[Array, Array]:
    """(flux, noise) between `edges`, of which the last may lie beyond the cells."""
    more = [(0, 0)] * (flux.ndim - 1) + [(0, edges[-1] - flux.shape[-1])]
    good = np.isfinite(noise)
    count, total, variance = (
        np.add.reduceat(np.pad(values, more), edges[:-1], axis=-1, dtype=np.float32)
        for values in (good, flux, np.where(good, noise, 0) ** 2)
    )
    count[count < 0.75 * np.diff(edges)] = np.inf
    return total / count, np.where(np.isinf(count), np.inf, np.sqrt(variance) / count)


def _with_noise_floor(inputs: "Inputs", floor: float) -> "Inputs":
    """Add a fixed draw of noise to pixels cleaner than `floor`, so that their error is true."""
    if inputs.noise.min() >= floor * (1 - _SLACK):
        return inputs
    draw = np.random.default_rng(0).standard_normal(inputs.flux.shape[1], np.float32)
    noise = np.maximum(inputs.noise, np.float32(floor))
    extra = np.sqrt(np.maximum(np.float32(floor) ** 2 - inputs.noise**2, 0))
    return replace(inputs, flux=inputs.flux + extra * draw, noise=noise)


def unmerged(values: Array, cells: int, merge: float, periodic: bool) -> Array:
    """Interpolate merged pixels back onto the original `cells`."""
    position = (np.arange(cells) + 0.5) / merged_grid(cells, merge, periodic)[1] - 0.5
    left = np.floor(position).astype(int)
    share = (position - left).astype(np.float32)
    low, high = (
        values.take(left + i, axis=-1, mode="wrap" if periodic else "clip") for i in (0, 1)
    )
    return low + share * (high - low)
