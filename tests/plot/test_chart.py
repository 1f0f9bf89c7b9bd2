import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lyaviz.plot.chart import Chart, line, shading
from lyaviz.plot.render.captions import captions


@given(st.lists(st.booleans(), min_size=2, max_size=40))
def test_shading_covers_exactly_the_chosen_pixels(chosen):
    x = np.arange(len(chosen)) * 2.0
    strips = shading(x, chosen).data
    covered = ((strips["left"] < x[:, None]) & (x[:, None] < strips["right"])).any(axis=1)
    assert covered.tolist() == chosen


@given(st.lists(st.floats(-1e6, 1e6, width=32) | st.just(np.nan), max_size=9), st.booleans())
def test_limits_hold_whatever_can_be_drawn(values, log):
    low, high = Chart({"y": line(range(len(values)), values)}, logy=log).limits("y")
    assert np.isfinite([low, high]).all() and low < high and (low > 0 or not log)
    assert all(low <= y <= high for y in values if y > 0 or (y <= 0 and not log))


def test_captions_keep_text_as_text_and_list_a_label_once():
    chart = Chart({"a": line([0], [0], label="<img src=x>")}, title="τ < 2")
    first, second = captions([chart, Chart(chart.layers)])
    assert "&lt;img src=x&gt;" in first and "τ &lt; 2" in first
    assert second == ""
