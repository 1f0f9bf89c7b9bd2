"""DSEA with any scikit-learn classifier."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.unfolding import inputs, reweighting
from lyaviz.unfolding.errors import with_bias
from lyaviz.unfolding.folding import TOLERANCE, Folding
from lyaviz.unfolding.plausible import Plausible
from lyaviz.unfolding.response import Cells, canonical_order, discretise, effective, normal_ranks
from lyaviz.unfolding.result import Unfolded
from lyaviz.unfolding.steps import LineSearch

CLASSIFIERS = ("logistic", "naive-bayes", "forest")


def dsea(
    observed: ArrayLike,
    train: ArrayLike,
    labels: ArrayLike,
    classifier: Any = "logistic",
    step: float | str = "search",
    iterations: int | None = None,
    *,
    prior: ArrayLike | None = None,
    tolerance: float = TOLERANCE,
    acceptance: ArrayLike | None = None,
    background: ArrayLike | None = None,
    background_scale: float = 1.0,
    training_errors: bool = False,
    seed: int = 0,
    check_fit: bool = True,
) -> Unfolded:
    """Unfold the `observed` events, given examples `train` and their true bins `labels`.

    `classifier` is one of `CLASSIFIERS` or any scikit-learn classifier, which is copied. `step` is
    a constant in (0, 1], where 1 is the original DSEA, or one of `STEP_RULES`. `iterations`,
    `prior` and `tolerance` are as for `ibu`. `background` holds events measured off the source,
    of which each stands for `background_scale` observed ones. With `training_errors`, the errors
    include the noise of the training set. A table's column `weight` weights its events. Events
    that the examples cannot explain are refused, unless `check_fit` is false.
    """
    events = Events(observed, train, labels, classifier, background, background_scale, seed)
    accepted = inputs.positive(
        "acceptance", inputs.acceptance(acceptance, events.bins), events.bins
    )
    start = inputs.positive("prior", prior, events.bins) * accepted
    simulated = events.cells.examples if training_errors else None
    plausible = Plausible(Folding(events.cells.response, *events.binned(), simulated), start)
    if check_fit:
        plausible.require_explicable()
    result = events.dsea(start, step, iterations, training_errors, tolerance)
    return with_bias(result, plausible).scaled(events.unit / accepted)


class Events:
    """Checked observed, background and training events, and the models fitted to them."""

    def __init__(
        self,
        observed: Any,
        train: Any,
        labels: Any,
        classifier: Any,
        background: Any,
        background_scale: float,
        seed: int,
        by: str = "tree",
    ) -> None:
        (observed, on), (train, given) = (
            inputs.weighted("observed", observed),
            inputs.weighted("train", train),
        )
        self.train, self.labels = inputs.features("train", train), inputs.indices("labels", labels)
        if len(self.train) != len(self.labels):
            raise Refused(f"there are {len(self.labels)} labels for {len(self.train)} examples")
        self.is_weighted, self.train_weights = (
            given is not None,
            inputs.weights("weights", given, len(self.labels)),
        )
        self.examples = effective(self.labels, self.train_weights)
        self.bins = len(self.examples)
        if self.bins < 2 or not self.examples.all():
            absent = self.examples.argmin() if self.bins > 1 else 1
            raise Refused(
                f"no training example has the label {absent}: labels count from 0, and a bin "
                "without examples must be merged with a neighbour"
            )
        self.rows = inputs.features("observed", observed, like=train)
        self.weights = inputs.weights("weights", on, len(self.rows))
        self.unit = float(self.weights @ self.weights / self.weights.sum())
        """Weights are counted in this unit, in which their sums scatter as Poisson counts do."""
        if background is not None:
            background, given = inputs.weighted("background", background)
            off = inputs.features("background", background, like=train)
            scale = checks.number("background_scale", background_scale)
            self.rows = np.vstack([self.rows, off])
            self.weights = np.append(
                self.weights, -scale * inputs.weights("weights", given, len(off))
            )
        if self.weights.sum() <= 0:
            raise Refused("the background accounts for every observed event: nothing is left")
        self.weights = self.weights / self.unit
        self.classifier, self.by, self.seed = classifier, by, checks.whole("seed", seed, 0)

    @cached_property
    def cells(self) -> Cells:
        return discretise(
            self.train, self.labels, self.by, seed=self.seed, weights=self.train_weights
        )

    @cached_property
    def cell(self) -> Array:
        """The observed bin of each row."""
        return self.cells(self.rows)

    def binned(self) -> tuple[Array, Array, Array]:
        """The counts, the background and the background's variance in each observed bin."""
        on, off = self.weights.clip(min=0), -self.weights.clip(max=0)
        size = len(self.cells.response)
        counts, background, variance = (np.bincount(self.cell, w, size) for w in (on, off, off**2))
        return counts, background, variance + np.bincount(self.cell, on**2 - on, size).clip(min=0)

    def dsea(
        self,
        prior: Array,
        step: float | str,
        iterations: int | None,
        training_errors: bool,
        tolerance: float = TOLERANCE,
    ) -> Unfolded:
        """The detected events in each true bin."""
        return reweighting.iterate(
            self.confidence,
            self.weights,
            self.weights**2,
            prior * (self.weights.sum() / prior.sum()),
            step,
            iterations,
            lambda: LineSearch(Folding(self.cells.response, *self.binned()), self.cell),
            self.examples if training_errors else None,
            tolerance,
        )

    @cached_property
    def confidence(self) -> reweighting.Confidence:
        """Retrain with each example weighted by estimate ÷ training share of its bin.

        Where weights could only change the model's prior, or it takes none, it is trained once.
        """
        from sklearn.naive_bayes import GaussianNB

        model = _model(self.classifier, len(self.train), self.seed)
        sizes, keyword = np.bincount(self.labels), _weight_keyword(model)
        shares = sizes / sizes.sum()
        within = (
            self.train_weights * (sizes / np.bincount(self.labels, self.train_weights))[self.labels]
        )
        # The user's own model may pick its columns by position.
        order = canonical_order(self.train) if isinstance(self.classifier, str) else slice(None)
        only_prior = type(model) is GaussianNB and model.priors is None

        def predict(weights: Array | None) -> Array:
            told = {} if weights is None or keyword is None else {keyword: weights}
            return model.fit(self.train[:, order], self.labels, **told).predict_proba(
                self.rows[:, order]
            )

        if keyword is None or only_prior or self.classifier == "logistic":
            return reweighting.by_bayes(predict(within if self.is_weighted else None), shares)
        return lambda estimate: predict(within * (estimate / estimate.sum() / shares)[self.labels])


