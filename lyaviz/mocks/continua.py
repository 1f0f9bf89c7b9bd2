"""Quasar continua: a broken power law, emission lines, and slow bumps that no line list explains.

The lines' places and typical strengths are those of published composite spectra. Everything is
drawn anew for each quasar, and some of it together: lines are strong or weak as a family, and in
quasars with weak ones the highly ionised lines are blueshifted and broad. The lowly ionised
lines vary as a group, and so do the broad wings. A few weak blends vary by a factor of two.
"""

import numpy as np
from scipy import fft

from lyaviz import physics
from lyaviz._utils.checks import Array

_STEP_KMS = 280.0  # They are drawn on this grid, and interpolated.
# (rest-frame Å, equivalent width in Å, Gaussian σ in km/s, how far it follows the family)
# fmt: off
_LINES = np.array([
    (920.0, 1.2, 2200, 0.5), (935.0, 0.8, 1500, 1.0),  # the series' end, S VI
    (945.0, 2.0, 2500, 0.5), (975.0, 3.2, 1700, 1.0), (990.0, 1.5, 1500, 0.7),  # Lyδ, C III, N III
    (1026.0, 2.2, 1300, 1.0), (1034.0, 5.0, 1600, 1.1), (1035.0, 9.5, 4000, 0.9),  # Lyβ, O VI
    (1064.0, 1.3, 1700, 0.3), (1073.5, 1.7, 1700, 0.3), (1084.0, 0.7, 1400, 0.6),  # S IV, N II
    (1117.5, 0.5, 1900, -.5), (1126.0, 0.7, 1900, -.5), (1147.0, 0.3, 2500, 0.2),  # Fe III, P V
    (1175.5, 0.7, 1300, 0.0), (1194.0, 0.6, 1300, 0.0),  # C III*, Si II
    (1215.7, 12.0, 620, 1.7), (1215.7, 32.0, 1700, 1.0), (1215.7, 35.0, 4700, 0.6),  # Lyα
    (1202.0, 7.0, 7000, 0.8),  # its far blue wing
    (1240.0, 13.0, 1600, 0.5), (1262.0, 1.6, 1500, 0.0), (1304.0, 2.4, 1600, 0.0),  # N V, O I
    (1335.0, 1.0, 1500, -.5), (1398.0, 5.0, 1700, 0.6), (1398.0, 4.5, 4000, 0.4),  # C II, Si IV
    (1486.0, 0.4, 1300, 1.0), (1549.0, 15.0, 1100, 1.5), (1547.0, 28.0, 3900, 0.8),  # N IV], C IV
    (1615.0, 9.0, 6500, 0.7), (1640.0, 2.5, 1300, 1.4), (1665.0, 3.0, 1600, 1.0),  # He II, O III]
    (1750.0, 1.2, 1800, 0.3), (1860.0, 3.0, 1900, 0.0), (1892.0, 5.0, 1500, 0.2),  # N III], Al III
    (1909.0, 15.0, 2000, 0.7), (2075.0, 4.0, 3500, 0.0), (2480.0, 35.0, 14000, 0.3),  # C III], Fe
    (2799.0, 38.0, 1800, 0.6),  # Mg II
], np.float32)
# fmt: on
_IONISED = np.isin(_LINES[:, 0], (1034, 1035, 1240, 1398, 1547, 1549, 1640))
_LOW = np.isin(_LINES[:, 0], (1084, 1117.5, 1126, 1175.5, 1194, 1262, 1304, 1335))
_WINGS = _LINES[:, 2] > 3500
_ERRATIC = np.isin(_LINES[:, 0], (1117.5, 1126, 1202, 1335))


def continua(rng: np.random.Generator, count: int, velocity: Array) -> Array:
    """`count` continua of about 1 at 1280 Å, at even steps of c ln(rest wavelength / Lyα)."""
    knots = np.arange(velocity[0], velocity[-1] + 2 * _STEP_KMS, _STEP_KMS, dtype=np.float32)
    rest = physics.wavelength(knots).astype(np.float32)
    level = _power_law(rng, count, rest) * (1 + _emission(rng, count, knots))
    forest = np.interp(rest, (960, 1010, 1200, 1260), (2, 1, 1, 0.6))
    level *= np.exp(
        rng.lognormal(np.log(0.013), 0.5, (count, 1)) * forest * bumps(rng, count, knots, 3_000)
    )
    red_side = rng.lognormal(np.log(0.051), 0.5, (count, 1)) * np.interp(rest, (1220, 1300), (0, 1))
    level *= np.exp(red_side * bumps(rng, count, knots, 9_000))  # blends of iron lines
    position = (velocity - knots[0]) / _STEP_KMS
    left, share = position.astype(int), (position % 1).astype(np.float32)
    return level[:, left] * (1 - share) + level[:, left + 1] * share


