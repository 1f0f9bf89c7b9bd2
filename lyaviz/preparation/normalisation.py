"""Whether a spectrum's flux has already been divided by its continuum."""

from itertools import pairwise

import numpy as np
from scipy.special import ndtri

from lyaviz import physics
from lyaviz._utils.checks import Array, Refused
from lyaviz.records import Raw

_CEILINGS = np.geomspace(0.1, 2.5, 81)
_SPREADS = np.array([1.0, 1.4])  # of ln τ, over the usual one; sharp spectra have the wider
_SURE, _SURELY_NOT = 0.85, 0.15  # Between these chances that it is normalised, the user is asked.
# The flux's distribution, as equally likely values of a lognormal τ. Its width at z = 3 and BOSS
# resolution, and the powers of 1 + z and of the smoothing length that it goes as.
_NODES = ndtri((np.arange(12) + 0.5) / 12)
_WIDTH, _GROWTH, _SMOOTHING = 0.94, -1.7, -0.15
_DEPTHS = np.geomspace(30, 0.003, 60)
_BLUR = 0.06  # what that distribution cannot be trusted to


def by_red_side(raw: Raw, z_qso: float) -> bool | None:
    """Whether the flux redward of Lyα stays at 1, emission lines included; None if unobserved.

    Absorption lines, and a careless continuum, may pull some stretches below or above.
    """
    rest = np.arange(1168, 2000, 27)
    edges = np.searchsorted(raw.wavelength, rest * (1 + z_qso))
    stretches = []
    for blue_end, (start, stop) in zip(rest, pairwise(edges), strict=False):
        flux, noise = raw.flux[start:stop], raw.noise[start:stop]
        if (good := np.isfinite(flux) & (flux != 0)).sum() >= 20:
            error = 1.25 * np.median(noise[good]) / np.sqrt(good.sum())  # that of a median
            stretches.append((blue_end, np.median(flux[good]) - 1, error))
    blue_ends, height, error = np.reshape(stretches, (-1, 3)).T
    if (red := blue_ends > physics.LYA).sum() < 4:
        return None
    level = abs(np.median(height[red])) < 0.08 + 2 * np.median(error[red]) / np.sqrt(red.sum())
    flat = np.mean(np.abs(height[red]) < 0.08 + 2 * error[red]) >= 0.65
    return bool(level and flat and (height < 0.25 + 3 * error).all())


def by_forest(probability: float, hinted: bool) -> bool:
    """The verdict on `chance`'s `probability`. A name such as "_norm" can settle a doubt."""
    if probability < (0.01 if hinted else _SURELY_NOT):
        return False
    if probability < _SURE and not hinted:
        raise Refused(
            "its flux lies below 1, and the forest alone cannot tell whether it is normalised",
            "normalised",
        )
    return True


def chance(z: Array, flux: Array, noise: Array, pixel_kms: float, resolution_kms: float) -> float:
    """The probability that a forest's flux is normalised, if it is as likely to be raw.

    The flux piles up under its continuum. Each trial ceiling is given the absorption that the mean
    flux then needs, and is judged by the flux's distribution and by how usual that absorption is.
    """
    good = np.isfinite(noise)
    z, flux, noise = z[good], flux[good], noise[good]
    mean, usual = flux.mean(), physics.rough_mean_flux(z).mean()
    ceilings = _CEILINGS[mean < 0.995 * _CEILINGS]
    if not 0.1 * usual < mean < 1.05:
        return 0.0
    variance = noise**2 + (_BLUR * ceilings[:, None, None]) ** 2
    fits, unusual = [], []
    for taus in _tau_nodes(z.mean(), pixel_kms, resolution_kms) ** _SPREADS[:, None]:
        depths = _depth_for(mean / ceilings, taus)
        nodes = ceilings[:, None] * np.exp(-depths[:, None] * taus)
        density = np.exp(-0.5 * (flux - nodes[..., None]) ** 2 / variance) / np.sqrt(variance)
        fits.append(np.log(density.mean(axis=1) + 1e-4).sum(axis=1) * min(pixel_kms / 500, 1))
        unusual.append(np.log(depths / _depth_for(usual, taus)))
    prior = 0.8 * _normal(np.array(unusual), 0.25) + 0.2 * _normal(np.array(unusual), 0.8)
    weight = (np.exp(fits - np.max(fits)) * prior).sum(axis=0)
    at_one = weight @ (0.8 * _normal(np.log(ceilings), 0.04) + 0.2 * _normal(np.log(ceilings), 0.1))
    anywhere = weight.sum() / 7  # Raw flux is spread over about three decades.
    return float(at_one / (at_one + anywhere + 1e-300))


def _tau_nodes(z: float, pixel_kms: float, resolution_kms: float) -> Array:
    """Equally likely values of a pixel's τ, up to the factor that `_depth_for` gives."""
    smoothing = np.hypot(resolution_kms, pixel_kms / 12**0.5) / 73
    return np.exp(_WIDTH * ((1 + z) / 4) ** _GROWTH * smoothing**_SMOOTHING * _NODES)


def _depth_for(mean_flux: Array, taus: Array) -> Array:
    return np.interp(mean_flux, np.exp(-_DEPTHS[:, None] * taus).mean(axis=1), _DEPTHS)


def _normal(x: Array, width: float) -> Array:
    return np.exp(-0.5 * (x / width) ** 2) / (width * np.sqrt(2 * np.pi))
