"""Training examples for `posterior`, drawn across its whole range of settings."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.mocks import instrument
from lyaviz.networks.inputs import MARGIN, Inputs
from lyaviz.physics import scenarios
from lyaviz.physics.scenarios import Scenario
from lyaviz.physics.spectrograph import Instrument
from lyaviz.records import Sightlines

PIXELS = 384


@dataclass(frozen=True)
class _Usual:
    """The settings that are met most, and so get half of the examples."""

    sigma: tuple[float, float]
    snr: tuple[float, float]
    flawed: float
    """The share of sightlines with uneven noise and gaps, and that with open ends."""


_IDEAL = _Usual(sigma=(6, 6), snr=(2.2, 11), flawed=0.4)
_REALISTIC = _Usual(sigma=(1, 12), snr=(1.5, 60), flawed=0.8)


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    """With margins, which the other fields lack."""
    truths: dict[str, Array]
    """ "tau", the noise-free "flux", and the fields that were asked for and that the gas has."""


def _log_uniform(
    rng: np.random.Generator,
    whole: tuple[float, float],
    common: tuple[float, float],
    count: int = 1,
) -> Array:
    """Half from the `common` range and half from the `whole`, widened so its edges are learned."""
    widened = (whole[0] / 1.15, whole[1] * 1.25)
    low, high = np.log(np.where(rng.random((count, 1)) < 0.5, widened, common)).T
    return np.exp(rng.uniform(low, high)).astype(np.float32)[:, None]


def _some(rng: np.random.Generator, count: int, share: float) -> Array:
    return rng.random((count, 1)) < share


def draw(
    rng: np.random.Generator,
    lines: Sightlines,
    scenario: Scenario,
    count: int,
    fields: tuple[str, ...] = (),
) -> Examples:
    """Observe `count` random sightlines at one random σ and pixel width, each at its own S/N."""
    spectrograph = scenario.instrument
    usual = _REALISTIC if spectrograph else _IDEAL
    rows = rng.integers(len(lines), size=count), slice(None, None, rng.choice([1, -1]))
    cells = pixels = lines.shape[1]
    sigma = _log_uniform(rng, scenarios.SIGMA_RANGE, usual.sigma).item()
    resolution = np.zeros((count, 1), np.float32)
    if spectrograph:
        width = _log_uniform(rng, spectrograph.pixel_range, (40, 75)).item()
        pixels = int(np.clip(cells * lines.pixel_kms / width, 1, cells))
        # Most spectrographs' pixels are about as wide as their line spread.
        blurriest = 1.05 * spectrograph.resolution_range[1]
        most = np.where(_some(rng, count, 0.5), blurriest, min(1.6 * width, blurriest))
        resolution[:] = (most * rng.uniform(-0.08, 1, (count, 1))).clip(0)
    clean, tau = scenario.noise_free(lines.tau[rows], sigma, lines.pixel_kms, pixels, resolution)
    width = lines.pixel_kms * cells / pixels

    position = np.arange(-MARGIN, PIXELS + MARGIN)
    window = (rng.integers(pixels) + position) % pixels
    truths = {"tau": tau, "flux": clean}
    for name in lines.fields.keys() & fields:
        truths[name] = grid.smooth(grid.rebin(lines.fields[name][rows], pixels), sigma)
    truths = {name: values[:, window] for name, values in truths.items()}
    error: Any = 0.0
    if spectrograph:
        error = _continuum_errors(rng, count, position, spectrograph)
        shortest = 12_000 if rng.random() < 0.6 else np.exp(rng.uniform(np.log(4e3), np.log(3e4)))
        truths["flux"] *= instrument.continuum_ratio(rng, error, len(position), width, shortest)
    flux, noise = _noisy(rng, truths["flux"], position, scenario, usual)
    resolution = np.broadcast_to(resolution, flux.shape)
    inputs = Inputs(flux, noise, sigma, width, lines.z, resolution, error, periodic=False)
    return Examples(inputs, {name: values[:, MARGIN:-MARGIN] for name, values in truths.items()})


def _continuum_errors(
    rng: np.random.Generator, count: int, position: Array, spectrograph: Instrument
) -> Array:
    """Exact continua, the usual errors and large ones. Some vary along their sightline."""
    largest = spectrograph.continuum_error_range[1]
    error = instrument.continuum_errors(rng, count, spectrograph.continuum_error)
    error = np.where(_some(rng, count, 0.25), largest * 1.1 / 30 ** rng.random((count, 1)), error)
    error *= _some(rng, count, 0.8)
    drift = 0.3 * _some(rng, count, 0.4) * instrument.waves(rng, count, position, shortest=150)
    return (error * np.exp(drift)).astype(np.float32)


def _noisy(
    rng: np.random.Generator, clean: Array, position: Array, scenario: Scenario, usual: _Usual
) -> tuple[Array, Array]:
    """(flux, noise), with gaps and open ends."""
    count, some = len(clean), partial(_some, rng, len(clean))
    imperfect = some(usual.flawed)
    snr = _log_uniform(rng, scenario.snr_range, usual.snr, count)
    # Gaps in the cleanest data are rare, and the hardest to calibrate.
    snr = np.where(imperfect & some(0.12), np.float32(scenario.snr_range[1]), snr)
    pattern = np.where(imperfect & some(0.8), instrument.noise_pattern(rng, *clean.shape), 1)
    noise = scenario.signal / snr * pattern
    unit = rng.standard_normal(clean.shape, np.float32)
    if scenario.instrument:
        noise *= np.where(some(0.04), rng.uniform(-0.003, 0.005, (count, 1)).clip(0) * snr, 1)
        # Resampling, a survey's or ours, correlates the noise of neighbours.
        leak = 0.3 * rng.random((count, 1), np.float32) * some(0.4)
        unit = (unit + leak * np.roll(unit, 1, axis=1)) / np.sqrt(1 + leak**2)
    flux = clean + noise * unit
    speckle = rng.random(clean.shape, np.float32) < 0.35 * rng.random((count, 1)) ** 2 * some(0.4)
    runs = some(0.4) & instrument.runs(rng, count, len(position), rate=1 / 50, widest=16)
    mask = imperfect & (instrument.gaps(rng, *clean.shape) | speckle | runs)
    # Open ends, some of them early, as in a short forest.
    end = np.where(some(0.3), rng.integers(10, PIXELS, (count, 1)), PIXELS)
    mask |= some(usual.flawed) & ((position < 0) | (position >= end))
    flux[mask], noise[mask] = 0, np.inf
    return flux, noise
