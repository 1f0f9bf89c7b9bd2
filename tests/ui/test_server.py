import asyncio
import gc
import logging
import subprocess
import sys
import threading
import time
import weakref

import panel as pn
import pytest
from tornado.ioloop import IOLoop

from benchmarks.visitor import Visitor
from lyaviz.ui import server
from lyaviz.ui.explorer import links
from lyaviz.ui.explorer.controls import SNR_RUNGS


@pytest.fixture
def served(monkeypatch):
    """The explorer's URL on a server in this process, and every Explorer that is still alive."""
    alive, started = weakref.WeakSet(), []
    monkeypatch.setattr(server, "tune", lambda: None)
    monkeypatch.setattr(links, "restore", lambda state, query: alive.add(state))

    def run():
        asyncio.set_event_loop(asyncio.new_event_loop())
        quickly = {
            "check_unused_sessions_milliseconds": 50,
            "unused_session_lifetime_milliseconds": 50,
        }
        running = pn.serve(
            {"explorer": lambda: server.app("explorer")}, address="127.0.0.1",
            loop=IOLoop.current(), start=False, show=False, verbose=False, **quickly,
        )  # fmt: skip
        running.start()
        started.append(running)
        running.io_loop.start()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    while not started:
        assert thread.is_alive()
        time.sleep(0.01)
    gc.freeze()
    logging.disable()  # Pytest keeps log records, and a traceback in one would keep its visitor.
    yield f"http://127.0.0.1:{started[0].port}", alive
    logging.disable(logging.NOTSET)
    gc.unfreeze()
    started[0].io_loop.add_callback(started[0].stop)
    started[0].io_loop.add_callback(started[0].io_loop.stop)
    thread.join()
    pn.state._servers.clear()


def test_closed_visits_are_freed(served):
    url, alive = served

    async def visit(place):
        visitor = await Visitor().open(url, "explorer")
        visitor.move("S/N", place)
        await visitor.sent("log")
        assert any(state.snr == SNR_RUNGS[place] for state in list(alive))
        visitor.close()

    for place in range(10, 14):
        asyncio.run(visit(place))
    deadline = time.monotonic() + 20
    while alive and time.monotonic() < deadline:
        time.sleep(0.1)
        gc.collect()
    assert not alive


def test_only_this_computer_is_a_trusted_origin_by_default():
    assert server.origins("localhost", 5006) == ["localhost:5006", "127.0.0.1:5006"]
    room = server.origins("192.0.2.7", 80, ["class.example"])
    assert {"192.0.2.7:80", "class.example:80", "class.example"} <= set(room)
    assert "*" not in room


def test_the_first_page_is_built_without_torch():
    script = """
import sys
from bokeh.document import Document
from bokeh.models import GlyphRenderer
from lyaviz.ui.explorer.dashboard import Explorer

explorer = Explorer(loading=True)
root = explorer.__panel__().get_root(Document())
names = lambda: {each.name for each in root.select({"type": GlyphRenderer})}
assert {"flux", "truth", "log"} <= names() and "posterior" not in names()
assert "torch" not in sys.modules
explorer.loading = False
assert {"cnn", "posterior", "posterior:68"} <= names()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_pieces_reach_a_visitor_who_has_not_reported_that_the_page_is_drawn(served):
    """Such a visitor stands for a slow browser."""

    async def visit():
        visitor = await Visitor().open(served[0], "explorer", drawn=False)
        assert {"S/N", "Random", "Save"} <= set(visitor.controls)
        visitor.close()

    asyncio.run(visit())
