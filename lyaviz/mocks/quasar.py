"""One simulated raw quasar, as a spectrograph would record it."""

from dataclasses import dataclass

import numpy as np

from lyaviz import physics
from lyaviz._utils import checks, grid
from lyaviz._utils.checks import Array
from lyaviz.mocks import gas, instrument
from lyaviz.mocks.absorption import ForestGas
from lyaviz.mocks.light import Features, light
from lyaviz.physics import scenarios
from lyaviz.records import Spectra
from lyaviz.records.raw import Raw

_REDSHIFTS = (2.2, 6.5)
_TROUGH = 3.0, 425.0  # its peak τ, and the Gaussian σ that makes it 1,000 km/s wide at half that


@dataclass(frozen=True, eq=False)
class Quasar:
    """A raw spectrum, with the truth in each of its pixels."""

    raw: Raw
    continuum: Array
    tau: Array
    """Hydrogen's Lyα τ, unsmoothed, without a damped absorber's."""
    damped: Array
    """The damped absorber's transmission."""
    features: Features
    metal_tau: Array

    def truth(self, spectra: Spectra, sigma: float | None = None) -> Array:
        """The true τ at the pixels of the prepared `spectra`, smoothed over `sigma` of them."""
        sigma = scenarios.SURVEY.sigma if sigma is None else sigma
        own_kms = np.diff(physics.velocity(self.raw.wavelength[:2]))[0]
        smooth = grid.smooth(self.tau, sigma * spectra.pixel_kms / own_kms, False)
        return np.interp(spectra.wavelength, self.raw.wavelength, smooth).astype(np.float32)


def simulate_quasar(
    z_qso: float = 3.2,
    snr: float = 5.0,
    seed: int = 0,
    log_column: float | None = 20.6,
    *,
    trough: bool = False,
    broad_absorption: bool = False,
    z_error: float = 0.0,
    coverage: tuple[float, float] | None = None,
    pixel_kms: float = physics.BOSS_PIXEL_KMS,
    resolution_kms: float = physics.BOSS_RESOLUTION_KMS,
    forest_gas: ForestGas | None = None,
) -> Quasar:
    """Simulate a quasar whose forest has that S/N per pixel.

    `log_column` is log₁₀ of the H I per cm² in one absorber, damped or weaker; None leaves it out.
    `trough` adds a large overdensity without wings. `z_error` is added to the redshift that the
    spectrum states. `coverage` is in observed Å, by default 3600 to 9000, or to 10,400 above
    z = 4.6. Pixels are rounded to a multiple of 8.6 km/s. `forest_gas` replaces the mock's.
    """
    if not _REDSHIFTS[0] <= checks.number("z_qso", z_qso) <= _REDSHIFTS[1]:
        raise ValueError("z_qso must lie between {:g} and {:g}".format(*_REDSHIFTS))
    rng = np.random.default_rng([checks.whole("seed", seed, 0), 4])
    step = gas.CELL_KMS * max(round(checks.number("pixel_kms", pixel_kms) / gas.CELL_KMS), 1)
    ends = checks.array("coverage", coverage or (3600, 9000 if z_qso <= 4.6 else 10_400), float)
    first, last = physics.velocity(ends)
    wavelength = physics.wavelength(np.arange(first, last, step))
    rest = wavelength / (1 + z_qso)
    velocity, forest = physics.velocity(rest), np.flatnonzero((rest > 1040) & (rest < 1200))
    if len(forest) < 20:
        raise ValueError(f"at z = {z_qso:g}, the forest lies outside that coverage")

    places = velocity[rng.choice(forest[len(forest) // 5 : -len(forest) // 5], 2)]
    features = Features(
        [] if log_column is None else [(places[0], checks.number("log_column", log_column))],
        [(places[1], *_TROUGH)] if trough else [],
        broad_absorption,
    )
    resolution = checks.number("resolution_kms", resolution_kms, inclusive=True)
    gases = [forest_gas or ForestGas.drawn(rng, wavelength[forest].mean() / physics.LYA - 1, 1)]
    found = light(rng, gases, [features], np.array([[z_qso]]), velocity, np.array([[resolution]]))

    continuum = 6 * found.continuum[0].astype(float)
    noise = instrument.noise_pattern(rng, 1, len(rest))[0].astype(float)
    noise /= checks.number("snr", snr) * np.median((noise / continuum)[forest])
    flux = continuum * found.transmission[0] + noise * rng.standard_normal(len(rest))
    noise[rng.random(len(rest)) < 0.004] = np.inf
    raw = Raw(
        f"simulated-{seed}",
        wavelength,
        flux,
        noise,
        z_qso + z_error,
        resolution_kms=resolution,
        normalised=False,
        unit="1e-17 erg / (s cm2 Angstrom)",
    )
    return Quasar(raw, continuum, found.tau[0], found.damped[0], features, found.metal_tau[0])
