"""Estimate the response from labelled examples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.unfolding import inputs

DISCRETISERS = ("tree", "kmeans")
_SMALLEST_LEAF = 8


def response_matrix(
    observed: ArrayLike,
    labels: ArrayLike,
    shape: tuple[int, int] | None = None,
    acceptance: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> Array:
    """P(observed in bin j | true bin i), from each detected example's observed and true bin.

    `shape` is (observed bins, true bins), by default just large enough. Each column sums to its
    `acceptance` (1 by default), or to 0 for a true bin without examples.
    """
    rows, columns = shape or (None, None)
    seen = inputs.indices("observed", observed, rows)
    true = inputs.indices("labels", labels, columns)
    if len(seen) != len(true):
        raise Refused(f"there are {len(true)} labels for {len(seen)} examples")
    rows, columns = shape or (seen.max() + 1, true.max() + 1)
    weight = inputs.weights("weights", weights, len(true))
    table = np.bincount(seen * columns + true, weight, rows * columns).reshape(rows, columns)
    return table / np.maximum(table.sum(axis=0), 1e-300) * inputs.acceptance(acceptance, columns)


@dataclass(frozen=True, eq=False)
class Cells:
    """A division of feature space into observed bins, numbered by their mean true bin."""

    assign: Callable[[Array], Array]
    response: Array
    """P(cell | true bin) among detected events."""
    examples: Array
    """The number of examples behind each column of the response."""
    like: Any
    """The first training example, whose columns other events must have."""

    def __call__(self, events: ArrayLike) -> Array:
        """The cell of each event."""
        return self.assign(inputs.features("events", events, self.like))

    def count(self, events: ArrayLike) -> Array:
        """The number of events in each cell."""
        return np.bincount(self(events), minlength=len(self.response))


def discretise(
    train: ArrayLike,
    labels: ArrayLike,
    by: str = "tree",
    cells: int | None = None,
    seed: int = 0,
    weights: ArrayLike | None = None,
) -> Cells:
    """Map many features to at most `cells` observed bins (by default, four per true bin).

    A "tree" splits where the label changes most. It grows on a third of the examples and the
    response comes from the others, because its own examples would flatter it. "kmeans" clusters
    the features' ranks, without the labels.
    """
    checks.one_of("discretiser", by, DISCRETISERS)
    features, true = inputs.features("train", train), inputs.indices("labels", labels)
    if len(features) != len(true):
        raise Refused(f"there are {len(true)} labels for {len(features)} training examples")
    bins, weight = true.max() + 1, inputs.weights("weights", weights, len(true))
    features = features[:, order := canonical_order(features)]
    cells = 4 * bins if cells is None else checks.whole("cells", cells, 2)
    if len(true) < (fewest := 6 * _SMALLEST_LEAF):
        raise Refused(f"a response needs at least {fewest} training examples, not {len(true)}")
    if by == "tree":
        growing = _every_third(true, seed)
        raw = _tree(features[growing], true[growing], cells, seed)
        features, true, weight = features[~growing], true[~growing], weight[~growing]
    else:
        raw = _kmeans(features, min(cells, len(true) // _SMALLEST_LEAF), seed)

    found = raw(features)
    used = np.unique(found)
    mean_label = np.bincount(found, true)[used] / np.bincount(found)[used]
    rank = np.argsort(np.argsort(mean_label))

    def number(ids: Array) -> Array:  # A cell that no example reached joins the next one.
        return rank[np.searchsorted(used, ids).clip(max=len(used) - 1)]

    matrix = response_matrix(number(found), true, (len(used), bins), weights=weight)
    like = train.head(1) if hasattr(train, "head") else features[:1]
    examples = effective(true, weight, bins)
    return Cells(lambda events: number(raw(events[:, order])), matrix, examples, like)


def canonical_order(features: Array) -> Array:
    """An order of the columns that depends on their values alone. A tree breaks ties by order."""
    return np.lexsort(np.sort(features, axis=0)[:: max(1, len(features) // 16)])


def effective(labels: Array, weights: Array, bins: int = 0) -> Array:
    """How many unweighted examples each label's are worth."""
    sums, squares = (np.bincount(labels, values, bins) for values in (weights, weights**2))
    return sums**2 / np.maximum(squares, 1e-300)


def _every_third(labels: Array, seed: int) -> Array:
    """A random third of the examples, which never takes the first two of any label."""
    order = np.lexsort((np.random.default_rng(seed).random(len(labels)), labels))
    chosen = np.empty(len(labels), bool)
    chosen[order] = (np.arange(len(order)) - np.searchsorted(labels[order], labels[order])) % 3 == 2
    if not chosen.any():
        raise Refused("no true bin has three training examples: use fewer bins")
    return chosen


def _tree(features: Array, labels: Array, cells: int, seed: int) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    # Rare bins weigh more, so that the tail of a steep spectrum gets leaves of its own.
    weights = np.bincount(labels)[labels] ** -0.5
    tree = DecisionTreeRegressor(
        max_leaf_nodes=cells, min_samples_leaf=_SMALLEST_LEAF, random_state=seed
    )
    return tree.fit(features, labels, sample_weight=weights).apply


def _kmeans(features: Array, cells: int, seed: int) -> Any:
    from sklearn.cluster import KMeans
    from sklearn.pipeline import make_pipeline

    clusters = KMeans(cells, random_state=seed)
    return make_pipeline(normal_ranks(len(features), seed), clusters).fit(features).predict


def normal_ranks(examples: int, seed: int) -> Any:
    """A transformer that gives each feature a normal distribution, whatever its unit or tail."""
    from sklearn.preprocessing import QuantileTransformer

    return QuantileTransformer(
        n_quantiles=min(examples, 1000), output_distribution="normal", random_state=seed
    )
