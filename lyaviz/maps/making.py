"""From spectra to a `Map`, in this process."""

import warnings

import numpy as np

from lyaviz.io import SkippedWarning
from lyaviz.maps import tiles
from lyaviz.maps.cube import Map
from lyaviz.maps.layout import Layout
from lyaviz.maps.segments import Segments
from lyaviz.records import Spectra


def tomography(
    spectra: Spectra, smoothing_mpc_h: float | None = None, cell_mpc_h: float | None = None
) -> Map:
    """Map the flux contrast and the gas density between sightlines that have positions.

    The map is smoothed by a Gaussian of σ = `smoothing_mpc_h`: by default the sightlines' spacing,
    and 2 at least. Its cells are half that wide, unless `cell_mpc_h` is given.
    """
    data = Segments.of(spectra)
    layout = Layout.around(data, smoothing_mpc_h, cell_mpc_h)
    if unplaced := len(spectra) - len(data.lines):
        words = f"{unplaced} of {len(spectra)} spectra have no RA and DEC, and were left out"
        warnings.warn(words, SkippedWarning, stacklevel=2)
    cubes = np.full((3, *layout.shape), np.nan, np.float32)
    for tile in tiles.tiles(data, layout):
        cubes[:, *tile.cells] = tiles.solve(tile)
    delta_flux, error, density = cubes
    return Map(delta_flux, error, density, layout, data, spectra.meta)
