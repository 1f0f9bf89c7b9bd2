"""A slice of the cosmic web, with one sightline across it."""

from typing import Any

import numpy as np

from lyaviz.plot.chart import Chart, image, rule
from lyaviz.plot.style import BLUE, VERMILION
from lyaviz.records import Sightlines

_STRIP = 0.17  # The picture's height over its width, which keeps its scales about equal.
_SHADES = np.log([0.25, 12])  # the densities that are blank, and fully coloured


def strip_of(lines: Sightlines, row: int) -> range:
    """The sightlines of a grid that are drawn with this one: some neighbours in its plane."""
    side = (lines.grid or lines.shape)[1]
    count = -(-side // max(round(side * spacing(lines) / lines.box_mpc_h / _STRIP), 1))
    plane, start = row - row % side, row % side // count * count
    return range(plane + start, plane + min(start + count, side))


def spacing(lines: Sightlines) -> float:
    """Between neighbours, in h⁻¹ Mpc. A lone plane is taken to be half as wide as it is long."""
    planes, side = lines.grid or (1, len(lines))
    return lines.box_mpc_h / side / (1 if planes > 1 else 2)


def chart(lines: Sightlines, row: int, xlim: tuple[float, float], **more: Any) -> Chart:
    """The density in redshift space, over the length `xlim`. Upright positions count sightlines."""
    rows = strip_of(lines, row)
    density = lines.fields["density"][rows.start : rows.stop, :: max(1, lines.shape[1] // 300)]
    shades = (np.log(np.maximum(density, 1e-3)) - _SHADES[0]) / np.ptp(_SHADES)
    ylim = rows.start - 0.5, rows.stop - 0.5
    layers = {
        "web": image(shades, xlim, ylim, colour=BLUE),
        "sightline": rule(y=row, colour=VERMILION, width=2, dashed=False, label="the sightline"),
    }
    return Chart(layers, ylabel="sightline", xlim=xlim, ylim=ylim, zoom=False, **more)
