"""Drive served apps in Chromium. The browser tests and the benchmarks share this."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

APPS = Path(__file__).parents[1] / "apps"
SIZES = {"desktop": (1440, 900), "tablet": (1024, 768), "phone": (390, 844)}
CHROMIUM = os.environ.get("LYAVIZ_CHROMIUM") or shutil.which("chromium")
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_PLOTS = "[...Bokeh.index.all_views()].filter((view) => view.model.type.match(/Plot$|Figure/))"
_FAULTS = """() => {
  const faults = [], page = document.documentElement.clientWidth
  if (document.documentElement.scrollWidth > page) faults.push("the page scrolls sideways")
  const name = (view) => `${view.model.type} ${view.el.shadowRoot.textContent.slice(-40)}`
  for (const view of Bokeh.index.all_views()) {
    const boxes = (view.child_views ?? []).map((v) => [v, v.el.getBoundingClientRect()])
      .filter(([, box]) => box.width > 0 && box.height > 0)
    const outer = view.el?.getBoundingClientRect?.()
    boxes.forEach(([child, a], index) => {
      if (a.left < outer.left - 1 || a.right > outer.right + 1 || a.bottom > outer.bottom + 1)
        faults.push(`${name(child)} overflows its container`)
      if (child.el.scrollWidth > a.width + 2 && getComputedStyle(child.el).overflowX != "auto")
        faults.push(`${name(child)} is clipped`)
      for (const [other, b] of boxes.slice(0, index))
        if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
            Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1)
          faults.push(`${name(child)} overlaps ${name(other)}`)
    })
  }
  return faults
}"""


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)


@contextmanager
def serving(*words, port=0):
    """Run `python -m WORDS --port N`, and yield the process, with `.url` and `.log()` added."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind(("127.0.0.1", port))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        command = [sys.executable, "-m", *map(str, words), "--port", str(port)]
        process = subprocess.Popen(command, stdout=log, stderr=log)
        process.url, process.log = f"http://localhost:{port}", Path(log.name).read_text
        try:
            while not _listening(port):
                assert process.poll() is None, process.log()
                time.sleep(0.02)
            yield process
        finally:
            process.kill()
            process.wait()


def panel_serve(*scripts, port=0):
    """`panel serve SCRIPTS` on a free loopback port, as `serving` gives it."""
    return serving("panel", "serve", *scripts, "--address", "127.0.0.1", port=port)


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def visit(browser, url, size="desktop", theme="light", plots=1, touch=False):
    """A new visitor's page, once it has drawn `plots` plots.

    Requests to other machines are blocked. They, and console errors, are listed in `.problems`.
    """
    width, height = SIZES.get(size, size)
    screen = {
        "viewport": {"width": width, "height": height},
        "has_touch": touch,
        "is_mobile": touch,
    }
    page = browser.new_page(color_scheme=theme, **screen)
    page.problems = []

    def block(route):
        page.problems.append(f"asked for {route.request.url}")
        route.abort()

    page.route(lambda to: urlsplit(to).hostname not in ("localhost", "127.0.0.1", None), block)
    page.on("console", lambda said: said.type == "error" and page.problems.append(said.text))
    page.on("pageerror", lambda error: page.problems.append(str(error)))
    page.goto(url)
    wait_for_plots(page, plots)
    return page


def wait_for_plots(page, count=1):
    drawn = f"{_PLOTS}.filter((view) => view.has_finished()).length >= {count}"
    page.wait_for_function(f"window.Bokeh?.index?.all_views && {drawn}", timeout=60_000)


def plots(page, expression):
    """A JavaScript expression of `view` (a Bokeh PlotView), for every plot on the page."""
    return page.evaluate(f"{_PLOTS}.map((view) => {expression})")


def layer(page, name, column="y"):
    """What the browser holds in the first visible chart layer called `name`, or None."""
    found = f"view.model.renderers.find((r) => r.name == {name!r} && r.visible)"
    columns = plots(page, f"Array.from({found}?.data_source.data[{column!r}] ?? [])")
    return next(filter(None, columns), None)


def until(page, condition, seconds=20):
    """Wait for `condition()` to be true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the page never reached the expected state"
        page.wait_for_timeout(30)
    return value


def handle(page, label):
    """The handle of the slider whose title holds `label`: `.press("ArrowRight")` moves it."""
    return page.locator(".bk-input-group", has_text=label).locator(".noUi-handle").first


def layout_faults(page):
    """Whatever is clipped, overflows or overlaps."""
    return page.evaluate(_FAULTS)
