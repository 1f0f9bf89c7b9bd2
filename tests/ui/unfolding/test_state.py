import gc
import weakref

import holoviews as hv
import numpy as np
import panel as pn
import pytest
from bokeh.document import Document

from lyaviz import plot
from lyaviz.ui import ConvergencePanel, EstimatePanel, ResponsePanel, Unfolding, UnfoldingState


def drawn(panel, name):
    return panel.panes[0].charts[0].layers[name].data["y"]


def test_panels_share_a_state_and_draw_what_it_reads_back():
    state = UnfoldingState()
    shared, alone = EstimatePanel(state), EstimatePanel(iteration=0, methods=["ibu"])
    convergence, untouched = ConvergencePanel(state), drawn(alone, "ibu")
    state.param.update(iteration=3, n_df=4, step=0.3)
    for method in ("ibu", "run", "dsea"):
        assert drawn(shared, method) == pytest.approx(state.table[method].to_numpy(), rel=1e-6)
    assert drawn(convergence, "ibu distance")[3] == pytest.approx(state.distances["ibu"])
    assert state.results["run"].n_df == pytest.approx(4, rel=0.01)
    assert state.results["dsea"].meta["steps"][0] == 0.3
    assert state.shown.results["run"] is state.results["run"]
    assert (drawn(alone, "ibu") == untouched).all()
    assert list(alone.state.distances.index) == ["naive", "ibu"]


def test_the_prior_control_moves_the_start_and_leaves_the_truth():
    far, near = UnfoldingState(iteration=0), UnfoldingState(iteration=0, index_offset=0)
    assert near.distances["ibu"] < far.distances["ibu"] / 3
    assert near.table["truth"].equals(far.table["truth"])


def test_the_forest_starts_from_the_wrong_shape_even_with_its_mean_flux_matched():
    state = UnfoldingState(use="forest", iteration=0)
    start = state.distances["ibu"]
    state.iteration = 10
    assert state.distances["ibu"] < min(start / 5, state.distances["naive"])
    assert ResponsePanel(state).panes[0].charts[0].layers["response"].data["image"].max() == 255


def test_it_can_be_shown_twice_and_is_freed():
    dashboard = Unfolding()
    for root in [dashboard.__panel__().get_root(Document()) for _ in range(2)]:
        dashboard.iteration += 1
        dashboard.__panel__()._cleanup(root)  # These two are what Panel does as a visit ends.
        del pn.state._views[root.ref["id"]]
    alive = weakref.ref(dashboard)
    del dashboard, root
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("settings", [{"snr": 3}, {"step": 0.77}, {"n_df": 99}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Unfolding(**settings)


def test_the_figures_compose_and_export(tmp_path):
    outcome = UnfoldingState().outcome
    results, truth = list(outcome.results.values()), outcome.truth
    lost = results[0].rearranged(np.r_[-1, 1:10])
    figure = plot.unfolded([lost, *results], truth, outcome.naive) + plot.response(outcome.response)
    figure += plot.convergence(results, truth)
    assert isinstance(figure, hv.Layout)
    plot.save(figure, tmp_path / "figure.svg")
    assert "distance to truth" in (tmp_path / "figure.svg").read_text()
