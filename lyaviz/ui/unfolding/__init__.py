"""The unfolding dashboard, and its panels, which embed alone or share one state."""

from lyaviz.ui.unfolding.dashboard import Unfolding
from lyaviz.ui.unfolding.panels import ConvergencePanel, EstimatePanel, FitPanel, ResponsePanel
from lyaviz.ui.unfolding.state import UnfoldingState

__all__ = [
    "ConvergencePanel",
    "EstimatePanel",
    "FitPanel",
    "ResponsePanel",
    "Unfolding",
    "UnfoldingState",
]
