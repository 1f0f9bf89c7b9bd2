"""What a distribution in every pixel must offer, and the one that `posterior` gives."""

from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri

from lyaviz._utils import checks
from lyaviz._utils.checks import Array

KNOTS = np.arange(-3.0, 4.0)
MEDIAN = len(KNOTS) // 2
_LARGEST = 80.0  # exp() of this still fits in float32


class Distribution(Protocol):
    """A distribution of one positive quantity in each pixel.

    Bands, scores, figures and files ask for nothing else, so any class with these will serve.
    """

    @property
    def shape(self) -> tuple[int, ...]:
        """(sightlines, pixels)."""

    def quantile(self, level: float) -> Array:
        """The value below which a share `level` of each pixel's probability lies."""

    def cdf(self, value: ArrayLike) -> Array:
        """P(truth ≤ `value`), for one value or one per pixel."""

    def mean(self) -> Array: ...

    def __getitem__(self, key: Any) -> "Distribution":
        """The distribution in those pixels that `key` would pick from an array of `shape`."""


@runtime_checkable
class Sampler(Protocol):
    """A `Distribution` that also knows how its pixels vary together."""

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Joint draws, shaped (count, sightlines, pixels)."""


@dataclass(frozen=True, eq=False)
class Quantiles:
    """The logarithm is a piecewise-linear function of a standard normal variable.

    Its knots lie at −3, −2, … 3, with straight continuations beyond. Quantiles, probabilities and
    the mean all have closed forms.
    """

    logs: Array
    """The logarithm at each of `KNOTS`, increasing along the first axis."""

    def __post_init__(self) -> None:
        if len(checks.frozen(self.logs)) != len(KNOTS):
            raise ValueError(f"Quantiles takes {len(KNOTS)} knots, not {len(self.logs)}")

    @classmethod
    def through(cls, quantiles: dict[float, Array]) -> "Quantiles":
        """The distribution with these seven quantiles, by their levels."""
        # Each quantile is a mix of two neighbouring knots, so seven of them give the knots back.
        mix = [np.interp(ndtri(list(quantiles)), KNOTS, unit) for unit in np.eye(len(KNOTS))]
        logs = np.log(np.maximum(list(quantiles.values()), 1e-35), dtype=float)
        return cls(np.tensordot(np.linalg.inv(np.transpose(mix)), logs, 1).astype(np.float32))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.logs.shape[1:]

    def __getitem__(self, key: Any) -> "Quantiles":
        return Quantiles(self.logs[:, *np.index_exp[key]])

    def quantile(self, level: float) -> Array:
        if checks.number("the quantile's level", level) >= 1:
            raise ValueError(f"the quantile's level must lie between 0 and 1, not {level:g}")
        position = float(ndtri(level) - KNOTS[0])
        piece = int(np.clip(position, 0, len(KNOTS) - 2))
        low, high = self.logs[piece : piece + 2]
        return np.exp(np.minimum(low + (position - piece) * (high - low), _LARGEST))

    def cdf(self, value: ArrayLike) -> Array:
        with np.errstate(divide="ignore"):
            target = np.log(np.maximum(np.asarray(value, np.float32), 0))
        normal = np.full(self.shape, KNOTS[0], np.float32)
        for piece in range(len(KNOTS) - 1):
            low, high = self.logs[piece : piece + 2]
            first, last = piece == 0, piece == len(KNOTS) - 2
            normal += np.clip(
                (target - low) / (high - low), None if first else 0, None if last else 1
            )
        return ndtr(normal)

    def mean(self) -> Array:
        """Each piece contributes a truncated lognormal integral.

        The value is held at the last knot above it, since the 0.13% tail there is not learned and
        an extrapolation of it could dominate the mean.
        """
        total = np.exp(np.minimum(self.logs[-1], _LARGEST)) * np.float32(ndtr(-KNOTS[-1]))
        for piece, knot in enumerate(KNOTS[:-1].tolist()):
            low, high = self.logs[piece : piece + 2]
            slope = high - low
            upper = log_ndtr(knot + 1 - slope)
            share = -np.expm1(log_ndtr(knot - slope) - upper) if piece else 1
            total += share * np.exp(np.minimum(low + slope * (slope / 2 - knot) + upper, _LARGEST))
        return total
