import os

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
    """Every app under `panel serve`: `server.url + "/explorer"`. It must log no traceback."""
    with driver.panel_serve(*sorted(driver.APPS.glob("[a-z]*.py"))) as process:
        yield process
        assert "Traceback" not in process.log(), process.log()


@pytest.fixture
def visit(browser, request):
    """visit("explorer?snr=10", size=, theme=, plots=) or visit(url) gives a Playwright page.

    The test fails if a page logs an error or asks another machine for anything.
    """
    pages = []

    def open_page(where, **options):
        url = where if "://" in where else f"{request.getfixturevalue('server').url}/{where}"
        pages.append(driver.visit(browser, url, **options))
        return pages[-1]

    yield open_page
    for page in pages:
        page.close()
    assert [problem for page in pages for problem in page.problems] == []
