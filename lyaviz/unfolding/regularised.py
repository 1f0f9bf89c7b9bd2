"""Regularised unfolding: Blobel (1985), "Unfolding methods in high-energy physics experiments".

The estimate is a smooth reference shape times factors x ≥ 0. Newton steps minimise

    Poisson deviance + strength · |second differences of x|².

With sᵢ the eigenvalues of that curvature matrix in the basis that whitens the likelihood's
Hessian, the fit has n_df = Σ 1 / (1 + strength · sᵢ) effective degrees of freedom. The strength is
solved from n_df anew at every step.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.unfolding.errors import with_bias
from lyaviz.unfolding.folding import Folding, settled
from lyaviz.unfolding.plausible import Plausible
from lyaviz.unfolding.result import Unfolded, positions

MAX_STEPS = 200
_FREE_STEPS = 12
_BEND = 1.0  # the second difference of x that the default strength expects, for ten bins
_LOG_RANGE = 28.0  # of the strength, either side of where penalty and likelihood weigh the same
_FEW = 0.01  # An observed bin that expects fewer counts is given the weight of this many.


def run(
    response: ArrayLike,
    counts: ArrayLike,
    n_df: float | None = None,
    *,
    prior: ArrayLike | None = None,
    tilt: bool = True,
    background: ArrayLike = 0,
    background_variance: ArrayLike = 0,
    simulated: ArrayLike | None = None,
    check_fit: bool = True,
) -> Unfolded:
    """Unfold `counts` with `n_df` effective degrees of freedom, from 2 to the number of bins.

    By default `n_df` is the number of modes that the counts measure well enough to see a bend of
    order one over a tenth of the range, so it grows with the counts and ignores their noise.

    The reference shape is `prior` (flat by default). With `tilt` it is first multiplied by the
    exponential in bin number that fits best, so that a steep power law costs no curvature. The
    other arguments are those of `ibu`.
    """
    data = Folding(response, counts, background, background_variance, simulated)
    plausible = Plausible(data, shape := data.per_bin("prior", prior))
    if check_fit:
        plausible.require_explicable()
    return with_bias(fit(data, shape, n_df, tilt), plausible).rearranged(positions(data.seen))


def fit(data: Folding, shape: Array, n_df: float | None, tilt: bool = True) -> Unfolded:
    """The bins that can be observed, with their scatter alone for errors."""
    bins = len(data.acceptance)
    if n_df is not None:
        n_df = checks.number("n_df", n_df, min(2, bins), inclusive=True)
    places = np.flatnonzero(data.seen)
    reference = data.tilted(shape) if tilt else data.start(shape)
    design = data.response * reference
    bend = _second_differences(places)
    curvature = bend.T @ bend

    def objective(x: Array) -> float:
        return data.deviance(reference * x) + strength * np.sum((bend @ x) ** 2)

    x = np.ones(bins)
    history, errors = [reference], [np.zeros(bins)]
    converged, strength = False, 1.0
    while not converged and len(history) <= MAX_STEPS:
        expected = data.expected(reference * x)
        # A bin that the model misses by far must not pass for a precise measurement.
        weighted = design.T / np.maximum(expected, np.maximum(data.counts / 4, _FEW))
        modes = _Modes(weighted @ design, curvature)
        # The fit and the strength can chase each other, so late steps change the strength less.
        pace = 1 if len(history) <= _FREE_STEPS else 0.4
        target = (bins / 10) ** 3 / _BEND**2 if n_df is None else modes.strength(n_df)
        strength = strength ** (1 - pace) * target**pace

        gradient = design.T @ (1 - data.counts / expected) + strength * bend.T @ (bend @ x)
        weights = np.maximum(data.counts / expected, _FEW) / np.maximum(expected, 1e-12)
        step = _newton_step((design.T * weights) @ design + strength * curvature, gradient, x)
        before, length = objective(x), 1.0
        while objective(x + length * step) > before and length > 1e-9:
            length /= 2
        x = np.maximum(x + length * step, 0)

        jacobian = reference[:, None] * modes.solve(strength, weighted)
        scatter = data.scatter(jacobian, reference * x)
        history.append(reference * x)
        errors.append(scatter.errors())
        reached = modes.n_df(strength)
        still = settled(history[-2] * data.acceptance, history[-1] * data.acceptance, 1e-6)
        converged = still and abs(reached - modes.n_df(target)) < 1e-3 * reached
    if n_df is not None and abs(reached - n_df) > 0.01 * n_df:
        raise Refused(
            f"n_df = {n_df:g} is out of reach: this response constrains at most "
            f"{modes.most():.3g} degrees of freedom in its {bins} true bins"
        )
    return Unfolded(
        "run",
        np.array(history),
        np.array(errors),
        scatter.covariance(),
        converged,
        n_df=reached,
        meta={"strength": strength, "reference": reference.tolist()},
    )


def _second_differences(places: Array) -> Array:
    """The operator that gives the change of slope between bins at `places`."""
    slopes = np.diff(np.eye(len(places)), axis=0) / np.diff(places)[:, None]
    return np.diff(slopes, axis=0)


def _newton_step(hessian: Array, gradient: Array, x: Array) -> Array:
    """The step to the minimum of the quadratic model among x ≥ 0."""
    scale = np.sqrt(hessian.diagonal())
    factor = linalg.cholesky(hessian / np.outer(scale, scale) + 1e-13 * len(x) * np.eye(len(x)))
    pull = linalg.solve_triangular(factor, gradient / scale, trans="T")
    free = -linalg.solve_triangular(factor, pull) / scale
    if (x + free >= 0).all():
        return free
    return optimize.nnls(factor, factor @ (x * scale) - pull, maxiter=50 * len(x))[0] / scale - x


class _Modes:
    """The basis in which the likelihood's Hessian and the curvature are both diagonal.

    It whitens their sum, which unlike the Hessian alone is never singular.
    """

    def __init__(self, hessian: Array, curvature: Array) -> None:
        bins = len(hessian)
        self.unit = np.exp(np.log(hessian.diagonal()).mean())
        both = hessian + self.unit * curvature
        both += np.diag(1e-15 * bins * both.diagonal())
        _, self.basis = linalg.eigh(hessian, both)
        self.seen, self.bent = (
            np.maximum(np.einsum("ij,ij->j", self.basis, matrix @ self.basis), 0)
            for matrix in (hessian, curvature)
        )
        self.bent[np.argsort(self.bent)[:2]] = 0  # Straight lines have no curvature.
        self.seen = np.maximum(self.seen, 1e-30)

    def n_df(self, strength: float) -> float:
        return float(np.sum(self.seen / (self.seen + strength * self.bent)))

    def most(self) -> float:
        return self.n_df(self.unit * np.exp(-_LOG_RANGE))

    def strength(self, n_df: float) -> float:
        """The strength that gives `n_df`, or comes nearest to it."""

        def excess(log: float) -> float:
            return self.n_df(self.unit * np.exp(log)) - max(n_df, 2.001)

        if excess(-_LOG_RANGE) <= 0 or excess(_LOG_RANGE) >= 0:
            return float(self.unit * np.exp(np.copysign(_LOG_RANGE, excess(0))))
        return float(self.unit * np.exp(optimize.brentq(excess, -_LOG_RANGE, _LOG_RANGE)))

    def solve(self, strength: float, right: Array) -> Array:
        """(Hessian + strength · curvature)⁻¹ `right`."""
        return (self.basis / (self.seen + strength * self.bent)) @ (self.basis.T @ right)
