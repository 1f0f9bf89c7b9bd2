"""Build pages a piece at a time, in the gaps between other visitors' updates.

A server has one loop for everyone. A whole page would hold it for a quarter of a second, and a
class that arrives together for many seconds.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any

import panel as pn

from lyaviz.ui.kit import hooks
from lyaviz.ui.kit.layout import served

_NAP, _NAPS = 0.003, 4
_LATE = 0.012  # A nap that takes this many seconds was held up.
_PATIENCE = 0.25  # seconds, after which a piece goes ahead even on a busy server
_pieces: dict[Any, deque[Callable[[], Any]]] = {}
"""What each page still waits for. A page's own callbacks would keep a visitor who has left."""
_waiting: set[asyncio.Task[None]] = set()  # The loop itself holds its tasks only weakly.


def take_turns() -> None:
    """Make this visitor's page come in pieces. A widget in anyone else's page comes whole."""
    if served():
        _pieces[doc := pn.state.curdoc] = deque()

        def forget(_: Any) -> None:
            _pieces.pop(doc, None)

        pn.state.on_session_destroyed(forget)


def in_turn(piece: Callable[[], Any]) -> None:
    """Run `piece` after those that were asked for earlier, or now if this page takes no turns."""
    doc: Any = pn.state.curdoc
    if doc not in _pieces:
        piece()
        return

    async def join() -> None:
        _waiting.add(task := asyncio.create_task(_wait(doc)))
        task.add_done_callback(_waiting.discard)

    _pieces[doc].append(piece)
    doc.add_next_tick_callback(join)


@cache
def _queue(loop: asyncio.AbstractEventLoop) -> asyncio.Lock:
    return asyncio.Lock()


async def _wait(doc: Any) -> None:
    def run() -> None:
        if pieces := _pieces.get(doc):
            hooks.keep_early_changes()
            pieces.popleft()()

    async with _queue(asyncio.get_running_loop()):
        deadline = time.monotonic() + _PATIENCE
        while await _held_up() and time.monotonic() < deadline:
            pass
        if doc in _pieces:
            doc.add_next_tick_callback(run)
        await asyncio.sleep(_NAP)  # It runs now.


async def _held_up() -> bool:
    """Whether the loop has other work. An update that has begun to arrive shows within the naps."""
    for _ in range(_NAPS):
        start = time.monotonic()
        await asyncio.sleep(_NAP)
        if time.monotonic() - start > _LATE:
            return True
    return False
