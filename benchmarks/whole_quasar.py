"""Normalised quasars behind given gas, built with none of the code that the networks trained on.

Each is at z = 3.2 and starts at 890 Å in the rest frame. The gas follows the mean flux at each
redshift, and absorbs in ten Lyman lines and blueward of their limit. Its τ is capped at 30,000.
The noise grows 2.7 times from 1040 Å to the blue end.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import voigt_profile

import lyaviz
from benchmarks.harness import DATA
from lyaviz import physics
from lyaviz.physics import lyman

Z_QSO = 3.2
CELL_KMS = 3.2
REST = np.arange(physics.velocity(890.0), physics.velocity(1320.0), CELL_KMS)
WAVELENGTH = physics.wavelength(REST) * (1 + Z_QSO)
NYX = DATA / "hydro" / "rand_skewers_z45_ovt_tau.fits"
_LINES = 10


@dataclass(frozen=True)
class Spectrograph:
    pixel_kms: float
    resolution_kms: float
    sigma_kms: float
    snr: float


SPECTROGRAPHS = {
    "Echelle": Spectrograph(3.2, 3, 26, 30),
    "X-shooter": Spectrograph(19.2, 24, 52, 30),
    "BOSS": Spectrograph(69.03, 70, 207, 20),
}


@cache
def _skewers(gas):
    """(τ, its cells' km/s, the factor on it that gives the mean flux at each of `REST`)."""
    lines = lyaviz.read_sightlines(NYX) if gas == "Nyx" else lyaviz.simulate(200, "survey", 77)
    redshifts, sample = np.linspace(2, Z_QSO, 7), lines.tau.ravel()[::7]
    scales = [physics.flux_scale(sample, physics.rough_mean_flux(z)) for z in redshifts]
    z = WAVELENGTH / physics.LYA - 1
    return lines.tau, lines.pixel_kms, np.exp(np.interp(z, redshifts, np.log(scales)))


@dataclass(frozen=True)
class Quasar:
    hydrogen: np.ndarray
    """Lyα's τ at `REST`."""
    others: np.ndarray
    """The τ of the higher lines, and of their limit."""
    metals: np.ndarray

    @classmethod
    def behind(cls, gas, rng):
        tau, cell_kms, scale = _skewers(gas)
        rows = rng.integers(len(tau), size=int(np.ptp(REST) / cell_kms / tau.shape[1]) + 2)
        # Each skewer is cut where it is clearest, so that no line is cut in two.
        path = np.concatenate(
            [np.roll(one, -one.argmin())[:: rng.choice([1, -1])] for one in tau[rows]]
        )
        cells = (REST - REST[0]) / cell_kms + rng.integers(tau.shape[1])
        hydrogen = np.interp(cells, np.arange(len(path)), path) * scale * (REST < 0)
        hydrogen = hydrogen.clip(max=30_000)
        higher = sum(
            lyman.STRENGTHS[line]
            * np.interp(REST - lyman.OFFSETS_KMS[line], REST, hydrogen, right=0)
            for line in range(1, _LINES)
        )
        return cls(hydrogen, higher + _limit(hydrogen), np.zeros(len(REST)))

    def with_absorber(self, place_kms, log_n, b_kms):
        area = physics.LYA_CROSS_SECTION * 10**log_n
        each = [
            area * strength * voigt_profile(REST - place_kms - offset, b_kms / 2**0.5, damping)
            for strength, offset, damping in zip(
                lyman.STRENGTHS[:_LINES], lyman.OFFSETS_KMS, lyman.DAMPING_KMS, strict=False
            )
        ]
        others = self.others + sum(each[1:]) + _limit(each[0])
        return replace(self, hydrogen=self.hydrogen + each[0], others=others)

    def with_metal(self, place_kms, rng):
        """A saturated line of two to six components, 40 to 200 km/s across."""
        count = rng.integers(2, 7)
        centres = place_kms + np.cumsum(rng.uniform(12, 35, count))
        widths, peaks = rng.uniform(6, 15, count), rng.uniform(2, 12, count)
        tau = np.exp(-(((REST[:, None] - centres) / widths) ** 2)) @ peaks
        return replace(self, metals=self.metals + tau)

    def raw(self, spectrograph, rng):
        passed = np.exp(-self.hydrogen - self.others - self.metals)
        passed = gaussian_filter1d(passed, spectrograph.resolution_kms / CELL_KMS)
        edges = np.arange(REST[0], REST[-1], spectrograph.pixel_kms) + CELL_KMS / 2
        sums = np.interp(edges, REST + CELL_KMS / 2, np.cumsum(passed))
        flux = np.diff(sums) * CELL_KMS / spectrograph.pixel_kms
        rest = physics.wavelength(edges[1:] - spectrograph.pixel_kms / 2)
        noise = np.interp(rest, (890, 1040), (2.7, 1)) / spectrograph.snr
        flux += noise * rng.standard_normal(len(flux))
        stated = {"resolution_kms": spectrograph.resolution_kms, "normalised": True}
        return lyaviz.io.Raw("whole", rest * (1 + Z_QSO), flux, noise, Z_QSO, **stated)

    def smoothed(self, tau, spectra, sigma_kms):
        """`tau` at `REST`, averaged as a result's is, at the pixels of `spectra`."""
        width = np.hypot(sigma_kms, spectra.pixel_kms / 12**0.5) / CELL_KMS
        return np.interp(spectra.wavelength, WAVELENGTH, gaussian_filter1d(tau, width))


def _limit(tau):
    """The τ of ionising light, from all gas whose limit lies redward of each cell."""
    columns = tau * CELL_KMS / physics.LYA_CROSS_SECTION
    limits = WAVELENGTH * lyman.LIMIT / physics.LYA
    behind = np.cumsum((6.3e-18 * columns / limits**3)[::-1])[::-1]
    return WAVELENGTH**3 * np.interp(WAVELENGTH, limits, behind, right=0)
