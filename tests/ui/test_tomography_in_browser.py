"""The map's page, as a visitor uses it."""

from io import BytesIO

import numpy as np

from lyaviz import maps
from tests import browser as driver
from tests.browser import handle, layer, until
from tests.maps.test_tomography import on_sky
from tests.ui.visiting import drop, plot_box, row


def test_sliders_a_click_a_reload_and_a_save(visit):
    page = visit("tomography", plots=3)
    page.get_by_text("711 sightlines, smoothed over 2").wait_for()
    handle(page, "Sightline spacing").press("ArrowRight")
    page.get_by_text("655 sightlines").wait_for()
    handle(page, "Slice").press("PageUp")
    until(page, lambda: "depth=50" not in page.url)
    box = plot_box(page, "chosen")
    page.mouse.click(box["x"] + 200, box["y"] + 150)
    tau = until(page, lambda: layer(page, "posterior"))
    assert driver.layout_faults(page) == []
    page.get_by_role("button", name="Along them").click()
    until(page, lambda: "view=along" in page.url)

    page.reload()
    page.get_by_text("655 sightlines").wait_for()
    assert np.allclose(until(page, lambda: layer(page, "posterior")), tau)
    with page.expect_download() as arriving:
        page.get_by_role("button", name="Save map").click()
    saved = maps.read_map(arriving.value.path())
    assert len(saved.data.lines) == 655 and saved.meta["view"]["spacing"] == "2.5"


def test_dropped_spectra_make_a_map_until_they_are_removed(visit):
    page, buffer, table = visit("tomography", plots=3), BytesIO(), on_sky(30)
    table.meta["NORMALIZ"] = True
    table.write(buffer, format="fits")
    drop(page, {"field_norm.fits": buffer.getvalue(), "notes.txt": b"no spectrum"})
    row(page, "field_norm.fits").get_by_text("of 30 usable").wait_for()
    page.get_by_text("Its error").wait_for()
    page.get_by_role("button", name="Remove field_norm.fits").click()
    page.get_by_text("The true web", exact=True).wait_for()
