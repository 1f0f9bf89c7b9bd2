"""The explorer as a visitor meets it. A visit is slow, so each test does several things."""

import io
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from matplotlib.image import imread

import lyaviz
from lyaviz.methods import METHODS
from lyaviz.mocks.quasar import simulate_quasar
from lyaviz.ui import State
from lyaviz.ui.explorer.topics import TOPICS
from tests import browser as driver
from tests.browser import handle, layer, plots, until
from tests.ui.visiting import (
    download,
    plot_box,
    row,
    shows,
    type_in,
    upload,
    x_range,
    zoom_in,
)


def test_a_held_key_ends_on_its_last_value_and_the_url_restores_it(visit):
    page = visit("explorer?sightline=7&sigma=4&seed=oops&z=9&methods=magic", plots=7)
    assert shows(page, State(sightline=7, sigma=4))
    page.get_by_text("seed = oops, z = 9 and methods = magic are not valid").wait_for()
    scatter = layer(page, "median")

    handle(page, "S/N").focus()
    for _ in range(11):
        page.keyboard.press("ArrowRight")
    until(page, lambda: "snr=20" in page.url and layer(page, "median") != scatter)
    last = State(sightline=7, sigma=4, snr=20)
    assert shows(page, last)
    assert shows(page, last, "cnn") and page.get_by_text("trained at").count() == 0
    assert shows(visit(page.url, plots=4), last)


def test_zoom_stays_until_the_sightline_changes(visit):
    page = visit("explorer", plots=7)
    whole, zoomed = x_range(page), zoom_in(page)
    handle(page, "S/N").press("ArrowLeft")
    page.get_by_role("button", name="log τ").click()
    until(page, lambda: "log_tau=True" in page.url and shows(page, State(snr=4.5)))
    assert x_range(page) == pytest.approx(zoomed)
    page.get_by_role("button", name="light and dark").click()
    page.goto(page.url + "&theme=dark")
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    driver.wait_for_plots(page, 8)
    assert x_range(page) == pytest.approx(zoomed)
    assert page.locator("html").get_attribute("data-theme") == "light"

    box = plot_box(page, "high")
    page.mouse.dblclick(box["x"] + 200, box["y"] + 100)
    until(page, lambda: x_range(page) == whole and "zoom" not in page.url)
    page.wait_for_timeout(700)
    assert "panel=scatter" in page.url
    zoom_in(page)
    page.get_by_role("button", name="›").click()
    until(page, lambda: x_range(page) == whole and shows(page, State(snr=4.5, sightline=1)))


def test_clicks_pick_a_sightline_and_a_pixel(visit):
    page = visit("explorer", plots=8)  # The map of sightlines may be the last to arrive.
    box = plot_box(page, "chosen")
    page.mouse.click(box["right"] - 15, box["top"] + 9)
    until(page, lambda: "sightline=255" in page.url)
    box = plot_box(page, "high")
    page.mouse.click(box["x"] + 200, box["y"] + 100)
    until(page, lambda: "panel=influence" in page.url)
    page.get_by_text("How each network's τ").wait_for()
    pixel = int(page.url.split("pixel=")[1])
    assert 60 < pixel < 80
    curves = plots(page, "view.model.renderers.find((r) => r.name == 'cnn')?.data_source.data.y")
    assert abs(np.argmin(list(filter(None, curves))[-1]) - pixel) < 10
    page.mouse.move(box["x"] + 500, box["y"] + 100, steps=2)
    page.locator(".bk-tooltip-row-label", has_text="68% band").wait_for()


def test_log_axes_draw_negative_tau_and_empty_bins(visit):
    page = visit("explorer?methods=log&snr=1&log_tau=true&panel=histogram", plots=5)
    assert min(layer(page, "log")) < 0
    for name in ("saturated", "truth"), ("truth",):
        has = " && ".join(f"view.model.renderers.some((r) => r.name == {n!r})" for n in name)
        box = list(filter(None, plots(page, f"{has} && view.el.getBoundingClientRect().toJSON()")))[
            -1
        ]
        red, green, _ = imread(io.BytesIO(page.screenshot(clip=box)))[..., :3].T
        assert (green - red > 0.25).sum() > 1000


def test_an_upload_of_25_mb_reaches_only_its_own_visitor(visit, tmp_path):
    page, other = visit("explorer", plots=4), visit("explorer", plots=4)
    upload(page, tmp_path / "<b>notes.csv", b"nothing, here\n")
    row(page, "<b>notes.csv").get_by_text("no rows of numbers").wait_for()

    lines = lyaviz.simulate(4, seed=5)
    np.savez(
        file := io.BytesIO(), tau=np.tile(lines.tau, (3100, 1)), pixel_kms=lines.pixel_kms, z=3
    )
    assert file.tell() > 25e6
    upload(page, tmp_path / "box.npz", file.getvalue())
    page.get_by_text("box.npz, z = 3").wait_for()
    handle(page, "S/N").press("ArrowRight")
    until(page, lambda: shows(page, State(lines, snr=5.5)))
    assert shows(other, State())
    assert other.get_by_text("box.npz").count() == 0


