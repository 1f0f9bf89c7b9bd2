"""Slow work that must not hold up anybody's sliders.

One worker thread serves every visitor in turn, and each `Latest` has at most one request waiting
for it, so a crowd makes the slow panels later without ever building a backlog.
"""

import asyncio
import logging
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import panel as pn

from lyaviz._utils.checks import Refused
from lyaviz.ui.kit import hooks

WORKER = ThreadPoolExecutor(1, "lyaviz")  # Its thread starts with the first job.
_calm = threading.Event()
_calm.set()
_running = threading.local()


class _SupersededError(BaseException):
    pass


@contextmanager
def urgent() -> Iterator[None]:
    """Hold the worker at its next `pause` while this block answers a visitor."""
    _calm.clear()
    try:
        yield
    finally:
        _calm.set()


def pause() -> None:
    """Call between the steps of a job: it gives way to urgent work, and ends a superseded job."""
    if stale := getattr(_running, "stale", None):
        _calm.wait(0.1)
        if stale():
            raise _SupersededError


class Latest:
    """Runs jobs on the worker, and delivers only the result of the one asked for last.

    `deliver` runs where widgets may be changed, and gets the job's value or its exception.
    In a script the job runs at once, and so it does for a notebook's cell, whose saved output must
    hold the result. `quiet` is how many seconds a request waits for a newer one before it starts.
    Long work, such as training, brings its own `worker`, and never holds up a cell.
    """

    def __init__(
        self, deliver: Callable[[Any], None], quiet: float = 0.0, worker: Executor = WORKER
    ) -> None:
        self._deliver, self._quiet, self._worker = deliver, quiet, worker
        self._job: Callable[[], Any] | None = None
        self._waiting: Future[None] | None = None
        self._done: deque[tuple[Callable[[], Any], Any]] = deque()

    def request(self, job: Callable[[], Any]) -> None:
        self.cancel()
        self._job = job
        in_cell = self._worker is WORKER and _running_cell()
        if not in_cell and (schedule := _scheduler()):
            start = time.monotonic() + self._quiet
            self._waiting = self._worker.submit(self._work, job, start, schedule)
        else:
            self._deliver(attempt(job))

    def cancel(self) -> None:
        self._job = None
        if self._waiting:
            self._waiting.cancel()

    def _work(self, job: Callable[[], Any], start: float, schedule: Callable[..., Any]) -> None:
        time.sleep(max(0, start - time.monotonic()))
        _running.stale = lambda: job is not self._job
        try:
            pause()
            outcome = attempt(job)
        except _SupersededError:
            return
        finally:
            _running.stale = None
        self._done.append((job, outcome))
        # A page that closes now never runs its callback, which must not keep the visitor alive.
        finish = weakref.WeakMethod(self._finish)
        schedule(lambda: (method := finish()) and method())

    def _finish(self) -> None:
        job, outcome = self._done.popleft()
        if job is self._job:
            hooks.keep_early_changes()
            with pn.io.hold():
                self._deliver(outcome)


def attempt(job: Callable[[], Any]) -> Any:
    """The job's value, or the exception that it raised. One that is no refusal is also logged."""
    try:
        return job()
    except Refused as refusal:
        return refusal.with_traceback(None)
    except Exception as fault:
        logging.getLogger("lyaviz").exception("a computation failed")
        return fault.with_traceback(None)


def reason(problem: Exception) -> str:
    """What to tell the visitor of an exception from `attempt`."""
    if isinstance(problem, Refused):
        return str(problem)
    return f"this is a fault in the program ({type(problem).__name__}: {problem})"


def _running_cell() -> bool:
    """Whether a notebook's kernel is running a cell, rather than answering a widget."""
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    kernel = getattr(shell, "kernel", None)
    return bool(kernel and kernel.get_parent().get("msg_type") == "execute_request")


def _scheduler() -> Callable[..., Any] | None:
    """A thread-safe way to run a callback where this visitor's widgets may be changed."""
    if (doc := pn.state.curdoc) and doc.session_context:
        # The visitor may leave while a callback waits.
        return lambda call: doc.add_next_tick_callback(lambda: doc.session_context and call())
    try:
        return asyncio.get_running_loop().call_soon_threadsafe
    except RuntimeError:
        return None
