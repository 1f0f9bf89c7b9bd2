"""The lessons as a student meets them, by keyboard alone."""

from lyaviz.ui.lessons import LESSONS
from tests import browser as driver
from tests.browser import handle, layer, plots, until

RANGES = "[view.model.x_range.start, view.model.y_range.end]"


def test_every_lesson_answers_the_keyboard_and_fits_every_screen(visit):
    page = visit("lessons?lesson=99", theme="dark", plots=4)
    page.get_by_text("lesson = 99 is not valid").wait_for()
    for number, lesson in reversed(list(enumerate(LESSONS, 1))):
        page.get_by_role("button", name=f"{number} {lesson.short}").press("Enter")
        page.get_by_role("heading", name=lesson.title).wait_for()
        before = until(page, page.locator("dl").all_inner_texts)
        assert page.locator("input:checked").count() == 0
        if number != 4:  # The next test trains it.
            page.locator(".noUi-handle").first.press("ArrowRight")
            until(page, lambda before=before: page.locator("dl").all_inner_texts() != before)
            page.get_by_label(lesson.choices[0]).press("Space")
            page.get_by_role("button", name="Show the answer").press("Enter")
            page.locator(".answer b").wait_for()
        for width, height in reversed(driver.SIZES.values()):
            page.set_viewport_size({"width": width, "height": height})
            most = height if width > 1000 else 3 * height
            fits = f"document.documentElement.scrollHeight <= {most}"
            until(page, lambda fits=fits: page.evaluate(fits) and not driver.layout_faults(page), 5)
    until(page, lambda: "lesson=1" in page.url)


def test_training_is_watched_and_stopped_while_another_visitor_carries_on(visit):
    page, other = visit("lessons?lesson=4", plots=3), visit("lessons?lesson=2", plots=4)

    def error():
        return sum((a - b) ** 2 for a, b in zip(layer(page, "cnn"), truth, strict=True))

    truth, noisy = layer(page, "truth"), layer(other, "log")
    untrained = error()
    page.get_by_role("button", name="Train it").press("Enter")
    until(page, lambda: len(layer(page, "validation") or []) > 2, 60)
    handle(other, "S/N").press("ArrowRight")
    until(other, lambda: layer(other, "log") != noisy)
    until(page, lambda: error() < untrained / 3, 60)
    page.get_by_role("button", name="Stop training").press("Enter")
    page.get_by_role("button", name="Train it").wait_for()
    page.wait_for_timeout(500)
    assert layer(page, "validation", "x")[-1] < 600


# A quick computation can be over between two looks at the page.
WATCH_FADES = """() => {
  window.faded = false
  const set = Element.prototype.setAttribute
  Element.prototype.setAttribute = function (name, value) {
    window.faded ||= name == "aria-busy" && value === true
    set.call(this, name, value)
  }
}"""


def test_old_results_are_marked_while_new_ones_are_computed_and_the_url_is_current(visit):
    for where, label, linked in (
        ("lessons?lesson=7", "True τ", "power=1.3"),
        ("unfolding?use=forest", "True τ", "tau_power=1.25"),
    ):
        page = visit(where, plots=2)
        if "lesson" in where:  # Its sightline is drawn before there are any results to mark.
            page.locator("dd").first.wait_for()
        busy = page.locator("[aria-busy=true]")
        until(page, lambda busy=busy: not busy.count())
        page.evaluate(WATCH_FADES)
        handle(page, label).press("ArrowRight")
        until(page, lambda page=page, linked=linked: linked in page.url and page.evaluate("faded"))
        until(page, lambda busy=busy: not busy.count())


def test_on_a_phone_a_swipe_scrolls_and_a_slider_can_be_held_and_named(visit):
    page = visit("lessons?lesson=3", size="phone", plots=1, touch=True)
    page.locator("dl").wait_for()
    grips = [page.get_by_role("slider", name=name) for name in ("Smoothing width", "S/N")]
    assert [grip.get_attribute("aria-valuetext") for grip in grips] == ["2", "5"]
    assert all(grip.bounding_box()["width"] >= 30 for grip in grips)
    chart, ranges = plots(page, "view.el.getBoundingClientRect().toJSON()")[0], plots(page, RANGES)
    assert chart["bottom"] <= driver.SIZES["phone"][1]

    touch = page.context.new_cdp_session(page)
    for across, up in (120, 4), (60, -200):
        for step in range(11):
            finger = {"x": 120 + across * step / 10, "y": chart["bottom"] - 80 + up * step / 10}
            kind = "touchMove" if step else "touchStart"
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
            page.wait_for_timeout(20)
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert page.evaluate("scrollY") > 100 and plots(page, RANGES) == ranges


def test_on_a_projector_the_text_of_the_charts_grows(visit):
    size = "parseFloat(view.axis_views[0].visuals.major_label_text.values().font_size)"
    small, large = (
        visit("lessons", size=screen, plots=4) for screen in ((1366, 768), (1920, 1080))
    )
    assert plots(large, size)[0] >= 1.3 * plots(small, size)[0]
    heights = [page.locator(".caption").first.bounding_box()["height"] for page in (small, large)]
    assert heights[1] >= 1.3 * heights[0]
    assert len(set(plots(large, "view.frame.bbox.left"))) == 1
