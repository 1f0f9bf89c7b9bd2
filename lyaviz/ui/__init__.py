"""Panel views, for a page or a notebook. Names load on first use."""

from lyaviz import lazy

_HOMES = {
    "extension": "notebook",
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
__getattr__, __dir__, __all__ = lazy.exports(__name__, _HOMES)
