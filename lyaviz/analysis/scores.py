"""How far a reconstruction lies from the true τ. Masked pixels are never scored."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lyaviz._utils import checks, grid
from lyaviz._utils.checks import Array, Refused
from lyaviz.physics import HIGH_TAU
from lyaviz.records import Estimate, Reconstruction

GROUPS = ("all", "high", "low")
LOG_FLOOR = 0.01
"""Errors in ln τ raise both sides to this τ, since a point estimate can be negative."""
CLAIMED = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.68, 0.8, 0.9, 0.95, 0.99)
_MEANS = ("mae_log", "crps", "coverage_68", "coverage_95")
_CRPS_LEVELS = (np.arange(16) + 0.5) / 16


def checked_truth(truth: ArrayLike | None, like: Reconstruction | None = None) -> Array:
    """`truth` as a clean batch, which must fit the result `like`."""
    if truth is None:
        raise Refused("there is no true τ to compare with: only mock spectra have one")
    values = checks.batch("truth", truth)
    if like is not None:
        if values.shape != like.shape:
            raise ValueError(f"the truth is shaped {values.shape}, but the result {like.shape}")
        checks.require(np.isfinite(values) | like.mask, "truth must be finite")
    return values


def _pixel_sums(estimate: Estimate, truth: Array, mask: Array) -> dict[str, float]:
    """The sums over good pixels that the scores are made of."""
    good = ~mask if mask.any() else np.s_[:]
    true, found = truth[good].ravel(), estimate.median[good].ravel()
    error, high = (found - true).astype(float), (true >= HIGH_TAU).astype(float)
    sums = {}
    for name, values in ("count", np.ones(len(true))), ("squares", error**2), ("truth", true):
        sums[f"{name}_high"], sums[f"{name}_low"] = values @ high, values @ (1 - high)
        sums[f"{name}_all"] = sums[f"{name}_high"] + sums[f"{name}_low"]
    ratio = np.maximum(found, LOG_FLOOR) / np.maximum(true, LOG_FLOOR)
    sums["mae_log"] = np.abs(np.log(ratio)).sum()
    if estimate.distribution is None:
        return sums | {"crps": np.abs(error).sum(), "coverage_68": np.nan, "coverage_95": np.nan}

    sums["crps"] = 0  # It is twice the pinball loss, averaged over the quantile's level.
    for level in _CRPS_LEVELS.tolist():
        miss = true - estimate.quantile(level)[good].ravel()
        sums["crps"] += 2 * np.maximum(level * miss, (level - 1) * miss).sum() / len(_CRPS_LEVELS)
    for percent in 68, 95:
        low, top = estimate.band(percent / 100)
        sums[f"coverage_{percent}"] = ((low <= truth) & (truth <= top))[good].sum()
    return sums


def _score(result: Reconstruction, truth: ArrayLike | None, field: str) -> dict[str, float]:
    true = checked_truth(truth, result)
    estimate = result.estimates[checks.one_of("field", field, result.estimates)]
    parts = [_pixel_sums(estimate[r], true[r], result.mask[r]) for r in grid.chunks(*true.shape)]
    sums = {name: np.sum([part[name] for part in parts], dtype=float) for name in parts[0]}
    with np.errstate(divide="ignore", invalid="ignore"):
        rmse = {g: np.sqrt(sums[f"squares_{g}"] / sums[f"count_{g}"]) for g in GROUPS}
        mean_truth = {g: sums[f"truth_{g}"] / sums[f"count_{g}"] for g in GROUPS}
        return {
            **{f"rmse_{group}": rmse[group] for group in GROUPS},
            **{f"fractional_{group}": rmse[group] / mean_truth[group] for group in GROUPS},
            **{name: sums[name] / sums["count_all"] for name in _MEANS},
        }


def score(
    result: Reconstruction | Iterable[Reconstruction], truth: ArrayLike, field: str = "tau"
) -> pd.DataFrame:
    """One row of error measures per result, indexed by method.

    - `rmse_*`: root mean squared error over all pixels, those of true τ ≥ 2, and the rest.
    - `fractional_*`: that, over the mean true τ of the same pixels.
    - `mae_log`: mean absolute error in ln τ.
    - `crps`: continuous ranked probability score; for a point estimate, the mean absolute error.
    - `coverage_68`, `coverage_95`: the share of true τ inside each band.
    - `note`: what must be said beside the method's name, such as "uses true τ".

    `field` names another estimate to score in place of τ, and `truth` is then that field's.
    """
    results = [result] if isinstance(result, Reconstruction) else list(result)
    rows = [{**_score(each, truth, field), "note": each.note} for each in results]
    return pd.DataFrame(rows, pd.Index([each.method for each in results], name="method"))


def fractional_difference(result: Reconstruction, truth: ArrayLike) -> Array:
    """(estimated − true) / true τ in each pixel; NaN where the true τ is 0."""
    values = checked_truth(truth, result)
    blank = np.full(values.shape, np.nan, np.float32)
    return np.divide(result.tau - values, values, out=blank, where=values > 0)


def calibration(
    result: Reconstruction, truth: ArrayLike, edges: Iterable[float] = (0.5, HIGH_TAU)
) -> pd.DataFrame:
    """Claimed against actual coverage, for all pixels and split by predicted τ at `edges`."""
    good = ~result.mask
    narrowest = np.abs(2 * result.cdf(checked_truth(truth, result))[good] - 1)
    tau = result.tau[good]
    groups = {"all": narrowest}
    for low, high in pairwise([0, *edges, np.inf]):
        name = f"{low:g} ≤ τ < {high:g}".removeprefix("0 ≤ ")
        name = f"τ ≥ {low:g}" if high == np.inf else name
        groups[name] = narrowest[(tau >= low) & (tau < high)]
    rows = [
        (name, claimed, np.count_nonzero(levels <= claimed) / levels.size, levels.size)
        for name, levels in groups.items()
        for claimed in CLAIMED
        if levels.size
    ]
    return pd.DataFrame(rows, columns=["group", "claimed", "actual", "pixels"])
