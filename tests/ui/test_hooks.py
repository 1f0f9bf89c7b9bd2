"""One test for each private part of Panel or Bokeh that lyaviz/ui/kit/hooks.py relies on.

If one fails after an upgrade, its message says what has moved.
"""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import bokeh
import panel as pn
import pytest
from bokeh.document import Document
from bokeh.models import Column, Div
from bokeh.server.connection import ServerConnection
from bokeh.server.session import ServerSession
from panel.io import document, notebook, resources
from panel.reactive import Syncable
from pyviz_comms import JupyterComm

import lyaviz
from lyaviz.plot.chart import Chart, line
from lyaviz.ui import ChartPane
from lyaviz.ui.kit import hooks

BOKEH_JS = Path(bokeh.__file__).parent / "server" / "static" / "js" / "bokeh.js"
PANEL_JS = Path(pn.__file__).parent / "dist" / "panel.min.js"


@pytest.mark.parametrize(
    ("owner", "words"),
    [
        (Syncable, "self._debounce"),
        (Syncable, "self._process_events("),
        (Syncable, "async def _change_coroutine("),
        (notebook.push, "comm._comm"),
        (JupyterComm.init, "self._comm = "),
        (resources, "def get_env("),
        (resources, "def get_dist_path("),
        (resources, "dist_url"),
        (document, "state._connected"),
        (ServerSession, "self._subscribed_connections"),
        (ServerConnection, "self._socket = "),
    ],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_python_still_has(owner, words):
    assert words in inspect.getsource(owner), f"{owner.__name__} no longer has {words}"


@pytest.mark.parametrize(
    ("script", "pattern"),
    [
        (BOKEH_JS, r"class InlineStyleSheet(?s:.){,900}_update\(css\)"),
        (BOKEH_JS, r"class VisualProperties(?s:.){,2500}_get_css_value\(name\)"),
        (BOKEH_JS, r"exports.GlyphRendererView = "),
        (BOKEH_JS, r"this.update_position\(\);"),
        (BOKEH_JS, r"\*all_views\(\)"),
        (BOKEH_JS, r"find_one\(model\)"),
        (BOKEH_JS, r"request_repaint\(\) \{"),
        (PANEL_JS, r"_document_changed\("),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_javascript_still_has(script, pattern):
    assert re.search(pattern, script.read_text("utf-8")), f"{script.name} no longer has {pattern}"


def test_remembered_defaults_are_those_that_bokeh_works_out():
    script = """
from bokeh import models
from bokeh.document import Document
from bokeh.themes import Theme
from lyaviz.ui.kit import hooks

def plain():
    made = (kind() for kind in (models.Plot, models.LinearAxis, models.Grid, models.Line))
    values = (model.properties_with_values(include_undefined=True) for model in made)
    return [{k: v for k, v in each.items() if isinstance(v, str | float | int)} for each in values]

before = plain()
hooks.remember_defaults()
assert plain() == plain() == before
assert models.Plot().renderers is not models.Plot().renderers
Document(theme=Theme(json={"attrs": {"Plot": {"height": 7}}})).add_root(themed := models.Plot())
assert (themed.height, models.Plot().height) == (7, 600)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_markup_is_a_plain_div_that_is_updated_in_place():
    pane = hooks.Markup("<b>a</b>")
    model = pane.get_root(Document()).select_one({"type": Div})
    pane.object = "<b>b</b>"
    assert model.text == "<b>b</b>", "ModelPane no longer goes through _transform_object"
    assert all(isinstance(sheet, str) for sheet in model.stylesheets), "_get_properties has moved"


def test_a_figure_pane_is_drawn_updated_and_released_by_panel():
    pane = ChartPane(Chart({"a": line([0, 1], [0, 1])}))
    layout = pn.Column(pane)
    root = layout.get_root(Document())
    assert isinstance(root.children[0], Column), "Panel no longer calls _get_model"
    pane.object = Chart({"a": line([0, 1], [5, 6])})
    (figure,) = pane.figures.values()
    assert figure.plots[0].renderers["a"].data_source.data["y"][0] == 5, "_update has moved"
    layout.clear()
    assert not pane.figures, "Panel no longer calls _cleanup"


def test_early_messages_reach_a_notebook_in_order(monkeypatch):
    sent = []

    class Connection:
        def __init__(self, **options):
            self.send = lambda data, **_: sent.append(data)
            self.on_msg = lambda _: None

    monkeypatch.setattr("ipykernel.comm.Comm", Connection)
    hooks.keep_in_order(comm := JupyterComm())
    comm.send("first"), comm.send("second")
    assert sent == []
    comm.init()
    comm.send("third")
    assert sent == ["first", "second", "third"], "JupyterComm no longer sends through _comm"


def test_no_other_file_reaches_into_panel_or_bokeh():
    private = r"_get_model|_process_event|_cleanup|_transfer|\._models\b"
    private += r"|panel\.io\.res|Bokeh\.(index|require)"
    package = Path(lyaviz.__file__).parent
    files = [path for kind in ("py", "js", "html") for path in package.rglob(f"*.{kind}")]
    assert [path.name for path in files if re.search(private, path.read_text("utf-8"))] == [
        "hooks.py"
    ]
