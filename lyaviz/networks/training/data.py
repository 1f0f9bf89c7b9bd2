"""The sightlines that a network learns from, and those that it is validated on."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from lyaviz.mocks import simulate, web
from lyaviz.networks.settings import Settings
from lyaviz.physics import lyman, scenarios
from lyaviz.records import Sightlines

MOCK_SEEDS = 2**32  # Training mocks are seeded from here up, far from any seed used for testing.
_MOST_BOXES = 200
_FULL_RUN = 30_000 * 64  # sightlines seen


def splits(settings: Settings, lines: Sightlines | None) -> tuple[list[Sightlines], ...]:
    """(training, validation), each a list of boxes at one redshift."""
    boxes = _mocks(settings) if lines is None else [lines]
    buffer = lines is not None  # Nothing is ever tested on a training mock.
    training, validation = (
        [box.split(part, buffer) for box in boxes] for part in ("train", "validation")
    )
    if lines is None and scenarios.get(settings.scenario).medium.fields:
        # Each redshift has as much gas from gravity, and validation has boxes of its own.
        training += _web(settings, [box.z for box in boxes], len(training[0]), 0)
        validation += _web(settings, [box.z for box in boxes[::4]], len(validation[0]), 1)
        return [*map(_capped, training)], [*map(_capped, validation)]
    return training, validation


def _capped(lines: Sightlines) -> Sightlines:
    """Stronger lines than this would lack their wings. Examples get ones that have them."""
    return replace(lines, tau=np.minimum(lines.tau, lyman.WINGLESS_TAU))


def _web(settings: Settings, redshifts: list[float], count: int, part: int) -> list[Sightlines]:
    """This takes a full run 15 minutes. A short run, or a small mock, gets smaller boxes."""
    share = min(settings.steps * settings.batch / _FULL_RUN, 1)
    size = min(settings.mock_sightlines / Settings.mock_sightlines, share)
    cells, boxes = 8 * max(round(20 * size ** (1 / 3)), 2), 2 * max(1, len(redshifts) // 25)
    seed = 2 * (MOCK_SEEDS + settings.seed) + part
    batches = web.batches(np.array(redshifts), max(round(count * share), 4), cells, boxes, seed)
    return web.relabelled(
        list(tqdm(batches, "Simulating gas", len(redshifts), leave=False, delay=30)), seed
    )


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
