"""Keep an app's settings in the page's URL, so that a link or a reload restores them."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np
import panel as pn
import param

from lyaviz.ui.kit.widgets import Carrier

# Replacing the entry keeps a drag out of the back button's history, as Panel's own sync does not.
# It takes the browser a third of a frame, and so waits until the plots have been painted.
_WRITE = """
const write = () => {
  const query = new URLSearchParams(cb_obj.value), old = new URLSearchParams(location.search)
  const kept = ["app", "theme"].filter((name) => old.has(name)).map((name) => [name, old.get(name)])
  const text = `?${new URLSearchParams([...kept, ...query])}`
  history.replaceState(null, "", text.replaceAll("%2C", ",").replaceAll("%3A", ":"))
}
clearTimeout(cb_obj.pending)
cb_obj.pending = setTimeout(write, 60)
"""


def restore(state: Any, names: Sequence[str], query: Mapping[str, str]) -> list[str]:
    """Apply, in order, each of `names` that is given. Returns those that are not valid."""
    bad = []
    for name in (name for name in names if name in query):
        try:
            setattr(state, name, parsed(state.param[name], query[name]))
        except ValueError:
            bad.append(f"{name} = {query[name]:.40}")
    return bad


def complaint(bad: Sequence[str]) -> str:
    """What to tell the visitor of the settings that `restore` passed over."""
    if len(bad) > 1:
        return f"The link's {', '.join(bad[:-1])} and {bad[-1]} are not valid, and were ignored."
    return f"The link's {bad[0]} is not valid, and was ignored." if bad else ""


def parsed(parameter: param.Parameter, text: str) -> Any:
    if isinstance(parameter, param.ListSelector | param.List):
        items = [] if text == "none" else text.split(",")
        if items and all(re.fullmatch(r"\d+\.?\d*", item) for item in items):
            return [float(item) if "." in item else int(item) for item in items]
        ranges = all(re.fullmatch(r"[\d.]+-[\d.]+", item) for item in items)
        return [tuple(map(float, item.split("-"))) for item in items] if ranges else items
    if isinstance(parameter, param.Selector):
        return next((each for each in parameter.objects if str(each) == text), text)
    if isinstance(parameter, param.Boolean):
        return bool(["false", "true"].index(text.lower()))
    if isinstance(parameter, param.Integer):
        return int(text)
    return float(text) if isinstance(parameter, param.Number) else text


def _written(value: Any) -> str:
    if isinstance(value, list):
        items = ("-".join(map(str, item)) if np.ndim(item) else str(item) for item in value)
        return ",".join(items) or "none"
    return str(value)


def query_of(state: Any, names: Sequence[str]) -> dict[str, str]:
    values = {name: getattr(state, name) for name in names}
    return {name: _written(value) for name, value in values.items() if value not in (None, "")}


def requested() -> dict[str, str]:
    """The query in this visit's URL."""
    return {
        name: given[-1].decode(errors="replace") for name, given in pn.state.session_args.items()
    }


def writer(state: Any, names: Sequence[str], query: Callable[[], Mapping[str, str]]) -> Any:
    """A hidden widget that writes `query()` to the URL when any of `names` is set."""
    carrier = Carrier(_WRITE)
    state.param.watch(lambda *_: setattr(carrier, "value", urlencode(query())), names, precedence=3)
    return carrier
