"""Training examples for `posterior`, drawn across its whole range of settings."""

from dataclasses import dataclass

import numpy as np

from lyaviz import scenarios
from lyaviz.checks import Array
from lyaviz.mocks import instrument
from lyaviz.mocks.observation import noise_free
from lyaviz.networks.posterior import MARGIN, Inputs
from lyaviz.records import Sightlines

PIXELS = 384


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    """With margins, which the other fields lack."""
    truth: Array
    clean_flux: Array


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
    sigma = _log_uniform(rng, scenarios.SIGMA_RANGE, (1, 8) if survey else (6, 6)).item()
    resolution = np.zeros((count, 1), np.float32)
    if survey:
        width = _log_uniform(rng, scenarios.SURVEY_PIXEL_RANGE, (40, 75)).item()
        pixels = int(np.clip(cells * lines.pixel_kms / width, 1, cells))
        resolution[:] = rng.uniform(-10, 1.05 * scenarios.SURVEY_RESOLUTION_RANGE[1], (count, 1))
        resolution = resolution.clip(0)
    clean, truth = noise_free(tau, scenario, sigma, lines.pixel_kms, pixels, resolution)
    width = lines.pixel_kms * cells / pixels

    position = np.arange(-MARGIN, PIXELS + MARGIN)
    window = (rng.integers(pixels) + position) % pixels
    clean, truth = clean[:, window], truth[:, window]
    if survey:
        clean *= instrument.continuum_ratio(rng, count, len(position), width)

    def some(share: float) -> Array:
        return rng.random((count, 1)) < share

    imperfect = some(0.8 if survey else 0.3)
    snr = _log_uniform(rng, setting.snr_range, (1.5, 60) if survey else (2.2, 11), count)
    pattern = np.where(imperfect, instrument.noise_pattern(rng, *clean.shape), 1)
    noise = setting.signal / snr * pattern
    unit = rng.standard_normal(clean.shape, np.float32)
    if survey:  # Resampling, in a survey's pipeline or ours, correlates the noise of neighbours.
        leak = 0.3 * rng.random((count, 1), np.float32) * some(0.4)
        unit = (unit + leak * np.roll(unit, 1, axis=1)) / np.sqrt(1 + leak**2)
    flux = clean + noise * unit
    speckle = rng.random(clean.shape, np.float32) < 0.35 * rng.random((count, 1)) ** 2 * some(0.5)
    mask = imperfect & (instrument.gaps(rng, *clean.shape) | speckle)
    if survey:  # The pixels beside a gap are the hardest to calibrate, so it sees more of them.
        mask |= some(0.4) & instrument.runs(rng, count, len(position), rate=1 / 40, widest=16)
    # Open ends, some of them early, as in a short forest.
    end = np.where(some(0.3), rng.integers(10, PIXELS, (count, 1)), PIXELS)
    mask |= some(0.8 if survey else 0.3) & ((position < 0) | (position >= end))
    flux[mask], noise[mask] = 0, np.inf
    inputs = Inputs(flux, noise, sigma, width, lines.z, resolution, periodic=False)
    return Examples(inputs, truth[:, MARGIN:-MARGIN], clean[:, MARGIN:-MARGIN])
