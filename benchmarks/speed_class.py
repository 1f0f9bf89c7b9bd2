"""A class on one server: 30 visitors on loopback, each moving a slider once every 2 s.

Each has a sightline of their own, and every answer is compared with the library's. A time runs
from sending the move to receiving the new curve, and so leaves out the browser's painting.
"Peak MB" is the growth of the server's memory, per visitor.
"""

import asyncio
import time
from collections.abc import Iterator

import numpy as np
import psutil

from benchmarks.harness import Timing
from benchmarks.visitor import Visitor
from lyaviz.ui import State
from lyaviz.ui.explorer.controls import SNR_RUNGS
from tests import browser

VISITORS, MOVES, PERIOD = 30, 8, 2.0
_PLACES = range(SNR_RUNGS.index(1), SNR_RUNGS.index(50) + 1)


def _plan(row: int, seed: int) -> tuple[float, list[int], list[np.ndarray]]:
    """(when to start, the slider's places, the right curve for each). The first is not timed."""
    rng = np.random.default_rng([row, seed])
    places = rng.choice([p for p in _PLACES if SNR_RUNGS[p] != 5], MOVES + 1, replace=False)
    state, curves = State(sightline=row, seed=seed, methods=["posterior"]), []
    for place in places:
        state.snr = SNR_RUNGS[place]
        curves.append(state.results["posterior"].tau[0])
    return PERIOD * rng.random(), places.tolist(), curves


def _same(one: np.ndarray, other: np.ndarray) -> bool:
    return np.allclose(one, other, rtol=1e-4)


async def _take_part(visitor: Visitor, plan, ready: asyncio.Barrier) -> tuple[list[float], int]:
    """(each move's delay, which is infinite if it was lost; the number of wrong answers)."""
    offset, places, curves = plan
    visitor.move("S/N", places[0])
    await visitor.sent("posterior", lambda tau: _same(tau, curves[0]))
    await ready.wait()
    visitor.arrivals.clear()
    times = time.perf_counter() + offset + PERIOD * np.arange(MOVES)
    for when, place in zip(times, places[1:], strict=True):
        await asyncio.sleep(when - time.perf_counter())
        visitor.move("S/N", place)
    await asyncio.sleep(PERIOD)
    answers = [(at, tau) for at, name, tau in visitor.arrivals if name == "posterior"]
    delays = [
        next((at - when for at, tau in answers if _same(tau, curve)), np.inf)
        for when, curve in zip(times, curves[1:], strict=True)
    ]
    return delays, len(answers) - int(np.isfinite(delays).sum())


async def _session(visitors: list[Visitor], seed: int) -> tuple[float, str]:
    """(the delay that 95% of moves kept within, what became of them)."""
    plans, ready = (
        [_plan(row, seed) for row in range(len(visitors))],
        asyncio.Barrier(len(visitors)),
    )
    delays, wrong = zip(
        *await asyncio.gather(*map(_take_part, visitors, plans, [ready] * len(plans))), strict=True
    )
    tally = f"95% of {np.size(delays)} updates ({sum(wrong)} wrong, {np.isinf(delays).sum()} lost)"
    return float(np.quantile(delays, 0.95, method="higher")), tally


async def _class(server) -> list[Timing]:
    process = psutil.Process(server.pid)
    lecturer = await Visitor().open(server.url, "explorer")
    alone, _ = await _session([lecturer], 0)
    before, start = process.memory_info().rss, time.perf_counter()
    visitors = [
        await Visitor().open(server.url, "explorer", f"sightline={row}") for row in range(VISITORS)
    ]
    rows = [Timing("class", "command", "open one page", (time.perf_counter() - start) / VISITORS)]

    async def timed(case: str, seed: int) -> None:
        seconds, tally = await _session(visitors, seed)
        each_mb = (process.memory_info().rss - before) / 1e6 / VISITORS
        case = f"{VISITORS} visitors{case}: {tally}"
        rows.append(Timing("class", "command", case, seconds, each_mb, "one visitor", alone))

    await timed("", 0)
    for visitor in visitors:  # No scatter of this noise draw is cached yet.
        visitor.click("New noise draw")
    lecturer.click("Retrain the network here")
    await lecturer.sent("validation")
    await timed(", while a network trains", 1)
    return rows


def speed() -> Iterator[Timing]:
    with browser.serving("lyaviz", "explore", "--no-browser") as server:
        yield from asyncio.run(_class(server))
        assert "Traceback" not in server.log(), server.log()
