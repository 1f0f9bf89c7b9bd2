"""Figures as HoloViews objects, which compose with `+` and `*` and export with `save`.

Names load on first use: the apps draw the same charts without importing HoloViews.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "sightline": "figures",
    "flux": "figures",
    "tau": "figures",
    "influence": "figures",
    "scatter": "figures",
    "scores": "figures",
    "against_snr": "figures",
    "histogram": "figures",
    "calibration": "figures",
    "flux_power": "figures",
    "unfolded": "unfolding",
    "response": "unfolding",
    "convergence": "unfolding",
    "learning_curve": "learning",
    "save": "static",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"lyaviz.plot.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'lyaviz.plot' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(_HOMES)
