"""The explorer as a visitor meets it. A visit is slow, so each test does several things."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import lyaviz
from lyaviz.mocks.quasar import simulate_quasar
from lyaviz.ui import State
from tests import browser as driver
from tests.browser import handle, layer, plots, until


def shows(page, state, method="posterior"):
    drawn, expected = layer(page, method) or [], state.results[method].tau[0]
    return len(drawn) == len(expected) and np.allclose(drawn, expected, rtol=1e-3, atol=1e-4)


def plot_box(page, name):
    """Where the plot that has a layer called `name` lies."""
    has = f"view.model.renderers.some((r) => r.name == {name!r})"
    return next(filter(None, plots(page, f"{has} && view.el.getBoundingClientRect().toJSON()")))


def x_range(page):
    has = "view.model.renderers.some((r) => r.name == 'high')"
    return next(
        filter(None, plots(page, f"{has} && [view.model.x_range.start, view.model.x_range.end]"))
    )


def zoom_in(page):
    box, whole = plot_box(page, "high"), x_range(page)
    page.mouse.move(box["x"] + 300, box["y"] + 120)
    page.mouse.down()
    page.mouse.move(box["x"] + 600, box["y"] + 150, steps=3)
    page.mouse.up()
    return until(page, lambda: x_range(page) != whole and x_range(page))


def upload(page, path, content):
    path.write_bytes(content)
    page.locator("input[type=file]").set_input_files(path)


def download(page, label):
    page.locator("select", has_text="Handout").select_option(label=label)
    with page.expect_download() as arriving:
        page.get_by_role("button", name="Save").click()
    return arriving.value


def test_a_held_key_ends_on_its_last_value_and_the_url_restores_it(visit):
    page = visit("explorer?sightline=7&sigma=4&seed=oops", plots=7)
    assert shows(page, State(sightline=7, sigma=4))
    page.get_by_text("seed = oops is not valid").wait_for()
    scatter = layer(page, "median")

    handle(page, "S/N").focus()
    for _ in range(11):
        page.keyboard.press("ArrowRight")
    until(page, lambda: "snr=20" in page.url and layer(page, "median") != scatter)
    last = State(sightline=7, sigma=4, snr=20)
    assert shows(page, last)
    page.get_by_text("cnn (trained at S/N 10, σ = 6)").wait_for()
    assert shows(visit(page.url, plots=4), last)


def test_zoom_stays_until_the_sightline_changes(visit):
    page = visit("explorer", plots=7)
    whole, zoomed = x_range(page), zoom_in(page)
    handle(page, "S/N").press("ArrowLeft")
    page.get_by_role("button", name="log τ").click()
    until(page, lambda: "log_tau=True" in page.url and shows(page, State(snr=4.5)))
    assert x_range(page) == zoomed
    page.get_by_role("button", name="›").click()
    until(page, lambda: x_range(page) == whole and shows(page, State(snr=4.5, sightline=1)))


def test_clicks_pick_a_sightline_and_a_pixel(visit):
    page = visit("explorer", plots=7)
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
    page.get_by_text("<b>notes.csv:").wait_for()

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
    page.get_by_text("redshift", exact=False).and_(page.get_by_role("status")).first.wait_for()
    assert until(page, lambda: layer(page, "raw"))
    page.locator(".bk-active", has_text="Raw spectrum").wait_for()

    page.get_by_placeholder("as in the file").fill("3")
    page.keyboard.press("Enter")
    page.get_by_text("quasar at z = 3.000").wait_for()
    until(page, lambda: layer(page, "continuum"))
    box = plot_box(page, "raw")
    page.mouse.click(box["x"] + 200, box["y"] + 90)
    until(page, lambda: layer(page, "clicked", "x"))
    page.wait_for_timeout(400)  # or the next would be a double click
    page.mouse.click(box["x"] + 230, box["y"] + 90)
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
    assert x_range(handout) == zoomed
    assert shows(handout, State(sightline=3))
    assert layer(handout, "log") is None

    handout.get_by_label("log", exact=True).check()
    handout.get_by_label("cnn").uncheck()
    handle(handout, "S/N").press("ArrowRight")
    until(handout, lambda: shows(handout, State(sightline=3, snr=7, methods=["log"]), "log"))
    assert layer(handout, "cnn") is None
    assert x_range(handout) == zoomed
    assert driver.layout_faults(handout) == []


@pytest.mark.parametrize(("theme", "query"), [("light", ""), ("dark", "source=quasar")])
def test_every_view_fits_every_screen(visit, theme, query):
    page = visit(f"explorer?{query}", theme=theme, plots=4)
    assert (imread(io.BytesIO(page.screenshot()))[..., :3].mean() > 0.5) == (theme == "light")
    if not query:
        driver.wait_for_plots(page, 7)
        assert plot_box(page, "median")["bottom"] < 900
    page.get_by_role("button", name="Agreement" if query else "Scores").press("Enter")
    page.get_by_text("pure noise" if query else "coverage").first.wait_for()
    for width, height in driver.SIZES.values():
        page.set_viewport_size({"width": width, "height": height})
        until(page, lambda: driver.layout_faults(page) == [], 5)
    page.get_by_role("button", name="light and dark").press("Enter")
    assert (imread(io.BytesIO(page.screenshot()))[..., :3].mean() > 0.5) == (theme == "dark")
