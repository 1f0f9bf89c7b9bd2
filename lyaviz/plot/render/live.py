"""Draw charts in Bokeh once, and from then on change only their data."""

from collections.abc import Callable, Sequence
from typing import Any

from bokeh import models
from bokeh.events import DoubleTap, Tap

from lyaviz.plot.chart import Chart, Layer, Limits, Zoom
from lyaviz.plot.render import glyphs
from lyaviz.plot.render.captions import captions
from lyaviz.plot.render.readout import Readout
from lyaviz.plot.style import FONT, INK

# Bokeh reads these variables as it paints, so axes follow the page's or the notebook's theme.
_THEME = f""":host {{
  --text: var(--lv-text, var(--jp-ui-font-color1, {INK}));
  --bk-major-label-text-color: var(--lv-muted, var(--text));
  --bk-axis-label-text-color: var(--text);
  --bk-major-label-text-font-size: var(--lv-chart-font, 12px);
  --bk-axis-label-text-font-size: var(--lv-label-font, 13px);
}}
.bk-Canvas, .caption i {{ filter: var(--lv-glow, none); }}
.bk-clearfix {{ width: 100%; }}
.caption {{ display: flex; flex-wrap: wrap; justify-content: center; gap: 0 1.1em; }}
.caption {{ color: var(--text); font-size: var(--lv-label-font, 13px); text-align: center; }}
.caption i {{ display: inline-block; width: 16px; margin-right: 5px; vertical-align: middle; }}
"""
_TOOLBAR = """:host { background: none !important; pointer-events: none; }
:host > * { pointer-events: auto; }"""
_RESET = """
clearTimeout(cb_obj.origin.pendingTap)
for (const range of [cb_obj.origin.x_range, cb_obj.origin.y_range])
  range.setv({start: range.reset_start, end: range.reset_end})
"""
# The first click of a double click must do nothing, so a click waits to see if another follows.
_TAP = """
const {origin, x, y} = cb_obj
origin.pendingTap = setTimeout(() => origin.tags = [x, y, Date.now()], delay)
"""
# Stacked plots line up only while their labels fit in one margin, and a projector's are larger.
_MARGIN = """
const size = parseFloat(getComputedStyle(document.body).getPropertyValue("--lv-chart-font"))
if (size) cb_obj.setv({min_border_left: Math.round(4.5 * size)}, {sync: false})
"""


class LiveFigure:
    """A stack of charts on one x axis. `model` is the Bokeh layout, to be placed in a page."""

    def __init__(
        self,
        on_tap: Callable[[float, float], None] | None = None,
        on_zoom: Callable[[Zoom], None] | None = None,
    ) -> None:
        self.model = models.Column(sizing_mode="stretch_width")
        self.plots: list[LivePlot] = []
        self._crosshair = models.Span(dimension="height", line_color=INK, line_alpha=0.6)
        self._on_tap, self._on_zoom, self._showing = on_tap, on_zoom, False
        self._x = self._watched(_Range())

    def show(self, charts: Sequence[Chart], zoom: Zoom | None = None) -> None:
        """Make the figure show `charts`, sending the browser as little as possible."""
        frames = [_frame(chart, chart is charts[-1]) for chart in charts]
        kept = {(row, plot.frame): plot for row, plot in enumerate(self.plots)}
        self.plots = [
            kept.get((row, frame)) or self._plot(chart, frame)
            for row, (chart, frame) in enumerate(zip(charts, frames, strict=True))
        ]
        self._showing, zoom = True, zoom or {}
        if charts:
            self._x.show(charts[0].limits("x"), zoom.get("x"))
        for row, (chart, words) in enumerate(zip(charts, captions(charts), strict=True)):
            plot = self.plots[row]
            plot.show(chart)
            plot.y.show(chart.limits("y"), zoom.get(f"y{row}"))
            _assign(plot.caption, text=words, visible=bool(words))
        _assign(self.model, children=[m for plot in self.plots for m in (plot.caption, plot.model)])
        self._showing = False

    @property
    def zoom(self) -> Zoom:
        ranges = {"x": self._x} | {f"y{row}": plot.y for row, plot in enumerate(self.plots)}
        return {name: limits for name, each in ranges.items() if (limits := each.zoom)}

    def _watched(self, axis: "_Range") -> "_Range":
        def moved(attr: str, old: float, new: float) -> None:
            if self._on_zoom and not self._showing:
                self._on_zoom(self.zoom)

        for end in ("start", "end") if self._on_zoom else ():
            axis.model.on_change(end, moved)
        return axis

    def _plot(self, chart: Chart, frame: tuple[Any, ...]) -> "LivePlot":
        plot = LivePlot(chart, frame, self._x.model)
        self._watched(plot.y)
        if chart.readout:
            plot.model.add_tools(models.CrosshairTool(overlay=self._crosshair, visible=False))
        if on_tap := self._on_tap:
            tap = models.CustomJS(args={"delay": 320 if chart.zoom else 0}, code=_TAP)
            plot.model.js_on_event(Tap, tap)
            plot.model.on_change("tags", lambda attr, old, new: on_tap(*new[:2]))
        return plot


def _frame(chart: Chart, last: bool) -> tuple[Any, ...]:
    """What cannot change without building the plot anew."""
    return last, chart.logx, chart.logy, chart.xticks is None, chart.yticks is None, chart.readout


