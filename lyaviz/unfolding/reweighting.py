"""DSEA's iteration: Ruhe et al. (2016), with the step sizes of Bunse, Piatkowski & Morik.

The new estimate is the sum, over the observed events, of a classifier's confidence in each true
bin. The classifier then gets that estimate as its prior, and the sum is taken again.

Background events are subtracted as rows of negative weight. The derivative of the estimate by
each row's weight is carried along, and gives the covariance.
"""

from collections.abc import Callable

import numpy as np

from lyaviz._utils import checks
from lyaviz._utils.checks import Array
from lyaviz.unfolding import steps
from lyaviz.unfolding.folding import TINY, TOLERANCE, Scatter, settled
from lyaviz.unfolding.result import Unfolded

Confidence = Callable[[Array], Array]
"""From the detected events in each true bin to P(true bin | row), shaped (rows, bins)."""

MAX_ITERATIONS = 200


def shifted(confidences: Array, factors: Array) -> Array:
    """The confidences that Bayes' theorem gives once the prior is multiplied by `factors`."""
    return confidences * factors / np.maximum(confidences @ factors, TINY)[:, None]


def by_bayes(confidences: Array, shares: Array) -> Confidence:
    """Reweight `confidences` that hold for the prior `shares`, with no new training."""
    return lambda estimate: shifted(confidences, estimate / shares)


def implied_prior(confidences: Array, rows: Array, truth: Array) -> Array:
    """The training shares under which `confidences`, reweighted to `truth`, add up to `truth`.

    `rows` holds the share of each row in labelled data whose bins have the shares `truth`. DSEA is
    then unbiased on such data, even if the classifier learned another prior.
    """
    factors = np.ones(len(truth))
    for _ in range(50):  # Newton's method, on a convex problem in ln(factors).
        moved = shifted(confidences, factors)
        found = rows @ moved
        slope = np.diag(found * (1 + 1e-6)) - (moved.T * rows) @ moved
        step = np.linalg.solve(slope, truth * (found.sum() / truth.sum()) - found)
        factors *= np.exp(step.clip(-1, 1))
        if np.abs(step).max() < 1e-3:
            break
    return truth / factors


def iterate(
    confidence: Confidence,
    weights: Array,
    variance: Array,
    start: Array,
    step: float | str,
    iterations: int | None,
    search: Callable[[], steps.LineSearch],
    simulated: Array | None = None,
    tolerance: float = TOLERANCE,
) -> Unfolded:
    """The detected events per true bin, from rows with these `weights` and their `variance`."""
    step = steps.rule(step)
    limit = MAX_ITERATIONS if iterations is None else checks.whole("iterations", iterations)
    tolerance = checks.number("tolerance", tolerance)
    line_search = search() if step == "search" else None

    estimate, shares = start, start / start.sum()
    jacobian = np.outer(shares, np.ones(len(weights)))
    history, errors = [estimate], [shares * np.sqrt(variance.sum())]
    sizes: list[float] = []
    sensitivity = _Sensitivity(weights)
    for k in range(1, limit + 1):
        if not sizes or sizes[-1]:  # After a step of zero, nothing can change.
            confidences = confidence(estimate)
            new = weights @ confidences
            weighted = confidences * weights[:, None]
            feedback = (np.diag(new) - weighted.T @ confidences) / estimate
            feedback *= sensitivity(estimate, confidences)
            # Subtraction can take a bin below zero, and no later iteration could bring it back.
            new = np.where(new > 0, new, estimate / 2).clip(min=1e-12 * estimate.sum())
            direction, turn = new - estimate, confidences.T + feedback @ jacobian - jacobian
            if line_search is None or k == 1:
                size = steps.scheduled(step, k)
            else:
                size, moved = line_search(estimate, direction, jacobian, turn, variance)
                jacobian = jacobian + direction[:, None] * moved
            jacobian = jacobian + size * turn
            estimate = estimate + size * direction
            scatter = Scatter(jacobian, variance, weighted / new, estimate, simulated)
        sizes.append(size)
        history.append(estimate)
        errors.append(scatter.errors())
        converged = settled(history[-2], estimate, tolerance)
        if converged and iterations is None:
            break
    covariance, meta = scatter.covariance(), {"steps": sizes}
    return Unfolded("dsea", np.array(history), np.array(errors), covariance, converged, meta=meta)


class _Sensitivity:
    """How strongly the classifier has answered its changing prior, where Bayes' theorem gives 1.

    Deep trees, for one, hardly notice their weights, so noise feeds back through them less.
    """

    def __init__(self, weights: Array) -> None:
        self.weights = weights
        self.last: tuple[Array, Array] | None = None
        self.found = self.predicted = TINY

    def __call__(self, estimate: Array, confidences: Array) -> float:
        if self.last is not None:
            earlier, before = self.last
            predicted = self.weights @ (shifted(before, estimate / earlier) - before)
            self.found += (self.weights @ (confidences - before)) @ predicted
            self.predicted += predicted @ predicted
        self.last = estimate, confidences
        return float(np.clip(self.found / self.predicted, 0, 1))
