"""A quasar's continuum across the forest, regulated to the mean flux.

The method is that of Lee, Suzuki & Spergel (2012): a template's amplitude and slope, and here
the strength of its lines, are set so that the forest has the measured mean flux. The mean flux is
therefore an input, and spectra prepared this way cannot measure it. Where the noise allows, a
second fit also uses the ceiling that the flux piles up under.
"""

import numpy as np
from scipy.special import ndtri

from lyaviz import physics
from lyaviz._utils.checks import Array, Refused

_PIVOT, _HALF_WIDTH = 1120.0, 80.0  # rest-frame Å
_INDEX = -1.0
# Emission lines as (rest-frame Å, σ in Å, height over the power law).
_LINES = np.array(
    [
        (1032.0, 9.0, 0.65),  # Lyβ and O VI
        (1070.0, 11.0, 0.14),  # Fe II, Ar I and N II
        (1123.0, 8.0, 0.09),  # Fe III
        (1175.0, 6.0, 0.05),  # C III*
        (1216.0, 9.0, 1.50),  # Lyα
        (1220.0, 22.0, 0.85),  # its broad base, with N V
    ]
)
# How much quasars differ: in level (freely), in tilt from the window's centre to its edge, in the
# weak lines' strength and in Lyα's.
_SCATTER = np.array([10.0, 0.08, 0.35, 0.4])
# The flux's distribution, as equally likely values of a lognormal τ. Its width at z = 3 and BOSS
# resolution, and the powers of 1 + z and of the smoothing length that it goes as.
_NODES = ndtri((np.arange(12) + 0.5) / 12)
_WIDTH, _GROWTH, _SMOOTHING = 0.94, -1.7, -0.15
_DEPTHS = np.geomspace(30, 0.003, 60)
BLUR = 0.06  # what that distribution and the template cannot be trusted to
_CORRELATED_KMS = 250.0


def large_scale_power(z: Array | float) -> Array:
    """The power of δ = F/⟨F⟩ − 1 on large scales in km/s: its variance times the length."""
    return np.asarray(55 * ((1 + z) / 4) ** 3.5)


def tau_nodes(z: float, pixel_kms: float, resolution_kms: float) -> Array:
    """Equally likely values of a pixel's τ, up to the factor that `depth_for` gives."""
    smoothing = np.hypot(resolution_kms, pixel_kms / 12**0.5) / 73
    return np.exp(_WIDTH * ((1 + z) / 4) ** _GROWTH * smoothing**_SMOOTHING * _NODES)


def depth_for(mean_flux: Array, taus: Array) -> Array:
    return np.interp(mean_flux, np.exp(-_DEPTHS[:, None] * taus).mean(axis=1), _DEPTHS)