def impostors(rng: np.random.Generator, count: int, velocity: Array) -> Array:
    """Nearby quasars, galaxies, stars and featureless light, which no forest lies in front of.

    Most have an emission line that could be taken for Lyα, with others at random places.
    """

    def some(share: float, columns: int = 1) -> Array:
        return rng.random((count, columns)) < share

    many = 12
    places = rng.uniform(velocity[0], velocity[-1], (count, many))
    places[:, :1] = np.where(some(0.7), rng.normal(0, 600, (count, 1)), places[:, :1])
    widths = np.exp(rng.uniform(np.log(80), np.log(3_500), (count, many)))
    heights = rng.lognormal(np.log(0.25), 1, (count, many)) * np.sqrt(1_000 / widths)
    heights[:, 0] *= 4
    heights[:, -4:] = -rng.uniform(0, 0.5, (count, 4))  # the lines of stars
    heights *= some(0.85) * some(0.6, many)
    offset = ((velocity - places[..., None]) / widths[..., None]).astype(np.float32)
    features = (heights[:, None].astype(np.float32) @ (1 + offset * offset / 5) ** -3)[:, 0]

    logs = some(0.85) * rng.normal(-0.5, 1.5, (count, 1)) * velocity / physics.LIGHT_KMS
    for width_kms, size in (9_000, 0.06), (1_500, 0.02), (300, 0.012):
        sizes = some(0.6) * rng.lognormal(np.log(size), 0.5, (count, 1))
        logs += sizes * bumps(rng, count, velocity, width_kms)
    edge = np.tanh((velocity - rng.normal(0, 30_000, (count, 1))) / 3_000)
    logs += some(0.3) * rng.uniform(0, 0.4, (count, 1)) * edge  # the break at 4000 Å
    return np.exp(logs) * np.maximum(1 + features, 0.1)


def bumps(rng: np.random.Generator, count: int, velocity: Array, width_kms: float) -> Array:
    """A Gaussian random curve of unit variance, whose correlation is a Gaussian of that σ."""
    # It is drawn at about eight points to a width, and interpolated.
    every = max(int(width_kms / 8 / (velocity[1] - velocity[0])), 1)
    step = every * (velocity[1] - velocity[0])
    length = fft.next_fast_len(len(velocity) // every + 2 + int(3 * width_kms / step), real=True)
    shape = np.exp(-((2 * np.pi * fft.rfftfreq(length, step) * width_kms) ** 2) / 4, dtype="f4")
    shape /= np.sqrt(fft.irfft(shape**2, length)[0])
    white = rng.standard_normal((count, length), np.float32)
    knots = fft.irfft(fft.rfft(white) * shape, length)[..., None]
    between = knots[:, :-1] + np.diff(knots, axis=1) * np.arange(every, dtype="f4") / every
    return between.reshape(count, -1)[:, : len(velocity)]


def _power_law(rng: np.random.Generator, count: int, rest: Array) -> Array:
    """Blueward of a break near Lyα, its index is softer, and its level has a scatter of its own."""
    red = rng.normal(-1.55, 0.6, (count, 1))
    blue = rng.normal(-0.6, 0.55, (count, 1)) + 0.25 * (red + 1.55)
    dust = (rng.random((count, 1)) < 0.1) * rng.exponential(0.7, (count, 1))
    beyond = np.log(rest / rng.normal(1260, 40, (count, 1)))
    step = rng.normal(0, 0.075, (count, 1)) * np.interp(rest, (1180, 1280), (1, 0))
    far = rng.normal(0.3, 0.8, (count, 1)) * np.log(np.minimum(rest / 1000, 1))  # a second break
    slope = np.where(beyond > 0, red, blue) + dust
    return np.exp(slope * beyond + step + far, dtype=np.float32)


def _emission(rng: np.random.Generator, count: int, velocity: Array) -> Array:
    """The lines, over the power law. One quasar in twenty has almost none."""

    def normal(size: int = 1) -> Array:
        return rng.standard_normal((count, size), np.float32)

    centre, strength, width, follows = _LINES.T
    family = 0.38 * normal() - 0.12
    own = np.where(_ERRATIC, 0.7, 0.25) * normal(len(centre))
    strength = strength * np.exp(follows * family + 0.18 * normal() + own)
    strength *= np.exp(_LOW * 0.65 * normal() + _WINGS * 0.25 * normal())
    strength *= np.where(
        rng.random((count, 1)) < 0.05, rng.uniform(-0.1, 0.5, (count, 1)).clip(0), 1
    )
    wind = np.maximum(250 - 900 * family + 350 * normal(), -200)
    place = physics.velocity(centre) - wind * np.where(_IONISED, 1, 0.3) + 160 * normal(len(centre))
    width = width * np.exp(0.18 * normal() - 0.2 * family + 0.12 * normal(len(centre)))
    width *= np.exp(_WINGS * 0.2 * normal())
    height = strength / centre * physics.LIGHT_KMS / (width * 2.72)
    # Student's profile with five degrees of freedom has the wings that a Gaussian lacks.
    offset = (velocity - place.astype(np.float32)[..., None]) / width[..., None]
    profile = 1 / (1 + offset * offset / 5)
    return (height[:, None].astype(np.float32) @ (profile * profile * profile))[:, 0]
