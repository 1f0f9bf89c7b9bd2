"""From `panel serve` to the first plot in Chromium, beside a Panel app of one empty plot.

Each is the median of five starts, taken in turn. Python's bytecode is cached, as pip leaves it.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Timing
from tests import browser

EMPTY = Path(__file__).with_name("empty_plot.py")
# Each app's script, and how many plots it has once it is whole.
APPS = {EMPTY: 1} | {
    browser.APPS / f"{name}.py": plots
    for name, plots in {"explorer": 8, "tomography": 2, "unfolding": 5, "lessons": 2}.items()
}
CASES = ("from the command to the first plot", "from the command to every plot", "a second visit")


def opening(chromium, script: Path) -> tuple[float, float, float]:
    start = time.perf_counter()
    with browser.panel_serve(script) as server:
        page = browser.visit(chromium, url := f"{server.url}/{script.stem}")
        first = time.perf_counter()
        browser.wait_for_plots(page, APPS[script])
        whole = time.perf_counter()
        page.close()
        again = time.perf_counter()
        page = browser.visit(chromium, url)
        seconds = first - start, whole - start, time.perf_counter() - again
        page.close()
    return seconds


def speed() -> Iterator[Timing]:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with browser.chromium() as chromium:
        rounds = [[opening(chromium, script) for script in APPS] for _ in range(6)]
    empty, *ours = np.median(rounds[1:], axis=0)
    for script, times in zip(list(APPS)[1:], ours, strict=True):
        for case, seconds, theirs in zip(CASES, times, empty, strict=True):
            yield Timing(script.stem, "browser", case, seconds, None, "one empty plot", theirs)
