"""Maps as the pages show them: of the stored box at any settings, or of a visitor's spectra."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from lyaviz._utils.checks import Array, Refused
from lyaviz.maps import Map, tomography
from lyaviz.maps.layout import Layout
from lyaviz.maps.segments import Segments
from lyaviz.maps.tiles import Filtered, solve, tiles
from lyaviz.mocks import field
from lyaviz.plot.figures.maps import correlation
from lyaviz.preparation import Options, prepare_all
from lyaviz.preparation.sample import digest
from lyaviz.records import Spectra
from lyaviz.records.forest import describe, stack
from lyaviz.ui.data.datasets import Simulation
from lyaviz.ui.data.quasars import Quasars
from lyaviz.ui.data.workspace import Item
from lyaviz.ui.kit.background import pause

MAX_CELLS = 2**24


@dataclass(frozen=True, eq=False)
class Survey:
    spectra: Spectra
    layout: Layout
    rows: Array
    """The row in `spectra` of each sightline that is in the map."""
    ends: Array
    delta_flux: Array
    full: float
    """The contrast that gets the full colour."""
    truth: Array | None = None
    correlation: float | None = None
    cube: Any = None
    """The whole `Map`, where its errors stand in for a truth."""


@lru_cache(24)
def simulated(spacing: float, snr: float, smoothing: float, seed: int) -> Survey:
    """The map is made from the spectra alone. Only then is it compared with the truth."""
    spectra = field.survey(spacing, snr, seed)
    data = Segments.of(spectra.without_truths())
    layout = Layout((0, 0, 0), (field.SIDE,) * 3, 1, smoothing)
    pause()
    (tile,) = tiles(data, layout, width=field.SIDE)
    found, truth = Filtered(tile).delta_flux, field.true_contrast(smoothing)
    placed = data.lines["row"], layout.ends(data)
    return Survey(
        spectra, layout, *placed, found, 3 * truth.std(), truth, correlation(found, truth)
    )


def observed(spectra: Spectra, smoothing: float | None) -> Survey:
    outline = Segments.of(replace(spectra, metal_odds=0))  # Its size needs no search for metals.
    if np.prod(Layout.around(outline, smoothing, None).shape) > MAX_CELLS:
        raise Refused(f"a page maps at most {MAX_CELLS:,} cells: smooth more, or use lyaviz map")
    pause()
    cube = tomography(spectra, smoothing)
    placed = cube.data.lines["row"], cube.layout.ends(cube.data)
    return Survey(
        spectra, cube.layout, *placed, cube.delta_flux, 3 * np.nanstd(cube.delta_flux), cube=cube
    )


def spectra_in(items: Sequence[Item]) -> Spectra | None:
    """The forests of every quasar in a workspace."""
    datasets = [item.dataset for item in items if item.dataset]
    if raws := [raw for each in datasets if isinstance(each, Quasars) for raw in each.raws]:
        ((forests, refused),) = prepare_all([dict.fromkeys(raws)], Options())
        skipped = {raw.id: str(cause) for raw, cause in refused.items()}
        if not forests:
            raise Refused(f"none of the spectra can be used: {digest(skipped)}")
        return stack(forests, describe(forests, skipped))
    if any(isinstance(each, Simulation) for each in datasets):
        raise Refused("these are a simulation's sightlines: observe them in Python, and map those")
    return None


def whole(survey: Survey) -> Map:
    """With the errors, which the stored box's view does without."""
    if survey.cube is not None:
        return survey.cube
    data = Segments.of(survey.spectra.without_truths())
    (tile,) = tiles(data, survey.layout, width=field.SIDE)
    delta_flux, error, density = solve(tile)
    return Map(delta_flux, error, density, survey.layout, data, {"input": "the simulated survey"})
