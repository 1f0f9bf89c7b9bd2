"""From true τ to noisy spectra, in each scenario."""

from dataclasses import replace
from typing import Any

import numpy as np

from lyaviz._utils import checks, grid
from lyaviz.mocks import instrument
from lyaviz.physics import scenarios
from lyaviz.records import Sightlines, Spectra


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
    wanted = {
        "pixel_kms": pixel_kms,
        "resolution_kms": resolution_kms,
        "continuum_error": continuum_error,
    }
    given: dict[str, Any] = {
        name: checks.number(name, value, inclusive=name != "pixel_kms")
        for name, value in wanted.items()
        if value is not None
    }
    if setting.instrument is None and (given or gaps is not None):
        raise ValueError(f"{scenario} has no instrument: its settings are for the survey scenario")
    spectrograph = setting.instrument and replace(setting.instrument, **given)

    count, cells = lines.shape
    pixels, resolution = cells, 0.0
    if spectrograph:
        pixels = min(max(round(cells * lines.pixel_kms / spectrograph.pixel_kms), 1), cells)
        resolution = spectrograph.resolution_kms
    width, mask, error = lines.pixel_kms * cells / pixels, None, None

    clean, truth = np.empty((2, count, pixels), np.float32)
    for rows in grid.chunks(count, cells):
        clean[rows], truth[rows] = setting.noise_free(
            lines.tau[rows], sigma, lines.pixel_kms, pixels, resolution
        )
    if spectrograph:
        error = instrument.continuum_errors(rng, count, spectrograph.continuum_error)
        clean *= instrument.continuum_ratio(rng, error, pixels, width)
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
        periodic=setting.periodic,
        scenario=scenario,
        mask=mask,
        truth=truth,
        sigma=sigma,
        clean_flux=clean,
        continuum_error=error,
        positions=lines.positions,
        meta={"pixel_mpc_h": lines.box_mpc_h / pixels},
        other_truths={
            name: grid.smooth(grid.rebin(values, pixels), sigma)
            for name, values in lines.fields.items()
        },
    )
