"""From true τ to noisy spectra, in each scenario."""

from typing import Any

import numpy as np

from lyaviz import checks, grid, physics, scenarios
from lyaviz.checks import Array
from lyaviz.mocks import instrument
from lyaviz.records import Sightlines, Spectra


def noise_free(
    tau: Array,
    scenario: str,
    sigma: float,
    cell_kms: float,
    pixels: int,
    resolution_kms: float | Array = 0.0,
) -> tuple[Array, Array]:
    """(flux before noise, smoothed true τ). Only `survey` changes the pixels."""
    if scenario == "survey":
        flux = instrument.observed_flux(tau, cell_kms, pixels, resolution_kms)
        return flux, grid.smooth(grid.rebin(tau, pixels), sigma)
    truth = grid.smooth(tau, sigma)
    return np.exp(-(truth if scenario == "paper-tables" else tau)), truth


def observe(
    lines: Sightlines,
    scenario: str = "paper-tables",
    snr: float = 5.0,
    sigma: float | None = None,
    seed: int = 0,
    *,
    pixel_kms: float | None = None,
    resolution_kms: float | None = None,
    gaps: bool | None = None,
    continuum_error: float | None = None,
) -> Spectra:
    """Observe sightlines. One seed gives one noise draw, which `snr` only rescales.

    The keyword-only settings describe the `survey` instrument. By default it has BOSS pixels, a
    line spread of 70 km/s, masked gaps, and a continuum error of 4.5% rms.
    """
    if not isinstance(lines, Sightlines):
        raise ValueError(f"observe takes Sightlines, not {type(lines).__name__}")
    setting = scenarios.get(scenario)
    sigma = checks.number("sigma", setting.sigma if sigma is None else sigma, inclusive=True)
    noise: Any = np.float32(setting.signal / checks.number("snr", snr))
    noise_rng, rng = np.random.default_rng([checks.whole("seed", seed, 0), 1]).spawn(2)
    (count, cells), survey = lines.shape, scenario == "survey"
    pixels, resolution = cells, 0.0
    if survey:
        wanted = physics.BOSS_PIXEL_KMS if pixel_kms is None else pixel_kms
        pixels = round(cells * lines.pixel_kms / checks.number("pixel_kms", wanted))
        pixels = min(max(pixels, 1), cells)
        resolution = instrument.RESOLUTION_KMS if resolution_kms is None else resolution_kms
        resolution = checks.number("resolution_kms", resolution, inclusive=True)
    elif any(v is not None for v in (pixel_kms, resolution_kms, gaps, continuum_error)):
        raise ValueError(f"{scenario} has no instrument: its settings are for the survey scenario")

    clean, truth = np.empty((2, count, pixels), np.float32)
    for rows in grid.chunks(count, cells):
        clean[rows], truth[rows] = noise_free(
            lines.tau[rows], scenario, sigma, lines.pixel_kms, pixels, resolution
        )
    width, mask = lines.pixel_kms * cells / pixels, None
    if survey:
        error = instrument.CONTINUUM_ERROR if continuum_error is None else continuum_error
        error = checks.number("continuum_error", error, inclusive=True)
        clean *= instrument.continuum_ratio(rng, count, pixels, width, error)
        pattern = instrument.noise_pattern(rng, count, pixels)
        if gaps is None or gaps:
            mask = instrument.gaps(rng, count, pixels)
            pattern /= grid.finite_median(np.where(mask, np.inf, pattern))[:, None]
        noise = noise * pattern
    flux = noise_rng.standard_normal(clean.shape, np.float32)
    flux *= noise
    flux += clean
    return Spectra(
        flux,
        noise,
        width,
        lines.z,
        resolution,
        periodic=not survey,
        scenario=scenario,
        mask=mask,
        truth=truth,
        sigma=sigma,
        clean_flux=clean,
        meta={"pixel_mpc_h": lines.box_mpc_h / pixels},
    )
