"""Files as a visitor drops them, and what outlasts a reload or a lost server."""

from urllib.parse import urlsplit

import pytest

from lyaviz import networks
from tests import browser as driver
from tests import spectrum_files as files
from tests.browser import handle, layer, until
from tests.ui.visiting import drop, row, type_in, x_range, zoom_in


def test_every_file_keeps_its_place_and_its_corrections(visit, tmp_path):
    page, given = visit("explorer", plots=4), files.assorted(tmp_path)
    drop(
        page, {name: given[name] for name in ("flux.fits", "high_redshift_qso.csv", "galaxy.fits")}
    )
    row(page, "galaxy.fits").get_by_text("it is a galaxy").wait_for()
    assert page.get_by_role("listitem").count() == 3
    type_in(page, "as in the file", "3.01")
    page.get_by_text("high_redshift_qso: quasar at z = 3.010").wait_for()

    drop(page, {name: given[name] for name in ("second.fits", "my_quasars.fits.gz")})
    row(page, "second.fits").get_by_text("Error array · used for flux.fits").wait_for()
    row(page, "my_quasars").get_by_text("Catalogue · used for flux.fits").wait_for()
    page.get_by_text("high_redshift_qso: quasar at z = 3.010").wait_for()
    page.get_by_title("flux.fits").click()
    page.get_by_text("flux: quasar at z = 2.990").wait_for()
    type_in(page, "4100-4150", "4300-4320")
    until(page, lambda: "masks=4300" in page.url)

    page.reload()
    page.get_by_text("drop it again").wait_for()
    drop(page, given)
    until(page, lambda: page.get_by_placeholder("4100-4150").input_value() == "4300-4320")
    page.get_by_title("high_redshift_qso.csv").click()
    page.get_by_text("high_redshift_qso: quasar at z = 3.010").wait_for()
    page.get_by_role("button", name="Remove high_redshift_qso.csv").click()
    until(page, lambda: page.get_by_role("listitem").count() == len(given) - 1)
    assert driver.layout_faults(page) == []


def test_a_file_asks_in_its_row_for_what_it_lacks_and_weights_are_named(visit, tmp_path):
    page = visit("explorer", plots=4)
    drop(page, {"tau.npy": files.bare_tau(tmp_path)})
    row(page, "tau.npy").get_by_text("set “Pixel width (km/s)”").wait_for()
    for label, value in ("Pixel width", "90"), ("Redshift", "3,0"):
        row(page, "tau.npy").get_by_label(label).fill(value)
        page.keyboard.press("Enter")
        page.wait_for_timeout(400)
    page.get_by_text("tau.npy, z = 3").wait_for()

    paths = [networks.shipped_path("cnn", "paper-tables", snr) for snr in (5, 10)]
    drop(page, {"first": paths[0].read_bytes(), "second": paths[1].read_bytes()})
    until(
        page,
        lambda: page.get_by_text("Neural network (weights from second; trained at").count() == 2,
    )
    page.get_by_title("first").click()
    until(page, lambda: page.get_by_text("Neural network (weights from first)").count() == 2)
    page.get_by_role("button", name="Remove first").click()
    until(page, lambda: page.get_by_text("weights from").count() == 0)


def test_a_stopped_server_is_announced_and_the_view_comes_back_with_it(browser, tmp_path):
    with driver.panel_serve(driver.APPS / "explorer.py") as server:
        url = f"{server.url}/explorer"
        page = driver.visit(browser, url, plots=4)
        lesson = driver.visit(browser, f"{url}?app=lessons&lesson=2", plots=4)
        handle(lesson, "S/N").press("ArrowRight")
        drop(page, {"q.csv": files.assorted(tmp_path)["high_redshift_qso.csv"]})
        type_in(page, "as in the file", "3.01")
        page.get_by_text("quasar at z = 3.010").wait_for()
        zoomed, tau = zoom_in(page), layer(page, "posterior")
        until(page, lambda: "zoom=" in page.url and "snr=7" in lesson.url)
    for each in page, lesson:
        each.get_by_role("alert").get_by_text("connection to the server is lost").wait_for(
            timeout=2000
        )
        assert each.evaluate("document.querySelector('main').inert")
    with driver.panel_serve(driver.APPS / "explorer.py", port=urlsplit(url).port):
        for each in page, lesson:
            each.get_by_role("alert").wait_for(state="hidden", timeout=60_000)
        page.get_by_text("quasar at z = 3.010").wait_for()
        until(page, lambda: x_range(page) == pytest.approx(zoomed))
        assert layer(page, "posterior") == tau
        lesson.locator(".bk-slider-title", has_text="S/N: 7").wait_for()
        page.close(), lesson.close()


def test_the_unfolding_page_needs_no_scrolling_on_a_laptop(visit):
    page = visit("unfolding", plots=6)
    assert page.evaluate("document.documentElement.scrollHeight") <= 900


def test_a_dropped_socket_is_announced_and_mended(visit):
    page = visit("unfolding?iteration=4", plots=5)
    page.add_init_script("""
      const send = WebSocket.prototype.send
      WebSocket.prototype.send = function (data) { window.socket = this; send.call(this, data) }""")
    page.reload()
    driver.wait_for_plots(page, 5)
    page.evaluate("socket.close()")
    page.get_by_role("alert").wait_for(timeout=2000)
    page.get_by_role("alert").wait_for(state="hidden")
    page.locator(".bk-slider-title", has_text="DSEA): 4").wait_for()
