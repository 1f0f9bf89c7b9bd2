"""Hydrogen's Lyman series: where its lines lie, how strong they are, and their profile.

Arrays here have an entry for each line, Lyα first. The same gas absorbs in all of them, so a
higher line's τ is Lyα's times its `STRENGTHS`, apart from the damping wings.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import dawsn

from lyaviz._utils.checks import Array
from lyaviz.physics.constants import LIGHT_KMS, LYA, LYA_CROSS_SECTION, LYB

# fmt: off
WAVELENGTHS, _OSCILLATOR, _DECAY_PER_S = np.array([
    (LYA, 0.4164, 6.265e8), (LYB, 0.07912, 1.897e8), (972.537, 0.02900, 8.127e7),
    (949.743, 0.01394, 4.204e7), (937.803, 0.007799, 2.450e7), (930.748, 0.004814, 1.236e7),
    (926.226, 0.003183, 8.255e6), (923.150, 0.002216, 5.785e6), (920.963, 0.001605, 4.210e6),
    (919.351, 0.001201, 3.160e6), (918.129, 0.000921, 2.432e6), (917.181, 0.000723, 1.911e6),
]).T
# fmt: on
STRENGTHS = _OSCILLATOR * WAVELENGTHS / (_OSCILLATOR[0] * LYA)
"""Each line's τ over Lyα's."""
OFFSETS_KMS = LIGHT_KMS * np.log(WAVELENGTHS / LYA)
"""Where each line lies, counted from the same gas's Lyα."""
DAMPING_KMS = _DECAY_PER_S * WAVELENGTHS * 1e-13 / (4 * np.pi)
"""The half-width of each line's Lorentzian."""

MOST = 8
"""How many lines are read. Higher ones crowd too closely to tell apart."""
NAMES = ("Lyα", "Lyβ", "Lyγ", "Lyδ", "Lyε", "Ly6", "Ly7", "Ly8")
LIMIT = 911.75
"""Å. Blueward of this, light ionises the gas."""
WINGLESS_TAU = 30_000.0
"""Up to this central τ, a line's damping wings hardly show."""
WINGED_LOG_N = 18.0
"""The column density of such a line."""
_IONISING_CM2 = 6.3e-18


class Profile(NamedTuple):
    """Lyα's τ in two parts, which scale differently from line to line."""

    core: Any
    wings: Any

    def tau(self, line: int = 0) -> Array:
        """The τ of one line of the series, where 0 is Lyα."""
        damping = float(DAMPING_KMS[line] / DAMPING_KMS[0])
        return float(STRENGTHS[line]) * (self.core + damping * self.wings)


def voigt(offset_kms: Array, log_n: Any, b_kms: Any) -> Profile:
    """The Voigt profile of 10^`log_n` H I atoms per cm², with the Doppler width `b_kms`.

    It is exact to first order in the damping, which is under a thousandth of any real `b_kms`.
    """
    x = offset_kms / b_kms
    peak = LYA_CROSS_SECTION * 10.0**log_n / (np.sqrt(np.pi) * b_kms)
    wing_shape = 2 / np.sqrt(np.pi) * (2 * x * dawsn(x) - 1)
    core = peak * np.exp(-np.minimum(x**2, 80))
    return Profile(core, peak * DAMPING_KMS[0] / b_kms * wing_shape)


def wing_tau(offset_kms: Any, log_n: Any) -> Any:
    """Lyα's τ far from an absorber's core, where only its column density matters."""
    return LYA_CROSS_SECTION * DAMPING_KMS[0] / np.pi * 10.0**log_n / offset_kms**2


def continuum_tau(tau: Array, cell_kms: float) -> Array:
    """The τ of ionising light, in the cells of Lyα's `tau`, which run from blue to red.

    All gas whose Lyman limit lies redward of a cell dims it, and less so the further away it is.
    """
    cells = tau.shape[-1]
    shift = round(LIGHT_KMS * np.log(LYA / LIMIT) / cell_kms)
    cubed = np.exp(3 * cell_kms / LIGHT_KMS * np.arange(max(cells - shift, 0)))
    at_limit = tau[..., shift:] * (cell_kms / LYA_CROSS_SECTION * _IONISING_CM2)
    total = np.zeros(tau.shape, np.float32)
    total[..., : len(cubed)] = cubed * np.cumsum((at_limit / cubed)[..., ::-1], axis=-1)[..., ::-1]
    return total
