"""Containers and text that the apps share."""

from collections.abc import Sequence
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any

import panel as pn

from lyaviz.ui.kit.hooks import FADE, Markup, Scripted

CARD = {
    "background": "var(--lv-card, transparent)",
    "border": "1px solid var(--lv-border, #8884)",
    "border-radius": "10px",
    "padding": "8px",
    "min-width": "0",
    "align-self": "stretch",
}
CELL = {"min-width": "0", "align-self": "end"}  # a small chart in a `Tiles`
_NARROWEST = 150  # pixels, of such a chart
_NOTES = {
    "muted": "color: var(--lv-muted, inherit);",
    "title": "font-weight: 600;",
    "error": "padding: 6px 10px; border-left: 3px solid #D55E00; background: #D55E001f;",
    "heading": "color: var(--lv-muted, inherit); font-size: 11px; font-weight: 700;"
    "letter-spacing: .06em; text-transform: uppercase; margin-bottom: 0;",
}


@cache
def static(name: str) -> str:
    return (files("lyaviz.ui.kit") / "static" / name).read_text(encoding="utf-8")


def served() -> bool:
    """Whether this runs for a visitor of a server, rather than in a notebook or a script."""
    return bool(pn.state.curdoc and pn.state.curdoc.session_context)


def stretched(options: dict[str, Any]) -> dict[str, Any]:
    """A widget's options, with our defaults. A page styles every widget; a notebook cannot."""
    theme = [] if served() else [static("notebook.css"), static("widgets.css")]
    sheets = [*theme, *options.get("stylesheets", ())]
    return {"sizing_mode": "stretch_width", "margin": (4, 6), **options, "stylesheets": sheets}


def column(*objects: Any, **options: Any) -> pn.Column:
    return pn.Column(*objects, sizing_mode="stretch_width", **options)


def card(*objects: Any, title: str = "", basis: int | None = 320, grow: float = 1) -> pn.Column:
    """A framed column for `flow`: `basis` pixels wide, plus a share `grow` of the rest."""
    heading = [note(title, "heading")] if title else []
    styles = {**CARD, "flex": f"{grow} 1 {basis}px" if basis else "none"}
    return column(*heading, *objects, styles=styles)


def flow(*objects: Any, basis: int | Sequence[int] | None = None, gap: int = 10) -> pn.Row:
    """Objects side by side, wrapping on a narrow screen. `basis` is their least width."""
    widths = [basis] * len(objects) if isinstance(basis, int) else basis or ()
    for each, width in zip(objects, widths, strict=False):
        each.styles = {**each.styles, "flex": f"{width} 1 {width}px", "min-width": "0"}
    styles = {"flex-wrap": "wrap", "gap": f"{gap}px", "min-width": "0"}
    return pn.Row(*objects, styles=styles, sizing_mode="stretch_width")


def grid_rules(count: int) -> str:
    """A style sheet that sets `count` cells in rows of equal length, as far as the width allows.

    The element around the grid needs `container-type: inline-size`.
    """
    lengths = sorted({-(-count // rows) for rows in range(1, count + 1)}) or [1]
    rule = (
        ":host {{ display: grid !important; grid-template-columns: repeat({}, minmax(0, 1fr)); }}"
    )
    wider = [f"@container (min-width: {n * _NARROWEST}px) {{ {rule.format(n)} }}" for n in lengths]
    return "\n".join([rule.format(1), *wider])


class Tiles(pn.viewable.Viewer):
    """Small charts on an even grid."""

    def __init__(self, **styles: str) -> None:
        super().__init__()
        self.row = pn.Row(sizing_mode="stretch_width")
        styles = {"container-type": "inline-size", "min-width": "0", **styles}
        self._frame = column(self.row, styles=styles)

    def fill(self, cells: list[Any]) -> None:
        if cells != self.row.objects:
            self.row.param.update(objects=cells, stylesheets=[grid_rules(len(cells))])

    def __panel__(self) -> pn.Column:
        return self._frame


class _FadingColumn(Scripted, pn.Column):
    pass


class Fading(pn.viewable.Viewer):
    """A column that is dimmed, and marked as busy, while what it shows is being recomputed."""

    def __init__(self, *objects: Any, **options: Any) -> None:
        super().__init__()
        self._column = _FadingColumn(
            *objects, scripts={"tags": FADE}, sizing_mode="stretch_width", **options
        )

    @property
    def stale(self) -> bool:
        return bool(self._column.tags)

    @stale.setter
    def stale(self, waiting: bool) -> None:
        self._column.tags = ["waiting"] * waiting

    def __panel__(self) -> pn.Column:
        return self._column


class Text(Markup):
    """Plain text, never read as markup, which takes no room while it is empty."""

    def html(self, obj: Any) -> str:
        return f'<p role="status">{escape(str(obj))}</p>' if obj else ""


def note(words: Any = "", kind: str = "muted") -> Text:
    """Text, or a reference to text, as a "muted" remark, an "error", a "title" or a "heading"."""
    sheet = f"p {{ margin: 4px 6px; overflow-wrap: anywhere; {_NOTES[kind]} }}"
    return Text(words, **stretched({"margin": 0, "stylesheets": [sheet]}))
