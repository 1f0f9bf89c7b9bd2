"""What every benchmark shares.

A speed module has `speed() -> Iterator[Timing]`; an accuracy module has `accuracy()`, which
prints its tables. `python -m benchmarks` runs them.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

DATA = Path(os.environ.get("LYAVIZ_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class Timing:
    feature: str
    interface: str
    """"Python", "command" or "browser"."""
    case: str
    seconds: float
    peak_mb: float | None = None
    baseline: str = ""
    baseline_seconds: float | None = None


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def best_of(action: Callable[[], object], repeats: int = 5, budget: float = 2.0) -> float:
    """The fastest of up to `repeats` runs, stopping once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def resident_mb() -> float:
    """Resident memory of this process and its children."""
    total, me = 0, psutil.Process()
    for process in (me, *me.children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total / 1e6


@contextmanager
def memory_growth() -> Iterator[Callable[[], float]]:
    """Yield a function that gives the peak growth of resident memory so far, in MB."""
    samples, done = [resident_mb()], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            samples.append(resident_mb())

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield lambda: max(*samples, resident_mb()) - samples[0]
    finally:
        done.set()


def measure(action: Callable[[], object], repeats: int = 5) -> tuple[float, float]:
    """(seconds, peak MB) of `action`. Short actions are timed again without the memory watch."""
    with memory_growth() as peak:
        first = best_of(action, 1)
        peak_mb = peak()
    return (min(first, best_of(action, repeats - 1)) if first < 2 < repeats else first), peak_mb
