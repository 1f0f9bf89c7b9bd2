"""The lessons as a student meets them, by keyboard alone."""

from lyaviz.ui.lessons import LESSONS
from tests import browser as driver
from tests.browser import handle, layer, until


def test_every_lesson_answers_the_keyboard_and_fits_every_screen(visit):
    page = visit("lessons?lesson=9", theme="dark", plots=4)
    page.get_by_text("lesson = 9 is not valid").wait_for()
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
