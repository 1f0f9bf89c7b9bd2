"""Reconstruct many files, in this process, in several, or on a Dask cluster.

Each input gets one output, written atomically, which records the input's checksum and the
settings. A job that is run again therefore skips what it has finished, and nothing else.
"""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager

from lyaviz._utils import checks
from lyaviz.batch.tasks import Task, plan
from lyaviz.batch.work import Job, Outcome, process

__all__ = ["Job", "Outcome", "Task", "plan", "run"]

FILES_PER_CHUNK = 64
_BYTES_PER_CHUNK = 2**25


def run(
    tasks: Sequence[Task], job: Job, processes: int = 1, scheduler: str | None = None
) -> Iterator[Outcome]:
    """Yield what became of each task, in order. A Dask cluster must see the same file system."""
    if checks.whole("the number of processes", processes) == 1 and scheduler is None:
        job.check()
        for chunk in _chunks(tasks):
            yield from process(chunk, job)
        return
    _ = job.signature  # Its checksums are cached, and travel to the workers with it.
    with _workers(processes, scheduler) as (executor, count):
        # Checking in the workers starts them all at once, and spares this process the network.
        for started in [executor.submit(job.check) for _ in range(processes)]:
            started.result()
        waiting: deque[Future[list[Outcome]]] = deque()
        for chunk in _chunks(tasks):
            waiting.append(executor.submit(process, chunk, job))
            if len(waiting) > 4 * count:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()


def _chunks(tasks: Sequence[Task]) -> Iterator[list[Task]]:
    """Enough files to keep the network busy, and few enough to hold in memory."""
    chunk, size = [], 0
    for task in tasks:
        chunk.append(task)
        size += task.input.stat().st_size if task.input.is_file() else 0
        if len(chunk) == FILES_PER_CHUNK or size > _BYTES_PER_CHUNK:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


@contextmanager
def _workers(processes: int, scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """An executor, and how many chunks it works on at once."""
    if scheduler is None:
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _start_worker)
        try:
            yield pool, processes
        except BrokenExecutor:
            raise OSError("a worker process died: run the same command to resume") from None
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ValueError("a scheduler needs Dask: install lyaviz with its dask extra") from None
    with Client(scheduler, timeout=10, set_as_default=False) as client:
        try:
            yield client.get_executor(pure=False), max(sum(client.nthreads().values()), 8)
        except KilledWorker:
            raise OSError("Dask workers keep dying: run the same command to resume") from None


def _start_worker() -> None:
    """Keep to one core, and end with the parent, even if that is killed outright."""
    os.environ["OMP_NUM_THREADS"] = "1"
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
