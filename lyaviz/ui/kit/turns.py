"""Build pages a piece at a time, in the gaps between other visitors' updates.

A server has one loop for everyone. A whole page would hold it for a quarter of a second, and a
class that arrives together for many seconds.
"""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import panel as pn

from lyaviz.ui.kit.layout import served

_NAP, _LATE = 0.003, 0.012  # A sleep of the first length that takes the second was held up.
_PATIENCE = 0.25  # seconds, after which a piece goes ahead even on a busy server
_turn = asyncio.Lock()
_waiting: set[asyncio.Task[None]] = set()  # The loop itself holds its tasks only weakly.


def in_turn(piece: Callable[[], Any]) -> None:
    """Run `piece` for this visitor, after those that came before it. Off a server, run it now."""
    if not served():
        piece()
        return
    task = asyncio.create_task(_take_turn(pn.state.curdoc, piece))
    _waiting.add(task)
    task.add_done_callback(_waiting.discard)


async def _take_turn(doc: Any, piece: Callable[[], Any]) -> None:
    async with _turn:
        deadline = time.monotonic() + _PATIENCE
        while await _held_up() and time.monotonic() < deadline:
            pass
        if doc.session_context:  # The visitor may have left.
            doc.add_next_tick_callback(piece)
        await asyncio.sleep(_NAP)  # It runs now.


async def _held_up() -> bool:
    start = time.monotonic()
    await asyncio.sleep(_NAP)
    return time.monotonic() - start > _LATE
