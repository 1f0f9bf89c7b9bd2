"""How soon the explorer answers, in Chromium and on the server, beside a `DynamicMap` page.

A time runs from a key press on a slider until the frame with the new curves has been drawn.
"""

import statistics
import tempfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import lyaviz
from benchmarks.harness import Timing, best_of
from lyaviz.methods import METHODS
from tests import browser

BASELINE = Path(__file__).with_name("dynamic_map.py")
ALL = f"methods={','.join(METHODS)}"

# From the key press until each of the chosen plots has painted new data, and that frame is shown.
_TIMER = """([first, last]) => {
  const data = (view) => view.model.renderers.flatMap((r) => Object.values(r.data_source.data))
    .map((column) => `${column[1]} ${column[50]} ${column[0]?.slice?.(2000, 2200)}`).join()
  const views = [...Bokeh.index.all_views()]
    .filter((view) => view.model.type.match(/Plot$|Figure/) && view.el.offsetHeight > 0)
    .filter((view) => view.el.getBoundingClientRect().left > 300).slice(first, last ?? undefined)
  const pressed = new Promise((resolve) =>
    addEventListener("keydown", () => resolve(performance.now()), {once: true, capture: true}))
  const painted = views.map((view) => new Promise((resolve, reject) => {
    const before = data(view)
    const check = () => data(view) != before && (view.repainted.disconnect(check), resolve())
    view.repainted.connect(check)
    setTimeout(() => reject(Error(`plot ${views.indexOf(view)} never changed`)), 10_000)
  }))
  window.took = Promise.all(painted).then(() => new Promise((resolve) => setTimeout(resolve)))
    .then(async () => performance.now() - await pressed)
}"""


def answer_seconds(page, label: str, plots: tuple[int, int | None], presses: int = 15) -> float:
    """The median over steps of a slider, each to a value that no cache has seen."""
    times, handle = [], browser.handle(page, label)
    for press in range(presses):
        page.wait_for_timeout(600 + 17 * press / presses)  # at every phase of the browser's frames
        page.evaluate(_TIMER, list(plots))
        handle.press("ArrowRight")
        times.append(page.evaluate("window.took") / 1000)
    page.close()
    return statistics.median(times)


def in_browser() -> Iterator[Timing]:
    with browser.chromium() as chromium:
        with browser.panel_serve(BASELINE) as plain:
            url = f"{plain.url}/{BASELINE.stem}"
            sightline = answer_seconds(browser.visit(chromium, url, plots=3), "S/N", (0, 3))
            whole, settled = (
                answer_seconds(browser.visit(chromium, f"{url}?scatter=1", plots=9), "S/N", part)
                for part in ((0, 3), (3, None))
            )

        with browser.panel_serve(browser.APPS / "explorer.py") as server:

            def timed(query: str, label: str, plots: tuple[int, int | None], count: int) -> float:
                page = browser.visit(chromium, f"{server.url}/explorer?{query}", plots=count)
                return answer_seconds(page, label, plots)

            case, seconds = "slider to repaint, all methods", timed(ALL, "S/N", (0, 3), 10)
            yield Timing("explorer", "browser", case, seconds, None, "DynamicMap page", whole)
            alone = "DynamicMap, sightline only"
            yield Timing("explorer", "browser", case, seconds, None, alone, sightline)
            seconds = timed("scenario=survey", "Redshift", (0, 3), 5)
            yield Timing("explorer", "browser", "slider to repaint, survey redshift", seconds)
            seconds = timed(f"{ALL}&seed=1", "S/N", (3, None), 10)
            case = "scatter settled, all methods"
            yield Timing("explorer", "browser", case, seconds, None, "DynamicMap page", settled)
            seconds = timed("seed=2", "S/N", (3, None), 7)
            yield Timing("explorer", "browser", "scatter settled", seconds)
            seconds = timed("seed=3&panel=scores", "S/N", (3, None), 6)
            yield Timing("explorer", "browser", "scores settled", seconds)


def server_seconds(data=None, setting: str = "snr", values=(4.5, 7, 12), **settings) -> float:
    """From a new value to the finished message for the browser."""
    from bokeh.document import Document
    from bokeh.protocol import Protocol

    panel, document, events = lyaviz.ui.SightlinePanel(data, **settings), Document(), []
    document.add_root(panel.__panel__().get_root(document))
    document.to_json()
    document.on_change(events.append)
    upcoming = cycle(values)

    def update() -> None:
        setattr(panel.state, setting, next(upcoming))
        Protocol().create("PATCH-DOC", events).content_json  # noqa: B018
        events.clear()

    return statistics.median(best_of(update, 1) for _ in range(15))


def speed() -> Iterator[Timing]:
    yield from in_browser()
    cases = {
        "all methods": server_seconds(methods=list(METHODS)),
        "survey": server_seconds(scenario="survey"),
        "raw quasar": server_seconds(None, "continuum_scale", (0.9, 1.1), source="quasar"),
        "20,000 pixels": server_seconds(lyaviz.simulate(2, pixels=20_000)),
    }
    for case, seconds in cases.items():
        yield Timing("explorer", "Python", f"server time of an update, {case}", seconds)
    with tempfile.TemporaryDirectory() as folder:
        for what, name in (("handout", "view.html"), ("figure", "view.pdf")):
            save = lyaviz.ui.Explorer(seed=4).save
            seconds = best_of(lambda: save(Path(folder, name), overwrite=True), 1)  # noqa: B023
            yield Timing("explorer", "Python", f"save a {what}", seconds)
