import os
import re

import pytest

from tests import browser as driver


@pytest.fixture(scope="module")
def browser():
    """Chromium. Playwright runs an event loop meanwhile, so keep other tests in other modules."""
    if not driver.CHROMIUM:
        missing = "no Chromium: install it, or set LYAVIZ_CHROMIUM to its path"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    with driver.chromium() as running:
        yield running


@pytest.fixture(scope="session")
def server():
    """The README's command, whose explorer leads to every app. It must log no traceback."""
    with driver.panel_serve(driver.APPS / "explorer.py") as process:
        yield process
        raised = re.findall(r"^Traceback.*\n(?: .*\n)+(.*)", process.log(), re.MULTILINE)
        # Tornado reports a page that closes while something is being sent to it.
        faults = [line for line in raised if not re.search("(Stream|WebSocket)ClosedError", line)]
        assert faults == [], process.log()


@pytest.fixture
def visit(browser, request):
    """visit("explorer?snr=10", size=, theme=, plots=) or visit(url) gives a Playwright page.

    The test fails if a page logs an error or asks another machine for anything.
    """
    pages = []

    def open_page(where, **options):
        url = where
        if "://" not in where:
            url = f"{request.getfixturevalue('server').url}/explorer?app={where.replace('?', '&')}"
        pages.append(driver.visit(browser, url, **options))
        return pages[-1]

    yield open_page
    for page in pages:
        page.close()
    assert [problem for page in pages for problem in page.problems] == []
