"""What is saved is what was seen, with its settings inside."""

import hashlib
import io
import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import lyaviz
from lyaviz.methods import METHODS
from lyaviz.plot.render import paper
from lyaviz.ui import State
from lyaviz.ui.explorer import saving
from lyaviz.ui.explorer.snapshot import Snapshot


@pytest.fixture(scope="module")
def box(tmp_path_factory):
    path = tmp_path_factory.mktemp("box") / "=box.npz"
    lyaviz.write_sightlines(lyaviz.simulate(8), path)
    return path


@pytest.fixture
def drawn(monkeypatch):
    """Gives the Matplotlib figure that saving makes of a state."""
    figures, arranged = [], paper.arranged
    monkeypatch.setattr(paper, "arranged", lambda *a: figures.append(arranged(*a)) or figures[-1])

    def draw(make, state):
        make(Snapshot.of(state), "png")
        figures[-1].draw_without_rendering()
        return figures[-1]

    return draw


def test_every_kind_of_file_holds_its_input_and_settings(box):
    snapshot = Snapshot.of(State(box, sightline=6, snr=7, seed=3))
    checksum = hashlib.sha256(box.read_bytes()).hexdigest()
    figure = Image.open(io.BytesIO(saving.sightline(snapshot, "png")))
    saved = {"tau.fits": saving.reconstruction(snapshot, "fits")}
    for found in json.loads(figure.info["Description"]), lyaviz.io.read_provenance(saved):
        assert found["sha256"] == {"=box.npz": checksum}
        assert [found["view"][name] for name in ("sightline", "snr", "seed")] == ["6", "7", "3"]
        assert "cnn-mixed-paper-tables" in found["weights"]["cnn"]
    for make in saving.numbers, saving.scores:
        row = pd.read_csv(io.BytesIO(make(snapshot, "csv"))).iloc[0]
        assert (row["[sightline]"], row["[snr]"], row["[input]"]) == (6, 7, "'=box.npz")
    for make, kind in (
        (saving.sightline, "svg"),
        (saving.sightline, "pdf"),
        (saving.handout, "html"),
    ):
        assert checksum.encode() in make(snapshot, kind)
    assert (
        snapshot.file_name("panel", "pdf")
        == "lyaviz-_box-6-paper-tables-snr7-sigma6-seed3-scatter.pdf"
    )


@pytest.mark.parametrize("log_tau", [False, True])
def test_stacked_plots_line_up_and_keep_the_zoom(box, drawn, log_tau):
    axes = drawn(saving.sightline, State(box, log_tau=log_tau, zoom="x:50:120")).axes
    edges = [each.get_window_extent().intervalx for each in axes]
    np.testing.assert_allclose(edges, [edges[0]] * 3, atol=1)
    assert [each.get_xlim() for each in axes] == [(50, 120)] * 3


@pytest.mark.parametrize("panel", ["scatter", "scores", "snr", "calibration", "power", "raw"])
def test_nothing_in_a_saved_panel_is_printed_over_anything_else(box, drawn, panel):
    data = {"power": lyaviz.simulate(4, "survey"), "raw": None}.get(panel, box)
    own = {"source": "quasar", "lower_zoom": "x:4400:4800"} if panel == "raw" else {}
    figure = drawn(saving.panel, State(data, panel=panel, methods=list(METHODS), **own))
    parts = [*figure.legends, *figure.texts, *figure.axes]
    for one, other in combinations([part.get_tightbbox() for part in parts], 2):
        assert not one.padded(-1).overlaps(other)
    for axes in filter(lambda axes: axes.axison, figure.axes):
        labels = [t.get_window_extent() for t in axes.get_xticklabels(which="both") if t.get_text()]
        assert not any(one.overlaps(other) for one, other in combinations(labels, 2))
    assert any(axes.tables for axes in figure.axes) == (panel == "scores")
    assert panel != "raw" or figure.axes[0].get_xlim() == (4400, 4800)
