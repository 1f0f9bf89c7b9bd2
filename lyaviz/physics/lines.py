"""The absorption lines that are not forest: damped Lyα, and those of a quasar's own outflow."""

from typing import Any

import numpy as np

from lyaviz._utils.checks import Array
from lyaviz.physics import lyman

DAMPED = 20.0
"""log₁₀ of the H I per cm² above which an absorber counts as damped."""
_CORE_KMS = 25.0

C_IV = 1549.06
OUTFLOW = {
    C_IV: 1.0,
    1398.0: 0.35,  # Si IV
    1240.1: 1.1,  # N V
    1215.7: 0.4,  # Lyα
    1123.0: 0.1,  # P V
    1034.0: 1.0,  # O VI
    1025.7: 0.1,  # Lyβ
    977.0: 0.3,  # C III
    939.0: 0.3,  # S VI
}
"""Each broad absorption line's rest-frame Å, and its typical τ over C IV's."""


def damped_tau(offset_kms: Array, log_column: Any) -> Array:
    """The damping wings, which level off inside the black core."""
    return lyman.wing_tau(np.hypot(offset_kms, _CORE_KMS), log_column)


def damped_reach_kms(log_column: float, transmission: float) -> float:
    """How far to each side it transmits less than that."""
    return float(np.sqrt(lyman.wing_tau(1, log_column) / -np.log(transmission)))
