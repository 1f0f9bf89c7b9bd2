import shutil

import numpy as np
import pandas as pd
import pytest
from bokeh.document import Document
from bokeh.models import GlyphRenderer

import lyaviz
from lyaviz import networks
from lyaviz.methods import METHODS, Method
from lyaviz.ui import Explorer, ScorePanel, SightlinePanel, State, TopicPanel
from lyaviz.ui.data import analysis
from lyaviz.ui.explorer.corrections import parse_masks
from lyaviz.ui.explorer.topics import TOPICS


@pytest.fixture(scope="module")
def few():
    return lyaviz.simulate(6, seed=2)


@pytest.fixture
def evaluated(monkeypatch):
    """The number of sightlines in each evaluation of a method from here on."""
    sizes, real = [], analysis.reconstruct_many

    def counted(spectra, *rest):
        sizes.append(len(spectra))
        return real(spectra, *rest)

    monkeypatch.setattr(analysis, "reconstruct_many", counted)
    return sizes


def drawn(root, name="posterior"):
    curves = (each.data_source.data for each in root.select({"type": GlyphRenderer, "name": name}))
    return next(data["y"] for data in curves if len(data.get("y", ())) == 512)


def test_an_explorer_shown_twice_follows_python_in_both_places(few):
    explorer, other = Explorer(few), Explorer(few)
    roots = [each.__panel__().get_root(Document()) for each in (explorer, explorer, other)]
    before = drawn(roots[2])
    explorer.snr = 10.3
    for root in roots[:2]:
        np.testing.assert_array_equal(drawn(root), explorer.results["posterior"].tau[0])
    assert not np.array_equal(drawn(roots[0]), before)
    np.testing.assert_array_equal(drawn(roots[2]), before)
    assert explorer.snr == 10.3


def test_panels_share_a_state():
    sightline = SightlinePanel(snr=2)
    scores = ScorePanel(sightline.state)
    assert "(0.423)" not in scores.content.table
    sightline.state.snr = 5
    assert f"{scores.state.scores.rmse_all['cnn']:.3f}<small>(0.423)" in scores.content.table
    scores.state.sigma = 5
    assert "(0.423)" not in scores.content.table


def test_a_change_of_display_evaluates_nothing(few, evaluated):
    explorer = Explorer(few)
    explorer.__panel__()
    assert set(evaluated) == {1, 3}
    evaluated.clear()
    explorer.param.update(unit="Angstrom", log_tau=True)
    explorer.methods = ["cnn", "curve-fit"]
    assert evaluated == []
    explorer.panel = "histogram"
    assert set(evaluated) == {6}
    evaluated.clear()
    explorer.panel = "scores"
    assert evaluated == []
    explorer.sightline = 3
    assert set(evaluated) == {1}


def test_a_hidden_panel_is_not_computed(few, evaluated):
    explorer = Explorer(few, panel="influence")
    explorer.__panel__()
    explorer.snr = 7
    assert set(evaluated) == {1}


@pytest.mark.parametrize("kind", ["paper-text", "survey", "quasar"])
def test_every_topic_is_drawn_or_says_why_not(kind, few):
    lines = lyaviz.simulate(6, "survey") if kind == "survey" else few
    state = State(source="quasar") if kind == "quasar" else State(lines, scenario=kind)
    panel = TopicPanel(state, methods=list(METHODS))
    for name, topic in TOPICS.items():
        state.panel = name
        assert bool(panel.content.charts) == topic.suits(state.dataset, state.setup.scenario)
        assert panel.content.remark
    state.param.update(methods=[], panel="histogram")
    assert "turn on a method" in panel.content.remark


@pytest.mark.parametrize("level", [1.0, 0.0, -0.05])
def test_flat_flux_is_never_a_blank_plot(level):
    explorer = Explorer(lyaviz.Spectra(np.full(64, level), 0.1, 69, 3), methods=list(METHODS))
    explorer.__panel__()
    assert np.isfinite(explorer.sightline_panel.pane.charts[1].layers["posterior"].data["y"]).all()
    assert "needs periodic" in explorer.settings_controls.methods.reasons.object


def test_a_bad_correction_is_explained_and_can_be_undone():
    panel = SightlinePanel(source="quasar")
    panel.state.masks = [(3000, 9000)]
    assert "masked" in panel.figure[0].object and not panel.pane.visible
    panel.state.masks = []
    assert panel.pane.visible and not panel.figure[0].object


def test_masks_as_people_type_them():
    assert parse_masks(" 4150–4100; 4300.5 to 4320,") == [(4100, 4150), (4300.5, 4320)]
    with pytest.raises(ValueError, match="such as"):
        parse_masks("4100,5-4150")


def test_saving(few, tmp_path):
    explorer = Explorer(few, sightline=4)
    explorer.save(tmp_path / "numbers.csv")
    saved = pd.read_csv(tmp_path / "numbers.csv")
    np.testing.assert_allclose(saved["cnn"], explorer.results["cnn"].tau[0], rtol=1e-6)
    explorer.save(tmp_path / "figure.svg")
    assert "Network with bands" in (tmp_path / "figure.svg").read_text()
    with pytest.raises(ValueError, match="already exists"):
        explorer.save(tmp_path / "numbers.csv")


def test_every_view_says_whose_weights_made_it(few, tmp_path):
    paths = [
        networks.shipped_path("cnn", "paper-tables", 5),
        networks.shipped_path("posterior", "paper-tables"),
    ]
    for path, name in zip(paths, ("mine-a", "mine-b"), strict=True):
        shutil.copy(path, tmp_path / name)
    explorer = Explorer(few, weights=[tmp_path / "mine-a", tmp_path / "mine-b"])
    panel = TopicPanel(explorer)
    for explorer.panel in "scatter", "scores", "snr", "histogram", "calibration", "influence":
        charts = panel.content.charts.values()
        words = str([[c.title, *(layer.label for layer in c.layers.values())] for c in charts])
        assert "mine-b" in words and ("mine-a" in words or explorer.panel == "calibration")
    assert "cnn (weights from mine-a)" in explorer.table
    assert explorer.scores.note["curve-fit"] == "weights from mine-a"


def test_a_method_registered_late_appears_in_a_page_that_is_open(few, monkeypatch):
    explorer = Explorer(few)
    explorer.__panel__()
    late = Method("late", lambda request: request.answer(request.spectra.flux), "", "#999933")
    monkeypatch.setitem(METHODS, "late", late)
    explorer.snr = 6
    explorer.settings_controls.methods.boxes["late"].value = True
    assert (
        "late" in explorer.scores.index and "late" in explorer.sightline_panel.pane.charts[1].layers
    )


def test_a_fault_in_a_method_hides_the_old_curves_and_is_named(few, monkeypatch, caplog):
    panel = SightlinePanel(few)
    monkeypatch.setitem(METHODS, "bug", Method("bug", lambda _: np.ones(2) + np.ones(3), "", ""))
    panel.state.methods = ["bug"]
    assert "fault in the program" in panel.figure[0].object and not panel.pane.visible
    assert "broadcast" in caplog.text


def test_the_survey_scores_that_are_drawn_can_be_read():
    panel = TopicPanel(
        lyaviz.simulate(6, "survey"), panel="snr", methods=["smoothed-log", "posterior"]
    )
    for chart in panel.content.charts.values():
        curve = chart.layers["posterior"].data["y"]
        assert np.ptp(curve) > 0.05 * chart.ylim[1]
