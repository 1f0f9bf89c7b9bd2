"""Draw true τ from a scenario's medium."""

from collections.abc import Callable

import numpy as np

from lyaviz._utils import checks
from lyaviz._utils.checks import Refused
from lyaviz.mocks import deep_forest, gas
from lyaviz.physics import scenarios
from lyaviz.physics.scenarios import Medium
from lyaviz.records import Sightlines

MAX_CELLS = 2**29
USUAL_Z = 3.0

DRAW: dict[Medium, Callable[..., Sightlines]] = {
    scenarios.DEEP_FOREST_GAS: deep_forest.sightlines,
    scenarios.LOGNORMAL_GAS: gas.sightlines,
}
"""Each takes (count, cells, rng, z), and `independent=True` for sightlines that share no gas."""


def simulate(
    count: int,
    scenario: str = "paper-tables",
    seed: int = 0,
    z: float | None = None,
    pixels: int | None = None,
) -> Sightlines:
    """Draw `count` periodic sightlines of `pixels` observed pixels each (512 by default).

    Both paper scenarios share one mock at z = 3, on a transversely correlated grid. `survey`
    sightlines are independent, at any z from 2 to 5.5, with τ in 8 cells per BOSS pixel.
    """
    medium = scenarios.get(scenario).medium
    count = checks.whole("the number of sightlines", count)
    cells = checks.whole("pixels", 512 if pixels is None else pixels, 8) * medium.cells_per_pixel
    if count * cells > MAX_CELLS:
        raise Refused(
            f"{count:,} sightlines of {cells:,} values exceed the limit of {MAX_CELLS:,} values: "
            "simulate them in parts, with different seeds"
        )
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    return DRAW[medium](count, cells, rng, USUAL_Z if z is None else z)