class Template:
    """A power law with emission lines, near 1 in the middle of the forest."""

    def __init__(
        self, rest: Array, z: Array, pixel_kms: float, resolution_kms: float, per_frequency: bool
    ) -> None:
        centre, width, height = _LINES.T[..., None]
        lines = height * np.exp(-0.5 * np.minimum(((rest - centre) / width) ** 2, 100))
        weak, lya = lines[:-2].sum(axis=0), lines[-2:].sum(axis=0)
        total = 1 + weak + lya
        self.shape = (rest / _PIVOT) ** (_INDEX + 2 * per_frequency) * total
        self.modes = np.array([rest**0, (rest - _PIVOT) / _HALF_WIDTH, weak / total, lya / total])
        self.z, self.mean, self.pixel_kms = z, physics.mean_flux(z), pixel_kms
        self.taus = tau_nodes(z.mean(), pixel_kms, resolution_kms)

    def fitted(self, flux: Array, noise: Array) -> Array:
        """The continuum, from the pixels of finite noise."""
        expected, cosmic = self.shape * self.mean, large_scale_power(self.z) / self.pixel_kms
        ratio, variance = flux / expected, (noise / expected) ** 2
        level = ratio[np.isfinite(noise)].mean()
        with np.errstate(divide="ignore", invalid="ignore"):
            for _ in range(2):  # The forest's own variance, in the weights, depends on the answer.
                weight = 1 / (variance + level**2 * cosmic)
                level = weight @ ratio / weight.sum()
        if not level > 2 * weight.sum() ** -0.5:
            raise Refused("the continuum fit is negative or zero: the forest has no flux")
        factor = self._solve(ratio / level, weight * level**2)
        fit = self.shape * level * factor
        if (fit <= 0).any() or _overstated(flux, noise):
            return fit
        if looks_empty(self.z, flux / fit, noise / fit, self.pixel_kms):
            return fit
        step, weight = self._ceiling(flux / fit, noise / fit)
        return self.shape * level * self._solve(factor * (1 + step), weight)

    def _solve(self, ratio: Array, weight: Array) -> Array:
        """Fit the modes, shrinking what the forest could explain but not a large tilt."""
        modes = self.modes - (self.modes @ weight / weight.sum())[:, None]
        modes[0] = 1
        precision, pull = (modes * weight) @ modes.T, modes @ (weight * (ratio - 1))
        prior = _SCATTER**2
        prior[1] += max(pull[1] ** 2 / precision[1, 1] - 9, 0) / precision[1, 1]
        return 1 + np.linalg.solve(precision + np.diag(1 / prior), pull) @ modes

    def _ceiling(self, flux: Array, noise: Array) -> tuple[Array, Array]:
        """Each pixel's vote on ln(continuum), and its weight, by the flux's whole distribution.

        One forest's mean flux strays from the cosmic mean by several per cent, but its flux still
        piles up just below 1. This is one step of Fisher scoring; in noisy data it does nothing.
        """
        depth = depth_for(self.mean, self.taus)
        nodes, variance = np.exp(-self.taus[:, None] * depth), noise**2 + BLUR**2
        miss = flux - nodes
        chi2 = miss**2 / variance
        share = np.exp(-0.5 * np.minimum(chi2 - chi2.min(axis=0), 60))
        score = (share * nodes * miss).sum(axis=0) / share.sum(axis=0) / variance
        bound = 3 / np.sqrt(variance)  # against cosmic rays
        score, pattern = np.clip(score, -bound, bound), 1 / (variance + 0.03)
        # The votes' scatter measures the information, which is at least that of the mean alone.
        least = self.mean**2 / (variance + nodes.var(axis=0))
        information = np.maximum(pattern * (score @ score) / pattern.sum(), least)
        step = np.divide(score, information, out=np.zeros(len(flux)), where=np.isfinite(noise))
        return step, information * min(self.pixel_kms / _CORRELATED_KMS, 1)


def _overstated(flux: Array, noise: Array) -> bool:
    """Whether the errors are far above the flux's scatter, which would misplace the ceiling."""
    pulls = np.diff(flux, 2) / (noise[:-2] + noise[1:-1] + noise[2:] + 1e-300) * (3 / 6**0.5)
    return bool(np.sum(pulls.clip(-9, 9) ** 2) < 0.25 * np.count_nonzero(pulls))


def looks_empty(z: Array, flux: Array, noise: Array, pixel_kms: float) -> bool:
    """Whether normalised flux has far less structure than any forest at its redshift.

    Differences across 400 km/s see the forest's lines, and not the continuum's errors.
    """
    lag = max(1, round(400 / pixel_kms))
    variance = noise[lag:] ** 2 + noise[:-lag] ** 2
    good = np.isfinite(variance)
    if good.sum() < 100:
        return False
    steps, variance = (flux[lag:] - flux[:-lag])[good], variance[good]
    middle = z[len(z) // 2]
    forest = 2 * physics.mean_flux(middle) ** 2 * large_scale_power(middle) / 450
    return bool(forest > variance.mean() and np.mean(steps**2 - variance) < 0.2 * forest)
