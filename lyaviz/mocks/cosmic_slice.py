"""One plane of a `universe`, stored at several redshifts so that pages can show it at once.

`python -m lyaviz.mocks.cosmic_slice` makes the stored file anew.
"""

from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.mocks.universe import through, universe
from lyaviz.records import Sightlines

SIZE_MPC_H, CELLS, SEED = 48, 192, 2021
ROWS = 96  # half of the plane's
REDSHIFTS = (2.0, 3.0, 4.2, 5.5)
PATH = Path(__file__).with_suffix(".npy")


@cache
def _stored() -> Array:
    """(redshifts, ln density or velocity, rows, cells)."""
    return np.load(PATH).astype(np.float32)


@lru_cache(16)
def cosmic_slice(z: float, temperature: float = 12_000) -> Sightlines:
    """A sightline along each row, at any z in the stored range, with the measured mean flux."""
    shares = [np.interp(z, REDSHIFTS, unit) for unit in np.eye(len(REDSHIFTS))]
    planes = np.tensordot(shares, _stored(), 1)
    planes[0] -= np.log(np.exp(planes[0]).mean())  # With the mean flux goes the mean density.
    lines = through(planes, SIZE_MPC_H, z, temperature, 0.35)
    scale = np.float32(physics.flux_scale(lines.tau[:, ::4], physics.mean_flux(z)))
    return replace(lines, tau=lines.tau * scale, grid=(1, ROWS))


def store() -> None:
    boxes = (universe(SIZE_MPC_H, CELLS, z, SEED, device="cpu") for z in REDSHIFTS)
    planes = [
        [np.log(b.density[0, :ROWS].clip(0.01)), b.velocity[2, 0, :ROWS].copy()] for b in boxes
    ]
    np.save(PATH, np.array(planes, np.float16))


if __name__ == "__main__":
    store()
