"""The forward model g = R f + background, and how its noise reaches an estimate."""

from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import kl_div

from lyaviz._utils.checks import Array, Refused
from lyaviz.unfolding import inputs

TINY = 1e-100
TOLERANCE = 0.03
"""Iterations stop once a step's χ² is below this times √bins, the scale of χ²'s own scatter."""


class Folding:
    """A checked measurement, reduced to the true bins that can be observed."""

    def __init__(
        self,
        response: Any,
        counts: Any,
        background: Any = 0,
        background_variance: Any = 0,
        simulated: Any = None,
    ) -> None:
        self.counts = inputs.amounts("counts", counts)
        matrix = inputs.response(response, len(self.counts))
        self.background = inputs.amounts("background", background, len(matrix))
        self.background_variance = inputs.amounts(
            "background_variance", background_variance, len(matrix)
        )
        if not self.counts.any():
            raise Refused("all counts are zero, so there is nothing to unfold")
        if (stray := (self.counts > 0) & ~matrix.any(axis=1) & (self.background == 0)).any():
            raise Refused(
                f"observed bin {stray.argmax()} has {self.counts[stray][0]:g} counts, but no true "
                "bin feeds it: extend the response, give a background, or leave that bin out"
            )
        self.seen = matrix.sum(axis=0) > 0
        if not self.seen.any():
            raise Refused("the response is zero everywhere, so no true bin can be observed")
        self.response = matrix[:, self.seen]
        self.acceptance = self.response.sum(axis=0)
        self.simulated = None if simulated is None else self.per_bin("simulated", simulated)

    def per_bin(self, name: str, value: Any) -> Array:
        """Values for the observable true bins, each of which must be positive. None gives ones."""
        values = inputs.amounts(name, 1 if value is None else value, len(self.seen))
        return inputs.positive(name, np.where(self.seen, values, 1), len(values))[self.seen]

    def start(self, shape: Array) -> Array:
        """`shape`, scaled to explain the counts above the background."""
        total = self.counts.sum()
        excess = max(total - self.background.sum(), 0.01 * total)
        return shape * (excess / (self.acceptance @ shape))

    def tilted(self, shape: Array, places: Array | None = None) -> Array:
        """The multiple of `shape` · exp(slope · `places`) that explains the counts best."""
        places = np.flatnonzero(self.seen) if places is None else places
        across = (places - places.mean()) / (np.ptp(places) or 1)

        def misfit(slope: float) -> float:  # Where any slope fits, the last term picks none.
            return self.deviance(self.start(shape * np.exp(slope * across))) + 1e-6 * slope**2

        return self.start(shape * np.exp(minimize_scalar(misfit, bounds=(-25, 25)).x * across))

    def expected(self, estimate: Array) -> Array:
        return np.maximum(self.response @ estimate + self.background, TINY)

    def deviance(self, estimate: Array) -> float:
        """Twice the Poisson negative log-likelihood, relative to a perfect fit."""
        return 2 * kl_div(self.counts, self.expected(estimate)).sum()

    def scatter(self, jacobian: Array, estimate: Array) -> "Scatter":
        variance = self.counts + self.background_variance
        return Scatter(jacobian, variance, self.response, estimate, self.simulated)


class Scatter:
    """The noise of an estimate with derivative `jacobian` by counts of independent `variance`.

    A response estimated from `simulated` events per true bin is itself uncertain. An error δR acts
    like counts that are off by δR f, and each column of R scatters as a multinomial.
    """

    def __init__(
        self,
        jacobian: Array,
        variance: Array,
        response: Array,
        estimate: Array,
        simulated: Array | None,
    ) -> None:
        self._jacobian, self._variance, self._shared = jacobian, variance, jacobian[:, :0]
        if simulated is not None:
            share = estimate**2 / simulated
            self._variance = variance + response @ share
            self._shared = jacobian @ response * np.sqrt(share)

    def covariance(self) -> Array:
        return (self._jacobian * self._variance) @ self._jacobian.T - self._shared @ self._shared.T

    def errors(self) -> Array:
        variance = self._jacobian**2 @ self._variance - np.sum(self._shared**2, axis=1)
        return np.sqrt(np.maximum(variance, 0))


def settled(old: Array, new: Array, tolerance: float) -> bool:
    """The stopping rule, on detected counts per true bin."""
    chi2 = np.sum(2 * (new - old) ** 2 / np.maximum(old + new, TINY))
    return bool(chi2 < tolerance * np.sqrt(len(new)))
