"""A simulated raw quasar, as a BOSS-like spectrograph would record it.

Its continuum shares nothing with the template that lyaviz fits: a broken power law, emission lines
with Lorentzian wings whose strengths and widths differ from quasar to quasar, and slow
calibration errors.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.special import voigt_profile

from lyaviz import physics
from lyaviz._utils import checks, grid
from lyaviz._utils.checks import Array
from lyaviz.mocks import gas, instrument
from lyaviz.physics import scenarios
from lyaviz.physics.spectrograph import observed_flux
from lyaviz.records import Spectra
from lyaviz.records.raw import Raw

_RANGE = (3600.0, 9000.0)  # observed Å
_REDSHIFTS = (2.2, 4.6)
# Emission lines as (rest-frame Å, typical equivalent width in Å, half width in km/s).
_LINES = np.array(
    [
        (977.0, 2.5, 2000),
        (1033.0, 9.5, 2300),
        (1064.0, 2.2, 2200),
        (1074.0, 1.8, 2200),
        (1085.0, 0.6, 1800),
        (1118.0, 1.2, 2200),
        (1128.0, 1.4, 2200),
        (1175.5, 1.0, 1800),
        (1215.7, 62.0, 1900),
        (1240.0, 20.0, 2200),
        (1262.0, 1.5, 1800),
        (1304.0, 3.0, 1800),
        (1335.0, 1.0, 1800),
        (1399.0, 9.0, 2600),
        (1549.0, 36.0, 2300),
        (1650.0, 8.0, 4500),
        (1905.0, 21.0, 3000),
    ]
)


@dataclass(frozen=True, eq=False)
class Quasar:
    """A raw spectrum, with the truth in each of its pixels."""

    raw: Raw
    continuum: Array
    tau: Array
    """The forest's τ, unsmoothed, without the damped absorber."""
    damped: Array
    """The damped absorber's transmission."""

    def truth(self, spectra: Spectra, sigma: float | None = None) -> Array:
        """The true τ at the pixels of the prepared `spectra`, smoothed over `sigma` of them."""
        sigma = scenarios.SURVEY.sigma if sigma is None else sigma
        smooth = grid.smooth(self.tau, sigma * spectra.pixel_kms / physics.BOSS_PIXEL_KMS, False)
        return np.interp(spectra.wavelength, self.raw.wavelength, smooth).astype(np.float32)


def simulate_quasar(
    z_qso: float = 3.2, snr: float = 5.0, seed: int = 0, log_column: float | None = 20.6
) -> Quasar:
    """Simulate a quasar whose forest has that S/N per pixel.

    `log_column` is log₁₀ of the H I per cm² in one damped absorber; None leaves it out.
    """
    if not _REDSHIFTS[0] <= checks.number("z_qso", z_qso) <= _REDSHIFTS[1]:
        raise ValueError("z_qso must lie between {:g} and {:g}".format(*_REDSHIFTS))
    rng = np.random.default_rng([checks.whole("seed", seed, 0), 4])
    first, last = physics.velocity(np.array(_RANGE))
    velocity = np.arange(first, last, physics.BOSS_PIXEL_KMS)
    wavelength, pixels = physics.wavelength(velocity), len(velocity)
    rest = wavelength / (1 + z_qso)
    forest = np.flatnonzero((rest > 1040) & (rest < 1200))

    tau = np.zeros((pixels, gas.CELLS_PER_PIXEL), np.float32)
    absorbed = int(np.sum(rest < physics.LYA))
    tau[:absorbed] = _forest(wavelength[:absorbed] / physics.LYA - 1, forest, rng)
    damped = np.ones(pixels)
    place = velocity[rng.choice(forest[len(forest) // 5 : -len(forest) // 5])]
    if log_column is not None:
        # Lyα's natural width is 6 m/s.
        column = 10 ** checks.number("log_column", log_column)
        profile = voigt_profile(velocity - place, 20, 6.06e-3)
        damped = np.exp(-column * physics.LYA_CROSS_SECTION * profile)
    resolution = physics.BOSS_RESOLUTION_KMS
    flux = observed_flux(tau.ravel(), gas.CELL_KMS, pixels, resolution) * damped

    continuum = _continuum(rest, rng)
    noise = instrument.noise_pattern(rng, 1, pixels)[0].astype(float)
    noise /= checks.number("snr", snr) * np.median((noise / continuum)[forest])
    flux = continuum * flux + noise * rng.standard_normal(pixels)
    noise[rng.random(pixels) < 0.004] = np.inf
    raw = Raw(
        f"simulated-{seed}",
        wavelength,
        flux,
        noise,
        z_qso,
        resolution_kms=resolution,
        normalised=False,
        unit="1e-17 erg / (s cm2 Angstrom)",
    )
    return Quasar(raw, continuum, tau.mean(axis=1), damped)


def _forest(z: Array, window: Array, rng: np.random.Generator) -> Array:
    """τ in each pixel's cells: gas at the forest's redshift, scaled to follow the mean flux."""
    middle = float(np.clip(z[window].mean(), *gas.MEDIUM.z_range))
    cells = len(z) * gas.CELLS_PER_PIXEL
    sample = gas.sightlines(8, fft.next_fast_len(max(cells, 2**14), real=True), rng, middle).tau
    scale = physics.scales_along(sample[:, ::7], z)
    return sample[0, :cells].reshape(len(z), -1) * scale[:, None]


def _continuum(rest: Array, rng: np.random.Generator) -> Array:
    red, blue = rng.normal((-1.5, -0.6), (0.4, 0.9))
    power_law = (rest / 1216) ** np.where(rest > 1216, red, blue)
    centre, strength, width_kms = _LINES.T
    strength = strength * np.exp(rng.normal(0, 0.35) + rng.normal(0, 0.3, len(centre)))
    centre = centre * (1 + rng.normal(0, 400, len(centre)) / physics.LIGHT_KMS)
    width = centre * width_kms * np.exp(rng.normal(0, 0.2)) / physics.LIGHT_KMS
    lines = voigt_profile(rest[:, None] - centre, 0.45 * width, 0.65 * width) @ strength
    calibration = instrument.continuum_ratio(rng, 1, len(rest), physics.BOSS_PIXEL_KMS, 0.02)[0]
    return 6 * power_law * (1 + lines) * calibration