def test_a_raw_spectrum_is_corrected_by_hand_and_saved(visit, tmp_path):
    raw = simulate_quasar(3.0, seed=9, log_column=None).raw
    table = pd.DataFrame({"wavelength": raw.wavelength, "flux": raw.flux, "error": raw.noise})
    page = visit("explorer", plots=4)
    upload(page, tmp_path / "quasar.csv", table.to_csv(index=False).encode("utf-16"))
    page.get_by_text("type it under “Quasar redshift”").first.wait_for()
    assert until(page, lambda: layer(page, "raw"))
    page.locator(".bk-active", has_text="Raw spectrum").wait_for()

    assert page.locator("select", has_text="is normalised").input_value().startswith("Continuum")

    type_in(page, "as in the file", "three")
    page.get_by_text("Quasar redshift must be a number, not 'three'").wait_for()
    type_in(page, "as in the file", "3,05")
    page.get_by_text("quasar at z = 3.050").wait_for()
    page.get_by_role("button", name="Undo corrections").click()
    until(page, lambda: page.get_by_placeholder("as in the file").input_value() == "")
    type_in(page, "as in the file", "3")
    page.get_by_text("quasar at z = 3.000").wait_for()
    until(page, lambda: layer(page, "continuum"))
    box = plot_box(page, "raw")
    page.mouse.click(box["x"] + 200, box["y"] + 90)
    until(page, lambda: layer(page, "clicked", "x"))
    page.wait_for_timeout(400)  # or the next would be a double click
    page.mouse.click(box["x"] + 260, box["y"] + 90)
    typed = until(page, page.get_by_placeholder("4100-4150").input_value)
    blue, red = map(float, typed.split("-"))

    spectra, result = lyaviz.read_reconstruction(download(page, "τ with its bands (FITS)").path())
    assert spectra.mask[(spectra.wavelength > blue) & (spectra.wavelength < red)].all()
    assert 30 < red - blue < 120
    np.testing.assert_allclose(layer(page, "posterior"), result.tau[0], rtol=1e-4)
    page.locator("select", has_text="Handout").select_option(label="Scores (CSV)")
    page.get_by_role("button", name="Save").click()
    page.get_by_text("Not saved: scores need the true τ").wait_for()


def test_a_handout_works_offline(visit, tmp_path):
    page = visit("explorer?sightline=3", plots=7)
    zoomed = zoom_in(page)
    download(page, "Handout (HTML)").save_as(tmp_path / "handout.html")
    handout = visit((tmp_path / "handout.html").as_uri(), plots=6)
    assert x_range(handout) == pytest.approx(zoomed)
    assert shows(handout, State(sightline=3))
    assert layer(handout, "smoothed-log") is None

    handout.get_by_label("Smoothed log").check()
    for name in "Neural network", "Log inversion":
        handout.get_by_label(name).uncheck()
    handle(handout, "S/N").press("ArrowRight")
    until(
        handout,
        lambda: shows(handout, State(sightline=3, snr=7, methods=["smoothed-log"]), "smoothed-log"),
    )
    assert layer(handout, "cnn") is None
    for name in "high", "zero":
        box = plot_box(handout, name)
        handout.mouse.move(box["x"] + 400, box["y"] + 50, steps=2)
        listed = handout.locator(".bk-tooltip-row-label")
        until(
            handout,
            lambda listed=listed, name=name: (
                ("true τ" in str(listed.all_inner_texts())) == (name == "high") and listed.count()
            ),
        )
        assert "Smoothed log" in str(listed.all_inner_texts())
        assert "Neural network" not in str(listed.all_inner_texts())
    assert x_range(handout) == pytest.approx(zoomed)
    assert driver.layout_faults(handout) == []


@pytest.mark.parametrize(("theme", "query"), [("light", ""), ("dark", "source=quasar")])
def test_every_view_fits_every_screen(visit, theme, query):
    page = visit(f"explorer?{query}", theme=theme, plots=4)
    assert (imread(io.BytesIO(page.screenshot()))[..., :3].mean() > 0.5) == (theme == "light")
    page.get_by_role("button", name="Agreement" if query else "Scores").press("Enter")
    page.get_by_text("pure noise" if query else "coverage").first.wait_for()
    for width, height in driver.SIZES.values():
        page.set_viewport_size({"width": width, "height": height})
        until(page, lambda: driver.layout_faults(page) == [], 5)
    page.get_by_role("button", name="light and dark").press("Enter")
    assert (imread(io.BytesIO(page.screenshot()))[..., :3].mean() > 0.5) == (theme == "dark")


