"""Recover the Lyman-α forest's optical depth from noisy, saturated quasar flux.

Public names load on first use, so importing the package costs almost nothing.
"""

from importlib import import_module
from typing import Any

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
_SUBPACKAGES = ("io", "methods", "metrics", "mocks", "networks", "plot", "ui", "unfolding")
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"lyaviz.{name}")
    if name in _HOMES:
        return getattr(import_module(f"lyaviz.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'lyaviz' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBPACKAGES]
