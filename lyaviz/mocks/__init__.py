"""Seeded mock sightlines, and their observation."""

from lyaviz.mocks.observation import observe
from lyaviz.mocks.simulation import simulate
from lyaviz.records.scaling import rebin, rescale

__all__ = ["observe", "rebin", "rescale", "simulate"]
