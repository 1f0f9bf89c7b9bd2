import numpy as np
import pytest
from scipy import stats

import lyaviz
from lyaviz import Reconstruction, metrics
from lyaviz.physics import paper
from lyaviz.records import Quantiles
from lyaviz.records.distribution import KNOTS


def test_scores_by_hand():
    result = Reconstruction([2, 1, 1, 8, 99], "log", 6, mask=[0, 0, 0, 0, 1])
    row = lyaviz.score(result, [1, 1, 4, 4, 1]).loc["log"]
    assert row.rmse_low == pytest.approx(0.5**0.5)
    assert row.rmse_high == pytest.approx(12.5**0.5)
    assert row.fractional_all == pytest.approx(6.5**0.5 / 2.5)
    assert row.mae_log == pytest.approx(np.log(2))
    assert row.crps == pytest.approx(2)
    assert np.isnan(row.coverage_68)
    difference = metrics.fractional_difference(result, [1, 1, 4, 4, 0])
    np.testing.assert_array_equal(difference, [[1, 0, -0.75, 1, np.nan]])


def test_a_true_distribution_is_calibrated_and_has_the_known_crps():
    truth = np.exp(0.5 * np.random.default_rng(0).standard_normal((100, 1000)))
    knots = np.broadcast_to(0.5 * KNOTS[:, None, None], (7, *truth.shape)).astype(np.float32)
    result = Reconstruction(np.ones_like(truth), "posterior", 6, distribution=Quantiles(knots))
    row = lyaviz.score(result, truth).iloc[0]
    assert (row.coverage_68, row.coverage_95) == pytest.approx((0.68, 0.95), abs=0.005)
    half_mean_difference = np.exp(0.125) * (2 * stats.norm.cdf(0.5 / 2**0.5) - 1)
    assert row.crps == pytest.approx(half_mean_difference, rel=0.015)
    table = metrics.calibration(result, truth)
    assert set(table.group) == {"all", "0.5 ≤ τ < 2"}
    np.testing.assert_allclose(table.actual, table.claimed, atol=0.005)


def test_white_noise_has_flat_power():
    flux = 1 + 0.1 * np.random.default_rng(0).standard_normal((2000, 64))
    np.testing.assert_allclose(metrics.flux_power(flux, 50)[1], 0.1**2 * 50, rtol=0.12)


def test_spectra_without_truth_cannot_be_scored():
    with pytest.raises(ValueError, match="only mock spectra"):
        lyaviz.score(Reconstruction([1], "log", 6), None)


def test_the_baselines_reproduce_the_papers_tables():
    table = lyaviz.evaluate(methods=["log", "smoothed-log"], draws=1)
    for snr in paper.SNRS:
        theirs = paper.published(snr).loc[["log", "smoothed-log"]]
        np.testing.assert_allclose(table.loc[snr][theirs.columns], theirs, rtol=0.05)


def test_the_networks_beat_smoothing():
    table = lyaviz.evaluate(lyaviz.simulate(1500, seed=5), snrs=[5], draws=1).loc[5]
    assert table.rmse_all["smoothed-log"] > 1.2 * table.rmse_all["cnn"]
    assert table.rmse_all["posterior mean"] < 1.02 * table.rmse_all["cnn"]
    assert table.rmse_low.idxmin() == "posterior"


def test_the_spread_is_over_draws_and_networks():
    lines = lyaviz.simulate(20)
    weights = [lyaviz.networks.shipped("cnn", "paper-tables", snr) for snr in (5.0, 10.0)]
    row = lyaviz.evaluate(lines, snrs=[5], methods=["cnn"], draws=2, weights=weights).iloc[0]
    scores = [
        lyaviz.score(lyaviz.reconstruct(s, "cnn", weights=w), s.truth).rmse_all.item()
        for s in (lyaviz.observe(lines, seed=0), lyaviz.observe(lines, seed=1))
        for w in weights
    ]
    assert (row.rmse_all, row.rmse_all_std) == pytest.approx(
        (np.mean(scores), np.std(scores, ddof=1))
    )
