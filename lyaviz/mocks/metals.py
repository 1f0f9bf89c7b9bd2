"""Metal systems: clumps of narrow lines, from weak single ones to saturated blends.

Every function gives τ in the cells of some sightlines, which run from blue to red.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.physics import metals

_APART_KMS = 6_000.0  # the mean distance between nearer systems
_ENRICHED_TAU = 200.0  # Weaker hydrogen has no metals that show.
_CELLS = np.arange(-4, 5)  # over which one component is drawn
_DOUBLETS_KMS = np.diff(physics.velocity(np.array(metals.DOUBLETS)))[:, 0]


class Systems(NamedTuple):
    """Each array has a row per system. The last two have a column for each of its lines."""

    row: Array
    strength: Array
    """The usual central τ of its components. Stronger systems are wider, and have more."""
    places_kms: Array
    """Counted from the first cell."""
    shares: Array
    """Each line's τ over the system's `strength`."""


def nearer(rng: np.random.Generator, shape: tuple[int, ...], cell_kms: float) -> Array:
    """Doublets of gas in front of the forest. Some sightlines cross far more than others."""
    count, length_kms = shape[0], shape[1] * cell_kms
    expected = rng.gamma(2, 0.5, count) * length_kms / _APART_KMS
    row = np.repeat(np.arange(count), rng.poisson(expected))
    first = rng.uniform(0, length_kms, len(row))
    second = first + rng.choice(_DOUBLETS_KMS, len(row))
    strength = rng.lognormal(np.log(0.5), 1.5, len(row))
    shares = np.tile([1, 0.5], (len(row), 1))
    return drawn(rng, Systems(row, strength, np.stack([first, second], 1), shares), shape, cell_kms)


def own(rng: np.random.Generator, hydrogen: Array, z: Any, cell_kms: float) -> Array:
    """The lines of the gas at each strong peak of Lyα's τ, `hydrogen`. `z` may be a column."""
    row, cell = np.nonzero(hydrogen[:, 1:-1] > _ENRICHED_TAU)
    before, peak, after = (hydrogen[row, cell + step] for step in range(3))
    is_peak = (peak > before) & (peak >= after)
    row, place, peak = row[is_peak], (cell[is_peak] + 1.5) * cell_kms, peak[is_peak]
    # Early gas has had less time to be enriched.
    usual = np.broadcast_to((4 / (1 + z)) ** 4, (len(hydrogen), 1))[row, 0]
    enrichment = usual.clip(max=1) * rng.lognormal(0, 1, len(row))

    def lines_of(table: Mapping[float, float], strength: Array) -> Array:
        places = place[:, None] + physics.velocity(np.array(list(table)))
        shares = list(table.values()) * rng.lognormal(0, 0.5, places.shape)
        systems = Systems(row, strength.clip(max=30), places, shares)
        return drawn(rng, systems, hydrogen.shape, cell_kms)

    # Ionised metals saturate from a log N of about 18, and neutral ones from 19.
    ionised = lines_of(metals.IONISED_GAS, enrichment * (peak / 3e4) ** 0.55)
    return ionised + lines_of(metals.NEUTRAL_GAS, enrichment * (peak / 4e5) ** 0.8)


def drawn(
    rng: np.random.Generator, systems: Systems, shape: tuple[int, ...], cell_kms: float
) -> Array:
    """Split each system into components, which all of its lines share."""
    scatter = rng.lognormal(0, 0.5, len(systems.row))
    spread_kms = np.minimum(11 * np.sqrt(systems.strength) * scatter, 110)
    system = np.repeat(np.arange(len(spread_kms)), 1 + rng.poisson(spread_kms / 8))
    distance = rng.standard_normal(len(system))
    peak = systems.strength[system] * rng.lognormal(-0.3 * distance**2, 0.9)
    b_kms = rng.lognormal(np.log(9), 0.35, len(system))

    centres = (systems.places_kms[system] + (distance * spread_kms[system])[:, None]) / cell_kms
    peaks = peak[:, None] * systems.shares[system]
    inside = (centres > _CELLS[-1]) & (centres < shape[1] + _CELLS[0])
    component, line = np.nonzero(inside & (peaks > 0.01))
    centre, b_cells = centres[component, line, None], b_kms[component, None] / cell_kms
    # A line that is narrower than a cell is widened, and keeps its area.
    width = b_cells.clip(0.7, 2)
    cells = centre.astype(int) + _CELLS
    profile = b_cells / width * np.exp(-(((cells + 0.5 - centre) / width) ** 2))
    tau = np.zeros(shape, np.float32)
    index = systems.row[system[component], None] * shape[1] + cells
    values = (peaks[component, line, None] * profile).astype(np.float32)
    np.add.at(tau.ravel(), index.ravel(), values.ravel())
    return tau
