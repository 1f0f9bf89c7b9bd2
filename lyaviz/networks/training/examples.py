"""Training examples for `posterior` in the paper's scenarios, and the noise that all share."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.mocks import instrument
from lyaviz.networks.inputs import MARGIN, Inputs
from lyaviz.physics import scenarios
from lyaviz.physics.scenarios import Scenario
from lyaviz.records import Sightlines

PIXELS = 384
POSITION = np.arange(-MARGIN, PIXELS + MARGIN)


@dataclass(frozen=True)
class Usual:
    """The settings that are met most, and so get half of the examples."""

    sigma: tuple[float, float]
    snr: tuple[float, float]
    flawed: float
    """The share of sightlines with uneven noise and gaps, and that with open ends."""


_IDEAL = Usual(sigma=(6, 6), snr=(2.2, 11), flawed=0.4)


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    """With margins, which the other fields lack."""
    truths: dict[str, Array]
    """ "tau", the noise-free "flux", and the fields that were asked for and that the gas has.

    For `survey`, "metal" is true where metals absorb more than hydrogen, and "gas" is false inside
    an added absorber, of which the other fields know nothing.
    """


class Ring(NamedTuple):
    """The stretch of a sightline that an example shows, treated as periodic."""

    cells: Array
    cell_kms: float
    pixels: int

    @property
    def pixel_kms(self) -> float:
        return self.cell_kms * len(self.cells) / self.pixels

    def shown(self, values: Array) -> Array:
        """Values in its pixels, repeated if need be to fill the example."""
        return values[..., np.arange(len(POSITION)) % self.pixels]


def log_uniform(
    rng: np.random.Generator,
    whole: tuple[float, float],
    common: tuple[float, float],
    count: int = 1,
) -> Array:
    """Half from the `common` range and half from the `whole`, widened so its edges are learned."""
    widened = (whole[0] / 1.15, whole[1] * 1.25)
    low, high = np.log(np.where(rng.random((count, 1)) < 0.5, widened, common)).T
    return np.exp(rng.uniform(low, high)).astype(np.float32)[:, None]


def some_of(rng: np.random.Generator, count: int, share: float) -> Array:
    """A column that is true for about that share of `count` sightlines."""
    return rng.random((count, 1)) < share


def draw(
    rng: np.random.Generator,
    lines: Sightlines,
    scenario: Scenario,
    count: int,
    fields: tuple[str, ...] = (),
) -> Examples:
    """Observe `count` random sightlines on their own pixels, at one σ, each at its own S/N."""
    rows = random_rows(rng, lines, count)
    pixels = lines.shape[1]
    sigma = log_uniform(rng, scenarios.SIGMA_RANGE, _IDEAL.sigma).item()
    clean, tau = scenario.noise_free(lines.tau[rows], sigma, lines.pixel_kms, pixels, 0.0)
    window = (rng.integers(pixels) + POSITION) % pixels
    truths = {"tau": tau, "flux": clean}
    for name in lines.fields.keys() & fields:
        truths[name] = grid.smooth(lines.fields[name][rows], sigma)
    truths = {name: values[:, window] for name, values in truths.items()}
    flux, noise = noisy(rng, truths["flux"], scenario, _IDEAL)
    inputs = Inputs(flux, noise, sigma, lines.pixel_kms, lines.z, 0.0, 0.0, periodic=False)
    return Examples(inputs, {name: values[:, MARGIN:-MARGIN] for name, values in truths.items()})


def random_rows(rng: np.random.Generator, lines: Sightlines, count: int) -> tuple[Array, slice]:
    """An index of random sightlines, which reverses them half of the time."""
    return rng.integers(len(lines), size=count), slice(None, None, rng.choice([1, -1]))


def correlated(rng: np.random.Generator, unit: Array) -> Array:
    """Unit noise after resampling, a survey's or ours, which shares it between neighbours.

    The stated noise is then either one pixel's scatter, or what many pixels average down from.
    """
    each = (*unit.shape[:-1], 1)
    leak = 0.5 * rng.random(each, np.float32) ** 1.5 * (rng.random(each) < 0.4)
    scale = np.where(rng.random(each) < 0.6, np.sqrt(1 + leak**2), 1 + leak)
    return (unit + leak * np.roll(unit, 1, axis=-1)) / scale


def noisy(
    rng: np.random.Generator, clean: Array, scenario: Scenario, usual: Usual
) -> tuple[Array, Array]:
    """(flux, noise), with gaps and open ends."""
    count, some = len(clean), partial(some_of, rng, len(clean))
    imperfect = some(usual.flawed)
    snr = log_uniform(rng, scenario.snr_range, usual.snr, count)
    # Gaps in the cleanest data are rare, and the hardest to calibrate.
    snr = np.where(imperfect & some(0.12), np.float32(scenario.snr_range[1]), snr)
    pattern = np.where(imperfect & some(0.8), instrument.noise_pattern(rng, *clean.shape), 1)
    noise = scenario.signal / snr * pattern
    unit = rng.standard_normal(clean.shape, np.float32)
    if scenario.instrument:
        noise *= np.where(some(0.04), rng.uniform(-0.003, 0.005, (count, 1)).clip(0) * snr, 1)
        unit = correlated(rng, unit)
    flux = clean + noise * unit
    speckle = rng.random(clean.shape, np.float32) < 0.35 * rng.random((count, 1)) ** 2 * some(0.4)
    runs = some(0.4) & instrument.runs(rng, count, len(POSITION), rate=1 / 50, widest=16)
    mask = imperfect & (instrument.gaps(rng, *clean.shape) | speckle | runs)
    # Open ends, some of them early, as in a short forest.
    end = np.where(some(0.3), rng.integers(10, PIXELS, (count, 1)), PIXELS)
    mask |= some(usual.flawed) & ((POSITION < 0) | (end <= POSITION))
    flux[mask], noise[mask] = 0, np.inf
    return flux, noise
