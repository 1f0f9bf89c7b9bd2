"""The `survey` mock: density, temperature and velocity on a fine grid, and the τ that they make.

A unit Gaussian field x gives the overdensity, ln Δ = s x − s²/2 + q max(x − 1, 0)². The last term
is a power-law tail, which stands for the collapsed gas that a lognormal lacks. Then
T = T₀ Δ^(γ−1), and neutral hydrogen goes as Δ² T^−0.7. It is moved by its peculiar velocity and
broadened by its temperature. Each sightline draws its own s, q, T₀, γ and ionisation, so a batch
samples a family of priors; the whole batch is scaled to the measured mean flux.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from lyaviz import checks, grid, physics, scenarios
from lyaviz.checks import Array
from lyaviz.mocks.fields import amplitudes, white_modes
from lyaviz.mocks.scaling import flux_scale

CELLS_PER_PIXEL = 8
CELL_KMS = physics.BOSS_PIXEL_KMS / CELLS_PER_PIXEL
DOPPLER = 0.12845  # b / √T, in km/s
_WIDTHS = np.array([6.0, 12.0, 24.0, 48.0])  # b of the Gaussians that every line is mixed from
_FAIR_SAMPLE = 2**17  # cells that it takes to measure the mean flux
_DENSEST = 10.0  # ln Δ; denser gas makes damped absorbers, which are masked in real spectra

# Fitted to the eBOSS flux power: s and q at z = 3 with their powers of 1 + z, the field's
# spectral slope and its pressure smoothing in km/s.
_WIDTH, _WIDTH_GROWTH = 0.72, -0.4
_TAIL, _TAIL_GROWTH = 0.5, -0.5
_SLOPE, _PRESSURE_KMS = 0.7, 12.0


@dataclass(frozen=True, eq=False)
class Gas:
    """Each array is (sightlines, cells), in cells of `CELL_KMS`."""

    density: Array
    """Over the cosmic mean."""
    temperature: Array
    """K."""
    velocity: Array
    """Peculiar velocity along the line, km/s."""
    tau: Array


def gas(
    count: int,
    z: float = 3.0,
    seed: int = 0,
    cells: int = 4096,
    temperature: float | None = None,
    gamma: float | None = None,
) -> Gas:
    """Simulate gas. `temperature` (T₀, in K) and `gamma` are drawn per sightline unless given."""
    fields = _simulate(count, z, np.random.default_rng(seed), cells, 4, temperature, gamma)
    return Gas(*fields)


def optical_depth(count: int, z: float, rng: np.random.Generator, cells: int) -> Array:
    """τ alone, at a quarter of the memory."""
    return _simulate(count, z, rng, cells, 1)[0]


def _simulate(
    count: int,
    z: float,
    rng: np.random.Generator,
    cells: int,
    keep: int,
    temperature: float | None = None,
    gamma: float | None = None,
) -> Array:
    """The last `keep` fields of `Gas`, stacked."""
    low, high = scenarios.SURVEY_Z_RANGE
    if not low <= checks.number("z", z) <= high:
        raise ValueError(f"the survey mock covers z from {low:g} to {high:g}, not {z:g}")
    drawn = max(count, _FAIR_SAMPLE // cells)
    fields = np.empty((keep, drawn, cells), np.float32)
    for rows in grid.chunks(drawn, cells):
        fields[:, rows] = _draw(rows.stop - rows.start, z, rng, cells, temperature, gamma)[-keep:]
    fields[-1] *= np.float32(flux_scale(fields[-1], physics.mean_flux(z)))
    return fields[:, :count]


def _draw(
    count: int,
    z: float,
    rng: np.random.Generator,
    cells: int,
    temperature: float | None,
    gamma: float | None,
) -> tuple[Array, ...]:
    def scatter(width: float) -> Array:
        return np.exp(width * rng.standard_normal((count, 1), np.float32))

    growth = (1 + float(z)) / 4
    width = _WIDTH * growth**_WIDTH_GROWTH * scatter(0.12)
    tail = _TAIL * growth**_TAIL_GROWTH * scatter(0.4)
    t0, slope, ionisation = 12_000 * scatter(0.25), 0.35 * scatter(0.35), scatter(0.15)
    if temperature is not None:
        t0[:] = checks.number("temperature", temperature)
    if gamma is not None:
        slope[:] = checks.number("gamma", gamma) - 1

    k = 2 * np.pi * fft.rfftfreq(cells, CELL_KMS)
    power = np.exp(-((k * _PRESSURE_KMS) ** 2)) / (1 + (k / 0.001) ** _SLOPE)
    modes = white_modes(rng, count, len(k)) * amplitudes(power, cells)
    x = fft.irfft(modes, cells)
    # Linear infall: along one line, a third of the divergence, and none on the smallest scales.
    infall = 1j / 3 * k / (k**2 + 0.001**2) * np.exp(-((k * 15) ** 2))
    velocity = width * fft.irfft(modes * infall.astype(np.complex64), cells)

    log_density = width * x - width**2 / 2 + tail * np.maximum(x - 1, 0) ** 2
    log_density = np.minimum(log_density, _DENSEST)
    heating = slope * np.minimum(log_density, 2.5)  # Dense gas cools as fast as it is heated.
    neutral = np.exp(2 * log_density - 0.7 * heating) / ionisation
    heat = t0 * np.exp(heating)
    return np.exp(log_density), heat, velocity, _absorb(neutral, heat, velocity)


def _absorb(neutral: Array, temperature: Array, velocity: Array) -> Array:
    """Move each cell's hydrogen to its velocity, and spread it over its thermal width."""
    count, cells = neutral.shape
    position = np.arange(cells, dtype=np.float32) + velocity / CELL_KMS
    floor = np.floor(position)
    rung = np.log2(DOPPLER * np.sqrt(temperature) / float(_WIDTHS[0]))
    rung = np.clip(rung, 0, len(_WIDTHS) - 1.001)
    lower = np.floor(rung)
    wider = (4 ** (rung - lower) - 1) / 3  # The mix of two widths that has the right variance.

    size = count * cells
    start = lower.astype(int) * size + np.arange(count)[:, None] * cells
    deposit = np.zeros(len(_WIDTHS) * size)
    for shift, share in enumerate((1 - (position - floor), position - floor)):
        index = (start + (floor.astype(int) + shift) % cells).ravel()
        for offset, part in ((0, 1 - wider), (size, wider)):
            np.add.at(deposit, index + offset, (neutral * share * part).ravel().astype(float))
    layers = deposit.reshape(-1, count, cells).astype(np.float32)
    sigmas = _WIDTHS / np.sqrt(2) / CELL_KMS
    return np.sum([grid.smooth(*pair) for pair in zip(layers, sigmas, strict=True)], axis=0)
