"""Measures of a reconstruction, and of flux."""

from lyaviz.analysis.power import flux_power
from lyaviz.analysis.scores import calibration, fractional_difference, score

__all__ = ["calibration", "flux_power", "fractional_difference", "score"]
