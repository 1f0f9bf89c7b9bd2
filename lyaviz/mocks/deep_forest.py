"""A mock that stands in for Deep Forest's hydrodynamic simulation at z = 3.

From a unit Gaussian field x, t = exp(1.262 x + 0.158 x² − 0.0078 x³) and τ ∝ t / (1 + t / 10⁴).
These numbers and the field's cutoff were fitted to the paper's statistics and its S/N 10 baselines.
"""

import math

import numpy as np

from lyaviz._utils import grid
from lyaviz._utils.checks import Array, Refused
from lyaviz.mocks.fields import correlated_field
from lyaviz.physics.scenarios import DEEP_FOREST_GAS
from lyaviz.records import Sightlines

Z = DEEP_FOREST_GAS.z_range[0]
_FAR_APART = 1e3  # h⁻¹ Mpc
PIXEL_MPC_H = 400 / 512
_SPACING = 400 / 256
MEAN_TAU = 1.107
_CELLS_PER_PIXEL = 4
_FAIR_SAMPLE = 2**17  # pixels


def _opacity(x: Array) -> Array:
    t = np.exp(x * (1.262 + x * (0.158 - 0.0078 * x)))
    return t / (1 + t / 10_000)


def sightlines(
    count: int, pixels: int, rng: np.random.Generator, z: float = Z, independent: bool = False
) -> Sightlines:
    """`count` sightlines on the squarest grid that holds them, as far apart as the paper's."""
    if z != Z:
        raise Refused(f"the paper's mock is at z = {Z:g}: use the survey scenario for z = {z}")
    spacing = _FAR_APART if independent else _SPACING
    rows = max(n for n in range(1, math.isqrt(count) + 1) if count % n == 0)
    shape = (rows, count // rows)
    cells, cell = pixels * _CELLS_PER_PIXEL, PIXEL_MPC_H / _CELLS_PER_PIXEL
    tau = np.empty((count, pixels), np.float32)
    for part, field in correlated_field(rng, shape, spacing, cells, cell):
        tau[part] = grid.rebin(_opacity(field), pixels)
    if tau.size >= _FAIR_SAMPLE:
        mean = tau.mean(dtype=float)
    else:  # Scaling a few sightlines to the cosmic mean would distort them.
        x, weights = np.polynomial.hermite_e.hermegauss(40)
        mean = np.average(_opacity(x), weights=weights)
    tau *= np.float32(MEAN_TAU / mean)
    places = spacing * np.indices(shape).reshape(2, -1).T
    length = pixels * PIXEL_MPC_H
    return Sightlines(tau, DEEP_FOREST_GAS.pixel_kms, Z, shape, length, positions=places)
