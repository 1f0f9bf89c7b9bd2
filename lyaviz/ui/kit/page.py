"""The page around an app: links between the apps, light and dark themes, and a notice if the
server is lost. It needs no network.

Templates do not render in notebooks, so only `lyaviz.ui.server` uses this.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import panel as pn

from lyaviz.ui.kit import hooks
from lyaviz.ui.kit.background import attempt, reason
from lyaviz.ui.kit.layout import column, note, served, static
from lyaviz.ui.kit.turns import in_turn, take_turns

APPS = {
    "explorer": "Explorer",
    "tomography": "3D map",
    "unfolding": "Unfolding",
    "lessons": "Lessons",
}


@cache
def template() -> Any:
    """Extends Bokeh's page. Its variables are `apps`, `current`, `tagline` and inline `scripts`."""
    parts = {
        "page_css": static("page.css"),
        "widget_css": static("widgets.css"),
        "page_js": hooks.PAGE_SCRIPT + static("page.js"),
        "connection_js": static("connection.js"),
    }
    return hooks.page_template(static("page.html"), parts)


class _Page(pn.Template):
    def __repr__(self) -> str:
        """Panel asks for this as it builds a page, and its own describes every widget."""
        return "lyaviz's page"


def page(app: str, view: Callable[[], Any], tagline: str = "") -> pn.Template:
    """The page of one of `APPS`. It is sent empty, and `view` fills it as the browser starts up.

    The theme is the visitor's system's until they switch it, or the URL says `theme=dark`.
    Style anything of your own with the --lv-* variables of static/page.css.
    """
    hooks.stay_offline()
    pn.extension()  # This leaves out the scripts of widgets that no page uses.
    if served():
        pn.state.onload(hooks.send_at_once)
    holder = column()

    def fill() -> None:
        if isinstance(made := attempt(view), Exception):
            made = note(f"This page could not be opened: {reason(made)}.", "error")
        holder.append(made)

    take_turns()
    in_turn(fill)
    shell = _Page(template(), items={"view": holder})
    for name, value in {"apps": APPS, "current": app, "tagline": tagline}.items():
        shell.add_variable(name, value)
    return shell
