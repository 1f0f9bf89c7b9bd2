"""A mock that stands in for Deep Forest's hydrodynamic simulation at z = 3.

From a unit Gaussian field x, t = exp(1.262 x + 0.158 x² − 0.0078 x³) and τ ∝ t / (1 + t / 10⁴).
These numbers and the field's cutoff were fitted to the paper's statistics and its S/N 10 baselines.
"""

import math

import numpy as np

from lyaviz import grid
from lyaviz.checks import Array
from lyaviz.mocks.fields import correlated_field
from lyaviz.records import Sightlines

Z = 3.0
PIXEL_KMS = 90.0
PIXEL_MPC_H = 400 / 512
SPACING_MPC_H = 400 / 256
MEAN_TAU = 1.107
_CELLS_PER_PIXEL = 4
_FAIR_SAMPLE = 2**17  # pixels


def _opacity(x: Array) -> Array:
    t = np.exp(x * (1.262 + x * (0.158 - 0.0078 * x)))
    return t / (1 + t / 10_000)


def sightlines(
    count: int, pixels: int, rng: np.random.Generator, spacing: float = SPACING_MPC_H
) -> Sightlines:
    """`count` sightlines on the squarest grid that holds them, `spacing` h⁻¹ Mpc apart."""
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
    return Sightlines(tau, PIXEL_KMS, Z, grid=shape, box_mpc_h=pixels * PIXEL_MPC_H)
