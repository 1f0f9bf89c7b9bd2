"""Serve every app from one process."""

import errno
import gc
import os
import socket
from collections.abc import Sequence
from functools import cache, partial
from importlib import import_module
from typing import Any

import panel as pn
from bokeh.settings import settings
from tornado.web import RedirectHandler

from lyaviz._utils.checks import Refused
from lyaviz.ui.kit import hooks
from lyaviz.ui.kit.address import requested
from lyaviz.ui.kit.page import APPS, page

_LOOPBACK = ("localhost", "127.0.0.1")


def app(home: str, data: Any = None, weights: Any = None) -> pn.Template:
    """One visitor's page: `home`, or the app that its URL names, so that any one reaches all."""
    tune()
    name = requested().get("app")
    name = name if name in APPS else home
    module = import_module(f"lyaviz.ui.{name}.dashboard")  # only when first visited
    view = partial(module.view, data, weights=weights) if name == "explorer" else module.view
    return page(name, view, module.TAGLINE)


@cache
def tune() -> None:
    """Set this process up as a server. A notebook's is left as it is."""
    # One thread answers the sliders and another computes the panels: more would only compete.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # A page is tens of thousands of objects, and none of them garbage.
    settings.perform_document_validation.set_value(False)
    hooks.remember_defaults()


def origins(address: str, port: int, more: Sequence[str] = ()) -> list[str]:
    """The pages that may open a websocket, which keeps other sites' pages from doing so."""
    hosts = [*_LOOPBACK, *more]
    if address not in _LOOPBACK:
        hosts += [address, socket.gethostname(), f"{socket.gethostname()}.local"]
    return [host if ":" in host else f"{host}:{port}" for host in hosts] + list(more)


def serve(
    data: Any, weights: Any, address: str, port: int, more_origins: Sequence[str], show: bool
) -> None:
    """Serve until interrupted. Every visitor's explorer opens on `data`, with `weights`."""
    if not 0 < port < 2**16:
        raise Refused(f"the port must lie between 1 and 65535, not {port}")
    apps: dict[str, Any] = {name: lambda name=name: app(name, data, weights) for name in APPS}
    try:
        server = pn.serve(
            apps,
            port=port,
            address=address,
            websocket_origin=origins(address, port, more_origins),
            extra_patterns=[("/", RedirectHandler, {"url": "explorer", "permanent": False})],
            start=False,
            show=False,
            verbose=False,
        )
    except OSError as error:
        advice = ": choose another with --port" * (error.errno == errno.EADDRINUSE)
        raise Refused(f"cannot listen on {address}:{port} ({error.strerror}){advice}") from None
    host = socket.gethostname() if address == "0.0.0.0" else address
    print(f"lyaviz is at http://{host}:{port}/explorer (Ctrl+C stops it)", flush=True)
    server.start()
    if show:
        server.io_loop.add_callback(server.show, "/explorer")
    server.io_loop.start()