class LivePlot:
    """One chart's Bokeh plot. `renderers` holds each layer's, by name."""

    def __init__(self, chart: Chart, frame: tuple[Any, ...], x_range: models.Range1d) -> None:
        self.frame, self._last = frame, frame[0]
        self.renderers: dict[str, models.GlyphRenderer] = {}
        self._layers: dict[str, Layer] = {}
        self.y = _Range()
        self.caption = models.Div(
            margin=(0, 10), sizing_mode="stretch_width", disable_math=True, stylesheets=[_THEME]
        )
        self.model = models.Plot(
            x_range=x_range,
            y_range=self.y.model,
            x_scale=models.LogScale() if chart.logx else models.LinearScale(),
            y_scale=models.LogScale() if chart.logy else models.LinearScale(),
            sizing_mode="stretch_width",
            title=None,
            toolbar_location=None,
            background_fill_color=None,
            border_fill_color=None,
            outline_line_color=None if chart.xticks == chart.yticks == {} else INK,
            outline_line_alpha=0.45,
            min_border_left=6 if chart.yticks == {} else 54,
            min_border_right=10,
            stylesheets=[_THEME],
        )
        self._axes = [
            self._axis(0, "below", chart.logx, chart.xticks is not None),
            self._axis(1, "left", chart.logy, chart.yticks is not None),
        ]
        self.readout = Readout(self.model) if chart.readout else None
        if chart.yticks != {}:
            self.model.js_on_change("inner_width", models.CustomJS(code=_MARGIN))
        if chart.zoom:
            self._add_zoom("width" if chart.readout else "both")

    def _axis(self, dimension: int, side: Any, log: bool, fixed: bool) -> models.Axis:
        axis = (models.LogAxis if log else models.LinearAxis)(
            # Unless an axis draws a line, Bokeh strokes the last curve again with the outline.
            axis_line_color=INK,
            axis_line_alpha=0.05,
            minor_tick_line_color=None,
            major_tick_line_color=None,
            major_tick_out=0,
            axis_label_text_font=FONT,
            axis_label_text_font_style="normal",
            axis_label_standoff=3,
            major_label_text_font=FONT,
        )
        if fixed:
            axis.ticker = models.FixedTicker()
        else:
            axis.ticker.desired_num_ticks = 4 if dimension else 5
            if log:
                axis.formatter = models.LogTickFormatter(min_exponent=4)
        self.model.add_layout(axis, side)
        grid = models.Grid(axis=axis, grid_line_color=INK, grid_line_alpha=0.14)
        grid.dimension = dimension
        self.model.add_layout(grid)
        return axis

    def _add_zoom(self, dimensions: Any) -> None:
        zoom = models.BoxZoomTool(dimensions=dimensions)
        self.model.add_tools(zoom, models.PanTool(dimensions=dimensions), models.ResetTool())
        self.model.toolbar.update(active_drag=zoom, autohide=True, logo=None)
        self.model.toolbar.stylesheets = [_TOOLBAR]
        self.model.update(toolbar_location="above", toolbar_inner=True)
        reset = models.CustomJS(code=_RESET)
        self.model.js_on_event(DoubleTap, reset)

    def show(self, chart: Chart) -> None:
        for name, layer in chart.layers.items():
            self._draw(name, layer, chart)
        for name, renderer in self.renderers.items():
            _assign(renderer, visible=name in chart.layers)
        wanted = [self.renderers[name] for name in chart.layers]
        wanted += [self.readout.anchor] if self.readout else []
        if [each for each in self.model.renderers if each.visible] != wanted:
            self.model.renderers = [r for r in self.renderers.values() if not r.visible] + wanted
        _assign(self.model, height=chart.height)
        below, left = self._axes
        _label(below, chart.xlabel, chart.xticks, self._last)
        _label(left, chart.ylabel, chart.yticks, True)
        if self.readout:
            self.readout.show(chart, self.renderers)

    def _draw(self, name: str, layer: Layer, chart: Chart) -> None:
        old, self._layers[name] = self._layers.get(name), layer
        if old is None or _look(old) != _look(layer):
            self.renderers[name] = models.GlyphRenderer(
                data_source=models.ColumnDataSource(glyphs.columns(layer)),
                glyph=glyphs.glyph(layer, chart),
                selection_glyph=None,
                nonselection_glyph=None,
                name=name,
            )
            return
        changed = [
            column
            for column, values in layer.data.items()
            if values.tobytes() != old.data[column].tobytes()
        ]
        source, data = self.renderers[name].data_source, glyphs.columns(layer)
        if layer.kind == "image" and changed not in ([], ["image"]):
            changed = list(data)
        if changed:
            source.data.update({column: data[column] for column in changed})


class _Range:
    """An axis range: the chart's limits, unless the viewer has zoomed."""

    def __init__(self) -> None:
        self.model = models.Range1d()

    def show(self, limits: Limits, zoom: Limits | None) -> None:
        start, end = zoom or limits
        _assign(self.model, start=start, end=end, reset_start=limits[0], reset_end=limits[1])

    @property
    def zoom(self) -> Limits | None:
        now = self.model.start, self.model.end
        return None if now == (self.model.reset_start, self.model.reset_end) else now


def _look(layer: Layer) -> tuple[Any, ...]:
    return layer.kind, layer.colour, layer.alpha, layer.width, layer.dashed


def _assign(model: Any, **values: Any) -> None:
    """Set only what differs: Bokeh validates a value before it compares it."""
    for name, value in values.items():
        if getattr(model, name) != value:
            setattr(model, name, value)


def _label(axis: Any, label: str, ticks: Any, shown: bool) -> None:
    _assign(axis, axis_label=label or None, visible=shown and ticks != {})
    if ticks:
        _assign(axis.ticker, ticks=[float(tick) for tick in ticks])
        _assign(axis, major_label_overrides={float(tick): str(ticks[tick]) for tick in ticks})
