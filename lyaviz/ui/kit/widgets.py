"""Controls and containers that the apps share. A parameter's `doc` is its control's help."""

import time
from collections.abc import Callable, Sequence
from html import escape
from typing import Any, ClassVar

import numpy as np
import panel as pn
import param
from bokeh.models import CustomJSTickFormatter, Div
from panel.pane.base import ModelPane

_FRAME_MS = 30


class _Prompt:
    """Answer the first change at once, and gather those that follow it into one a frame.

    Panel waits 50 ms before it answers any change, which is longer than a redraw takes.
    """

    _busy_until = 0.0

    def _delay_ms(self) -> int:
        return max(0, round(1000 * (self._busy_until - time.monotonic())))

    _debounce: Any = property(_delay_ms)

    def _process_events(self, events: dict[str, Any]) -> None:
        start = time.monotonic()
        super()._process_events(events)  # type: ignore[misc]
        if "value" in events:
            now = time.monotonic()
            self._busy_until = now + max(_FRAME_MS / 1000 - (now - start), (now - start) / 2)


class FloatSlider(_Prompt, pn.widgets.FloatSlider):  # type: ignore[misc]
    pass


class IntSlider(_Prompt, pn.widgets.IntSlider):  # type: ignore[misc]
    pass


def slider(parameter: param.Parameter, **options: Any) -> pn.Row:
    """A slider that updates a number while it is dragged, with its help beside it."""
    kind = IntSlider if isinstance(parameter, param.Integer) else FloatSlider
    return explained(kind.from_param(parameter, **stretched(options)), parameter.doc)


def ladder_slider(parameter: param.Parameter, rungs: Sequence[float]) -> pn.Row:
    """A slider that steps through `rungs`, for a number that spans decades.

    Its own value is a position on the ladder, which is fractional if the number is set in code.
    """
    owner, name, places = parameter.owner, str(parameter.name), range(len(rungs))
    between = "const low = Math.min(Math.floor(tick), rungs.length - 2), [a, b] = rungs.slice(low)"
    shown = CustomJSTickFormatter(
        args={"rungs": list(rungs)},
        code=f"{between}\nreturn `${{+(a + (tick - low) * (b - a)).toFixed(3)}}`",
    )
    options = {"label": parameter.label, "end": len(rungs) - 1, "step": 1, "format": shown}
    widget = FloatSlider(**stretched(options))

    def place() -> float:
        return float(np.interp(getattr(owner, name), rungs, places))

    def from_widget(event: Any) -> None:
        if event.new != place():
            setattr(owner, name, float(rungs[round(event.new)]))

    widget.value = place()
    widget.param.watch(from_widget, "value")
    owner.param.watch(lambda _: setattr(widget, "value", place()), name)
    return explained(widget, parameter.doc)


def button(label: str, action: Callable[[], Any], **options: Any) -> pn.widgets.Button:
    return pn.widgets.Button(label=label, on_click=lambda _: action(), **stretched(options))


def control(kind: Any, parameter: param.Parameter, **options: Any) -> pn.Row:
    """Any kind of Panel widget, tied to a parameter, with its help beside it."""
    if "description" in kind.param:
        options["description"] = None
    return explained(kind.from_param(parameter, **stretched(options)), parameter.doc)


def explained(widget: Any, sentence: str | None) -> pn.Row:
    """`widget` with a mark that shows a sentence of help on hover or keyboard focus."""
    words = escape(" ".join((sentence or "").split()))
    mark = Markup(
        f'<span class="help" tabindex="0" role="note" aria-label="{words}">?</span>'
        f'<span class="tip" aria-hidden="true">{words}</span>',
        margin=0,
        width=18,
        align="end",
        stylesheets=[_HELP],
    )
    return pn.Row(widget, mark, **stretched({"styles": {"position": "relative"}, "margin": 0}))


