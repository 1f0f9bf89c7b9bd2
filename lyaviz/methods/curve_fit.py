"""`cnn` times a cubic in its own prediction, where that is at least 2.

The cubic is fitted on validation data during training. It changes little, because a network
trained on squared error already estimates the mean of τ given the flux.
"""

from lyaviz.methods.cnn import predict
from lyaviz.methods.request import Request
from lyaviz.networks import correction
from lyaviz.records import Reconstruction


def curve_fit(request: Request) -> Reconstruction:
    network, tau, fields = predict(request)
    return request.answer(correction.apply(network.correction.cpu().numpy(), tau, tau), **fields)
