import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lyaviz.ui.data import training
from lyaviz.ui.data.analysis import Analysis
from lyaviz.ui.lessons import LESSONS, Lessons, bands, smoothing
from lyaviz.ui.lessons.lesson import Lesson, compared


def opened(number, **settings):
    lesson = Lessons(number).current
    lesson.param.update(**settings)
    lesson.__panel__()
    return lesson


def number(lesson, place):
    return float(list(lesson.found.figures.values())[place].rstrip("%"))


@pytest.mark.parametrize("place", range(len(LESSONS)))
def test_both_ends_of_every_control_give_finite_numbers_and_change_the_view(place):
    lesson = opened(place + 1)
    settings = set(lesson.param) - set(Lesson.param)
    assert 1 <= len(settings) <= 3
    for name in sorted(settings):
        views = []
        for value in lesson.param[name].bounds:
            setattr(lesson, name, value)
            found = lesson.found
            assert found.figures, found.answer
            assert not {"nan", "inf", "nan%"} & {*found.figures.values(), *found.answer.split()}
            layers = [layer for chart in lesson.upper.charts for layer in chart.layers.values()]
            views.append((found.figures, [str(layer.data) for layer in layers]))
        assert views[0] != views[1]


@pytest.mark.parametrize(
    ("place", "choice"),
    [
        (1, "Over two thirds"),
        (2, "About twice as far"),
        (3, "It grows"),
        (5, "It falls"),
        (6, "They stay about the same"),
        (7, "Closer to the truth"),
        (8, "Far less than 68% of the time"),
        (10, "It falls by over a third"),
    ],
)
def test_the_measured_answer_is_the_one_that_the_lesson_is_built_on(place, choice):
    lesson = opened(place)
    assert lesson.choices[lesson.found.verdict] == choice


def test_the_answer_waits_for_a_request_and_marks_the_guess():
    lesson = opened(2, guess=0)
    assert lesson._answer.object == ""
    lesson.revealed = True
    assert "Not quite. About twice as far" in lesson._answer.object
    lesson.guess = 1
    assert "✓ About twice as far" in lesson._answer.object


def test_the_answer_follows_the_numbers(monkeypatch):
    monkeypatch.setattr(smoothing, "_best", lambda snr: snr / 2)
    lesson = opened(3, revealed=True)
    assert "It shrinks" in lesson._answer.object
    assert "width of 10 at S/N 20, and 1 at S/N 2" in lesson.found.answer


@pytest.mark.parametrize("snr", [1, 5, 50])
def test_smoothing_trades_scatter_for_bias(snr):
    bias, scatter, total = smoothing.errors(snr)
    assert total.max() < opened(3, snr=snr).found.charts[0].ylim[1]
    assert np.count_nonzero(np.diff(np.sign(np.diff(total)))) <= 1
    np.testing.assert_allclose(np.hypot(bias, scatter), total, rtol=1e-3)
    assert (np.diff(scatter) < 0).all()
    assert snr == 1 or (bias[-1] > 5 * bias.min() and 0 < total.argmin() < len(total) - 1)


def test_asking_for_the_answer_trains_the_network(monkeypatch):
    monkeypatch.setattr(training, "STEPS", 100)
    lesson = opened(4)
    assert lesson.found.verdict is None
    lesson.revealed = True
    assert lesson.choices[lesson.found.verdict] == "Between 15 and 150"
    assert number(lesson, 2) < number(lesson, 3)
    drawn = lesson.upper.charts[0].layers["cnn"].data["y"][lesson.pixel]
    output = lesson.found.charts[0].layers["value"].data["text"][0]
    assert float(output.removeprefix("τ = ")) == pytest.approx(drawn, abs=0.006)


def test_only_the_oracle_needs_no_spectrum():
    lesson = opened(5, erased=100)
    assert number(lesson, 2) < 0.05
    assert min(number(lesson, 0), number(lesson, 1)) > 2


def test_hidden_gas_breaks_the_bands_in_troughs():
    assert number(opened(6), 1) == pytest.approx(68, abs=7)
    assert number(opened(6, factor=5), 1) < 45


def test_clear_pixels_lose_coverage_only_where_hidden_gas_is_smoothed_into_them():
    fair, wrong = (Analysis(bands._setup(factor).sample) for factor in (1, 5))
    result, truth = wrong.results(["posterior"])["posterior"], wrong.spectra.truth
    low, high = result.band(0.68)
    untouched = (result.tau < 0.5) & (truth == fair.spectra.truth)
    assert np.mean((low < truth) & (truth < high), where=untouched) == pytest.approx(0.68, abs=0.03)


def test_visitors_share_no_settings():
    one, other = Lessons(2), Lessons(2)
    one.current.snr = 20
    one.lesson = 1
    assert (other.lesson, other.current.snr) == (2, 5)
    one.lesson = 2
    assert one.current.snr == 20


@given(st.floats(0.01, 100))
def test_a_ratio_and_its_inverse_compare_oppositely(ratio):
    assert compared(ratio) + compared(1 / ratio) == 2


@pytest.mark.parametrize("number", [8, 9])
def test_the_curves_that_answer_a_question_wait_for_the_answer(number):
    def curves():
        layers = lesson._lower.row[-1].charts[0].layers
        return [name for name, layer in layers.items() if layer.kind == "line"]

    lesson = opened(number)
    assert curves() == []
    lesson.revealed = True
    assert len(curves()) == {8: 2, 9: 1}[number]
