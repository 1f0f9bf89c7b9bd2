"""Seeded mock sightlines, and their observation."""

import numpy as np

from lyaviz import checks, scenarios
from lyaviz.mocks import deep_forest, gas
from lyaviz.mocks.observation import observe
from lyaviz.mocks.scaling import rebin, rescale
from lyaviz.records import Sightlines

__all__ = ["observe", "rebin", "rescale", "simulate"]

MAX_CELLS = 2**29


def simulate(
    count: int,
    scenario: str = "paper-tables",
    seed: int = 0,
    z: float | None = None,
    pixels: int | None = None,
) -> Sightlines:
    """Draw `count` periodic sightlines of `pixels` observed pixels each (512 by default).

    Both paper scenarios share one mock at z = 3, on a transversely correlated grid. `survey`
    sightlines are independent, at any z from 2 to 4.6, with τ in 8 cells per BOSS pixel.
    """
    survey = scenarios.get(scenario).name == "survey"
    count = checks.whole("the number of sightlines", count)
    cells = checks.whole("pixels", 512 if pixels is None else pixels, 8)
    cells *= gas.CELLS_PER_PIXEL if survey else 1
    if count * cells > MAX_CELLS:
        raise ValueError(
            f"{count:,} sightlines of {cells:,} values exceed the limit of {MAX_CELLS:,} values: "
            "simulate them in parts, with different seeds"
        )
    rng = np.random.default_rng(checks.whole("seed", seed, 0))
    z = deep_forest.Z if z is None else z
    if survey:
        return Sightlines(gas.optical_depth(count, z, rng, cells), gas.CELL_KMS, z)
    if z != deep_forest.Z:
        raise ValueError(f"{scenario} is at z = 3: use the survey scenario for z = {z}")
    return deep_forest.sightlines(count, cells, rng)
