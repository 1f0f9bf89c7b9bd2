"""The server's memory over 300 visits, each of which opens a page, moves a slider and leaves.

Closed pages expire at once here, not after the usual 15 s, so that none is counted as a leak.
"""

import asyncio

import psutil

from benchmarks.harness import print_table
from benchmarks.visitor import Visitor
from tests import browser

WARM_UP, VISITS, EVERY = 10, 300, 50
# Every fifth visit is to a lesson: (app, query, slider, its new value, a line that then moves).
_EXPLORER = "explorer", "sightline={visit}", "S/N", 25, "posterior"
_LESSON = "lessons", "lesson=2", "S/N", 7, "log"


async def _resident(server) -> dict[int, float]:
    """MB, by the number of visits since the warm-up, which fills the shared caches."""
    sizes = {}
    for visit in range(1 - WARM_UP, VISITS + 1):
        app, query, slider, value, line = _EXPLORER if visit % 5 else _LESSON
        visitor = await Visitor().open(server.url, app, query.format(visit=abs(visit)))
        await visitor.drew(line)
        visitor.move(slider, value)
        await visitor.sent(line)
        visitor.close()
        if visit % EVERY == 0:
            await asyncio.sleep(2)
            sizes[visit] = psutil.Process(server.pid).memory_info().rss / 1e6
    return sizes


def accuracy() -> None:
    apps = (browser.APPS / f"{name}.py" for name in ("explorer", "lessons"))
    expiry = "--check-unused-sessions", 1000, "--unused-session-lifetime", 500
    with browser.panel_serve(*apps, *expiry) as server:
        sizes = asyncio.run(_resident(server))
        assert "Traceback" not in server.log(), server.log()
    print_table(
        ["Visits opened and closed", *map(str, sizes)],
        [["Server's memory (MB)", *(f"{size:.0f}" for size in sizes.values())]],
    )
