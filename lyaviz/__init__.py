"""Recover the Lyman-α forest's optical depth from noisy, saturated quasar flux.

Public names load on first use, so importing the package costs almost nothing.
"""

from lyaviz.lazy import exports

__version__ = "0.1.0"

_HOMES = {
    "Sightlines": "records",
    "Spectra": "records",
    "Reconstruction": "records",
    "simulate": "mocks",
    "observe": "mocks",
    "reconstruct": "methods",
    "score": "metrics",
    "evaluate": "evaluation",
    "train": "networks.training",
    "read_sightlines": "io",
    "write_sightlines": "io",
    "read_spectra": "io",
    "read_reconstruction": "io",
    "write_reconstruction": "io",
    "tau_distribution": "distribution",
}
_SUBPACKAGES = ("batch", "io", "methods", "metrics", "mocks", "networks", "plot", "ui", "unfolding")
__getattr__, __dir__, __all__ = exports(__name__, _HOMES, _SUBPACKAGES)
