"""A class on one server: 30 visitors on loopback, each moving a slider once every 2 s.

Each has a sightline of their own, and every answer is compared with the library's. A time runs
from sending the move to receiving the new curve, and so leaves out the browser's painting.
"Peak MB" is the growth of the server's memory, per visitor.
"""

import asyncio
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import psutil

from benchmarks.harness import Timing
from benchmarks.visitor import Visitor
from lyaviz.ui import State
from lyaviz.ui.explorer.controls import SNR_RUNGS
from tests import browser

VISITORS, MOVES, PERIOD, ARRIVING = 30, 8, 2.0, 10.0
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


def _worst(delays) -> float:
    """The delay that 95% keep within."""
    return float(np.quantile(delays, 0.95, method="higher"))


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
    return _worst(delays), tally


async def _lecturer(server) -> Visitor:
    """The first visitor, for whom the server loads its networks."""
    lecturer = await Visitor().open(server.url, "explorer")
    await asyncio.sleep(4)
    return lecturer


async def _arrive(server, row: int, when: float, plan, opened: list[float]) -> list[float]:
    """Open the page at `when`, and move the slider until everyone is in. Gives the delays."""
    await asyncio.sleep(when - time.perf_counter())
    visitor = await Visitor().open(server.url, "explorer", f"sightline={row}&seed=2")
    opened.append(time.perf_counter() - when)
    (offset, places, curves), delays = plan, []
    await asyncio.sleep(offset)
    for place, curve in zip(places, curves, strict=True):
        if len(opened) == VISITORS:
            break
        start = time.perf_counter()
        visitor.move("S/N", place)
        await visitor.sent("posterior", partial(_same, curve))
        delays.append(visitor.arrivals[-1][0] - start)
        await asyncio.sleep(PERIOD - delays[-1])
    visitor.close()
    return delays


async def _arrivals(server) -> list[Timing]:
    """Only the moves that are made while others are still arriving count."""
    await _lecturer(server)
    plans, opened = [_plan(row, 2) for row in range(VISITORS)], []
    times = time.perf_counter() + np.random.default_rng(0).uniform(0, ARRIVING, VISITORS)
    each = (_arrive(server, row, times[row], plans[row], opened) for row in range(VISITORS))
    delays = np.concatenate(await asyncio.gather(*each))
    case = f"{VISITORS} arriving within {ARRIVING:g} s: "
    return [
        Timing("class", "command", f"{case}95% of {len(delays)} updates", _worst(delays)),
        Timing("class", "command", f"{case}95% of pages opened", _worst(opened)),
    ]


async def _class(server) -> list[Timing]:
    process = psutil.Process(server.pid)
    lecturer = await _lecturer(server)
    alone, _ = await _session([lecturer], 0)
    before, visitors, start = process.memory_info().rss, [], time.perf_counter()
    for row in range(VISITORS):
        visitors.append(await Visitor().open(server.url, "explorer", f"sightline={row}"))
        await visitors[-1].drew("median")  # The scatter comes last.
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
    for part in _arrivals, _class:
        with browser.panel_serve(browser.APPS / "explorer.py") as server:
            yield from asyncio.run(part(server))
            assert "Traceback" not in server.log(), server.log()
