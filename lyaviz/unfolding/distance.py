"""How far apart two distributions are."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lyaviz._utils import checks
from lyaviz._utils.checks import Refused
from lyaviz.unfolding import inputs


def emd(first: ArrayLike, second: ArrayLike, centres: ArrayLike | None = None) -> Any:
    """The earth mover's distance between two histograms, each normalised to 1.

    It is the mean distance that probability must be moved to turn one into the other, in bins
    unless their `centres` are given. A stack of histograms, such as `Unfolded.history`, gives one
    distance each. Unconstrained (NaN) bins count as empty.
    """
    pair = [np.atleast_1d(checks.array("a histogram", h, np.float64)) for h in (first, second)]
    pair = [np.where(np.isnan(histogram), 0, histogram) for histogram in pair]
    bins, others = (histogram.shape[-1] for histogram in pair)
    if bins != others:
        raise Refused(f"the histograms differ in length: {bins} and {others} bins")
    if not all(np.isfinite(h).all() and (h >= 0).all() and h.any(axis=-1).all() for h in pair):
        raise Refused("a histogram must be finite, not negative, and not empty")
    gaps = np.ones(bins - 1) if centres is None else np.diff(inputs.edges(centres))
    if len(gaps) != bins - 1:
        raise Refused(f"there are {len(gaps) + 1} centres for {bins} bins")
    one, other = (np.cumsum(h, axis=-1) / h.sum(axis=-1, keepdims=True) for h in pair)
    return np.abs(one - other)[..., :-1] @ gaps
