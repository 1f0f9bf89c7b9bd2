"""Errors that hold the bias, and fits that say when they are wrong."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy_coverage import case, response, unfolded
from lyaviz import Refused
from lyaviz.cherenkov import choose_columns, simulate_telescope
from lyaviz.unfolding import METHODS, EventProblem, dsea, ibu, run

every_method = pytest.mark.parametrize("method", METHODS)
EDGES = np.geomspace(0.3, 30, 5)


@pytest.fixture(scope="module")
def seen():
    return simulate_telescope(6000, background=0.01, train_events=9000)


@every_method
@pytest.mark.parametrize(
    ("shape", "width", "total"),
    [("power law", 1, 10), ("power law", 1, 1e5), ("peak", 3, 1e4), ("wave", 0.4, 1e9)],
)
def test_errors_and_intervals_hold_the_truth(method, shape, width, total):
    one_sigma, interval, _ = case(method, shape, width, total, draws=25)
    assert one_sigma >= 0.6 and interval >= 0.9


def test_the_scatter_alone_misses_it():
    matrix, truth = response(10, 3), 1e3 * (0.3 + np.exp(-((np.arange(10) - 4.5) ** 2)) * 5)
    result = ibu(matrix, np.random.default_rng(0).poisson(matrix @ truth))
    assert np.mean(np.abs(result.estimate - truth) < result.scatter) < 0.4
    assert result.prior_limited.any()


@every_method
def test_a_well_conditioned_response_pays_nothing_for_it(method):
    one_sigma, _, width = case(method, "broad bump", 0.4, 1e4, draws=40)
    assert 0.6 < one_sigma < 0.85 and width < 1.05


@every_method
def test_what_cannot_be_measured_is_flagged_and_an_empty_bin_has_an_error(method):
    split = unfolded(method, np.full((2, 2), 0.5), np.array([500.0, 500]))
    assert split.unconstrained.all() and (split.errors > 250).all()
    assert split.estimate == pytest.approx(500, rel=0.01)
    empty = unfolded(method, np.eye(3), np.array([100.0, 0, 50]))
    low, high = empty.interval(0.95)
    assert not empty.unconstrained.any() and 0.5 < empty.errors[1] < 3
    assert low[1] < 0.1 and 2.5 < high[1] < 6


def test_chi2_has_its_degrees_of_freedom_and_inexplicable_counts_are_refused():
    matrix = np.repeat(response(6, 0.7), 5, axis=0) / 5
    expected, rng = matrix @ np.linspace(3000, 500, 6), np.random.default_rng(0)
    fits = [run(matrix, counts).fit for counts in rng.poisson(expected, (60, 30))]
    assert np.mean([fit.chi2 / fit.dof for fit in fits]) == pytest.approx(1, abs=0.12)
    assert fits[0].refolded == pytest.approx(expected, rel=0.1)
    for method in ibu, run:
        with pytest.raises(Refused, match="no true distribution explains"):
            method(matrix, expected * np.resize([2, 0.2], 30))


@every_method
def test_a_feature_in_another_unit_is_refused(seen, method):
    on = seen.on.assign(log_size=seen.on.log_size * np.log(10))
    with pytest.raises(Refused, match="same features, units"):
        EventProblem(on, seen.train, seen.train_energies, EDGES).unfold(method, replicas=0)
    with pytest.raises(Refused, match="same features, units"):
        dsea(on, seen.train, np.digitize(seen.train_energies, EDGES[1:-1]))


@every_method
def test_the_order_of_the_columns_changes_nothing(seen, method):
    def estimate(columns):
        tables = (table[columns].to_numpy() for table in (seen.on, seen.train))
        problem = EventProblem(*tables, seen.train_energies, EDGES, classifier="forest")
        return problem.unfold(method, iterations=2, replicas=0).estimate

    np.testing.assert_allclose(estimate(list(seen.on)), estimate(list(seen.on)[::-1]))


@every_method
def test_weights_count_as_copies_of_their_events(seen, method):
    def result(on, train=seen.train, values=seen.train_energies, **more):
        return EventProblem(on, train, values, EDGES, **more).unfold(
            method, iterations=5, replicas=0
        )

    plain, tripled = result(seen.on), result(seen.on.assign(weight=3))
    np.testing.assert_allclose(
        [tripled.estimate, tripled.errors], [3 * plain.estimate, 3 * plain.errors], rtol=1e-3
    )
    bright = seen.on.log_size > 2.5
    copied = result(pd.concat([seen.on, seen.on[bright]]))
    np.testing.assert_allclose(
        result(seen.on.assign(weight=1 + bright)).estimate, copied.estimate, rtol=0.02
    )

    # Weights that turn the training spectrum into the source's serve as well.
    thrown = pd.DataFrame({"energy": seen.thrown, "weight": seen.thrown**-0.7})
    train = seen.train.assign(Weight=seen.train_energies**-0.7)
    start = result(seen.on, train, thrown=thrown).estimate
    np.testing.assert_allclose(start[:3], seen.truth(EDGES)[:3], rtol=0.2)
    with pytest.raises(Refused, match="both have a column of weights"):
        result(seen.on, train, thrown=seen.thrown)


def test_bookkeeping_never_becomes_a_feature(seen, tmp_path):
    for name, table in (
        ("on", seen.on),
        ("train", seen.train.assign(true_energy=seen.train_energies)),
    ):
        numbers = np.random.default_rng(0).permutation(len(table))
        more = dict.fromkeys(
            ["timestamp", "eventNumber", "RunID", "weight", "UnixTimeUTC"], numbers
        )
        table.assign(**more, row=np.arange(len(table)), time_gradient=numbers).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    features = choose_columns(tmp_path / "train.csv", tmp_path / "on.csv")[1]
    assert features == [*seen.on, "time_gradient"]
