"""Show charts in a page or a notebook."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import param
from bokeh.models import CustomJS
from panel.pane.base import Pane

from lyaviz.plot.chart import Chart
from lyaviz.plot.render.live import LiveFigure

# In a notebook Panel sends the kernel's own changes back to it. That doubles the traffic, and two
# views of one slider then hand each other old values for ever.
_NO_ECHO = """
for (const root of cb_obj.document.roots().filter((root) => root.type.endsWith("CommManager"))) {
  const report = Object.getPrototypeOf(root)._document_changed
  root._document_changed = (event) => event.sync === false || report.call(root, event)
}
"""


class ChartPane(Pane):
    """A `Chart`, or a list of them stacked on one x axis, as wide as its container.

    Assign to `object` and only the data that differs goes to the browser; the viewer's zoom
    stays. Layers, labels and scales may change too, at a higher cost.
    """

    on_tap = param.Callable(doc="Called with the (x, y) of a click. Set it on construction.")

    priority: ClassVar[Any] = False  # pn.panel() never picks this pane by itself.
    _updates: ClassVar[bool] = True
    _rename: ClassVar[Any] = {"on_tap": None}

    def __init__(self, object: Chart | Sequence[Chart] | None = None, **params: Any) -> None:
        super().__init__(object, **{"sizing_mode": "stretch_width", "margin": 0, **params})
        self._figures: dict[str, LiveFigure] = {}

    @classmethod
    def applies(cls, obj: Any) -> bool:
        return True

    @property
    def charts(self) -> list[Chart]:
        return [self.object] if isinstance(self.object, Chart) else list(self.object or ())

    def zoomed(self) -> list[Chart]:
        """The charts, limited to what the viewer has zoomed to."""
        for figure in self._figures.values():
            return [
                replace(chart, **plot.limits())
                for chart, plot in zip(self.charts, figure.plots, strict=True)
            ]
        return self.charts

    def _get_model(self, doc: Any, root: Any = None, parent: Any = None, comm: Any = None) -> Any:
        figure = LiveFigure(self.on_tap)
        figure.model.update(**self._get_properties(doc))
        figure.show(self.charts)
        if comm and figure.plots:  # A plot's width is first set as it appears.
            figure.plots[0].model.js_on_change("inner_width", CustomJS(code=_NO_ECHO))
        ref = (root or figure.model).ref["id"]
        self._figures[ref], self._models[ref] = figure, (figure.model, parent)
        return figure.model

    def _update(self, ref: str, model: Any) -> None:
        self._figures[ref].show(self.charts)

    def _cleanup(self, root: Any = None) -> None:
        super()._cleanup(root)
        self._figures.pop(root.ref["id"], None)
