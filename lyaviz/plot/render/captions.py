"""Titles and legends as HTML, which wraps on a narrow screen and hides no data."""

from collections.abc import Iterator, Sequence
from html import escape

from lyaviz.plot.chart import Chart, Layer


def captions(charts: Sequence[Chart]) -> Iterator[str]:
    """A caption for each chart of a stack. A label is listed only where it first appears."""
    listed = {""}
    for chart in charts:
        parts = [f"<b>{escape(chart.title)}</b>"] if chart.title else []
        for name, layer in chart.layers.items():
            if chart.legend and layer.label not in listed:
                listed.add(layer.label)
                parts.append(legend_entry(name, layer))
        yield f'<div class="caption">{"".join(parts)}</div>' if parts else ""


def legend_entry(name: str, layer: Layer) -> str:
    if layer.kind in ("line", "segments", "level", "upright"):
        swatch = f"border-top:3px {'dotted' if layer.dashed else 'solid'} {layer.colour}"
    elif layer.kind == "points":
        swatch = f"background:{layer.colour};width:9px;height:9px;border-radius:5px"
    else:
        swatch = f"background:{layer.colour};height:11px;opacity:{min(1, 1.7 * layer.alpha):.2f}"
    owner = escape(name.partition(":")[0])
    return f'<span data-of="{owner}"><i style="{swatch}"></i>{escape(layer.label)}</span>'
