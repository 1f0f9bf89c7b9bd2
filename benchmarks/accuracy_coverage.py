"""How often unfolding's errors and intervals hold the truth, over shapes, responses and counts.

Ten bins and a Gaussian response, for six smooth, peaked and wavy truths from 10 to 10⁹ counts, with
30 draws each. Cells give the least, median and greatest of those 42 cases, and in the last column
the median and greatest. The model of the bias was tuned on this suite.
"""

from itertools import product

import numpy as np
from scipy.special import ndtr

from benchmarks.harness import print_table
from lyaviz import Refused
from lyaviz.unfolding import METHODS, Problem, ibu, run

DRAWS = 30
COUNTS = (10, 1e2, 1e3, 1e4, 1e5, 1e7, 1e9)
WIDTHS = (0.4, 1, 3)  # of the response, in bins
SHAPES = {
    "power law": lambda x: (1 + 9 * x) ** -2.0,
    "exponential": lambda x: np.exp(-4 * x),
    "broad bump": lambda x: 0.1 + np.exp(-(((x - 0.4) / 0.25) ** 2) / 2),
    "peak": lambda x: 0.1 + np.exp(-(((x - 0.5) / 0.08) ** 2) / 2),
    "line on a slope": lambda x: np.exp(-3 * x) + 0.6 * np.exp(-(((x - 0.66) / 0.04) ** 2) / 2),
    "wave": lambda x: 1 + 0.6 * np.sin(13 * x),
}


def response(bins, width):
    matrix = np.diff(ndtr((np.arange(bins + 1)[:, None] - 0.5 - np.arange(bins)) / width), axis=0)
    return matrix / matrix.sum(axis=0)


def unfolded(method, matrix, counts):
    if method != "dsea":
        return {"ibu": ibu, "run": run}[method](matrix, counts)
    bins = len(counts)
    binned = {
        "edges": np.arange(bins + 1),
        "kept": np.pad(np.ones(bins, bool), 1),
        "prior": np.ones(bins),
    }
    return Problem(response=matrix, counts=counts, **binned).unfold("dsea", replicas=0)


def case(method, shape, width, total, bins=10, draws=None, seed=0):
    """(truths within 1σ, within the 95% interval, the error over the unregularised fit's)."""
    matrix, truth = response(bins, width), SHAPES[shape](np.linspace(0, 1, bins))
    truth *= total / truth.sum()
    free = np.sqrt(np.linalg.pinv(matrix, 1e-30) ** 2 @ (matrix @ truth))
    found, rng = [], np.random.default_rng(seed)
    for counts in rng.poisson(matrix @ truth, (draws or DRAWS, bins)):
        try:
            result = unfolded(method, matrix, counts)
        except Refused:
            found.append([0, 0, np.nan])  # A refusal counts as a miss.
            continue
        low, high = result.interval(0.95)
        inside = np.abs(result.estimate - truth) <= result.errors, (low <= truth) & (truth <= high)
        found.append([*np.mean(inside, axis=1), np.mean(result.errors / free)])
    return np.nanmean(found, axis=0)


def accuracy():
    rows = []
    for width, method in product(WIDTHS, METHODS):
        found = np.array(
            [case(method, shape, width, total, seed=1) for shape, total in product(SHAPES, COUNTS)]
        )
        low, middle, high = np.quantile(found, (0, 0.5, 1), axis=0)
        spans = (f"{low[n]:.0%}, {middle[n]:.0%}, {high[n]:.0%}" for n in (0, 1))
        rows.append((width, method.upper(), *spans, f"{middle[2]:.2g}, {high[2]:.2g}"))
    print_table(
        ("Response's width", "Method", "Within 1σ", "In the 95% interval", "Error ÷ unregularised"),
        rows,
    )
