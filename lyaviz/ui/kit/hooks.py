"""Every use of a private part of Panel or Bokeh. No other file may name one.

None of these has a public route. tests/ui/test_hooks.py has a test for each, which names what a
new release has moved.
"""

import asyncio
import time
from functools import cache
from typing import Any, ClassVar

import panel as pn
from bokeh.core.has_props import HasProps
from bokeh.core.property.descriptors import PropertyDescriptor
from bokeh.models import CustomJS, Div
from panel.io.resources import get_dist_path, get_env
from panel.pane.base import ModelPane, Pane
from tornado.websocket import WebSocketHandler

_FRAME_MS = 30
_TURNS_TO_REPLY = 20  # of the event loop

PAGE_SCRIPT = """
// Bokeh rewrites each axis's style sheet, unchanged, on every paint. The browser then restyles
// the plot each time, which takes longer than drawing it.
const inline = Bokeh.require("core/dom").InlineStyleSheet.prototype, write = inline._update
inline._update = function (css) {
  if (css !== this.el.textContent) write.call(this, css)
}

// Each glyph has an empty element, which follows its outline in case something is attached to it.
Bokeh.require("models/renderers/glyph_renderer").GlyphRendererView.prototype.update_position =
  () => {}

// Bokeh asks the browser for a CSS variable each time that it uses a colour or a font, and each
// question restyles the page. They change only with the theme and the window's size.
const visuals = Bokeh.require("core/visuals/visual").VisualProperties.prototype
const ask = visuals._get_css_value
let answers = new WeakMap()
visuals._get_css_value = function (name) {
  if (!this.obj.el.isConnected) return ask.call(this, name)
  if (!answers.has(this)) answers.set(this, {})
  return answers.get(this)[name] ??= ask.call(this, name)
}
addEventListener("resize", repaintPlots)

function repaintPlots() {
  answers = new WeakMap()
  for (const view of Bokeh.index.all_views()) view.request_repaint?.()
}
"""

# Panel 1.9's components call this by the name that it got in Bokeh 3.9.
COMPONENT_SCRIPT = """
Bokeh.require("core/view").View.prototype.children_views ??= function () {
  return [...this.children()]
}
"""

# Changing a style through Bokeh would lay out and repaint every plot, so this goes to the element.
FADE = """
if (!cb_obj.element?.isConnected) cb_obj.element = Bokeh.index.find_one(cb_obj)?.el
const {element} = cb_obj, waiting = cb_obj.tags.length > 0
element?.setAttribute("aria-busy", waiting)
clearTimeout(cb_obj.dimming)  // Most answers come too soon to need it, and it slows their painting.
if (element && waiting) cb_obj.dimming = setTimeout(() => element.style.opacity = 0.35, 250)
else if (element) element.style.opacity = ""
"""

# In a notebook Panel sends the kernel's own changes back to it. That doubles the traffic, and two
# views of one slider then hand each other old values for ever.
_NO_ECHO = """
for (const root of cb_obj.document.roots().filter((root) => root.type.endsWith("CommManager"))) {
  const report = Object.getPrototypeOf(root)._document_changed
  root._document_changed = (event) => event.sync === false || report.call(root, event)
}
"""


class Prompt:
    """Makes a widget answer the first change at once, and those that follow it once a frame.

    Panel waits 50 ms before it answers any change, which is longer than a redraw takes.
    """

    _busy_until = 0.0

    def _delay_ms(self) -> int:
        return max(0, round(1000 * (self._busy_until - time.monotonic())))

    _debounce: Any = property(_delay_ms)

    async def _change_coroutine(self, *args: Any, **options: Any) -> None:
        # Let Bokeh finish acknowledging it: Panel waits 10 ms if it finds the socket in use.
        for _ in range(_TURNS_TO_REPLY):
            await asyncio.sleep(0)
        await super()._change_coroutine(*args, **options)  # type: ignore[misc]

    def _process_events(self, events: dict[str, Any]) -> None:
        start = time.monotonic()
        super()._process_events(events)  # type: ignore[misc]
        if "value" in events:
            now = time.monotonic()
            self._busy_until = now + max(_FRAME_MS / 1000 - (now - start), (now - start) / 2)


class Scripted:
    """Runs JavaScript when a property changes. `scripts` holds the code, by the property's name.

    After one use of `jscallback`, Panel searches the whole page for more at every change of layout.
    """

    def __init__(self, *objects: Any, scripts: dict[str, str], **options: Any) -> None:
        super().__init__(*objects, **options)
        self.scripts = scripts

    def _get_model(self, *args: Any, **options: Any) -> Any:
        model = super()._get_model(*args, **options)  # type: ignore[misc]
        for name, code in self.scripts.items():
            model.js_on_change(name, CustomJS(code=code))
        return model


