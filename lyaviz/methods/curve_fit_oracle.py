"""`cnn` times a cubic in the *true* τ, where that is at least 2 (Deep Forest, section 4.2).

As in the paper, the cubic is fitted to the very data that it corrects. This reads the answer, so
it can never be applied to an observation.
"""

from lyaviz._utils.checks import Refused
from lyaviz.methods.cnn import predict
from lyaviz.methods.request import Request
from lyaviz.networks import correction
from lyaviz.records import Reconstruction


def curve_fit_oracle(request: Request) -> Reconstruction:
    truth = request.spectra.truth
    if truth is None:
        raise Refused(f"{request.method} uses true τ, which only mock spectra have")
    _, tau, fields = predict(request)
    corrected = correction.apply(correction.fit(truth, tau, truth), truth, tau)
    note = "; ".join(filter(None, ("uses true τ", fields["note"])))
    return request.answer(corrected, note=note, meta=fields["meta"])
