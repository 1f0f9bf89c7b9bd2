"""The pixel optical depth method of Aguirre, Schaye & Theuns (2002), smoothed over σ.

Where Lyα's flux is over 3σ, τ = −ln F. Elsewhere τ is the least that a higher line implies, among
those whose flux is 3σ clear of both 0 and 1. The method has no answer where there is none, and τ is
then taken to be three times what blackens Lyα.
"""

import numpy as np

from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.methods.request import Request
from lyaviz.physics import lyman
from lyaviz.records import Reconstruction, Series

_SURE = 3.0  # σ
_BLACK = (1e-6, 0.5)  # The level of black stays within these, for noise-free and very noisy flux.
_BEYOND = 3.0


def pod(request: Request) -> Reconstruction:
    spectra = request.spectra
    black = np.clip(_SURE * spectra.noise, *_BLACK)
    lit = spectra.flux > black
    tau = -np.log(np.maximum(spectra.flux, black))
    saturated = _BEYOND * tau
    if spectra.series is not None:
        least = _least_implied(spectra.series)
        saturated = np.where(np.isfinite(least), least, saturated)
    tau = _bridged(np.where(lit, tau, saturated), spectra.mask)
    # Beyond an open end lie zeros, which must not count.
    weight = grid.smooth(np.ones_like(tau[:1]), request.sigma, spectra.periodic)
    return request.answer(grid.smooth(tau, request.sigma, spectra.periodic) / weight)


def _least_implied(series: Series) -> Array:
    """Lyα's τ by the tightest of the higher lines, or infinity where none is usable."""
    margin = np.maximum(_SURE * series.noise, _BLACK[0])
    usable = (series.flux > margin) & (series.flux < 1 - margin)
    strengths = lyman.STRENGTHS[1 : series.lines + 1, None].astype(np.float32)
    implied = -np.log(np.where(usable, series.flux, 1)) / strengths
    return implied.min(axis=1, where=usable, initial=np.inf)


def _bridged(tau: Array, mask: Array) -> Array:
    """With straight lines across the masked pixels."""
    for row in np.flatnonzero(mask.any(axis=1)):
        gaps, good = np.flatnonzero(mask[row]), np.flatnonzero(~mask[row])
        tau[row, gaps] = np.interp(gaps, good, tau[row, good])
    return tau
