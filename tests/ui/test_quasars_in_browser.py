"""The cosmic web, the density, and a visitor's verdicts on a raw quasar."""

import numpy as np

from tests import browser as driver
from tests.browser import layer, until
from tests.ui.visiting import plot_box, type_in, zoom_in


def test_the_web_picks_a_sightline_and_the_switch_shows_its_density(visit):
    page = visit("explorer?source=web", plots=4)
    tau = until(page, lambda: layer(page, "posterior"))
    box = plot_box(page, "web")
    page.mouse.click(box["x"] + 400, box["y"] + 25)
    until(page, lambda: layer(page, "posterior") != tau and "sightline=20" not in page.url)
    page.get_by_role("button", name="density", exact=True).click()
    page.get_by_text("true density").wait_for()
    found, true = (np.log(layer(page, name)) for name in ("posterior", "truth"))
    assert np.corrcoef(found, true)[0, 1] > 0.6
    until(page, lambda: "quantity=density" in page.url)
    page.reload()
    page.get_by_text("true density").wait_for()
    assert driver.layout_faults(page) == []


def test_an_absorber_is_rejected_and_a_wrong_redshift_is_mended_in_a_click(visit):
    def blank_pixels():
        return sum(value is None or np.isnan(value) for value in layer(page, "posterior"))

    page = visit("explorer?source=quasar", plots=4)
    assert blank_pixels() > 30
    page.locator("input:checked:has(+ :text('damped at'))").click()
    until(page, lambda: blank_pixels() == 0 and "reject_absorbers=4" in page.url)
    page.reload()
    driver.wait_for_plots(page, 4)
    assert blank_pixels() == 0

    type_in(page, "as in the file", "3.6")
    page.get_by_text("put the quasar at z ≈ 3.").first.wait_for()
    page.get_by_role("button", name="Use z = 3.").click()
    page.get_by_text("quasar at z = 3.").first.wait_for()
    type_in(page, "as in the file", "3.5")
    page.locator("input:has(+ :text('Insist on this'))").click()
    page.get_by_text("quasar at z = 3.500, forest").wait_for()


def test_the_bands_close_as_lyman_lines_are_added_and_the_series_follows_the_zoom(visit):
    def band_width():
        top, bottom = (np.array(layer(page, "posterior:68", edge)) for edge in ("top", "bottom"))
        return np.log(top / bottom)[np.array(layer(page, "truth")) > 3].mean()

    def series_range():
        has = "view.model.renderers.some((r) => r.name == 'predicted')"
        ends = "[view.model.x_range.start, view.model.x_range.end]"
        return next(filter(None, driver.plots(page, f"{has} && {ends}")))

    page = visit("explorer?scenario=survey&snr=50&resolution=20&panel=series", plots=4)
    alone, one_row = band_width(), len(until(page, lambda: layer(page, "used")))
    for _ in range(7):
        driver.handle(page, "Lyman lines").press("ArrowRight")
    until(page, lambda: len(layer(page, "used")) == 8 * one_row and "lyman_lines=8" in page.url)
    assert band_width() < 0.7 * alone
    zoomed = zoom_in(page)
    until(page, lambda: np.allclose(series_range(), zoomed, rtol=1e-4))
    until(page, lambda: "zoom=x:{:.7g}:{:.7g}".format(*zoomed) in page.url)  # Its ends come apart.
    page.reload()
    driver.wait_for_plots(page, 4)
    until(page, lambda: np.allclose(series_range(), zoomed, rtol=1e-4))
    assert driver.layout_faults(page) == []
