"""A method's estimate of one field, such as τ or density."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.records.distribution import Distribution, Sampler


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    median: Array
    """One value per pixel: the distribution's median, or else the method's only answer."""
    distribution: Distribution | None = None
    blank: Array | None = None
    """True where nothing can be told. Every value there is NaN."""

    def __post_init__(self) -> None:
        median = self.median
        if not checks.is_frozen_batch(median):
            median = checks.batch("an estimate", median)
        finite = np.isfinite(median) if self.blank is None else np.isfinite(median) | self.blank
        checks.require(finite, "a method gave an estimate that is not finite")
        median = checks.frozen(self.blanked(median))
        if self.distribution is not None and (shape := self.distribution.shape) != median.shape:
            raise ValueError(f"a distribution of shape {shape} does not fit its {median.shape}")
        object.__setattr__(self, "median", median)

    def __getitem__(self, rows: Any) -> "Estimate":
        spread = None if self.distribution is None else self.distribution[rows]
        return Estimate(self.median[rows], spread, None if self.blank is None else self.blank[rows])

    def blanked(self, values: Array) -> Array:
        return values if self.blank is None else np.where(self.blank, np.float32(np.nan), values)

    @property
    def _spread(self) -> Distribution:
        if self.distribution is None:
            raise Refused("this method gives one value per pixel; use posterior for error bands")
        return self.distribution

    @cached_property
    def mean(self) -> Array:
        """The mean of each pixel's distribution."""
        return checks.frozen(self.blanked(self._spread.mean()))

    def quantile(self, level: float) -> Array:
        """The value below which a share `level` of each pixel's probability lies."""
        return self.blanked(self._spread.quantile(level))

    def band(self, level: float = 0.68) -> tuple[Array, Array]:
        """The lower and upper edges of the central interval that holds `level`."""
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def cdf(self, value: ArrayLike) -> Array:
        """P(truth ≤ `value`) in each pixel."""
        return self.blanked(self._spread.cdf(value))

    def bin_probabilities(self, edges: ArrayLike) -> Array:
        """P(edges[i] < truth ≤ edges[i + 1]), shaped (sightlines, pixels, bins)."""
        bounds = checks.array("edges", edges)
        if bounds.ndim != 1 or len(bounds) < 2 or not (bounds[1:] > bounds[:-1]).all():
            raise ValueError("edges must be two or more increasing values")
        return np.diff(np.stack([self.cdf(edge) for edge in bounds], axis=-1))

    def sample(self, count: int, seed: int = 0) -> Array:
        """Joint draws shaped (count, sightlines, pixels), from a distribution that has them."""
        if not isinstance(spread := self._spread, Sampler):
            raise Refused("this distribution holds each pixel alone, and so gives no joint draws")
        rng = np.random.default_rng(checks.whole("seed", seed, 0))
        return self.blanked(spread.sample(checks.whole("the number of draws", count), rng))
