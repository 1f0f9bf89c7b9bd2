"""The truth as a smooth shape, with any level and slope, plus departures of unknown roughness.

The departures are a Gaussian process, correlated over a few bins or none. How large they are is
learned from the modes that the counts measure well, and then holds for the rest. Each length and
size is weighted by its evidence.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from lyaviz._utils.checks import Array

_LENGTHS = (0.0, 0.1, 0.3)  # of their correlation, as shares of the whole range
_SIZES = np.geomspace(0.004, 3, 24)[:, None]  # their rms, over the local level
_PREFERENCE = 2.7  # A size's prior weight goes as this power of it: rough truths get the doubt.
_FREEDOM = 2.0  # the prior σ of the level and of the slope


class _Family(NamedTuple):
    """One length's independent modes. All but `basis` have a row for each of `_SIZES`."""

    basis: Array
    """What one unit of each adds to the bins."""
    means: Array
    variances: Array

    @property
    def log_weights(self) -> Array:
        evidence = self.means**2 / self.variances + np.log(self.variances / _SIZES**2)
        return evidence.sum(axis=1) / 2 + _PREFERENCE * np.log(_SIZES[:, 0])


def averaged(
    design: Array, residual: Array, smooth: Array, level: Array, places: Array
) -> tuple[Array, Array, float]:
    """(the truth's mean, its covariance, how many modes the counts measure).

    `design` is the response, and `residual` the counts less those that `smooth` gives, both over
    the counts' errors. `level` is the scale of each bin's departure, and `places` its number.
    """
    across = places / max(int(np.ptp(places)), 1)
    # The level and the slope are solved for exactly, given the departures.
    free = _FREEDOM * smooth[:, None] * np.vander(across - across.mean(), 2)
    seen = design @ free
    free_covariance = linalg.inv(seen.T @ seen + np.eye(2))
    absorbed = free @ free_covariance @ seen.T  # from a change of the counts to that of the bins
    start = smooth + absorbed @ residual
    residual = residual - design @ (start - smooth)

    kinds = []
    for length in _LENGTHS:
        root = level[:, None] * _matern_root(across, length)
        folded = design @ root
        left = root - absorbed @ folded
        strengths, modes = linalg.eigh(folded.T @ (design @ left))
        variances = 1 / (_SIZES**-2 + strengths.clip(min=0))
        kinds.append(_Family(left @ modes, variances * (residual @ folded @ modes), variances))

    weights = special.softmax([kind.log_weights for kind in kinds])
    shifts = np.vstack([kind.means @ kind.basis.T for kind in kinds])
    shift = weights.ravel() @ shifts
    between = ((shifts - shift).T * weights.ravel()) @ (shifts - shift)
    covariance, measured = free @ free_covariance @ free.T + between, 2 - np.trace(free_covariance)
    for weight, kind in zip(weights, kinds, strict=True):
        covariance += (kind.basis * (weight @ kind.variances)) @ kind.basis.T
        measured += weight @ (1 - kind.variances / _SIZES**2).sum(axis=1)
    return start + shift, covariance, float(measured)


def _matern_root(across: Array, length: float) -> Array:
    """The Cholesky factor of a Matérn-3/2 correlation."""
    apart = np.abs(across[:, None] - across) * 3**0.5 / (length or 1e-9)
    return linalg.cholesky((1 + apart) * np.exp(-apart) + 1e-7 * np.eye(len(apart)), lower=True)
