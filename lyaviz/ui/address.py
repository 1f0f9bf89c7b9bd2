"""Keep the settings in the page's URL, so that a link restores them. It never names a file."""

from typing import Any
from urllib.parse import urlencode

import panel as pn
import param

from lyaviz.ui.corrections import format_masks, parse_masks
from lyaviz.ui.state import SETTINGS, State

_IN_URL = [name for name in SETTINGS if name != "weights"]
# Replacing the entry keeps a drag out of the back button's history, as Panel's own sync does not.
_WRITE = """
clearTimeout(window.lyavizAddress)
window.lyavizAddress = setTimeout(() => {
  const query = new URLSearchParams(cb_obj.value)
  const theme = new URLSearchParams(location.search).get("theme")
  if (theme) query.set("theme", theme)
  history.replaceState(null, "", `?${query}`.replaceAll("%2C", ","))
}, 200)
"""


def restore(state: State, query: dict[str, str]) -> None:
    """Apply each setting that can be applied, and say which could not."""
    for name in (name for name in _IN_URL if name in query):
        try:
            setattr(state, name, _parsed(state.param[name], query[name]))
        except ValueError:
            if (name, query[name]) == ("source", "file"):
                state.message = "This link was made with an uploaded file: upload it again."
                return
            state.message = f"The link's {name} = {query[name]:.40} is not valid, and was ignored."


def _parsed(parameter: param.Parameter, text: str) -> Any:
    if isinstance(parameter, param.ListSelector):
        return text.split(",") if text != "none" else []
    if isinstance(parameter, param.List):
        return parse_masks(text)
    if isinstance(parameter, param.Boolean):
        return bool(["false", "true"].index(text.lower()))
    if isinstance(parameter, param.Integer):
        return int(text)
    return float(text) if isinstance(parameter, param.Number) else text


def query_of(state: State) -> str:
    values = {name: getattr(state, name) for name in _IN_URL}
    values["methods"] = ",".join(state.chosen) or "none"
    values["masks"] = format_masks(state.masks)
    # A setting with an effect is always written, since its default may depend on the others.
    always = {"source", "sightline", "methods", "unit", "log_tau", "panel"}
    always |= state.dataset.controls(state.scenario) | (
        {"pixel"} if state.panel == "influence" else set()
    )
    return urlencode({k: v for k, v in values.items() if k in always and v not in (None, "")})


def follow(state: State) -> pn.widgets.TextInput:
    """Restore the state from this visit's URL. The hidden widget returned keeps the URL current."""
    query = {
        name: values[-1].decode(errors="replace") for name, values in pn.state.session_args.items()
    }
    restore(state, query)
    carrier = pn.widgets.TextInput(visible=False)
    carrier.jscallback(value=_WRITE)
    state.param.watch(lambda _: setattr(carrier, "value", query_of(state)), "changed", precedence=3)
    return carrier