class Markup(ModelPane):
    """Trusted HTML. Panel's own HTML pane lays out and repaints the whole page at every change."""

    priority: ClassVar[Any] = False  # pn.panel() never picks this pane by itself.
    _bokeh_model: ClassVar[Any] = Div
    _rename: ClassVar[Any] = {"object": "text"}
    _updates: ClassVar[bool] = True

    @classmethod
    def applies(cls, obj: Any) -> bool:
        return True

    def html(self, obj: Any) -> str:
        return obj or ""

    def _transform_object(self, obj: Any) -> dict[str, Any]:
        return {"object": self.html(obj)}

    def _get_properties(self, doc: Any) -> dict[str, Any]:
        properties = super()._get_properties(doc)
        # Of the sheets, only ours: Panel's are links, which a page must wait for.
        sheets = [".bk-clearfix { display: block !important; }", *self.stylesheets]
        return {**properties, "disable_math": True, "stylesheets": sheets}


class FigurePane(Pane):
    """A pane that keeps a figure of its own in each place where it is shown.

    `pn.pane.Bokeh` holds one model, which can be in only one document. A subclass gives
    `new_figure`, whose result has a Bokeh `.model` and `.plots`, and `redraw`.
    """

    priority: ClassVar[Any] = False
    _updates: ClassVar[bool] = True
    _rename: ClassVar[Any] = {"on_tap": None, "zoom": None}  # No Bokeh model has these.

    def __init__(self, object: Any = None, **params: Any) -> None:
        super().__init__(object, **params)
        self.figures: dict[str, Any] = {}

    @classmethod
    def applies(cls, obj: Any) -> bool:
        return True

    def new_figure(self) -> Any:
        raise NotImplementedError

    def redraw(self, figure: Any) -> None:
        raise NotImplementedError

    def _get_model(self, doc: Any, root: Any = None, parent: Any = None, comm: Any = None) -> Any:
        figure = self.new_figure()
        figure.model.update(**self._get_properties(doc))
        self.redraw(figure)
        if comm:
            keep_in_order(comm)
        if comm and figure.plots:  # A plot's width is first set as it appears.
            figure.plots[0].model.js_on_change("inner_width", CustomJS(code=_NO_ECHO))
        ref = (root or figure.model).ref["id"]
        self.figures[ref], self._models[ref] = figure, (figure.model, parent)
        return figure.model

    def _update(self, ref: str, model: Any) -> None:
        self.redraw(self.figures[ref])

    def _cleanup(self, root: Any = None) -> None:
        super()._cleanup(root)
        self.figures.pop(root.ref["id"], None)


class _Outbox:
    """Stands for a notebook output's connection until the browser has drawn that output."""

    def __init__(self) -> None:
        self.messages: list[tuple[tuple[Any, ...], dict[str, Any]]] = []

    def send(self, *args: Any, **options: Any) -> None:
        self.messages.append((args, options))

    def close(self) -> None:
        self.messages.clear()


def keep_in_order(comm: Any) -> None:
    """Queue the changes that "Run All" makes before an output is drawn, and send them in order.

    Panel retries each on a timer of its own, so a later change can arrive before an earlier one.
    """
    if comm._comm is not None:
        return
    outbox, connect = _Outbox(), comm.init

    def connect_and_flush() -> None:
        connect()
        while outbox.messages:
            args, options = outbox.messages.pop(0)
            comm._comm.send(*args, **options)

    comm._comm, comm.init = outbox, connect_and_flush


@cache
def remember_defaults() -> None:
    """Make Bokeh work out each plain default once. Doing so at every reading of a property takes
    half the time of opening a page. A model with a theme still goes the long way."""
    work_out, known = PropertyDescriptor._get_default, dict[Any, Any]()

    def default(descriptor: Any, model: Any) -> Any:
        if model.themed_values():
            return work_out(descriptor, model)
        if (key := (type(model), descriptor.name)) in known:
            return known[key]
        value = work_out(descriptor, model)
        plain = isinstance(value, str | int | float | None)
        if plain and not descriptor.has_unstable_default(model):
            known[key] = value
        return value

    HasProps.themed_values = lambda model: vars(model).get("__themed_values__")
    overridden: Any = cache(HasProps._overridden_defaults.__func__)
    HasProps._overridden_defaults = classmethod(overridden)
    PropertyDescriptor._get_default = default


def page_template(source: str, variables: dict[str, Any]) -> Any:
    """A Jinja template that can extend Panel's own page."""
    return get_env().from_string(source, variables)


def stay_offline() -> None:
    """Panel sets `dist_url` as it writes the HTML. A session that a slow or reconnecting browser
    opens skips that step, and would fetch its style sheets from the internet."""
    if (doc := pn.state.curdoc) and doc.session_context:
        doc.template_variables.setdefault("dist_url", get_dist_path())


def keep_early_changes() -> None:
    """Panel drops the changes that are made before a page reports that it is drawn, although the
    browser may have fetched the document already."""
    if (doc := pn.state.curdoc) and doc.session_context:
        pn.state._connected[doc] = True


def send_at_once() -> None:
    """An update is dozens of small frames. By default the system holds the later ones back until
    the browser acknowledges the first, which can take 40 ms."""
    doc: Any = pn.state.curdoc
    for connection in doc.session_context.session._subscribed_connections:
        if isinstance(connection._socket, WebSocketHandler) and connection._socket.ws_connection:
            connection._socket.set_nodelay(True)
