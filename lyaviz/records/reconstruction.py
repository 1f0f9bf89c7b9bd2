"""A method's estimate of τ, and of any other fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lyaviz._utils import checks
from lyaviz._utils.checks import Array
from lyaviz.records.base import Record, field_name, span
from lyaviz.records.distribution import Distribution
from lyaviz.records.estimate import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction(Record):
    """An estimate of τ smoothed over `sigma` pixels, shaped like the flux that it came from."""

    tau: Array
    """The estimate; the median, for a method that returns a distribution."""
    method: str
    sigma: float
    mask: Any = None
    """True where the flux was masked, so that τ there rests on the neighbouring pixels."""
    distribution: Distribution | None = None
    flux: Any = None
    """The denoised flux, if the method gives one."""
    note: str = ""
    """What a legend must say besides the name, such as "uses true τ"."""
    meta: Mapping[str, Any] = field(default_factory=dict)
    """Provenance, such as the weights used, in values that JSON can hold."""
    fields: Mapping[str, Estimate] = field(default_factory=dict)
    """Estimates of other quantities, by name. Each is an attribute too: `result.density`."""
    blank: Any = None
    """True under a damped absorber or broad absorption, and in padding. All is NaN there."""
    metal: Any = None
    """The probability that a pixel's absorption is mostly not hydrogen's, if the method tells."""

    def __post_init__(self) -> None:
        estimate = Estimate(self.tau, self.distribution, self.blank)
        shape = estimate.median.shape
        self._set(
            _tau=estimate,
            tau=estimate.median,
            mask=checks.spread("mask", False if self.mask is None else self.mask, shape, bool),
            sigma=checks.number("sigma", self.sigma, inclusive=True),
            meta=dict(self.meta),
        )
        for name in "flux", "metal":
            if (given := getattr(self, name)) is not None:
                self._set(**{name: estimate.blanked(checks.spread(name, given, shape))})
        for name, other in self.fields.items():
            if other.median.shape != shape:
                raise ValueError(f"{name} is shaped {other.median.shape}, but τ {shape}")
            field_name(name)
        fields = dict(self.fields)
        if self.blank is not None:
            fields = {name: replace(one, blank=self.blank) for name, one in fields.items()}
        self._set(fields=fields)

    def __getattr__(self, name: str) -> Estimate:
        if name not in (fields := vars(self).get("fields", {})):
            raise AttributeError(f"this Reconstruction has no attribute or field {name!r}")
        return fields[name]

    @property
    def estimates(self) -> dict[str, Estimate]:
        """Every field's estimate by name, "tau" first."""
        return {"tau": self._tau, **self.fields}

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tau.shape

    @property
    def label(self) -> str:
        """The method's name with its note, for legends and tables."""
        return f"{self.method} ({self.note})" if self.note else self.method

    @property
    def is_metal(self) -> Array:
        """True where absorption is probably a metal's. Even there, `tau` is the hydrogen's."""
        return np.zeros(self.shape, bool) if self.metal is None else self.metal > 0.5

    @property
    def mean(self) -> Array:
        """The mean of each pixel's distribution of τ."""
        return self._tau.mean

    def quantile(self, level: float) -> Array:
        """The τ below which a share `level` of each pixel's probability lies."""
        return self._tau.quantile(level)

    def band(self, level: float = 0.68) -> tuple[Array, Array]:
        """The lower and upper edges of the central interval of τ that holds `level`."""
        return self._tau.band(level)

    def cdf(self, tau: ArrayLike) -> Array:
        """P(true τ ≤ `tau`) in each pixel."""
        return self._tau.cdf(tau)

    def bin_probabilities(self, edges: ArrayLike) -> Array:
        """P(edges[i] < τ ≤ edges[i + 1]), shaped (sightlines, pixels, bins)."""
        return self._tau.bin_probabilities(edges)

    def sample(self, count: int, seed: int = 0) -> Array:
        """Joint draws of τ, if the distribution is a `Sampler`."""
        return self._tau.sample(count, seed)

    def __getitem__(self, key: Any) -> "Reconstruction":
        rows = self._rows(key)
        return replace(
            self,
            tau=self.tau[rows],
            mask=self.mask[rows],
            blank=None if self.blank is None else self.blank[rows],
            flux=None if self.flux is None else self.flux[rows],
            metal=None if self.metal is None else self.metal[rows],
            distribution=None if self.distribution is None else self.distribution[rows],
            fields={name: estimate[rows] for name, estimate in self.fields.items()},
        )

    def summary(self) -> dict[str, str]:
        return {
            "method": self.label,
            "σ": f"{self.sigma:g} pixels",
            "τ": span(self.tau[np.isfinite(self.tau)]),
            "error bands": "no" if self.distribution is None else "yes",
        }
