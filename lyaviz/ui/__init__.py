"""Panel views, for a page or a notebook. Names load on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Explorer": "explorer",
    "State": "state",
    "Controls": "controls",
    "DataControls": "controls",
    "SightlinePanel": "panels",
    "ScatterPanel": "panels",
    "ScorePanel": "panels",
    "TopicPanel": "panels",
    "ChartPane": "chart_pane",
    "Retrain": "training",
    "Lessons": "lessons",
    "Unfolding": "unfolding",
    "UnfoldingState": "unfolding",
    "ResponsePanel": "unfolding",
    "EstimatePanel": "unfolding",
    "ConvergencePanel": "unfolding",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"lyaviz.ui.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'lyaviz.ui' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(_HOMES)