def _model(classifier: Any, examples: int, seed: int) -> Any:
    """An unfitted, seeded copy of `classifier` that gives probabilities."""
    from sklearn.base import clone, is_classifier
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline

    if isinstance(classifier, str):
        # scikit-learn 1.10 replaces C with its inverse.
        penalty = {"alpha": 0.1} if "alpha" in LogisticRegression().get_params() else {"C": 10}
        logistic = LogisticRegression(**penalty, solver="newton-cholesky")
        classifier = {
            "logistic": make_pipeline(normal_ranks(examples, seed), logistic),
            "naive-bayes": GaussianNB(),
            "forest": RandomForestClassifier(50, min_samples_leaf=20),
        }[checks.one_of("classifier", classifier, CLASSIFIERS)]
    usable = hasattr(classifier, "get_params") and not isinstance(classifier, type)
    if not usable or not is_classifier(classifier):
        raise Refused(f"{classifier!r:.60} is not an instance of a scikit-learn classifier")
    model = clone(classifier)
    unseeded = [
        k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
    ]
    model.set_params(**dict.fromkeys(unseeded, seed))
    return model if hasattr(model, "predict_proba") else CalibratedClassifierCV(model)


def _weight_keyword(model: Any) -> str | None:
    """The argument of `model.fit` that weights the examples, if it has one."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return (inner := _weight_keyword(last)) and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None
