"""One measurement, in the form that all three methods need."""

from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.unfolding import bayesian, regularised, reweighting
from lyaviz.unfolding.errors import with_bias
from lyaviz.unfolding.folding import TINY, Folding
from lyaviz.unfolding.plausible import Plausible
from lyaviz.unfolding.result import Unfolded, positions
from lyaviz.unfolding.steps import LineSearch

METHODS = ("ibu", "run", "dsea")
REPLICAS = 150


class Regularisation(NamedTuple):
    iterations: int | None
    n_df: float | None
    step: float | str


@dataclass(eq=False, repr=False, kw_only=True)
class Problem:
    """Binned counts with their response.

    Events outside `edges` are observed too, so the response may have a true bin below them and
    one above. Those are fitted, and left out of the results.
    """

    edges: Array
    kept: Array
    """Which of (below, each bin of `edges`, above) have a column in the response."""
    response: Array
    counts: Array
    prior: Array
    """The starting shape, one value per column of the response."""
    background: Any = 0
    background_variance: Any = 0
    response_variance: Any = 0
    """What the response's own errors add to the variance of each observed bin."""
    unit: Any = 1
    """What one true event adds to the result: one value, or one per bin of `edges`."""

    def unfold(
        self,
        method: str = "ibu",
        *,
        iterations: int | None = None,
        n_df: float | None = None,
        step: float | str = "search",
        replicas: int = REPLICAS,
        check_fit: bool = True,
    ) -> Unfolded:
        """The result of one of `METHODS`. Each takes those settings that apply to it.

        The scatter comes from `replicas` resampled copies of the problem. With 0 it comes at once
        from the counts' Poisson noise alone, which is good for a preview. Data that no
        distribution explains are refused, unless `check_fit` is false.
        """
        checks.one_of("method", method, METHODS)
        settings = Regularisation(iterations, n_df, step)
        plausible = Plausible(self._folding(self.response_variance), self.prior)
        if check_fit:
            plausible.require_explicable()
        result = self._solve(method, settings, plausible)
        if replicas != 0:
            result = self._resampled(result, settings, checks.whole("replicas", replicas, 10))
        result = self._with_bias(result, plausible, settings)
        return replace(result.rearranged(self._columns).scaled(self.unit), edges=self.edges)

    def _folding(self, more_variance: Any = 0) -> Folding:
        return Folding(
            self.response, self.counts, self.background, self.background_variance + more_variance
        )

    def _with_bias(
        self, result: Unfolded, plausible: Plausible, settings: Regularisation
    ) -> Unfolded:
        return with_bias(result, plausible)

    def naive(self) -> Array:
        """The histogram without unfolding: all counts go to their bin's likeliest true bin."""
        likeliest = (self.response * self.prior).argmax(axis=1)
        return self.shown(np.bincount(likeliest, self.counts, len(self.prior))) * self.unit

    def shown(self, values: Array) -> Array:
        """`values`, with one entry per column of the response, for the bins of `edges`."""
        return np.where(self._columns >= 0, values[..., self._columns], np.nan)

    @property
    def _columns(self) -> Array:
        return positions(self.kept)[1:-1]

    def _resampled(self, result: Unfolded, settings: Regularisation, replicas: int) -> Unfolded:
        """`result`, with its errors from solving resampled copies of the problem.

        Unlike a derivative, the copies feel the bound at zero and the noise in the starting shape.
        They keep the first solution's iterations and n_df: being twice as noisy, they would
        choose more.
        """
        rng = np.random.default_rng(0)
        settings = Regularisation(result.iterations, result.n_df, settings.step)
        steps, copies = np.arange(len(result.history)), []
        for _ in range(replicas):
            with suppress(Refused):  # A copy may not support quite the same n_df.
                history = self._replica(rng)._solve(result.method, settings).history
                copies.append(history[np.append(steps[:-1].clip(max=len(history) - 1), -1)])
        if len(copies) < replicas / 2:
            raise Refused("there are too few counts to estimate errors at these settings")
        return replace(
            result,
            history_errors=np.std(copies, axis=0, ddof=1),
            covariance=np.atleast_2d(np.cov(np.array(copies)[:, -1], rowvar=False)),
        )

    def _replica(self, rng: np.random.Generator) -> "Problem":
        """A copy with fresh noise. Gamma draws scatter as Poisson ones do, but never reach 0."""
        copy = Problem(**{field.name: getattr(self, field.name) for field in fields(Problem)})
        copy.counts = rng.gamma(self.counts)
        scale = self.background_variance / np.maximum(self.background, TINY)
        drawn = rng.gamma(self.background / np.maximum(scale, TINY), scale, len(self.counts))
        copy.background = np.where(scale > 0, drawn, self.background)
        return copy

    def _solve(
        self, method: str, settings: Regularisation, plausible: Plausible | None = None
    ) -> Unfolded:
        """The true events for each column of the response."""
        iterations, n_df, step = settings
        if method == "dsea":
            acceptance = self.response.sum(axis=0)
            return self._dsea(self.prior * acceptance, step, iterations).scaled(1 / acceptance)
        if method == "run":
            return regularised.fit(self._folding(), self.prior, n_df)
        return bayesian.iterate(self._folding(), self.prior, iterations, plausible)

    def _dsea(self, start: Array, step: float | str, iterations: int | None) -> Unfolded:
        """DSEA on bins, as a count of detected events."""
        data = Folding(
            self.response / self.response.sum(axis=0),
            self.counts,
            self.background,
            self.background_variance,
        )
        return reweighting.iterate(
            self._confidence(data),
            data.counts,
            data.counts + data.background_variance,
            data.start(start),
            step,
            iterations,
            lambda: LineSearch(data, np.arange(len(data.counts))),
        )

    def _confidence(self, data: Folding) -> reweighting.Confidence:
        """With no features to learn from, the best classifier is Bayes' theorem itself."""
        return lambda estimate: data.response * estimate / data.expected(estimate)[:, None]


def bin_of(values: Array, edges: Array) -> Array:
    """0 below `edges`, then 1, 2, … for their bins, as `numpy.histogram` divides, and one above."""
    return np.searchsorted(edges, values, side="right") - (values == edges[-1])
