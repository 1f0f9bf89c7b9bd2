"""Move gas to where its absorption is seen, so that a field lies in the same pixels as τ."""

from collections.abc import Mapping

import numpy as np

from lyaviz._utils.checks import Array

_PARTS = 4  # Each cell moves in parts, or a stretched void would show as ripples.


def moved(
    density: Array, velocity: Array, cell_kms: float, carried: Mapping[str, Array]
) -> dict[str, Array]:
    """The density along periodic sightlines in redshift space, and `carried` weighted by mass."""
    count, cells = density.shape
    shift = velocity / np.float32(cell_kms)
    stretch = 1 + (np.roll(shift, -1, 1) - np.roll(shift, 1, 1)) / 2
    masses = [density, *(density * values for values in carried.values())]
    totals, rows = np.zeros((len(masses), count * cells)), np.arange(count)[:, None] * cells
    for offset in (np.arange(_PARTS, dtype=np.float32) + 0.5) / _PARTS - 0.5:
        position = np.arange(cells, dtype=np.float32) + shift + offset * stretch
        below = np.floor(position)
        for step, share in enumerate((1 - (position - below), position - below)):
            index = (rows + (below.astype(int) + step) % cells).ravel()
            for total, mass in zip(totals, masses, strict=True):
                total += np.bincount(index, (mass * share).ravel(), count * cells)
    mass, *others = totals.reshape(-1, count, cells)
    fields = {"density": mass / _PARTS}
    for name, total in zip(carried, others, strict=True):
        fields[name] = np.divide(total, mass, out=carried[name].astype(float), where=mass > 0)
    return {name: values.astype(np.float32) for name, values in fields.items()}
