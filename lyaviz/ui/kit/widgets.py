"""Controls that the apps share. A parameter's `doc` is the help on its control's label."""

import base64
import json
import re
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
import panel as pn
import param
from bokeh.models import CustomJSTickFormatter

from lyaviz._utils.checks import Refused
from lyaviz.ui.kit.hooks import Prompt, Scripted
from lyaviz.ui.kit.layout import static, stretched

_DOWNLOAD = """
const [name, content] = JSON.parse(cb_obj.value)
const bytes = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))
const link = Object.assign(document.createElement("a"), {download: name})
link.href = URL.createObjectURL(new Blob([bytes]))
link.click()
setTimeout(() => URL.revokeObjectURL(link.href), 60_000)
"""


class FloatSlider(Prompt, pn.widgets.FloatSlider):  # type: ignore[misc]
    pass


class IntSlider(Prompt, pn.widgets.IntSlider):  # type: ignore[misc]
    pass


def helped(sentence: str | None, **options: Any) -> dict[str, Any]:
    """A widget's options, with help that shows when its label is hovered or it has the keyboard."""
    words = re.sub(
        r'["\\<]', lambda mark: f"\\{ord(mark[0]):06x}", " ".join((sentence or "").split())
    )
    sheets = [f':host::after {{ content: "{words}"; }}', static("help.css")] if words else []
    return stretched(options | {"stylesheets": [*sheets, *options.get("stylesheets", ())]})


def _tie(
    widget: Any, parameter: param.Parameter, shown: Callable[[Any], Any], read: Callable[[Any], Any]
) -> Any:
    """Make `widget` show the parameter, and set it to what `read` makes of the visitor's value."""
    owner, name = parameter.owner, str(parameter.name)
    being_taken: list[Any] = []

    def show(*_: Any) -> None:
        # An echo of the visitor's own value would reach them after they have dragged on.
        if getattr(owner, name) not in being_taken:
            widget.value = shown(getattr(owner, name))

    def take(event: Any) -> None:
        if event.new != shown(getattr(owner, name)):
            being_taken.append(read(event.new))
            try:
                setattr(owner, name, being_taken[-1])
            finally:
                being_taken.pop()

    show()
    widget.param.watch(take, "value")
    owner.param.watch(show, name)
    return widget


def slider(parameter: Any, **options: Any) -> Any:
    """A slider that updates a number while it is dragged."""
    start, end = parameter.get_soft_bounds()
    frame = {"label": parameter.label, "start": start, "end": end, "step": parameter.step or 1}
    if isinstance(parameter, param.Integer):
        return _tie(IntSlider(**helped(parameter.doc, **frame | options)), parameter, int, int)
    # The browser adds steps in floating point, and would come back to 6 as 6.000000000000001.
    widget = FloatSlider(**helped(parameter.doc, **frame | options))
    return _tie(widget, parameter, float, lambda value: round(float(value), 9))


def ladder_slider(parameter: param.Parameter, rungs: Sequence[float]) -> FloatSlider:
    """A slider that steps through `rungs`, for a number that spans decades.

    Its own value is a position on the ladder, which is fractional if the number is set in code.
    """
    between = "const low = Math.min(Math.floor(tick), rungs.length - 2), [a, b] = rungs.slice(low)"
    shown = CustomJSTickFormatter(
        args={"rungs": list(rungs)},
        code=f"{between}\nreturn `${{+(a + (tick - low) * (b - a)).toFixed(3)}}`",
    )
    options = {"label": parameter.label, "end": len(rungs) - 1, "step": 1, "format": shown}
    return _tie(
        FloatSlider(**helped(parameter.doc, **options)),
        parameter,
        lambda value: float(np.interp(value, rungs, range(len(rungs)))),
        lambda place: float(rungs[round(place)]),
    )


def menu(parameter: Any) -> pn.widgets.Select:
    """A selector's labels, for one whose values the browser cannot hold, such as None."""
    values = parameter.names
    widget = pn.widgets.Select(options=list(values), **helped(parameter.doc))
    labels = {value: label for label, value in values.items()}
    return _tie(widget, parameter, labels.__getitem__, values.__getitem__)


def parse_number(text: str, name: str) -> float:
    """A number as people type it, with a point or a comma."""
    if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)", typed := text.strip().replace("−", "-")):
        raise Refused(f"{name} must be a number, not {text!r:.40}")
    return float(typed.replace(",", "."))


def typed_box(
    parameter: param.Parameter,
    shown: Callable[[Any], str],
    read: Callable[[str], Any],
    complain: Callable[[str], None],
    **options: Any,
) -> pn.widgets.TextInput:
    """A box to type a value in. What `read` refuses is told to `complain`, and changes nothing."""
    owner, name = parameter.owner, str(parameter.name)
    box = pn.widgets.TextInput(**helped(parameter.doc, **{"label": parameter.label} | options))

    def checked(text: str) -> Any:
        try:
            value, problem = read(text), ""
        except Refused as refusal:
            value, problem = getattr(owner, name), f"{refusal}."
        complain(problem)
        return value

    def show_value_in_use() -> None:
        text = shown(getattr(owner, name))
        box.param.update(value=text, value_input=text)

    _tie(box, parameter, shown, checked)
    # Panel would send the visitor's own text back after a change that is made while it arrives.
    box.param.watch(lambda _: pn.state.execute(show_value_in_use, schedule=True), "value")
    owner.param.watch(lambda _: complain(""), name)
    return box


def number_box(parameter: Any, complain: Callable[[str], None], **options: Any) -> Any:
    """A `typed_box` for a number within the parameter's bounds. Left empty, it gives None."""
    whole = isinstance(parameter, param.Integer)

    def read(text: str) -> float | None:
        if not text.strip() and parameter.allow_None:
            return None
        value, (low, high) = parse_number(text, parameter.label), parameter.bounds
        if not low <= value <= high or (whole and not text.strip().isdigit()):
            kind = "a whole number " * whole
            raise Refused(
                f"{parameter.label} must be {kind}from {low:g} to {high:g}, not {text:.40}"
            )
        return int(value) if whole else value

    def shown(value: float | None) -> str:
        return "" if value is None else f"{value:.10g}"

    return typed_box(parameter, shown, read, complain, **options)


def button(label: str, action: Callable[[], Any], sentence: str | None = "", **options: Any) -> Any:
    return pn.widgets.Button(
        label=label, on_click=lambda _: action(), **helped(sentence, **options)
    )


def control(kind: Any, parameter: param.Parameter, **options: Any) -> Any:
    """Any kind of Panel widget, tied to a parameter."""
    if "description" in kind.param:
        options["description"] = None
    return kind.from_param(parameter, **helped(parameter.doc, **options))


class Carrier(Scripted, pn.widgets.TextInput):
    """A hidden widget that hands each new value to `script`, in the browser."""

    def __init__(self, script: str) -> None:
        super().__init__(scripts={"value": script}, visible=False)


def downloads() -> tuple[pn.widgets.TextInput, Callable[[str, bytes], None]]:
    """(a hidden widget for the page, a function that makes the browser save bytes under a name)."""
    carrier, numbers = Carrier(_DOWNLOAD), count()

    def send(name: str, content: bytes) -> None:
        carrier.value = json.dumps([name, base64.b64encode(content).decode(), next(numbers)])

    return carrier, send
