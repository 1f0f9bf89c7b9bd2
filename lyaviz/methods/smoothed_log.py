"""τ = −ln(F smoothed over σ), with splines as in `log` (Deep Forest, section 3.5).

The smoothing averages good pixels only, so gaps and open ends do not darken their neighbours.
"""

import numpy as np

from lyaviz._utils import grid
from lyaviz.methods.request import Request
from lyaviz.methods.splines import invert
from lyaviz.records import Reconstruction


def smoothed_log(request: Request) -> Reconstruction:
    spectra, sigma = request.spectra, request.sigma
    flux = grid.smooth(spectra.flux, sigma, spectra.periodic)
    gapped = spectra.mask.any()
    if gapped or not spectra.periodic:
        good = ~spectra.mask if gapped else ~spectra.mask[:1]
        weight = grid.smooth(good.astype(np.float32), sigma, spectra.periodic)
        np.divide(flux, weight, out=flux, where=good)
    return request.answer(invert(flux, spectra.mask, spectra.periodic))
