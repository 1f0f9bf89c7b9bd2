"""τ = −ln F, with cubic splines across pixels of non-positive flux (Deep Forest, section 3.5)."""

from lyaviz.methods.request import Request
from lyaviz.methods.splines import invert
from lyaviz.records import Reconstruction


def log(request: Request) -> Reconstruction:
    spectra = request.spectra
    return request.answer(invert(spectra.flux, spectra.mask, spectra.periodic))
