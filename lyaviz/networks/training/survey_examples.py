"""Training examples for `posterior` in `survey`: a spectrograph's view of gas, with its flaws.

About two in three are like real spectra, with metals and strong absorbers added to the gas. The
rest are like a simulation's sightlines, and the network is told which is which by `metal_odds`.
"""

from functools import partial

import numpy as np
from scipy import fft

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.mocks import hydrogen, instrument, metals
from lyaviz.networks.inputs import MARGIN, Inputs
from lyaviz.networks.training import series_examples
from lyaviz.networks.training.examples import (
    POSITION,
    Examples,
    Ring,
    Usual,
    log_uniform,
    noisy,
    random_rows,
    some_of,
)
from lyaviz.physics import metals as metal_lines
from lyaviz.physics import scenarios
from lyaviz.physics.lyman import Profile
from lyaviz.physics.scenarios import Scenario
from lyaviz.physics.spectrograph import Instrument, observed_flux
from lyaviz.records import Sightlines

_ALPHA = Usual(sigma=(1, 12), snr=(1.5, 60), flawed=0.8)
_SERIES = Usual(sigma=(1, 4), snr=(5, 120), flawed=0.6)
_SURVEY_KMS, _ECHELLE_KMS = (40, 75), (10, 24)
_PLAIN_LOG_N = 18.5  # From here, a sharp spectrum shows an absorber's wings beyond doubt.


def draw(
    rng: np.random.Generator,
    lines: Sightlines,
    scenario: Scenario,
    count: int,
    fields: tuple[str, ...],
    with_series: bool,
) -> Examples:
    """Observe `count` random sightlines at one random σ and pixel width, each at its own S/N."""
    spectrograph, some = scenario.instrument or Instrument(), partial(some_of, rng, count)
    usual = _SERIES if with_series else _ALPHA
    common = _ECHELLE_KMS if rng.random() < (0.7 if with_series else 0.15) else _SURVEY_KMS
    ring = _ring(rng, lines, log_uniform(rng, spectrograph.pixel_range, common).item())
    sigma = log_uniform(rng, scenarios.SIGMA_RANGE, usual.sigma).item()
    told_kms = _line_spreads(rng, count, ring.pixel_kms, spectrograph)
    resolution_error = some(0.3) * rng.uniform(0.02, 0.4, (count, 1))
    resolution = told_kms * rng.lognormal(0, resolution_error)

    rows, real = random_rows(rng, lines, count), some(0.65)
    own = lines.tau[rows][:, ring.cells]
    gas = _with_absorbers(rng, own, ring, lines.z, real, sharp=told_kms < 30)
    metal_tau, metal_odds = _metals(rng, gas, ring, lines.z, real)
    tau = gas.tau()
    clean, without_metals = (
        ring.shown(observed_flux(values, ring.cell_kms, ring.pixels, resolution))
        for values in (tau + metal_tau, tau)
    )

    smoothed = {"tau": tau, "gas": own}
    for name in lines.fields.keys() & fields:
        smoothed[name] = lines.fields[name][rows][:, ring.cells]
    truths = {
        name: ring.shown(grid.smooth(grid.rebin(values, ring.pixels), sigma))
        for name, values in smoothed.items()
    }
    truths["gas"] = truths["tau"] < 2 * truths["gas"] + 0.1
    hydrogen_depth, depth = -np.log([without_metals + 1e-3, clean + 1e-3])
    truths["metal"] = depth - hydrogen_depth > np.maximum(hydrogen_depth, 0.1)

    error = _continuum_errors(rng, count, spectrograph)
    shortest = 12_000 if rng.random() < 0.6 else np.exp(rng.uniform(np.log(4e3), np.log(3e4)))
    clean = clean * instrument.continuum_ratio(rng, error, len(POSITION), ring.pixel_kms, shortest)
    zero_error = real * some(0.85) * log_uniform(rng, (0.002, 0.08), (0.003, 0.02), count)
    truths["flux"] = instrument.with_zero_level(rng, clean, zero_error)
    flux, noise = noisy(rng, truths["flux"], scenario, usual)
    # Real errors are never quite right.
    noise *= rng.lognormal(0, 0.12 * real * some(0.6))

    series = None
    if with_series:
        alpha = series_examples.Alpha(noise, told_kms, resolution, zero_error, real)
        series = series_examples.draw(rng, gas, metal_tau, lines.z, ring, alpha)
    told = np.broadcast_arrays(told_kms, error, resolution_error, zero_error, metal_odds, flux)
    inputs = Inputs(
        *(flux, noise, sigma, ring.pixel_kms, lines.z, told[0], told[1]),
        periodic=False,
        resolution_error=told[2],
        zero_error=told[3],
        metal_odds=told[4],
        series=series,
    )
    return Examples(inputs, {name: values[:, MARGIN:-MARGIN] for name, values in truths.items()})


