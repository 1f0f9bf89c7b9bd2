import asyncio
import gc
import threading
import time
import weakref

import panel as pn
import pytest
from bokeh.client import pull_session
from bokeh.models import Slider
from tornado.ioloop import IOLoop

from lyaviz.ui import server
from lyaviz.ui.explorer import dashboard as explorer
from lyaviz.ui.explorer import links
from lyaviz.ui.explorer.controls import SNR_RUNGS


@pytest.fixture
def served(monkeypatch):
    """The explorer's URL on a server in this process, and every Explorer that is still alive."""
    alive, started = weakref.WeakSet(), []
    monkeypatch.setattr(links, "restore", lambda state, query: alive.add(state))

    def run():
        asyncio.set_event_loop(asyncio.new_event_loop())
        quickly = {
            "check_unused_sessions_milliseconds": 50,
            "unused_session_lifetime_milliseconds": 50,
        }
        running = pn.serve(
            explorer.app, address="127.0.0.1", loop=IOLoop.current(), start=False, show=False,
            verbose=False, **quickly,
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
    yield f"http://127.0.0.1:{started[0].port}/", alive
    gc.unfreeze()
    started[0].io_loop.add_callback(started[0].stop)
    started[0].io_loop.add_callback(started[0].io_loop.stop)
    thread.join()
    pn.state._servers.clear()


def test_closed_visits_are_freed(served):
    url, alive = served
    for step in range(4):
        with pull_session(url=url, io_loop=IOLoop(make_current=False)) as session:
            session.document.select_one({"type": Slider, "title": "S/N"}).value = 10 + step
            deadline = time.monotonic() + 20
            while not any(state.snr == SNR_RUNGS[10 + step] for state in list(alive)):
                assert time.monotonic() < deadline
                session.force_roundtrip()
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
