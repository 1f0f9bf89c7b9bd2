"""The sightlines that a network learns from, and those that it is validated on."""

import numpy as np

from lyaviz.mocks import simulate
from lyaviz.networks.settings import Settings
from lyaviz.physics import scenarios
from lyaviz.records import Sightlines

MOCK_SEEDS = 2**32  # Training mocks are seeded from here up, far from any seed used for testing.
_MOST_BOXES = 200


def splits(settings: Settings, lines: Sightlines | None) -> tuple[list[Sightlines], ...]:
    """(training, validation), each a list of boxes at one redshift."""
    boxes = _mocks(settings) if lines is None else [lines]
    buffer = lines is not None  # Nothing is ever tested on a training mock.
    return tuple([box.split(part, buffer) for box in boxes] for part in ("train", "validation"))


def thinned(lines: Sightlines, pixels: int) -> Sightlines:
    """Evenly spaced sightlines that hold at least `pixels`, if there are that many."""
    return lines[:: max(1, lines.tau.size // pixels)]


def _mocks(settings: Settings) -> list[Sightlines]:
    seed, scenario = MOCK_SEEDS + settings.seed, settings.scenario
    low, high = scenarios.get(scenario).medium.z_range
    if low == high:
        return [simulate(settings.mock_sightlines, scenario, seed)]
    # Such a sightline has 8 times the cells, so there are fewer of them.
    boxes = min(_MOST_BOXES, settings.mock_sightlines // 16)
    count = max(5, settings.mock_sightlines // 2 // boxes)
    redshifts = np.linspace(low, high, boxes)
    return [simulate(count, scenario, seed * boxes + i, z) for i, z in enumerate(redshifts)]
