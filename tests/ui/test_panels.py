import numpy as np
import pandas as pd
import pytest
from bokeh.document import Document
from bokeh.models import GlyphRenderer

import lyaviz
from lyaviz.methods import METHODS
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
    return next(data["y"] for data in curves if "y" in data)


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
    assert sightline.pane.charts[1].layers["cnn"].label == "cnn (trained at S/N 5, σ = 6)"
    assert "trained at S/N 5, σ = 6" in scores.content.table


def test_a_change_of_display_evaluates_nothing(few, evaluated):
    explorer = Explorer(few)
    explorer.__panel__()
    assert set(evaluated) == {1, 6}
    evaluated.clear()
    explorer.param.update(unit="Angstrom", log_tau=True)
    explorer.methods = ["cnn", "curve-fit"]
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
        assert bool(panel.content.charts) == topic.suits(state.dataset, state.scenario)
        assert panel.content.remark
    state.param.update(methods=[], panel="histogram")
    assert "turn on a method" in panel.content.remark


@pytest.mark.parametrize("level", [1.0, 0.0, -0.05])
def test_flat_flux_is_never_a_blank_plot(level):
    explorer = Explorer(lyaviz.Spectra(np.full(64, level), 0.1, 69, 3), methods=list(METHODS))
    explorer.__panel__()
    assert np.isfinite(explorer._sightline.pane.charts[1].layers["posterior"].data["y"]).all()
    assert "cnn needs periodic" in explorer._sightline.refusals.object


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
    assert "posterior" in (tmp_path / "figure.svg").read_text()
    with pytest.raises(ValueError, match="already exists"):
        explorer.save(tmp_path / "numbers.csv")