def stretched(options: dict[str, Any]) -> dict[str, Any]:
    return {"sizing_mode": "stretch_width", "margin": (4, 6), **options}


def card(*objects: Any, title: str = "", basis: int | None = 320, grow: float = 1) -> pn.Column:
    """A framed column for `flow`: `basis` pixels wide, plus a share `grow` of the rest."""
    heading = [note(title, "heading")] if title else []
    styles = {**CARD, "flex": f"{grow} 1 {basis}px" if basis else "none"}
    return pn.Column(*heading, *objects, styles=styles, sizing_mode="stretch_width")


def flow(*objects: Any, basis: int | Sequence[int] | None = None, gap: int = 10) -> pn.Row:
    """Objects side by side, wrapping on a narrow screen. `basis` is their least width."""
    widths = [basis] * len(objects) if isinstance(basis, int) else basis or ()
    for each, width in zip(objects, widths, strict=False):
        each.styles = {**each.styles, "flex": f"{width} 1 {width}px", "min-width": "0"}
    styles = {"flex-wrap": "wrap", "gap": f"{gap}px", "min-width": "0"}
    return pn.Row(*objects, styles=styles, sizing_mode="stretch_width")


class Markup(ModelPane):
    """Trusted HTML. Panel's own HTML pane lays out and repaints the whole page at every change."""

    priority: ClassVar[Any] = False  # pn.panel() never picks this pane by itself.
    _bokeh_model: ClassVar[Any] = Div
    _rename: ClassVar[Any] = {"object": "text"}
    _updates: ClassVar[bool] = True

    @classmethod
    def applies(cls, obj: Any) -> bool:
        return True

    def _transform_object(self, obj: Any) -> dict[str, Any]:
        return {"object": obj or ""}

    def _get_properties(self, doc: Any) -> dict[str, Any]:
        properties = super()._get_properties(doc)
        # Of the sheets, only ours: Panel's are links, which a page must wait for.
        sheets = [".bk-clearfix { display: block !important; }", *self.stylesheets]
        return {**properties, "disable_math": True, "stylesheets": sheets}


class Note(Markup):
    """Plain text, never read as markup, which takes no room while it is empty."""

    def _transform_object(self, obj: Any) -> dict[str, Any]:
        return super()._transform_object(obj and f'<p role="status">{escape(str(obj))}</p>')


def note(words: Any = "", kind: str = "muted") -> Note:
    """Text, or a reference to text, as a "muted" remark, an "error", a "title" or a "heading"."""
    sheet = f"p {{ margin: 4px 6px; overflow-wrap: anywhere; {_NOTES[kind]} }}"
    return Note(words, stylesheets=[sheet], **stretched({"margin": 0}))


_NOTES = {
    "muted": "color: var(--lv-muted, inherit);",
    "title": "font-weight: 600;",
    "error": "padding: 6px 10px; border-left: 3px solid #D55E00; background: #D55E001f;",
    "heading": "color: var(--lv-muted, inherit); font-size: 11px; font-weight: 700;"
    "letter-spacing: .06em; text-transform: uppercase; margin-bottom: 0;",
}
CARD = {
    "background": "var(--lv-card, transparent)",
    "border": "1px solid var(--lv-border, #8884)",
    "border-radius": "10px",
    "padding": "8px",
    "min-width": "0",
    "align-self": "stretch",
}
CELL = {"flex": "1 1 170px", "min-width": "0", "align-self": "end"}  # a small chart in a `flow`
_HELP = """
:host { position: static !important; }
.help { display: block; width: 16px; height: 16px; margin-bottom: 9px; border-radius: 8px;
  font: 600 11px/16px sans-serif; text-align: center; cursor: help; background: #8883; }
.tip { display: none; position: absolute; z-index: 20; left: 0; right: 0; top: 100%;
  padding: 6px 9px; border-radius: 6px; background: #232a36; color: #fff; pointer-events: none; }
.help:hover + .tip, .help:focus + .tip { display: block; }
"""
