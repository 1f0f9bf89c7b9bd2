"""The `survey` mock: density, temperature and velocity on a fine grid, and the τ that they make.

A unit Gaussian field x gives the density, Δ = Δ₀ + exp(s x − s²/2 + q max(x − 1, 0)²). The floor Δ₀
keeps voids from emptying, and q adds the power-law tail of collapsed gas that a lognormal lacks.
T = T₀ Δ^(γ−1), and neutral hydrogen goes as Δ² T^−0.7. It is moved by its peculiar velocity and
broadened by its temperature. Each sightline draws its own Δ₀, s, q, T₀, γ and ionisation, so a
batch samples a family of priors; the whole batch is scaled to the measured mean flux.
"""

from typing import Any

import numpy as np
from scipy import fft

from lyaviz import physics
from lyaviz._utils import checks, grid
from lyaviz._utils.checks import Array, Refused
from lyaviz.mocks.fields import amplitudes, white_modes
from lyaviz.physics import scenarios
from lyaviz.records import Sightlines

MEDIUM = scenarios.LOGNORMAL_GAS
CELLS_PER_PIXEL = MEDIUM.cells_per_pixel
CELL_KMS = MEDIUM.pixel_kms / CELLS_PER_PIXEL
DOPPLER = 0.12845  # b / √T, in km/s
_WIDTHS = np.array([6.0, 12.0, 24.0, 48.0])  # b of the Gaussians that every line is mixed from
_FAIR_SAMPLE = 2**17  # cells that it takes to measure the mean flux
DENSEST = 10.0  # ln Δ; denser gas makes damped absorbers, which are masked in real spectra

# Fitted at z = 2.4 to 4, and continued beyond, to the flux power of Chabanier et al. (2019) and
# Karaçaylı et al. (2022) and to about 1.6 ((1 + z) / 4)^1.5 Lyman-limit systems per unit redshift.
_FIT_Z = (2.0, 2.4, 3.0, 3.6, 4.0, 4.6)  # Beyond the last, its values hold.
_FIT = {
    "width": (1.65, 1.68, 1.1, 0.97, 0.98, 0.85),  # s
    "tail": (0.15, 0.155, 0.33, 0.37, 0.34, 0.42),  # q
    "slope": (0.72, 0.72, 0.76, 0.66, 0.52, 0.52),  # of the field's power spectrum
    "pressure": (30, 27, 16, 12.7, 12, 11),  # its smoothing length, km/s
}


def sightlines(
    count: int, cells: int, rng: np.random.Generator, z: float, independent: bool = True
) -> Sightlines:
    """These sightlines are always independent."""
    low, high = MEDIUM.z_range
    if not low <= checks.number("z", z) <= high:
        raise Refused(f"the survey mock covers z from {low:g} to {high:g}, not {z:g}")
    tau = np.empty((max(count, _FAIR_SAMPLE // cells), cells), np.float32)
    for rows in grid.chunks(*tau.shape):
        tau[rows] = _draw(rows.stop - rows.start, z, rng, cells)
    tau *= np.float32(physics.flux_scale(tau, physics.mean_flux(z)))
    return Sightlines(tau[:count], CELL_KMS, z)


def _draw(count: int, z: float, rng: np.random.Generator, cells: int) -> Array:
    def scatter(width: float) -> Array:
        return np.exp(width * rng.standard_normal((count, 1), np.float32))

    fit = {name: float(np.interp(z, _FIT_Z, values)) for name, values in _FIT.items()}
    width, tail = fit["width"] * scatter(0.15), fit["tail"] * scatter(0.4)
    t0, slope, ionisation = thermal_state(rng, count, z)

    k = 2 * np.pi * fft.rfftfreq(cells, CELL_KMS)
    power = np.exp(-((k * fit["pressure"]) ** 2)) / (1 + (k / 0.001) ** fit["slope"])
    modes = white_modes(rng, count, len(k)) * amplitudes(power, cells)
    x = fft.irfft(modes, cells)
    # Linear infall, with none on the smallest scales.
    infall = 0.42j * k / (k**2 + 0.001**2) * np.exp(-((k * 15) ** 2))
    velocity = width * fft.irfft(modes * infall.astype(np.complex64), cells)

    log_density = width * x - width**2 / 2 + tail * np.maximum(x - 1, 0) ** 2
    voids = 0.1 * scatter(0.35)
    log_density = np.log(voids + np.exp(np.minimum(log_density, DENSEST)))
    return absorption(log_density, velocity, t0, slope, ionisation, CELL_KMS)[1]


def thermal_state(rng: np.random.Generator, count: int, z: float) -> tuple[Array, Array, Array]:
    """Each sightline's T₀, γ − 1 and ionisation, which is patchier soon after reionisation."""
    scatter = np.exp(
        np.array([0.25, 0.35, np.interp(z, (4.6, 5.5), (0.15, 0.45))], np.float32)[:, None, None]
        * rng.standard_normal((3, count, 1), np.float32)
    )
    return 12_000 * scatter[0], 0.35 * scatter[1], scatter[2]


def absorption(
    log_density: Array, velocity: Array, t0: Any, slope: Any, ionisation: Any, cell_kms: float
) -> tuple[Array, Array]:
    """(the temperature, τ up to a factor), for gas with T = `t0` × density^`slope`."""
    heating = slope * np.minimum(log_density, 2.5)  # Dense gas cools as fast as it is heated.
    neutral = np.exp(2 * log_density - 0.7 * heating) / ionisation
    heat = t0 * np.exp(heating)
    return heat, _absorb(neutral, heat, velocity, cell_kms)


def _absorb(neutral: Array, temperature: Array, velocity: Array, cell_kms: float) -> Array:
    """Move each cell's hydrogen to its velocity, and spread it over its thermal width."""
    count, cells = neutral.shape
    position = np.arange(cells, dtype=np.float32) + velocity / cell_kms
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
    sigmas = _WIDTHS / np.sqrt(2) / cell_kms
    return np.sum([grid.smooth(*pair) for pair in zip(layers, sigmas, strict=True)], axis=0)
