"""Unfold a table of events, given simulated events whose true value is known."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lyaviz._utils.checks import Array, Refused
from lyaviz.unfolding import inputs
from lyaviz.unfolding.classification import Events
from lyaviz.unfolding.problem import Problem, Regularisation, bin_of
from lyaviz.unfolding.result import Unfolded, positions


class EventProblem(Problem):
    """The distribution over `edges` of the quantity that has the true `values` in `train`.

    `thrown` holds the true value of every simulated event, detected or not, and so gives the
    acceptance. Without it, the result counts detected events only. `by` is as for `discretise`,
    and the other arguments as for `dsea`. All three methods start from the training spectrum, and
    their errors include the noise of the training set. In any table, a column `weight` weights
    its events.
    """

    def __init__(
        self,
        observed: ArrayLike,
        train: ArrayLike,
        values: ArrayLike,
        edges: ArrayLike | None = None,
        *,
        thrown: ArrayLike | None = None,
        background: ArrayLike | None = None,
        background_scale: float = 1.0,
        classifier: Any = "logistic",
        by: str = "tree",
        seed: int = 0,
    ) -> None:
        values = _column("values", values)
        edges = inputs.edges(_default_edges(values) if edges is None else edges)
        true = bin_of(values, edges)
        weights = inputs.weighted("train", train)[1]
        detected = total = np.bincount(true, weights, len(edges) + 1)
        if np.count_nonzero(detected[1:-1]) < 2:
            raise Refused(
                f"the training values span {np.min(values):.4g} to {np.max(values):.4g}, which "
                "fills fewer than two of the bins: check the edges and their unit"
            )
        if thrown is not None:
            thrown, thrown_weights = inputs.weighted("thrown", thrown)
            if (weights is None) != (thrown_weights is None):
                raise Refused("train and thrown must both have a column of weights, or neither")
            total = np.bincount(
                bin_of(_column("thrown", thrown), edges), thrown_weights, len(detected)
            )
            if (total < detected * (1 - 1e-6)).any():
                raise Refused("thrown must include every training event, but has fewer in a bin")
        kept = detected > 0
        labels, acceptance = (
            positions(kept)[true].clip(min=0),
            (detected[kept] / total[kept]).clip(max=1),
        )
        self._acceptance = acceptance
        self._events = Events(
            observed, train, labels, classifier, background, background_scale, seed, by
        )
        counts, expected, variance = self._events.binned()
        super().__init__(
            edges=edges,
            kept=kept,
            response=self._events.cells.response * acceptance,
            counts=counts,
            prior=total[kept].astype(float),
            background=expected,
            background_variance=variance,
            unit=self._events.unit,
        )
        cells, start = self._events.cells, self._folding().tilted(self.prior) * acceptance
        self.response_variance = cells.response @ (start**2 / cells.examples)

    def _resampled(self, result: Unfolded, settings: Regularisation, replicas: int) -> Unfolded:
        """Copies would each need the classifier again, so DSEA keeps its derivative."""
        return result if result.method == "dsea" else super()._resampled(result, settings, replicas)

    def _solve(self, method: str, settings: Regularisation, plausible: Any = None) -> Unfolded:
        if method != "dsea":
            return super()._solve(method, settings, plausible)
        detected, acceptance = self._events.examples, self._acceptance
        result = self._events.dsea(
            self.prior * acceptance, settings.step, settings.iterations, True
        )
        result = result.scaled(1 / acceptance)
        return result.widened(result.history**2 * (1 - acceptance) / detected)

    def _replica(self, rng: np.random.Generator) -> Problem:
        """Redraw the training set too."""
        copy, cells = super()._replica(rng), self._events.cells
        table = rng.gamma(cells.response * cells.examples)
        thrown = self._events.examples / self._acceptance
        detected, missed = rng.gamma([self._events.examples, thrown - self._events.examples])
        copy.prior = self.prior * (detected + missed) / thrown
        copy.response = table / table.sum(axis=0) * detected / (detected + missed)
        return copy


def _column(name: str, values: ArrayLike) -> Array:
    column = inputs.features(name, values)
    if column.shape[1] != 1:
        raise Refused(f"{name} must hold one true value per event")
    return column[:, 0]


def _default_edges(values: Array) -> Array:
    """Six to twelve bins over the well-sampled range, logarithmic if that spans a decade."""
    low, high = np.quantile(values, [0.01, 0.99])
    if low == high:
        raise Refused(f"nearly every training example has the true value {low:g}")
    bins = int(np.clip(len(values) ** (1 / 4), 6, 12))
    return (np.geomspace if 0 < 10 * low < high else np.linspace)(low, high, bins + 1)
