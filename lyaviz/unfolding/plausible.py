"""Which true distributions the counts leave plausible, whatever method unfolds them.

A regularised estimate is biased, by an amount that its own scatter does not show. So its error is
taken as its distance from everything plausible, which `departures` models. The likelihood is
approximated as Gaussian, about a quick pilot estimate.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, optimize, special
from scipy.ndimage import gaussian_filter1d

from lyaviz._utils.checks import Array, Refused
from lyaviz.unfolding import departures
from lyaviz.unfolding.folding import Folding

_PILOT_STEPS = 25
_ALLOWANCE = 0.1  # by which a response may be wrong in each bin, before its data are refused


@dataclass(frozen=True, eq=False)
class Fit:
    """How well an estimate, folded with the response again, explains the counts."""

    counts: Array
    history: Array
    """The counts that each iteration's estimate expects, with the background."""
    errors: Array
    """Of the counts, with those of the background and of the response."""
    dof: float
    """The observed bins that hold anything, less the degrees of freedom that the counts measure."""
    iteration: int = -1

    @property
    def refolded(self) -> Array:
        return self.history[self.iteration]

    @property
    def chi2(self) -> float:
        return float(np.sum(((self.counts - self.refolded) / self.errors) ** 2))

    @property
    def p_value(self) -> float:
        """The chance of a χ² this large. If it is tiny, the counts are not explained."""
        return float(special.chdtrc(self.dof, self.chi2))

    def __str__(self) -> str:
        verdict = ", a poor fit" * (self.p_value < 0.001)
        chance = f"p = {self.p_value:.2g}{verdict}"
        return f"χ² {self.chi2:.4g} for {self.dof:.3g} degrees of freedom ({chance})"


class Plausible:
    """`centre` and `covariance` describe the plausible truths, in the bins that can be observed."""

    def __init__(self, data: Folding, shape: Array) -> None:
        self.data, smooth = data, data.tilted(shape)
        pilot = smooth
        for _ in range(_PILOT_STEPS):
            pilot = pilot * (data.counts / data.expected(pilot) @ data.response) / data.acceptance
        self._pilot, self.variance = pilot, self._variance(pilot)
        # If no distribution fits, the response or the noise is wrong, and the errors must grow.
        chi2, dof = self._least_chi2(self.variance)
        excess = chi2 / dof if special.chdtrc(dof, chi2) < 0.01 else 1
        self._noise = np.sqrt(self.variance * excess)
        self._design = data.response / self._noise[:, None]
        # Departures are measured against each bin's surroundings, and a fraction of an event.
        nearby = gaussian_filter1d((pilot / smooth) ** 2, 0.7, mode="nearest")
        self._level = smooth * np.sqrt(nearby + 0.1) + 0.3 / data.acceptance / len(pilot) ** 0.5
        residual = (data.counts - data.expected(smooth)) / self._noise
        self.centre, self.covariance, self.measured = departures.averaged(
            self._design, residual, smooth, self._level, np.flatnonzero(data.seen)
        )

    def _variance(self, estimate: Array) -> Array:
        data = self.data
        room = 3 * np.sqrt(data.counts + 1)
        expected = data.expected(estimate).clip(data.counts - room, data.counts + room)
        one_event = self._one_event * np.exp(-expected)
        response = 0 if data.simulated is None else data.response @ (estimate**2 / data.simulated)
        return expected + one_event + data.background_variance + response + 1e-30

    @cached_property
    def _filled(self) -> float:
        """The observed bins that χ² counts. A nearly empty one adds less than 1 to it."""
        seen = self.data.expected(self._pilot) + self.data.counts
        return float(
            np.minimum(seen / (seen / 2 + self._one_event * np.exp(-seen / 2) + 1e-30), 1).sum()
        )

    @cached_property
    def _one_event(self) -> Array:
        """A true bin that gave no event might well have given one, in any observed bin."""
        return (self.data.response / self.data.acceptance).max(axis=1)

    def _least_chi2(self, variance: Array) -> tuple[float, float]:
        """Over all distributions without a negative bin, and its degrees of freedom."""
        data, noise = self.data, np.sqrt(variance + 1)  # A stray event must not decide it.
        design = data.response / noise[:, None]
        design, target = (
            design / np.linalg.norm(design, axis=0),
            (data.counts - data.background) / noise,
        )
        found, distance = optimize.nnls(design, target, maxiter=50 * design.shape[1])
        return distance**2, max(self._filled - np.count_nonzero(found), 1)

    def require_explicable(self) -> None:
        chi2, dof = self._least_chi2(self.variance + (_ALLOWANCE * self.data.counts) ** 2)
        if special.chdtrc(dof, chi2) < 1e-9 and chi2 > 3 * dof:
            raise Refused(
                f"no true distribution explains these data: the best has χ² = {chi2:.4g} for "
                f"{dof:.0f} degrees of freedom, even if the response is {_ALLOWANCE:.0%} off. "
                "Check that the data and the simulation have the same features, units, cuts and "
                "background, or turn off check_fit (--no-check-fit)"
            )

    @cached_property
    def _modes(self) -> tuple[Array, Array]:
        """The information on each mode of the bins' contents over their levels, and those modes."""
        folded = self._design * self._level
        strengths, modes = linalg.eigh(folded.T @ folded)
        return strengths.clip(min=1e-15 * strengths.max()), modes

    def unregularised(self) -> tuple[Array, Array]:
        """The least-squares fit, which may be negative, and its errors."""
        (strengths, modes), data = self._modes, self.data
        pulls = modes.T @ (
            self._level
            * (self._design.T @ ((data.counts - data.expected(self._pilot)) / self._noise))
        )
        return self._pilot + self._level * (modes @ (pulls / strengths)), self._level * np.sqrt(
            modes**2 @ (1 / strengths)
        )

    def prior_limited(self) -> Array:
        """The bins that, without smoothness, would be known only to about their own size."""
        strengths, modes = self._modes
        return modes**2 @ (1 / (1 + strengths)) > 0.4

    def indistinct(self) -> Array:
        """The bins that the response cannot tell from others, with any number of counts."""
        columns = self.data.response / np.linalg.norm(self.data.response, axis=0)
        strengths, modes = linalg.eigh(columns.T @ columns)
        blind = (modes[:, strengths < 1e-14 * strengths.max()] ** 2).sum(axis=1)
        return blind > 0.45

    def ceiling(self) -> Array:
        """More events than this in a true bin would overfill some observed one."""
        data = self.data
        most = np.maximum(data.counts - data.background, 0) + 5 * np.sqrt(self._noise**2 + 2)
        return 1 / (data.response / most[:, None]).max(axis=0)

    def fit(self, history: Array) -> Fit:
        dof = max(self._filled - self.measured, 1)
        return Fit(
            self.data.counts,
            history @ self.data.response.T + self.data.background,
            np.sqrt(self.variance),
            dof,
        )

    def is_fitted_by(self, history: list[Array]) -> bool:
        """Whether the last estimate explains the counts about as well as the centre does.

        It also passes if the later half of the iterations brought it no closer.
        """
        halfway, last = (
            float(np.sum((self._design @ (history[n] - self.centre)) ** 2))
            for n in (len(history) // 2 - 1, -1)
        )
        return last < self._tolerated or (len(history) > 16 and halfway - last < 0.1)

    @cached_property
    def _tolerated(self) -> float:
        below = self._design @ np.minimum(self.centre, 0)  # No estimate can follow it below zero.
        return 0.3 * self.measured + 2 * float(below @ below)
