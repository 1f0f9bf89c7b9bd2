"""A method's estimate of τ."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lyaviz import checks
from lyaviz.checks import Array
from lyaviz.records.base import Record, span
from lyaviz.records.quantiles import KNOTS, Quantiles


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction(Record):
    """An estimate of τ smoothed over `sigma` pixels, shaped like the flux that it came from."""

    tau: Array
    """The estimate; the median, for a method that returns a distribution."""
    method: str
    sigma: float
    mask: Any = None
    """True where the flux was masked, so that τ there rests on the neighbouring pixels."""
    distribution: Quantiles | None = None
    flux: Any = None
    """The denoised flux, if the method gives one."""
    note: str = ""
    """What a legend must say besides the name, such as "uses true τ"."""
    meta: Mapping[str, Any] = field(default_factory=dict)
    """Provenance, such as the weights used, in values that JSON can hold."""

    def __post_init__(self) -> None:
        tau = checks.batch("tau", self.tau)
        checks.require(np.isfinite(tau), f"{self.method} gave a τ that is not finite")
        mask = checks.spread("mask", False if self.mask is None else self.mask, tau.shape, bool)
        sigma = checks.number("sigma", self.sigma, inclusive=True)
        self._set(tau=tau, mask=mask, sigma=sigma, meta=dict(self.meta))
        if self.flux is not None:
            self._set(flux=checks.spread("flux", self.flux, tau.shape))
        if self.distribution is not None:
            found = checks.frozen(self.distribution.log_tau).shape
            if found != (len(KNOTS), *tau.shape):
                raise ValueError(f"a distribution of shape {found} does not fit τ's {tau.shape}")

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tau.shape

    @property
    def label(self) -> str:
        """The method's name with its note, for legends and tables."""
        return f"{self.method} ({self.note})" if self.note else self.method

    @property
    def _quantiles(self) -> Quantiles:
        if self.distribution is None:
            raise ValueError(f"{self.method} gives one τ per pixel; use posterior for error bands")
        return self.distribution

    @cached_property
    def mean(self) -> Array:
        """The mean of each pixel's distribution."""
        return checks.frozen(self._quantiles.mean())

    def quantile(self, level: float) -> Array:
        """The τ below which a share `level` of each pixel's probability lies."""
        return self._quantiles.quantile(level)

    def band(self, level: float = 0.68) -> tuple[Array, Array]:
        """The lower and upper edges of the central interval that holds `level`."""
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def cdf(self, tau: ArrayLike) -> Array:
        """P(true τ ≤ `tau`) in each pixel."""
        return self._quantiles.cdf(tau)

    def bin_probabilities(self, edges: ArrayLike) -> Array:
        """P(edges[i] < τ ≤ edges[i + 1]), shaped (sightlines, pixels, bins)."""
        bounds = checks.array("edges", edges)
        if bounds.ndim != 1 or len(bounds) < 2 or not (bounds[1:] > bounds[:-1]).all():
            raise ValueError("edges must be two or more increasing values")
        return np.diff(np.stack([self.cdf(edge) for edge in bounds], axis=-1))

    def __getitem__(self, key: Any) -> "Reconstruction":
        rows = self._rows(key)
        return replace(
            self,
            tau=self.tau[rows],
            mask=self.mask[rows],
            flux=None if self.flux is None else self.flux[rows],
            distribution=self.distribution and Quantiles(self.distribution.log_tau[:, rows]),
        )

    def summary(self) -> dict[str, str]:
        return {
            "method": self.label,
            "σ": f"{self.sigma:g} pixels",
            "τ": span(self.tau),
            "error bands": "no" if self.distribution is None else "yes",
        }
