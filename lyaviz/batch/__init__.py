"""Reconstruct many files, in this process, in several, or on a Dask cluster.

Each input gets one output, written atomically, which records the checksums of its inputs
and the settings. A job that is run again therefore skips what it has finished, and nothing else.
"""

from collections.abc import Iterator, Sequence

from lyaviz._utils import checks
from lyaviz.batch import workers
from lyaviz.batch.tasks import Task, plan
from lyaviz.batch.work import Job, Outcome, process

__all__ = ["Job", "Outcome", "Task", "plan", "run"]

FILES_PER_CHUNK = 64
_BYTES_PER_CHUNK = 2**25


def run(
    tasks: Sequence[Task], job: Job, processes: int = 1, scheduler: str | None = None
) -> Iterator[Outcome]:
    """Yield what became of each task, in order. A Dask cluster must see the same file system."""
    job.require_listed(task.source for task in tasks)
    if checks.whole("the number of processes", processes) == 1 and scheduler is None:
        job.check()
        for chunk in _chunks(tasks):
            yield from process(chunk, job)
        return
    _ = job.signature  # Its checksums are cached, and travel to the workers with it.
    with workers.start(processes, scheduler) as team:
        # Checking in the workers starts them all at once, and spares this process the network.
        for started in [team.submit(job.check) for _ in range(processes)]:
            team.result(started)
        for outcomes in workers.in_order(team, process, ((chunk, job) for chunk in _chunks(tasks))):
            yield from outcomes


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
