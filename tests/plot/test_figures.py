import holoviews as hv
import numpy as np
import pytest
from matplotlib.image import imread

import lyaviz
from lyaviz import plot
from lyaviz.physics import paper
from lyaviz.plot.figures import statistics


@pytest.fixture(scope="module")
def spectra():
    return lyaviz.observe(lyaviz.simulate(6, seed=1))


@pytest.fixture(scope="module")
def results(spectra):
    return [lyaviz.reconstruct(spectra, name) for name in ("curve-fit-oracle", "posterior")]


def test_a_figure_holds_the_numbers_and_labels_the_oracle(spectra, results):
    curves = {each.label: each for each in plot.tau(spectra, results, row=2, unit="km/s")}
    np.testing.assert_array_equal(
        curves["Network with bands"].dimension_values(1), results[1].tau[2]
    )
    np.testing.assert_array_equal(curves["true τ"].dimension_values(1), spectra.truth[2])
    assert "Oracle fit (uses true τ)" in curves


def test_figures_compose_and_draw_in_both_backends(spectra, results):
    table = lyaviz.score(results, spectra.truth)
    figure = (
        plot.flux(spectra, results) * hv.VLine(50)
        + plot.scatter(results[1], spectra.truth, log=True)
        + plot.scores(table, published=paper.published(5))
        + plot.against_snr({5: table, 10: table})
        + plot.histogram(results, spectra.truth)
        + plot.calibration(results[1], spectra.truth)
        + plot.flux_power(spectra, results[1])
        + plot.influence(spectra, 100)
    )
    assert len(hv.render(figure, backend="bokeh").children) == 8
    axes = hv.render(figure, backend="matplotlib").axes
    assert (len(axes), axes[0].get_ylabel()) == (8, "flux")


def test_export(spectra, results, tmp_path):
    figure = plot.tau(spectra, results, log=True)
    for kind, start in {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}.items():
        plot.save(figure, tmp_path / f"tau.{kind}")
        assert (tmp_path / f"tau.{kind}").read_bytes().startswith(start)
    red, _, blue = imread(tmp_path / "tau.png")[..., :3].T
    assert (blue - red > 0.5).sum() > 1000
    with pytest.raises(ValueError, match="already exists"):
        plot.save(figure, tmp_path / "tau.png")
    with pytest.raises(ValueError, match="png, svg, pdf"):
        plot.save(figure, tmp_path / "tau.doc")


def test_a_perfect_estimate_lies_on_the_diagonal(spectra):
    chart = statistics.scatter(lyaviz.Reconstruction(spectra.truth, "cnn", 6), spectra.truth)
    density, median = chart.layers["cnn"].data["image"], chart.layers["median"].data
    assert density.trace() == density.sum() > 0
    np.testing.assert_allclose(median["x"], median["y"], rtol=1e-5)


def test_the_running_median_counts_estimates_that_lie_off_the_chart():
    truth = np.random.default_rng(0).uniform(0, 4, (1, 40_000)).astype(np.float32)
    estimate = np.where(np.arange(truth.size) % 4, truth / 2, -5)
    chart = statistics.scatter(lyaviz.Reconstruction(estimate, "log", 6), truth)
    x, y = chart.layers["median"].data.values()
    exact = [np.median(estimate[np.abs(truth - centre) < 0.125]) for centre in x]
    np.testing.assert_allclose(y, exact, atol=0.04)


def test_mismatches_are_named(spectra, results):
    with pytest.raises(ValueError, match="no row 6"):
        plot.sightline(spectra, results, row=6)
    with pytest.raises(ValueError, match="shaped"):
        plot.sightline(spectra[0], results)
    with pytest.raises(ValueError, match="no true τ"):
        plot.scatter(results, None)
