import numpy as np
import pandas as pd
import pytest

from lyaviz.unfolding import discretise, emd, ibu, response_matrix


def test_columns_sum_to_the_acceptance_or_to_zero_without_examples():
    matrix = response_matrix([0, 0, 1, 1, 2], [0, 0, 0, 2, 2], acceptance=[0.6, 1, 0.5])
    assert matrix == pytest.approx(np.array([[0.4, 0, 0], [0.2, 0, 0.25], [0, 0, 0.25]]))
    assert ibu(matrix, [4, 5, 3]).unconstrained.tolist() == [False, True, False]


@pytest.mark.parametrize("by", ["tree", "kmeans"])
def test_many_features_in_any_unit_become_one_observed_bin(by):
    rng, truth = np.random.default_rng(0), [12_000, 6000, 2000, 4000]

    def features(labels):
        return np.exp(labels[:, None] + rng.normal(size=(len(labels), 3))) * [1, 1e4, 1e-2]

    labels = rng.integers(4, size=48_000)
    cells = discretise(features(labels), labels, by)
    counts = cells.count(features(np.repeat(np.arange(4), truth)))
    assert cells.response.shape == (16, 4)
    assert (np.diff(np.arange(16) @ cells.response) > 1).all()
    assert emd(ibu(cells.response, counts).estimate, truth) < 0.04


def test_a_tree_finds_no_response_in_pure_noise():
    rng = np.random.default_rng(0)
    cells = discretise(rng.normal(size=(900, 20)), rng.integers(2, size=900), cells=8)
    assert np.abs(np.diff(cells.response)).sum() / 2 < 0.15


def test_tables_are_matched_by_column_name():
    rng = np.random.default_rng(0)
    train = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    cells = discretise(train, train["a"] > 0)
    assert (cells(train[["b", "a"]]) == cells(train)).all()
