"""The page around an app: links between the apps, and light and dark themes. It needs no network.

Templates do not render in notebooks, so only the entry points in apps/ use this.
"""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import panel as pn
from panel.io.resources import get_dist_path, get_env

APPS = {"explorer": "Explorer", "unfolding": "Unfolding", "lessons": "Lessons"}


def static(name: str) -> str:
    return (files("lyaviz.ui.kit") / "static" / name).read_text(encoding="utf-8")


@cache
def template() -> jinja2.Template:
    """Extends Bokeh's page. Its variables are `apps`, `current`, `tagline` and inline `scripts`."""
    sheets = {"page_css": static("page.css"), "widget_css": static("widgets.css")}
    return get_env().from_string(static("page.html"), sheets)


def page(app: str, view: Any, tagline: str = "") -> pn.Template:
    """`view` as the whole page of one of `APPS`: `page("lessons", Lessons()).servable()`.

    The theme is the visitor's system's until they switch it, or the URL says `theme=dark`.
    Style anything of your own with the --lv-* variables of static/page.css.
    """
    if (doc := pn.state.curdoc) and doc.session_context:
        # Panel sets this as it writes the HTML. A session that a slow or reconnecting browser
        # opens skips that step, and would fetch its style sheets from the internet.
        doc.template_variables.setdefault("dist_url", get_dist_path())
    shell = pn.Template(template(), items={"view": view})
    for name, value in {"apps": APPS, "current": app, "tagline": tagline}.items():
        shell.add_variable(name, value)
    return shell
