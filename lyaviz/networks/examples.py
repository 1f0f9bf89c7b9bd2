"""Training examples for `posterior`, drawn across its whole range of settings."""

from dataclasses import dataclass

import numpy as np

from lyaviz import scenarios
from lyaviz.checks import Array
from lyaviz.mocks import instrument
from lyaviz.mocks.observation import noise_free
from lyaviz.networks.posterior import Inputs
from lyaviz.records import Sightlines

PIXELS = 384


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    truth: Array
    clean_flux: Array
    scored: Array
    """False beyond a sightline's ends."""


def _log_uniform(
    rng: np.random.Generator,
    whole: tuple[float, float],
    common: tuple[float, float],
    count: int = 1,
) -> Array:
    """Half from the `common` range and half from the `whole`, widened so its edges are learned."""
    widened = (whole[0] / 1.1, whole[1] * 1.1)
    low, high = np.log(np.where(rng.random((count, 1)) < 0.5, widened, common)).T
    return np.exp(rng.uniform(low, high)).astype(np.float32)[:, None]


def draw(rng: np.random.Generator, lines: Sightlines, scenario: str, count: int) -> Examples:
    """Observe `count` random sightlines at one random σ and pixel width, each at its own S/N."""
    setting, survey = scenarios.get(scenario), scenario == "survey"
    tau = lines.tau[rng.integers(len(lines), size=count), :: rng.choice([1, -1])]
    cells = pixels = tau.shape[1]
    sigma = _log_uniform(rng, scenarios.SIGMA_RANGE, (2, 6) if survey else (6, 6)).item()
    resolution = np.zeros((count, 1), np.float32)
    if survey:
        width = _log_uniform(rng, scenarios.SURVEY_PIXEL_RANGE, (45, 75)).item()
        pixels = int(np.clip(cells * lines.pixel_kms / width, 1, cells))
        resolution[:] = rng.uniform(-10, 1.05 * scenarios.SURVEY_RESOLUTION_RANGE[1], (count, 1))
        resolution = resolution.clip(0)
    clean, truth = noise_free(tau, scenario, sigma, lines.pixel_kms, pixels, resolution)
    width = lines.pixel_kms * cells / pixels

    # A window of the periodic sightline, which may include the margins that it needs.
    window = (rng.integers(pixels) + np.arange(PIXELS)) % pixels
    clean, truth = clean[:, window], truth[:, window]
    scored = np.broadcast_to(np.arange(PIXELS) < pixels, clean.shape)
    if survey:
        error = rng.uniform(0, 2 * instrument.CONTINUUM_ERROR, (count, 1)).astype(np.float32)
        clean *= np.exp(error * instrument.continuum_ratio(rng, count, PIXELS, width))

    def some(share: float) -> Array:
        return rng.random((count, 1)) < share

    imperfect = some(0.85 if survey else 0.3)
    snr = _log_uniform(rng, setting.snr_range, (1, 20) if survey else (2.2, 11), count)
    noise = (
        setting.signal / snr * np.where(imperfect, instrument.noise_pattern(rng, *clean.shape), 1)
    )
    flux = clean + noise * rng.standard_normal(clean.shape, np.float32)
    speckle = rng.random(clean.shape, np.float32) < 0.4 * rng.random((count, 1)) * some(0.15)
    mask = imperfect & (instrument.gaps(rng, *clean.shape) | speckle)
    # Padding in a batch of unequal forests, and forests shorter than the network's view.
    mask |= imperfect & some(0.15) & (np.arange(PIXELS) > rng.integers(10, PIXELS, (count, 1)))
    mask |= ~scored
    flux[mask], noise[mask] = 0, np.inf
    resolution = np.broadcast_to(resolution, clean.shape)
    inputs = Inputs(flux, noise, sigma, width, lines.z, resolution, periodic=False)
    return Examples(inputs, truth, clean, scored)
