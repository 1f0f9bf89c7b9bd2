"""Other processes to work on: a pool on this computer, or a Dask cluster."""

import logging
import multiprocessing
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, NamedTuple

PATIENCE = 30.0
"""How many seconds a Dask cluster may be without workers."""
_RESUME = "run the same command to resume"


class Workers(NamedTuple):
    submit: Callable[..., Any]
    result: Callable[[Any], Any]
    """Waits for what `submit` returned."""
    at_once: int
    """How many chunks they work on at once."""


def in_order(
    team: "Workers | None", function: Callable[..., Any], calls: Iterable[Any]
) -> Iterator[Any]:
    """`function` of each of `calls`' arguments, by `team` or else here. Only a few wait at once."""
    if team is None:
        yield from (function(*call) for call in calls)
        return
    waiting: deque[Any] = deque()
    for call in calls:
        waiting.append(team.submit(function, *call))
        if len(waiting) > 4 * team.at_once:
            yield team.result(waiting.popleft())
    yield from map(team.result, waiting)


def start(processes: int, scheduler: str | None) -> AbstractContextManager[Workers]:
    """Losing them raises an `OSError` that says what to do."""
    return _pool(processes) if scheduler is None else _cluster(scheduler)


@contextmanager
def _pool(processes: int) -> Iterator[Workers]:
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield Workers(pool.submit, Future.result, processes)
    except BrokenExecutor:
        raise OSError(f"a worker process died: {_RESUME}") from None
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _cluster(scheduler: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError:
        raise ValueError("a scheduler needs Dask: install lyaviz with its dask extra") from None
    lost = OSError(f"the Dask scheduler at {scheduler} was lost: {_RESUME}")

    def submit(*call: Any) -> Any:
        if client.status != "running":
            raise lost
        return client.submit(*call, pure=False)

    def result(future: Any) -> Any:
        deserted: float | None = None
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=1)
            if client.status != "running":
                raise lost
            if client.nthreads():
                deserted = None
            elif deserted is None:
                deserted = time.monotonic()
                logging.getLogger("lyaviz").warning("lyaviz: waiting for a Dask worker")
            elif time.monotonic() - deserted > PATIENCE:
                raise OSError(f"the Dask cluster has no workers: start some, and {_RESUME}")

    # Dask logs a traceback for each thing that it cannot reach, where one line says it all.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    with Client(scheduler, timeout=10, set_as_default=False) as client:
        try:
            yield Workers(submit, result, max(sum(client.nthreads().values()), 8))
        except KilledWorker:
            raise OSError(f"Dask workers keep dying: {_RESUME}") from None
        except (CancelledError, CommClosedError):
            raise lost from None


def _start_worker() -> None:
    """Keep to one core, and end with the parent, even if that is killed outright."""
    os.environ["OMP_NUM_THREADS"] = "1"
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
