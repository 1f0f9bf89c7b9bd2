"""A distribution of τ in every pixel, held as seven quantiles.

ln τ is a piecewise-linear function of a standard normal variable, with knots at −3, −2, … 3 and
straight continuations beyond. Quantiles, probabilities and the mean all have closed forms.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri

from lyaviz import checks
from lyaviz.checks import Array

KNOTS = np.arange(-3.0, 4.0)
MEDIAN = len(KNOTS) // 2
_LARGEST = 80.0  # exp() of this still fits in float32


@dataclass(frozen=True, eq=False)
class Quantiles:
    log_tau: Array
    """ln τ at each of `KNOTS`, increasing along the first axis: (7, sightlines, pixels)."""

    def quantile(self, level: float) -> Array:
        """The τ below which a share `level` of the probability lies."""
        if checks.number("the quantile's level", level) >= 1:
            raise ValueError(f"the quantile's level must lie between 0 and 1, not {level:g}")
        position = float(ndtri(level) - KNOTS[0])
        piece = int(np.clip(position, 0, len(KNOTS) - 2))
        low, high = self.log_tau[piece : piece + 2]
        return np.exp(np.minimum(low + (position - piece) * (high - low), _LARGEST))

    def cdf(self, tau: ArrayLike) -> Array:
        """P(true τ ≤ `tau`), for one value or one per pixel."""
        with np.errstate(divide="ignore"):
            target = np.log(np.maximum(np.asarray(tau, np.float32), 0))
        normal = np.full(self.log_tau.shape[1:], KNOTS[0], np.float32)
        for piece in range(len(KNOTS) - 1):
            low, high = self.log_tau[piece : piece + 2]
            first, last = piece == 0, piece == len(KNOTS) - 2
            normal += np.clip(
                (target - low) / (high - low), None if first else 0, None if last else 1
            )
        return ndtr(normal)

    def mean(self) -> Array:
        """The mean of τ: each piece contributes a truncated lognormal integral.

        τ is held at its last knot above it, since the 0.13% tail there is not learned and an
        extrapolation of it could dominate the mean.
        """
        total = np.exp(np.minimum(self.log_tau[-1], _LARGEST)) * np.float32(ndtr(-KNOTS[-1]))
        for piece, knot in enumerate(KNOTS[:-1].tolist()):
            low, high = self.log_tau[piece : piece + 2]
            slope = high - low
            upper = log_ndtr(knot + 1 - slope)
            share = -np.expm1(log_ndtr(knot - slope) - upper) if piece else 1
            total += share * np.exp(np.minimum(low + slope * (slope / 2 - knot) + upper, _LARGEST))
        return total
