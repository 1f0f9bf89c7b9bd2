"""Figures as HoloViews objects, which compose with `+` and `*` and export with `save`.

Names load on first use: the apps draw the same charts without importing HoloViews.
"""

from lyaviz import lazy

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
__getattr__, __dir__, __all__ = lazy.exports(__name__, _HOMES)
