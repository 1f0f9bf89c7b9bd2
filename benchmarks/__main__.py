"""`python -m benchmarks [NAME …]` runs the benchmarks whose module names contain a NAME.

With no NAME it times every feature. `python -m benchmarks accuracy` measures every accuracy figure.
A ratio is the baseline's time over ours, in the same run, so below 1 we lose. Peak MB is the growth
of resident memory, so 0 means that memory already held was enough.
"""

import os
import pkgutil
import platform
import subprocess
import sys
from importlib import import_module

import benchmarks
from benchmarks.harness import Timing, print_table

HEADER = ("Feature", "Through", "Case", "Time", "Peak MB", "Baseline", "Its time", "Ratio")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def row(timing: Timing) -> tuple[str, ...]:
    memory = "" if timing.peak_mb is None else f"{timing.peak_mb:.0f}"
    against = ("", "")
    if timing.baseline_seconds is not None:
        ratio = timing.baseline_seconds / timing.seconds
        against = (duration(timing.baseline_seconds), f"{ratio:,.{0 if ratio >= 10 else 2}f}×")
    ours = (timing.feature, timing.interface, timing.case, duration(timing.seconds), memory)
    return (*ours, timing.baseline, *against)


def run(name: str) -> None:
    module = import_module(f"benchmarks.{name}")
    print(f"## {name} ({os.cpu_count()} cores, {platform.machine()})\n")
    print(module.__doc__, end="\n\n", flush=True)
    if name.startswith("speed"):
        print_table(HEADER, map(row, module.speed()))
    else:
        module.accuracy()


def main(words: list[str]) -> int:
    every = [m.name for m in pkgutil.iter_modules(benchmarks.__path__)]
    every = [name for name in every if name.startswith(("speed_", "accuracy_"))]
    if len(words) == 1 and words[0] in every:
        run(words[0])
        return 0
    chosen = [name for name in every if any(word in name for word in words or ["speed"])]
    if not chosen:
        sys.exit(f"no such benchmark: choose from {', '.join(every)}")
    # A process each, so that one benchmark's memory and caches cannot flatter the next.
    return max(subprocess.call([sys.executable, "-m", "benchmarks", name]) for name in chosen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
