"""Iterative Bayesian unfolding: D'Agostini (1995), Nucl. Instrum. Methods A 362, 487.

Bayes' theorem shares each observed bin's counts among the true bins, with the last estimate as
the prior:

    fᵢ ← (fᵢ / εᵢ) Σⱼ Rⱼᵢ gⱼ / μⱼ,    μ = R f + background,    εᵢ = Σⱼ Rⱼᵢ.

From the second iteration on, the prior depends on the counts too, so the derivative of f by g is
carried through every iteration.
"""

import numpy as np
from numpy.typing import ArrayLike

from lyaviz._utils import checks
from lyaviz._utils.checks import Array
from lyaviz.unfolding.errors import with_bias
from lyaviz.unfolding.folding import TINY, TOLERANCE, Folding, settled
from lyaviz.unfolding.plausible import Plausible
from lyaviz.unfolding.result import Unfolded, positions

MAX_ITERATIONS = 2000


def ibu(
    response: ArrayLike,
    counts: ArrayLike,
    iterations: int | None = None,
    *,
    prior: ArrayLike | None = None,
    tolerance: float = TOLERANCE,
    background: ArrayLike = 0,
    background_variance: ArrayLike = 0,
    simulated: ArrayLike | None = None,
    check_fit: bool | None = None,
) -> Unfolded:
    """Unfold `counts`, starting from the shape `prior` (flat by default).

    Runs exactly `iterations` times if given. Otherwise it stops once it explains the counts, and a
    step's χ² is below `tolerance` · √bins. `background` is the expected background in each observed
    bin. Give `simulated`, the events behind each column of the response, to include its noise in
    the errors. Counts that no distribution explains are refused if `check_fit` holds, which by
    default it does unless `iterations` is given.
    """
    data = Folding(response, counts, background, background_variance, simulated)
    plausible = Plausible(data, shape := data.per_bin("prior", prior))
    if iterations is None if check_fit is None else check_fit:
        plausible.require_explicable()
    result = iterate(data, shape, iterations, plausible, tolerance)
    return with_bias(result, plausible).rearranged(positions(data.seen))


def iterate(
    data: Folding,
    shape: Array,
    iterations: int | None,
    plausible: Plausible | None,
    tolerance: float = TOLERANCE,
) -> Unfolded:
    """The bins that can be observed, with their scatter alone for errors."""
    limit = MAX_ITERATIONS if iterations is None else checks.whole("iterations", iterations)
    tolerance = checks.number("tolerance", tolerance)
    matrix, acceptance = data.response, data.acceptance

    estimate = data.start(shape)
    jacobian = np.outer(estimate / (acceptance @ estimate), np.ones(len(matrix)))
    history, errors = [estimate], [data.scatter(jacobian, estimate).errors()]
    for _ in range(limit):
        expected = data.expected(estimate)
        relative = matrix / expected[:, None]
        gain = data.counts @ relative / acceptance
        weighted = relative * np.sqrt(data.counts)[:, None]
        direct = relative.T - (weighted.T @ weighted) @ jacobian
        jacobian = gain[:, None] * jacobian + (estimate / acceptance)[:, None] * direct
        jacobian[np.abs(jacobian) < TINY] = 0  # Subnormal numbers slow matrix products tenfold.
        previous, estimate = estimate, estimate * gain
        scatter = data.scatter(jacobian, estimate)
        history.append(estimate)
        errors.append(scatter.errors())
        converged = settled(previous * acceptance, estimate * acceptance, tolerance)
        converged = converged and (plausible is None or plausible.is_fitted_by(history))
        if converged and iterations is None:
            break
    return Unfolded("ibu", np.array(history), np.array(errors), scatter.covariance(), converged)
