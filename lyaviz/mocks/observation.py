"""From true τ to noisy spectra, in each scenario."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lyaviz._utils import checks, grid
from lyaviz._utils.checks import Array
from lyaviz.mocks import hydrogen, instrument
from lyaviz.physics import scenarios
from lyaviz.physics.lyman import Profile
from lyaviz.physics.spectrograph import observed_flux
from lyaviz.records import Series, Sightlines, Spectra
from lyaviz.records.series import checked_lines

_BLUE_ERROR = 2.0  # Among the higher lines, a continuum is this many times as uncertain.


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
    lyman_lines: int = 1,
) -> Spectra:
    """Observe sightlines. One seed gives one noise draw, which `snr` only rescales.

    The keyword-only settings describe the `survey` instrument. By default it has BOSS pixels, a
    line spread of 70 km/s, masked gaps, and a continuum error of 4.5% rms. `lyman_lines` adds Lyβ
    and the higher lines, each under the forest of nearer gas, and leaves Lyα's flux as it is.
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
    higher = range(1, checked_lines(lyman_lines))
    if setting.instrument is None and (given or higher or gaps is not None):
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
    series = None
    if spectrograph:
        flaws = _Flaws(width, spectrograph.continuum_error, gaps is None or gaps)
        if higher:
            each = [_higher(lines, line, pixels, resolution, noise, flaws, seed) for line in higher]
            series = Series(*np.stack(each, axis=2))
        error, pattern, mask = flaws.apply(rng, clean)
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
        series=series,
        zero_error=0,
        metal_odds=0,
        meta={"pixel_mpc_h": lines.box_mpc_h / pixels},
        other_truths={
            name: grid.smooth(grid.rebin(values, pixels), sigma)
            for name, values in lines.fields.items()
        },
    )


class _Flaws(NamedTuple):
    pixel_kms: float
    continuum_error: float
    gaps: bool

    def apply(self, rng: np.random.Generator, clean: Array) -> tuple[Array, Array, Array | None]:
        """Spoil the continuum of `clean`, and give (its error, the relative noise, the mask)."""
        (count, pixels), mask = clean.shape, None
        error = instrument.continuum_errors(rng, count, self.continuum_error)
        clean *= instrument.continuum_ratio(rng, error, pixels, self.pixel_kms)
        pattern = instrument.noise_pattern(rng, count, pixels)
        if self.gaps:
            mask = instrument.gaps(rng, count, pixels)
            pattern /= grid.finite_median(np.where(mask, np.inf, pattern))[:, None]
        return error, pattern, mask


def _higher(
    lines: Sightlines,
    line: int,
    pixels: int,
    resolution_kms: float,
    usual_noise: float,
    flaws: _Flaws,
    seed: int,
) -> tuple[Array, ...]:
    """The fields of a `Series` for one line. Its draws are its own, whatever the other lines."""
    rng = np.random.default_rng([seed, 2, line])
    flux = np.empty((len(lines), pixels), np.float32)
    for rows in grid.chunks(len(lines), lines.shape[1], 2**18):
        tau = hydrogen.under_foreground(rng, Profile(lines.tau[rows], 0.0), lines.z, line)
        flux[rows] = observed_flux(tau, lines.pixel_kms, pixels, resolution_kms)
    flaws = flaws._replace(continuum_error=_BLUE_ERROR * flaws.continuum_error)
    error, pattern, mask = flaws.apply(rng, flux)
    noise = usual_noise * pattern
    flux += noise * rng.standard_normal(flux.shape, np.float32)
    if mask is not None:
        noise[mask] = np.inf
    return np.broadcast_arrays(flux, noise, np.float32(resolution_kms), error)
