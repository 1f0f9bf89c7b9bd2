"""The values that a chart lists on hover."""

from collections.abc import Mapping

import numpy as np
from bokeh import models

from lyaviz.plot.chart import Chart

_VALUE = """
const data = sources[Number(format)].data, i = special_vars.index
const shown = (column) => Number.isFinite(column[i]) ? Number(column[i].toPrecision(3)) : "–"
return "y" in data ? `${shown(data.y)}` : `${shown(data.bottom)} to ${shown(data.top)}`
"""


class Readout:
    """Lists every labelled line and band. An unseen line catches the pointer, whichever are on."""

    def __init__(self, plot: models.Plot) -> None:
        self.anchor = models.GlyphRenderer(
            data_source=models.ColumnDataSource({"x": [], "y": []}),
            glyph=models.Line(x="x", y="y", line_color=None),
            selection_glyph=None,
            nonselection_glyph=None,
        )
        self.tool = models.HoverTool(
            renderers=[self.anchor], mode="vline", attachment="horizontal", visible=False
        )
        plot.add_tools(self.tool)
        self.names: list[str] = []
        """The layer of each row but the first, which is the position."""
        self._listed: list[str] = []
        self._placed: tuple[bytes, float] | None = None

    def show(self, chart: Chart, renderers: Mapping[str, models.GlyphRenderer]) -> None:
        layers = {
            name: layer
            for name, layer in chart.layers.items()
            if layer.label and layer.kind in ("line", "band")
        }
        x = next((layer.data["x"] for layer in layers.values()), np.empty(0, np.float32))
        low, high = chart.limits("y")
        middle = (low * high) ** 0.5 if chart.logy else (low + high) / 2
        if (x.tobytes(), middle) != self._placed:
            self._placed = x.tobytes(), middle
            self.anchor.data_source.data = {"x": x, "y": np.full_like(x, middle)}

        labels = [layer.brief or layer.label for layer in layers.values()]
        if (listed := [chart.xlabel, *labels, *(renderers[n].id for n in layers)]) != self._listed:
            self._listed, self.names = listed, list(layers)
            sources = [renderers[name].data_source for name in layers]
            rows = [(label, f"@y{{{row}}}") for row, label in enumerate(labels)]
            self.tool.update(
                tooltips=[(chart.xlabel, "@x{0.[000]}"), *rows],
                formatters={"@y": models.CustomJSHover(args={"sources": sources}, code=_VALUE)},
            )