@pytest.mark.parametrize("query", ["", "source=quasar"])
def test_no_tab_needs_scrolling_on_a_laptop(visit, query):
    page = visit(f"explorer?{query}", plots=4)
    tabs = [page.get_by_role("button", name=topic.label, exact=True) for topic in TOPICS.values()]
    tabs = [tab for tab in tabs if tab.count()]
    assert len(tabs) >= 5
    for tab in tabs:
        tab.click()
        page.wait_for_timeout(300)
        until(page, lambda: page.locator("[aria-busy=true]").count() == 0, 60)
        page.wait_for_timeout(300)
        assert page.evaluate("document.documentElement.scrollHeight") <= 900, tab.inner_text()


def test_a_first_visit_explains_itself_and_leads_to_every_app(visit):
    page = visit("explorer", plots=8)
    ticked = page.locator("input:checked + *").all_inner_texts()
    assert ticked == ["Log inversion", "Neural network", "Curve fit", "Network with bands"]
    assert page.get_by_text("paper-tables").count() == 0
    page.get_by_role("button", name="redshift").click()
    until(page, lambda: 2.6 < x_range(page)[0] < 3 < x_range(page)[1] < 3.4)

    page.locator("select", has_text="Realistic survey").select_option(label="Realistic survey")
    page.get_by_text("Neural network, Curve fit, Oracle fit: needs periodic").wait_for()
    network = page.locator(".bk-Checkbox", has_text="Neural network").locator("input")
    assert network.is_disabled() and not network.is_checked()
    page.locator("select", has_text="Realistic survey").select_option(index=0)
    until(page, network.is_checked)

    page.get_by_role("link", name="Lesson 1").click()
    page.get_by_role("heading", name="From gas to forest").wait_for()
    page.get_by_role("link", name="Unfolding").click()
    page.get_by_text("Distance to the truth").wait_for()


def test_sliders_come_back_exactly_and_typed_numbers_are_checked(visit):
    page = visit("explorer?panel=scores", plots=6)
    box = handle(page, "Smoothing").bounding_box()
    page.mouse.move(x := box["x"] + 8, y := box["y"] + 8)
    page.mouse.down()
    page.mouse.move(x + 46, y, steps=4)
    until(page, lambda: "sigma=8.0&" in page.url and not page.get_by_text("(0.423)").count())
    page.wait_for_timeout(300)
    assert handle(page, "Smoothing").get_attribute("aria-valuetext") == "8"
    page.mouse.move(x, y, steps=4)
    page.mouse.up()
    until(page, lambda: "sigma=6.0&" in page.url)
    page.get_by_text("(0.423)").wait_for()

    type_in(page, "sightline", "300")
    page.get_by_text("must be a whole number from 0 to 255, not 300").wait_for()
    until(page, lambda: page.get_by_placeholder("sightline").input_value() == "0")
    type_in(page, "sightline", "136")
    until(page, lambda: shows(page, State(sightline=136)))
    saved = download(page, "τ with its bands (FITS)")
    name = "lyaviz-mock-136-paper-tables-snr5.0-sigma6-seed0-reconstruction.fits"
    assert saved.suggested_filename == name
    assert set(fits.getdata(saved.path())["sightline"]) == {136}


def test_six_methods_lie_on_an_even_grid(visit):
    six = ",".join(name for name in METHODS if name != "pod")
    page = visit(f"explorer?methods={six}", size=(1280, 800), plots=10)
    has = "view.model.renderers.some((r) => r.name == 'median')"
    scatters = f"{has} && view.el.getBoundingClientRect().toJSON()"

    def rows():
        boxes = list(filter(None, plots(page, scatters)))
        even = np.ptp([box["width"] for box in boxes]) < 2
        return even and sorted(Counter(round(box["bottom"]) for box in boxes).values())

    until(page, lambda: rows() == [6])
    page.set_viewport_size({"width": 1000, "height": 800})
    until(page, lambda: rows() == [3, 3])


def test_draws_play_and_a_dragged_range_tells_its_column_density(visit):
    page = visit("explorer", plots=8)
    page.get_by_role("button", name="Play").click()
    first = until(page, lambda: layer(page, "posterior:draw0"))
    until(page, lambda: layer(page, "posterior:draw0") != first)
    page.get_by_role("button", name="Play").click()
    page.wait_for_timeout(1200)
    seed = int(re.search(r"draw=(\d+)", page.url)[1])
    result = State().results["posterior"]
    np.testing.assert_allclose(layer(page, "posterior:draw2"), result.sample(3, seed)[2, 0], 1e-3)

    start, end = zoom_in(page)
    x = State().spectra.axis("Mpc/h")
    column = np.log10(
        result.sample(500)[:, 0, (x >= start) & (x <= end)].sum(axis=1) * 90 / 1.343e-12
    )

    def shown():
        said = page.get_by_text("In view: log N(H I)").inner_text()
        return [float(number) for number in re.findall(r"\d+\.\d+", said)[:3]]

    until(page, lambda: shown() == pytest.approx(np.quantile(column, (0.5, 0.16, 0.84)), abs=0.03))
    page.locator(".bk-Checkbox", has_text="Network with bands").locator("input").uncheck()
    page.get_by_text("In view: log N(H I)").wait_for(state="hidden")
    until(page, page.get_by_role("button", name="Play").is_disabled)
