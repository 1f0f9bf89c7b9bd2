import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lyaviz.cherenkov import simulate_telescope
from lyaviz.unfolding import dsea, emd

TRUTH = np.array([2000, 1000, 500, 700, 200])


def events(counts, rng):
    labels = np.repeat(np.arange(len(counts)), counts)
    return labels[:, None] + rng.normal(0, 0.9, (len(labels), 2)), labels


@pytest.fixture(scope="module")
def sample():
    rng = np.random.default_rng(0)
    return events(TRUTH, rng)[0], *events([600, 700, 800, 900, 1000], rng)


@pytest.mark.parametrize(
    "classifier",
    [
        "logistic",
        GaussianNB(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        RandomForestClassifier(5, min_samples_leaf=40),
        KNeighborsClassifier(40),  # It takes no weights.
        RidgeClassifier(),  # It gives no probabilities.
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_any_classifier_converges_towards_the_truth(sample, classifier):
    result = dsea(*sample, classifier)
    assert result.converged
    assert result.estimate.sum() == pytest.approx(TRUTH.sum())
    assert emd(result.estimate, TRUTH) < 0.75 * emd(result.history[1], TRUTH) < 0.4
    assert not hasattr(classifier, "classes_")


def test_it_is_the_papers_iteration_with_retraining(sample):
    observed, train, labels = sample
    estimate = np.full(5, 0.2)
    for k in (1, 2, 3):
        weights = (estimate / (np.bincount(labels) / len(labels)))[labels]
        new = GaussianNB().fit(train, labels, weights).predict_proba(observed).mean(axis=0)
        estimate += (new - estimate) / np.sqrt(k)
    found = dsea(*sample, GaussianNB(), step="1/√k", iterations=3).estimate
    assert found == pytest.approx(estimate * len(observed))


@pytest.mark.parametrize(("step", "sizes"), [(1, [1, 1]), (0.3, [0.3, 0.3]), ("1/k", [1, 0.5])])
def test_step_sizes(sample, step, sizes):
    assert dsea(*sample, GaussianNB(), step, 2).meta["steps"] == sizes


@pytest.mark.parametrize(("step", "iterations"), [(1.0, 10), ("1/k", 10), ("search", None)])
def test_error_bars_match_the_scatter(sample, step, iterations):
    rng, (_, train, labels) = np.random.default_rng(1), sample
    results = [
        dsea(events(rng.poisson(TRUTH / 4), rng)[0], train, labels, GaussianNB(), step, iterations)
        for _ in range(150)
    ]
    scatter = np.std([result.estimate for result in results], axis=0)
    claimed = np.sqrt(np.mean([result.scatter**2 for result in results], axis=0))
    assert claimed == pytest.approx(scatter, rel=0.2)


def test_the_original_leaves_the_truth_again_and_decaying_steps_stay():
    observation = simulate_telescope(seed=0, train_index=1)
    problem = observation.problem(classifier="naive-bayes")
    original, slow, harmonic, searched = (
        emd(problem.unfold("dsea", iterations=15, step=step).history, observation.truth())
        for step in (1, 0.3, "1/k", "search")
    )
    best = original.min()
    assert 0 < original.argmin() < 5 < slow.argmin()
    assert original[-1] > 1.8 * best
    assert max(harmonic[-1], searched[-1]) < 1.45 * best


def test_acceptance_and_background(sample):
    rng, (_, train, labels) = np.random.default_rng(2), sample
    acceptance = np.array([0.25, 0.5, 1, 1, 1])
    on = np.vstack([events((TRUTH * acceptance).astype(int), rng)[0], rng.normal(3, 1, (900, 2))])
    off = rng.normal(3, 1, (4500, 2))
    given = {"acceptance": acceptance, "background": off, "background_scale": 0.2}
    result = dsea(on, train, labels, training_errors=True, **given)
    assert emd(result.estimate, TRUTH) < emd(dsea(on, train, labels).estimate, TRUTH) / 8
    assert np.abs((result.estimate - TRUTH) / result.errors).max() < 3


def test_tables_are_matched_by_column_name(sample):
    observed, train = (pd.DataFrame(x * [1, 5], columns=["a", "b"]) for x in sample[:2])
    expected = dsea(observed, train, sample[2], GaussianNB()).estimate
    assert (dsea(observed[["b", "a"]], train, sample[2], GaussianNB()).estimate == expected).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"labels": np.repeat([0, 1, 3, 4], 1000)}, "no training example has the label 2"),
        ({"labels": np.linspace(0, 4, 4000)}, "bin numbers"),
        ({"labels": [0, 1]}, "2 labels for 4000"),
        ({"observed": np.empty((0, 2))}, "at least one event"),
        ({"observed": np.ones((5, 3))}, "3 features"),
        ({"observed": [[1, np.nan]]}, "event 0, feature 1"),
        ({"classifier": LinearRegression()}, "scikit-learn classifier"),
        ({"classifier": GaussianNB}, "not an instance"),
        ({"step": 2}, "at most 1"),
        ({"step": "fast"}, "unknown step rule"),
        ({"background": np.ones((5000, 2))}, "background accounts for every"),
    ],
)
def test_bad_input_names_its_cause(sample, change, cause):
    with pytest.raises(ValueError, match=cause):
        dsea(**dict(zip(("observed", "train", "labels"), sample, strict=True)) | change)
