"""The Wiener filter at CLAMATO's size and at ten times its area, and the map's page."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import lyaviz
from benchmarks.harness import Timing, measure
from benchmarks.speed_explorer import answer_seconds
from lyaviz.mocks import field
from tests import browser


def clamato(times: int) -> partial:
    """240 sightlines and 64,320 pixels in each 30 × 24 × 438 h⁻¹ Mpc."""
    rng, size = np.random.default_rng(0), (30 * times**0.5, 24 * times**0.5, 438)
    across = rng.uniform(0, size[:2], (240 * times, 2)).repeat(268, axis=0)
    along = rng.uniform(0, 210, (240 * times, 1)) + 0.85 * np.arange(268)
    noise = rng.uniform(0.12, 0.9, 240 * times).repeat(268)
    shape = tuple(round(2 * side) for side in size)
    pixels = np.column_stack([across, along.ravel()]), rng.normal(0, np.hypot(noise, 0.25)), noise
    return partial(lyaviz.maps.wiener, *pixels, size, shape)


def speed() -> Iterator[Timing]:
    for times in 1, 10:
        case = f"{64_320 * times:,} pixels to {60 * 48 * 876 * times / 1e6:.1f} million cells"
        yield Timing("wiener", "Python", case, *measure(clamato(times), 3))
    with_errors = partial(lyaviz.tomography, field.survey(2.4, 3), 2)
    yield Timing("tomography", "Python", "711 sightlines to 64³ cells", *measure(with_errors, 3))
    with browser.chromium() as chromium, browser.panel_serve(browser.APPS / "tomography.py") as app:
        for label in "Slice", "Sightline spacing", "S/N":
            page = browser.visit(chromium, f"{app.url}/tomography?snr=1", plots=3)
            page.wait_for_timeout(1000)
            seconds = answer_seconds(page, label, (1, 2), 5)
            yield Timing("map", "browser", f"{label} slider to repaint", seconds)