def _ring(rng: np.random.Generator, lines: Sightlines, pixel_kms: float) -> Ring:
    """Enough cells for one example, from a random start. Where it closes lies in the margins."""
    total, per_pixel = lines.shape[1], max(pixel_kms / lines.pixel_kms, 1)
    cells = min(fft.next_fast_len(int(len(POSITION) * per_pixel) + 1, real=True), total)
    pixels = max(int(cells / per_pixel), 1)
    return Ring((rng.integers(total) + np.arange(cells)) % total, lines.pixel_kms, pixels)


def _line_spreads(
    rng: np.random.Generator, count: int, pixel_kms: float, spectrograph: Instrument
) -> Array:
    """Most spectrographs' pixels are about as wide as their line spread."""
    blurriest = 1.05 * spectrograph.resolution_range[1]
    most = np.where(some_of(rng, count, 0.4), blurriest, min(1.5 * pixel_kms, blurriest))
    return (most * rng.uniform(-0.08, 1, (count, 1))).clip(0).astype(np.float32)


def _with_absorbers(
    rng: np.random.Generator, tau: Array, ring: Ring, z: float, real: Array, sharp: Array
) -> Profile:
    """The gas with strong absorbers, as often as they are observed. Simulations hold fewer.

    Fine pixels cover so little path that they would seldom show one. Where the wings leave no
    doubt, more are added, which changes what is learned of them and not how likely they seem.
    """
    gas, length_kms = Profile(tau.copy(), np.zeros_like(tau)), len(ring.cells) * ring.cell_kms
    expected = hydrogen.strong_per_kms(z) * length_kms * np.where(real, 1, 0.2)
    more = sharp * np.maximum(0.2 - expected, 0)
    places = np.arange(len(ring.cells)) * ring.cell_kms
    weakest, strongest = hydrogen.STRONG_LOG_N
    for mean, least in (expected, weakest), (more, _PLAIN_LOG_N):
        for row in np.repeat(np.arange(len(tau)), rng.poisson(mean[:, 0])):
            offset = (places + rng.uniform(0, length_kms)) % length_kms - length_kms / 2
            profile = hydrogen.absorber(rng, offset, rng.uniform(least, strongest))
            gas.core[row] += profile.core
            gas.wings[row] += profile.wings
    return gas


def _metals(
    rng: np.random.Generator, gas: Profile, ring: Ring, z: float, real: Array
) -> tuple[Array, Array]:
    """(the metals' τ in each cell, the odds on a metal that are told for each pixel)."""
    shape, length_kms = gas.core.shape, len(ring.cells) * ring.cell_kms
    tau = metals.own(rng, gas.core, z, ring.cell_kms)
    # The second draw stands for the lines of strong absorbers that lie outside the example.
    tau += metals.nearer(rng, shape, ring.cell_kms) + metals.nearer(rng, shape, ring.cell_kms)

    # A damped absorber elsewhere predicts some lines. Most of those are there, and strong.
    row = np.repeat(np.arange(shape[0]), rng.poisson(0.3 + length_kms / 60_000, shape[0]))
    predicted = rng.uniform(0, length_kms, (len(row), 1))
    places = predicted + rng.normal(0, metal_lines.KNOWN_KMS, predicted.shape)
    strength = rng.lognormal(np.log(5), 1.5, len(row)).clip(max=40)
    systems = metals.Systems(row, strength, places, rng.random(places.shape) < 0.85)
    tau += metals.drawn(rng, systems, shape, ring.cell_kms)
    odds = np.ones((shape[0], ring.pixels))
    centres = (np.arange(ring.pixels) + 0.5) * ring.pixel_kms
    np.add.at(odds, row, metal_lines.known_odds(centres - predicted))
    return tau * real, ring.shown(odds * real)


def _continuum_errors(rng: np.random.Generator, count: int, spectrograph: Instrument) -> Array:
    """Exact continua, the usual errors and large ones. Some vary along their sightline."""
    some, largest = partial(some_of, rng, count), spectrograph.continuum_error_range[1]
    error = instrument.continuum_errors(rng, count, spectrograph.continuum_error)
    error = np.where(some(0.25), largest * 1.1 / 30 ** rng.random((count, 1)), error)
    error *= some(0.8)
    drift = 0.3 * some(0.4) * instrument.waves(rng, count, POSITION, shortest=150)
    return (error * np.exp(drift)).astype(np.float32)
