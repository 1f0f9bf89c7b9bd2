"""The cosmic web, the density, and a visitor's verdicts on a raw quasar."""

import numpy as np

from tests import browser as driver
from tests.browser import layer, until
from tests.ui.visiting import plot_box, type_in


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
