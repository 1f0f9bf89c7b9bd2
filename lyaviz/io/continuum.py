"""A quasar's continuum across the forest, regulated to the mean flux.

The method is that of Lee, Suzuki & Spergel (2012): a template's amplitude and slope are set so
that the forest has the measured mean flux. The mean flux is therefore an input, and spectra
prepared this way cannot measure it.
"""

from itertools import pairwise

import numpy as np

from lyaviz import physics
from lyaviz.checks import Array
from lyaviz.io.raw import Raw

_PIVOT, _HALF_WIDTH = 1120.0, 80.0  # rest-frame Å
_INDEX = -0.6
# Emission lines as (rest-frame Å, σ in Å, height over the power law).
_LINES = np.array(
    [
        (1033.0, 8.0, 0.45),  # Lyβ and O VI
        (1070.0, 10.0, 0.13),  # Fe II, Ar I and N II
        (1123.0, 9.0, 0.09),  # Fe III
        (1176.0, 5.0, 0.04),  # C III*
        (1216.0, 7.0, 1.30),  # Lyα
        (1220.0, 22.0, 0.60),  # its broad base, with N V
    ]
)
_TILT_SCATTER = 0.08  # between quasars, from the window's centre to its edge


def template(rest: Array) -> Array:
    """A typical quasar's flux per unit wavelength, near 1 in the middle of the forest."""
    centre, width, height = _LINES.T
    lines = np.exp(-0.5 * ((rest[:, None] - centre) / width) ** 2) @ height
    return (rest / _PIVOT) ** _INDEX * (1 + lines)


def large_scale_power(z: Array | float) -> Array:
    """The power of δ = F/⟨F⟩ − 1 on large scales in km/s: its variance times the length."""
    return np.asarray(55 * ((1 + z) / 4) ** 3.5)


def regulated(
    rest: Array, z: Array, shape: Array, flux: Array, noise: Array, pixel_kms: float
) -> Array:
    """`shape` × (a + b λ), fitted to the pixels of finite noise."""
    x = (rest - _PIVOT) / _HALF_WIDTH
    expected = shape * physics.mean_flux(z)
    ratio, variance = flux / expected, (noise / expected) ** 2
    level = ratio[np.isfinite(noise)].mean()
    for _ in range(2):  # The forest's own variance, in the weights, depends on the answer.
        with np.errstate(divide="ignore", invalid="ignore"):
            weight = 1 / (variance + level**2 * large_scale_power(z) / pixel_kms)
            level = weight @ ratio / weight.sum()
    if not level > 2 * weight.sum() ** -0.5:
        raise ValueError(
            "the continuum fit is negative or zero: the forest has no flux to speak of"
        )
    x = x - weight @ x / weight.sum()
    precision = weight @ x**2 * level**2
    tilt = weight @ (x * ratio) * level / precision
    # Shrink a tilt that the forest's own structure could explain, but leave a large one alone.
    tilt /= 1 + 1 / (precision * (_TILT_SCATTER**2 + (tilt / 2) ** 2))
    return shape * level * (1 + tilt * x)


def flat_at_one(raw: Raw, z_qso: float) -> bool | None:
    """Whether the flux redward of Lyα stays at 1, emission lines included; None if unobserved."""
    edges = np.searchsorted(raw.wavelength, np.arange(1222, 1600, 27) * (1 + z_qso))
    near = []
    for start, stop in pairwise(edges):
        if (good := np.isfinite(raw.flux[start:stop])).sum() >= 20:
            error = np.median(raw.noise[start:stop][good]) / np.sqrt(good.sum())
            near.append(abs(np.median(raw.flux[start:stop][good]) - 1) < 0.06 + 3 * error)
    return bool(np.mean(near) >= 0.8) if len(near) >= 4 else None


def transmission_like(z: Array, flux: Array, noise: Array, pixel_kms: float) -> bool:
    """Whether a forest alone has the mean flux of its redshift, or else a clear ceiling at 1."""
    good = np.isfinite(noise)
    z, flux, noise = z[good], flux[good], noise[good]
    mean = physics.mean_flux(z)
    scatter = np.sqrt(np.mean(large_scale_power(z) / pixel_kms + (noise / mean) ** 2) / len(z))
    excess = np.mean(flux / mean) - 1
    capped = np.mean(flux > 1.03 + 2 * noise) < 0.05
    return bool(abs(excess) < 0.05 + 3 * scatter or (excess > 0 and capped and noise.mean() < 0.3))
