"""Training examples for `posterior`, drawn across its whole range of settings."""

from dataclasses import dataclass

import numpy as np

from lyaviz._utils.checks import Array
from lyaviz.mocks import instrument
from lyaviz.networks.posterior import MARGIN, Inputs
from lyaviz.physics import scenarios
from lyaviz.physics.scenarios import Scenario
from lyaviz.records import Sightlines

PIXELS = 384


@dataclass(frozen=True)
class _Usual:
    """The settings that are met most, and so get half of the examples."""

    sigma: tuple[float, float]
    snr: tuple[float, float]
    flawed: float
    """The share of sightlines with uneven noise and gaps, and that with open ends."""


_IDEAL = _Usual(sigma=(6, 6), snr=(2.2, 11), flawed=0.3)
_REALISTIC = _Usual(sigma=(1, 8), snr=(1.5, 60), flawed=0.8)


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


def draw(rng: np.random.Generator, lines: Sightlines, scenario: Scenario, count: int) -> Examples:
    """Observe `count` random sightlines at one random σ and pixel width, each at its own S/N."""
    spectrograph = scenario.instrument
    usual = _REALISTIC if spectrograph else _IDEAL
    tau = lines.tau[rng.integers(len(lines), size=count), :: rng.choice([1, -1])]
    cells = pixels = tau.shape[1]
    sigma = _log_uniform(rng, scenarios.SIGMA_RANGE, usual.sigma).item()
    resolution = np.zeros((count, 1), np.float32)
    if spectrograph:
        width = _log_uniform(rng, spectrograph.pixel_range, (40, 75)).item()
        pixels = int(np.clip(cells * lines.pixel_kms / width, 1, cells))
        resolution[:] = rng.uniform(-10, 1.05 * spectrograph.resolution_range[1], (count, 1))
        resolution = resolution.clip(0)
    clean, truth = scenario.noise_free(tau, sigma, lines.pixel_kms, pixels, resolution)
    width = lines.pixel_kms * cells / pixels

    position = np.arange(-MARGIN, PIXELS + MARGIN)
    window = (rng.integers(pixels) + position) % pixels
    clean, truth = clean[:, window], truth[:, window]
    if spectrograph:
        error = spectrograph.continuum_error
        clean *= instrument.continuum_ratio(rng, count, len(position), width, error)

    def some(share: float) -> Array:
        return rng.random((count, 1)) < share

    imperfect = some(usual.flawed)
    snr = _log_uniform(rng, scenario.snr_range, usual.snr, count)
    pattern = np.where(imperfect, instrument.noise_pattern(rng, *clean.shape), 1)
    noise = scenario.signal / snr * pattern
    unit = rng.standard_normal(clean.shape, np.float32)
    if spectrograph:  # Resampling, a survey's or ours, correlates the noise of neighbours.
        leak = 0.3 * rng.random((count, 1), np.float32) * some(0.4)
        unit = (unit + leak * np.roll(unit, 1, axis=1)) / np.sqrt(1 + leak**2)
    flux = clean + noise * unit
    speckle = rng.random(clean.shape, np.float32) < 0.35 * rng.random((count, 1)) ** 2 * some(0.5)
    mask = imperfect & (instrument.gaps(rng, *clean.shape) | speckle)
    if spectrograph:  # Pixels beside a gap are the hardest to calibrate, so it sees more.
        mask |= some(0.4) & instrument.runs(rng, count, len(position), rate=1 / 40, widest=16)
    # Open ends, some of them early, as in a short forest.
    end = np.where(some(0.3), rng.integers(10, PIXELS, (count, 1)), PIXELS)
    mask |= some(usual.flawed) & ((position < 0) | (position >= end))
    flux[mask], noise[mask] = 0, np.inf
    inputs = Inputs(flux, noise, sigma, width, lines.z, resolution, periodic=False)
    return Examples(inputs, truth[:, MARGIN:-MARGIN], clean[:, MARGIN:-MARGIN])
