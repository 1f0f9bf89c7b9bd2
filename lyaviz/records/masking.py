"""Why a pixel is masked, and the absorbers that can be the reason."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.physics import lines

if TYPE_CHECKING:
    import pandas as pd

REASONS = ("good", "bad", "user", "damped", "broad", "padding")
"""`Spectra.mask_reason` holds each pixel's place in this list. Saved files hold the words."""
GOOD, BAD, USER, DAMPED, BROAD, PADDING = range(len(REASONS))
MASK_BELOW = 0.9
"""Pixels are masked where an absorber transmits less than this, and corrected elsewhere."""


class Absorber(NamedTuple):
    wavelength: float
    """Of its centre, in observed Å."""
    log_n: float
    """log₁₀ of the neutral hydrogen per cm²."""
    log_n_error: float
    probability: float
    """That it is damped: that log N is 20 or more."""
    masked: bool = True

    @property
    def limits(self) -> tuple[float, float]:
        """The observed Å between which it transmits less than `MASK_BELOW`."""
        reach = np.exp(lines.damped_reach_kms(self.log_n, MASK_BELOW) / physics.LIGHT_KMS)
        return self.wavelength / reach, self.wavelength * reach

    def covers(self, wavelength: Array) -> Array:
        blue, red = self.limits
        return (wavelength > blue) & (wavelength < red)

    def tau(self, wavelength: Array) -> Array:
        return lines.damped_tau(
            physics.LIGHT_KMS * np.log(wavelength / self.wavelength), self.log_n
        )


def absorber_table(each: Iterable[tuple[int, Absorber]]) -> "pd.DataFrame":
    """A row for each (sightline, absorber)."""
    import pandas as pd

    rows = [(line, *absorber) for line, absorber in each]
    types = {"sightline": int, **dict.fromkeys(Absorber._fields, float), "masked": bool}
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    table.insert(2, "z", table.wavelength / physics.LYA - 1)
    return table


def runs(where: Array, centres: Array) -> Array:
    """(from, to) of each run of True, for pixels whose `centres` are evenly spaced."""
    edges = np.flatnonzero(np.diff(where, prepend=False, append=False))
    return (centres[0] + (edges - 0.5) * (centres[1] - centres[0])).reshape(-1, 2)
