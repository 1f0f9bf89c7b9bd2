"""How each kind of layer is drawn in Bokeh."""

from typing import Any

from bokeh import models
from bokeh.core.properties import field

from lyaviz.plot.chart import COLUMNS, LOG_FLOOR, Chart, Layer
from lyaviz.plot.style import FONT, ramp


def columns(layer: Layer) -> dict[str, Any]:
    """A layer's data in the form that its Bokeh source holds."""
    data: dict[str, Any] = dict(layer.data)
    if layer.kind == "text":
        data["text"] = data["text"].tolist()
    if layer.kind == "image":
        data.update(
            image=[data["image"]], dw=data["right"] - data["left"], dh=data["top"] - data["bottom"]
        )
    return data


def glyph(layer: Layer, chart: Chart) -> models.Glyph:
    logs = COLUMNS["x"] * chart.logx + COLUMNS["y"] * chart.logy
    at: dict[str, Any] = {name: field(name) for name in layer.data}
    # Bokeh would draw a band straight across a NaN, so there its edges are made to meet.
    value = "x || 0" if layer.kind == "band" else "x"
    for name in at.keys() - {"text"} if layer.kind != "image" else ():
        if name in logs or (layer.kind == "band" and name != "x"):
            drawn = f"Math.max({value}, {LOG_FLOOR})" if name in logs else value
            at[name] = field(
                name, models.CustomJSTransform(v_func=f"return xs.map((x) => {drawn})")
            )
    stroke: dict[str, Any] = {
        "line_color": layer.colour,
        "line_alpha": layer.alpha,
        "line_width": layer.width,
        "line_dash": [5, 4] if layer.dashed else [],
    }
    fill: dict[str, Any] = {"fill_color": layer.colour, "fill_alpha": layer.alpha}
    match layer.kind:
        case "line":
            return models.Line(**at, **stroke)
        case "segments":
            return models.Segment(**at, **stroke)
        case "level":
            return models.HSpan(**at, **stroke)
        case "upright":
            return models.VSpan(**at, **stroke)
        case "band":
            return models.VArea(x=at["x"], y1=at["bottom"], y2=at["top"], **fill)
        case "points":
            return models.Scatter(**at, **fill, size=4 * layer.width, line_color=None)
        case "boxes":
            return models.Quad(**at, **fill, line_color=None)
        case "strips":
            return models.VStrip(x0=at["left"], x1=at["right"], **fill, line_color=None)
        case "text":
            return models.Text(
                **at,
                text_color=layer.colour,
                text_font={"value": FONT},
                text_font_size=f"{7 * layer.width:g}px",
                text_align="center",
                text_baseline="middle",
            )
    shades = models.LinearColorMapper(ramp(layer.colour), low=0, high=255)
    return models.Image(x="left", y="bottom", dw="dw", dh="dh", color_mapper=shades)
