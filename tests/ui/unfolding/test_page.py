import numpy as np
import pytest

from lyaviz.ui import UnfoldingState
from lyaviz.ui.unfolding.experiments import Experiment, Telescope
from tests.browser import SIZES, handle, layer, layout_faults, plots, until

RANGE = "[view.model.x_range.start, view.model.x_range.end]"


def shows(page, name, values):
    return until(page, lambda: np.allclose(layer(page, name), values, rtol=1e-5))


def expected(method, n_df=8.0, step="search"):
    source = Telescope(0, UnfoldingState.index_offset, "naive-bayes")
    return Experiment(source, n_df, step).answer(0).results[method]


def test_the_layout_holds_at_every_size_in_both_themes(visit):
    for theme, use in (("light", "telescope"), ("dark", "forest")):
        page = visit(f"unfolding?use={use}", theme=theme, plots=5)
        page.get_by_text("Unfolding…").wait_for(state="hidden")
        for width, height in SIZES.values():
            page.set_viewport_size({"width": width, "height": height})
            until(page, lambda page=page: layout_faults(page) == [])


def test_a_held_key_ends_on_the_last_value_and_leaves_another_visitor_alone(visit):
    page, other = visit("unfolding", plots=5), visit("unfolding", plots=5)
    for label, presses in (("Iteration", 8), ("n_df", 9)):
        for _ in range(presses):
            handle(page, label).press("ArrowLeft")
    shows(page, "ibu", expected("ibu").history[2])
    shows(page, "run", expected("run", n_df=3.5).estimate)
    until(page, lambda: "n_df=3.5" in page.url and "iteration=2" in page.url)
    assert layer(other, "run") == pytest.approx(expected("run").estimate, rel=1e-5)
    assert layer(other, "ibu") == pytest.approx(expected("ibu").history[10], rel=1e-5)


def test_a_link_restores_the_settings_and_a_zoom_lasts_until_the_data_change(visit):
    page = visit("unfolding?step=0.3&iteration=4&n_df=oops", plots=5)
    shows(page, "dsea", expected("dsea", step="0.3").history[4])
    assert page.get_by_text("n_df = oops is not valid").is_visible()

    page.mouse.move(600, 200)
    page.mouse.down()
    page.mouse.move(900, 330, steps=3)
    page.mouse.up()
    until(page, lambda: plots(page, RANGE)[0][0] > 0.4)
    zoomed = plots(page, RANGE)[0]
    handle(page, "Iteration").press("ArrowRight")
    shows(page, "dsea", expected("dsea", step="0.3").history[5])
    assert plots(page, RANGE)[0] == pytest.approx(zoomed)
    page.get_by_role("button", name="Forest").click()
    until(page, lambda: plots(page, RANGE)[0] == pytest.approx([0.1, 20]))
