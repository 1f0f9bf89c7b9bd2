"""The page around an app: links between the apps, light and dark themes, and a notice if the
server is lost. It needs no network.

Templates do not render in notebooks, so only `lyaviz.ui.server` uses this.
"""

from functools import cache
from typing import Any

import panel as pn

from lyaviz.ui.kit import hooks
from lyaviz.ui.kit.layout import static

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


def page(app: str, view: Any, tagline: str = "") -> pn.Template:
    """`view` as the whole page of one of `APPS`.

    The theme is the visitor's system's until they switch it, or the URL says `theme=dark`.
    Style anything of your own with the --lv-* variables of static/page.css.
    """
    hooks.stay_offline()
    shell = pn.Template(template(), items={"view": view})
    for name, value in {"apps": APPS, "current": app, "tagline": tagline}.items():
        shell.add_variable(name, value)
    return shell
