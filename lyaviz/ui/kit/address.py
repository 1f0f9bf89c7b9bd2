"""Keep an app's settings in the page's URL, so that a link restores them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import panel as pn
import param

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


def restore(state: Any, names: Sequence[str], query: Mapping[str, str]) -> None:
    """Apply, in order, each of `names` that is given. `state.message` tells of a bad one."""
    for name in (name for name in names if name in query):
        try:
            setattr(state, name, _parsed(state.param[name], query[name]))
        except ValueError:
            state.message = f"The link's {name} = {query[name]:.40} is not valid, and was ignored."


def _parsed(parameter: param.Parameter, text: str) -> Any:
    if isinstance(parameter, param.ListSelector | param.List):
        items = [] if text == "none" else text.split(",")
        if isinstance(parameter, param.ListSelector):
            return items
        return [tuple(map(float, item.split("-"))) for item in items]
    if isinstance(parameter, param.Boolean):
        return bool(["false", "true"].index(text.lower()))
    if isinstance(parameter, param.Integer):
        return int(text)
    return float(text) if isinstance(parameter, param.Number) else text


def _written(value: Any) -> str:
    if isinstance(value, list):
        items = (item if isinstance(item, str) else "-".join(map(str, item)) for item in value)
        return ",".join(items) or "none"
    return str(value)


def query_of(state: Any, names: Sequence[str]) -> str:
    values = {name: getattr(state, name) for name in names}
    return urlencode({name: _written(value) for name, value in values.items() if value is not None})


def requested() -> dict[str, str]:
    """The query in this visit's URL."""
    return {
        name: given[-1].decode(errors="replace") for name, given in pn.state.session_args.items()
    }


def writer(state: Any, names: Callable[[], Sequence[str]]) -> pn.widgets.TextInput:
    """A hidden widget that rewrites the URL whenever the state's `changed` event fires."""
    carrier = pn.widgets.TextInput(visible=False)
    carrier.jscallback(value=_WRITE)

    def write(_: Any) -> None:
        carrier.value = query_of(state, names())

    state.param.watch(write, "changed", precedence=3)
    return carrier


def follow(state: Any, names: Sequence[str]) -> pn.widgets.TextInput:
    """Restore `names` from the URL, and return their `writer`, to be placed in the page."""
    restore(state, names, requested())
    return writer(state, lambda: names)
