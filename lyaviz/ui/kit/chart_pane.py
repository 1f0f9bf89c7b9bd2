"""Show charts in a page or a notebook."""

from collections.abc import Sequence
from typing import Any

import param

from lyaviz.plot.chart import Chart, Zoom
from lyaviz.plot.render.live import LiveFigure
from lyaviz.ui.kit.hooks import FigurePane

_NUMBER = r"-?\d{1,20}(\.\d+)?(e[-+]\d\d)?"


def zoom_parameter() -> Any:
    """A parameter for a `Zoom` as text, such as "x:10:20,y0:1:5", which a URL can hold."""
    pattern = rf"^((x|y\d):{_NUMBER}:{_NUMBER}(,|$))*$"
    return param.String("", regex=pattern, doc="The limits that the viewer has zoomed to.")


def parse_zoom(text: str) -> Zoom:
    parts = (part.split(":") for part in text.split(",") if part)
    return {
        axis: (float(low), float(high)) for axis, low, high in parts if float(low) < float(high)
    }


def _written(zoom: Zoom) -> str:
    return ",".join(f"{axis}:{low:.7g}:{high:.7g}" for axis, (low, high) in zoom.items())


class ChartPane(FigurePane):
    """A `Chart`, or a list of them stacked on one x axis, as wide as its container.

    Assign to `object` and only the data that differs goes to the browser; the viewer's zoom stays
    until the charts' subject changes. Layers, labels and scales may change too, at a higher cost.
    """

    on_tap = param.Callable(doc="Called with the (x, y) of a click. Set it on construction.")
    zoom = zoom_parameter()

    def __init__(self, object: Chart | Sequence[Chart] | None = None, **params: Any) -> None:
        super().__init__(object, **{"sizing_mode": "stretch_width", "margin": 0, **params})
        self._subject = self._subject_now()
        self.param.watch(self._follow_subject, "object")
        self.param.watch(self._follow_zoom, "zoom")

    @property
    def charts(self) -> list[Chart]:
        return [self.object] if isinstance(self.object, Chart) else list(self.object or ())

    def share_zoom(self, owner: param.Parameterized, name: str = "zoom") -> "ChartPane":
        """Keep the zoom in a `zoom_parameter` of `owner`, and follow it there."""
        self.zoom = getattr(owner, name)
        self.param.watch(lambda event: setattr(owner, name, event.new), "zoom")
        owner.param.watch(lambda event: setattr(self, "zoom", event.new), name)
        return self

    def new_figure(self) -> LiveFigure:
        return LiveFigure(self.on_tap, lambda zoom: setattr(self, "zoom", _written(zoom)))

    def redraw(self, figure: LiveFigure) -> None:
        figure.show(self.charts, {} if self._moved_on() else parse_zoom(self.zoom))

    def _subject_now(self) -> Any:
        return next(((chart.subject, chart.xlabel) for chart in self.charts), None)

    def _moved_on(self) -> bool:
        now = self._subject_now()
        return None not in (now, self._subject) and now != self._subject

    def _follow_subject(self, *_: Any) -> None:
        moved_on, self._subject = self._moved_on(), self._subject_now() or self._subject
        if moved_on:
            self.zoom = ""

    def _follow_zoom(self, *_: Any) -> None:
        if any(_written(figure.zoom) != self.zoom for figure in self.figures.values()):
            self.param.trigger("object")
