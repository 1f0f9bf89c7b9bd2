"""The fixed grids on which the two networks for raw quasars see them. This loads no torch."""

from typing import NamedTuple

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array

PIXEL_KMS = physics.BOSS_PIXEL_KMS
REST = physics.velocity(1004.0) + PIXEL_KMS * np.arange(-512, 2048)
"""`quasar`'s pixels, as c ln(rest wavelength / Lyα): 892 to 1609 Å."""
CELLS = REST.reshape(-1, 4).mean(axis=1)
"""Where it answers."""
FOREST_CELLS = 384
"""How many of those, from the first, hold the forest. They end at 1271 Å."""

OBSERVED = physics.velocity(2900.0) + 8 * PIXEL_KMS * np.arange(736)
"""`redshift`'s pixels, as c ln(observed wavelength / Lyα): 2900 to 11,230 Å."""
LYA_PLACES = OBSERVED.reshape(-1, 2).mean(axis=1)
"""Where it may find the quasar's Lyα."""


class Seen(NamedTuple):
    """Spectra on one of those grids. Where one is unobserved, flux is 0 and noise infinite."""

    flux: Array
    noise: Array
    z_qso: Array
    resolution_kms: Array
