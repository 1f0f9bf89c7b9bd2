"""Turn an estimate's scatter into errors that also hold its bias."""

from dataclasses import replace

import numpy as np
from scipy.special import chndtrix

from lyaviz._utils.checks import Array
from lyaviz.unfolding.plausible import Plausible
from lyaviz.unfolding.result import Truths, Unfolded

# For a unit Gaussian at each distance, how far beyond that distance 75% of it lies from zero.
# That is more than 68%, since the plausible truths are themselves only a model.
_DISTANCES = np.linspace(0, 4, 41)
_BEYOND = np.sqrt(chndtrix(0.75, 1, _DISTANCES**2 + 1e-9)) - _DISTANCES


def _reach(offset: Array, spread: Array) -> Array:
    """The error that holds the truth, if that is Gaussian about a point `offset` away."""
    return np.abs(offset) + spread * np.interp(np.abs(offset) / spread, _DISTANCES, _BEYOND)


def with_bias(result: Unfolded, plausible: Plausible) -> Unfolded:
    """`result`, whose errors are its scatter, with errors that hold the truth."""
    ceiling = plausible.ceiling()
    centre = plausible.centre.clip(0, ceiling)
    spread = np.minimum(np.sqrt(plausible.covariance.diagonal()), ceiling / 2)
    free, free_error = plausible.unregularised()
    # Regularisation does no worse than a fit without it, but the error must reach past that fit.
    widest = np.maximum(free_error, np.abs(result.history - free) + 0.35 * free_error)
    errors = np.maximum(
        np.minimum(_reach(result.history - centre, spread), widest), result.history_errors
    )
    offset = result.estimate - centre
    second = plausible.covariance + np.outer(offset, offset)
    stretch = errors[-1] / np.sqrt(second.diagonal())
    truths = Truths(
        centre,
        np.maximum(spread, result.errors),
        1 / plausible.data.acceptance,
        ceiling,
        plausible.prior_limited(),
        plausible.indistinct(),
    )
    return replace(
        result,
        history_errors=errors,
        covariance=second * np.outer(stretch, stretch),
        scatter_covariance=result.covariance,
        truths=truths,
        fit=plausible.fit(result.history),
    )


def with_known_bias(result: Unfolded, plausible: Plausible, bias: Array) -> Unfolded:
    """The same, where simulations of other truths have measured the covariance of the `bias`."""
    event = 1 / plausible.data.acceptance
    empty = np.maximum(1 - result.history / event, 0) * event**2  # It might have given one event.
    errors = np.sqrt(result.history_errors**2 + bias.diagonal() + empty)
    limited = bias.diagonal() > 4 * result.errors**2
    return replace(
        result,
        history_errors=errors,
        covariance=result.covariance + bias + np.diag(empty[-1]),
        scatter_covariance=result.covariance,
        truths=Truths(
            result.estimate, errors[-1], event, np.inf * event, limited, plausible.indistinct()
        ),
        fit=plausible.fit(result.history),
    )
