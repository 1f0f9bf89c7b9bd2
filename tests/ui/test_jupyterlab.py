"""The widgets in a real JupyterLab, with no network."""

import secrets

import nbformat
import numpy as np
import pytest

from lyaviz.ui import State
from tests import browser as driver
from tests.browser import handle, layer, plots, until

CELLS = [
    "import lyaviz\nlyaviz.ui.extension()",
    "explorer = lyaviz.ui.Explorer()\nexplorer",
    "explorer",
    "lyaviz.ui.SightlinePanel(explorer)",
    "lyaviz.ui.Explorer(snr=2.5)",
    "print(f'read {explorer.snr:g} and {explorer.table[\"posterior\"].sum():.1f}')",
    "explorer.snr = 10",
]


@pytest.fixture
def lab(tmp_path, monkeypatch, request):
    """The URL of a notebook of `CELLS`, or of those that the test gives."""
    cells = [nbformat.v4.new_code_cell(source) for source in getattr(request, "param", CELLS)]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "a.ipynb")
    for folder in "CONFIG", "DATA", "RUNTIME":
        monkeypatch.setenv(f"JUPYTER_{folder}_DIR", str(tmp_path / folder))
    token = secrets.token_hex()
    options = [
        "--ip=127.0.0.1",
        "--no-browser",
        "--allow-root",
        "--expose-app-in-browser",
        f"--IdentityProvider.token={token}",
        f"--ServerApp.root_dir={tmp_path}",
        "--LabApp.extension_manager=readonly",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with driver.serving("jupyterlab", *options) as server:
        yield f"{server.url}/lab/tree/a.ipynb?token={token}"


def run_next(page, count=1):
    for _ in range(count):
        page.evaluate("jupyterapp.commands.execute('notebook:run-cell-and-select-next')")


def shown(page, *snrs):
    """Whether the sightlines on the page are, from the top down, those at these S/N."""
    curve = "view.model.renderers.find((r) => r.name == 'posterior' && r.glyph.type == 'Line')"
    top = "view.el.getBoundingClientRect().top"
    found = plots(page, f"[{top}, Array.from({curve}?.data_source.data.y ?? [])]")
    drawn = [values for _, values in sorted(found) if values]
    expected = [State(snr=snr).results["posterior"].tau[0] for snr in snrs]
    return len(drawn) == len(snrs) and np.allclose(drawn, expected, rtol=1e-3)


def test_a_dragged_slider_and_a_cell_both_move_every_view_of_a_state(lab, visit, monkeypatch):
    monkeypatch.setattr(driver, "wait_for_plots", lambda *_: None)  # No cell has run yet.
    page = visit(lab)
    page.set_viewport_size({"width": 1440, "height": 3200})
    page.get_by_text("| Idle").wait_for(timeout=60_000)
    run_next(page, 5)
    until(page, lambda: page.evaluate("!!window.Bokeh?.index") and shown(page, 5, 5, 5, 2.5), 90)

    second = page.locator(".jp-Cell").nth(2)
    box = handle(second, "S/N").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + 300, box["y"] + 5, steps=8)
    until(page, lambda: shown(page, 50, 50, 50, 2.5))  # while the button is still held
    page.mouse.up()

    page.locator(".jp-Cell").nth(5).locator(".jp-InputPrompt").click()
    run_next(page)
    page.get_by_text(f"read 50 and {State(snr=50).table['posterior'].sum():.1f}").wait_for()
    run_next(page)
    until(page, lambda: shown(page, 10, 10, 10, 2.5))
    assert page.locator(".bk-slider-title", has_text="S/N: 10").count() == 2


RUN_ALL = [
    CELLS[0],
    "explorer = lyaviz.ui.Explorer()\nexplorer",
    "for explorer.snr in 2, 20, 3, 10: explorer.scores",
    "lyaviz.ui.ScorePanel(explorer)",
    "lyaviz.ui.Unfolding()",
    "lyaviz.ui.Lessons(2)",
]
_BRIGHTNESS = (
    "(e) => getComputedStyle(e).color.match(/\\d+/g).slice(0, 3).reduce((a, b) => +a + +b) / 3"
)


@pytest.mark.parametrize("lab", [RUN_ALL], indirect=True, ids=["run all"])
def test_run_all_leaves_nothing_stale_and_the_saved_notebook_holds_its_charts(
    lab, visit, monkeypatch
):
    def complete(page):
        page.get_by_text("Distance to the truth").wait_for(timeout=90_000)
        page.get_by_text("of fluxes are negative").wait_for(timeout=90_000)
        page.get_by_text("(0.330)").wait_for()
        assert until(page, lambda: layer(page, "median") and layer(page, "ibu"))
        assert (
            page.locator("[aria-busy=true]").count() == page.get_by_text("Unfolding…").count() == 0
        )

    monkeypatch.setattr(driver, "wait_for_plots", lambda *_: None)
    page = visit(lab, size=(1440, 3600))
    page.get_by_text("| Idle").wait_for(timeout=60_000)
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    complete(page)
    until(page, lambda: shown(page, 10))
    page.evaluate("jupyterapp.commands.execute('docmanager:save')")

    page.evaluate(
        "jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})"
    )
    for words in ".bk-slider-title", "input[type=checkbox] + *", "h1:has-text('Why')", ".bk-btn":
        until(page, lambda words=words: page.locator(words).first.evaluate(_BRIGHTNESS) > 150)

    page.evaluate("jupyterapp.commands.execute('notebook:shutdown-kernel')")
    page.reload()
    complete(page)
