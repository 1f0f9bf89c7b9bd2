"""Unfolding for Cherenkov telescopes: a simulated one, event tables, and OGIP spectra."""

from lyaviz.cherenkov.ogip import read_ogip
from lyaviz.cherenkov.on_off import OnOff
from lyaviz.cherenkov.tables import choose_columns, read_events
from lyaviz.cherenkov.telescope import Observation, simulate_telescope

__all__ = [
    "Observation",
    "OnOff",
    "choose_columns",
    "read_events",
    "read_ogip",
    "simulate_telescope",
]
