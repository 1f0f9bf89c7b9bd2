"""Count pixels by the `posterior` network's estimate, in groups that can be resampled."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from lyaviz._utils import grid
from lyaviz._utils.checks import Array, Refused
from lyaviz.methods import reconstruct
from lyaviz.mocks.matched import PIECE
from lyaviz.physics import flux_weights
from lyaviz.records import Spectra
from lyaviz.unfolding.problem import bin_of

LEVELS = np.arange(-8, 12, 0.04)  # ln τ of the estimates, before they are merged into cells
GROUPS = 200
_BLOCKS, _FEWEST_GROUPS = 12, 8
_FULLEST_POOL = 20  # pixels per level and piece whose bin probabilities are computed


@dataclass
class Tally:
    table: Array
    """Pixels by (group, level of the estimate, true bin)."""
    flux: Array
    """Each group's sums of weight × flux and of weight."""
    confidences: Array
    """The network's bin probabilities, summed at each level."""

    def shares(self, weights: Array | None = None) -> Array:
        table = np.average(self.table, axis=0, weights=weights)
        return table / table.sum()

    def mean_flux(self, weights: Array | None = None) -> float:
        return float(np.divide(*np.average(self.flux, axis=0, weights=weights)))

    def merged(self, merge: Array, columns: Array | list[int]) -> "Tally":
        used = self.flux[:, 1] > 0
        return Tally(merge @ self.table[used][:, :, columns], self.flux[used], self.confidences)


def tally_of(
    pieces: Iterable[Spectra],
    groups: Array,
    sigma: float,
    edges: Array | None = None,
    pool: int = _FULLEST_POOL,
) -> Tally:
    """Run the network and count. Only with `edges`, for the mock, is the true τ looked at."""
    shape = (groups.max() + 1, len(LEVELS), 1 if edges is None else len(edges) + 1)
    tally = Tally(np.zeros(shape), np.zeros((shape[0], 2)), np.zeros(shape[1:]))
    done, rng = 0, np.random.default_rng(0)
    for piece in pieces:
        result, good = reconstruct(piece, "posterior", sigma), ~piece.mask
        group = np.broadcast_to(groups[done : done + len(piece)], piece.shape)[good]
        done += len(piece)
        level, weight = level_of(np.log(result.tau[good])), flux_weights(piece.noise[good])
        true = 0 if edges is None else bin_of(piece.truth[good], edges)
        np.add.at(tally.table.ravel(), (group * shape[1] + level) * shape[2] + true, 1.0)
        tally.flux += np.transpose(
            [np.bincount(group, v, shape[0]) for v in (weight * piece.flux[good], weight)]
        )
        if edges is not None and pool and result.distribution is not None:
            crowd = np.maximum(np.bincount(level) / pool, 1)[level]
            picked = np.flatnonzero(rng.random(len(level)) * crowd < 1)
            sample = result.distribution[np.unravel_index(np.flatnonzero(good)[picked], good.shape)]
            below = np.stack([sample.cdf(edge) for edge in edges], axis=1)
            chances = np.diff(below, prepend=0, append=1).clip(min=0)
            np.add.at(tally.confidences, level[picked], chances * crowd[picked, None])
    return tally


def pieces_of(spectra: Spectra) -> Iterator[Spectra]:
    return (spectra[rows] for rows in grid.chunks(len(spectra), spectra.shape[1], PIECE))


def level_of(log_tau: Array) -> Array:
    position = (log_tau - LEVELS[0]) / (LEVELS[1] - LEVELS[0])
    return position.clip(0, len(LEVELS) - 1).astype(int)


def cells_of(occupancy: Array, wanted: int) -> Array:
    """The (cells, levels) matrix that merges levels evenly, and more where the mock is sparse."""
    total = np.cumsum(occupancy)
    least = min(200, total[-1] / wanted)
    low, high = np.searchsorted(total, [least, total[-1] - least])
    cuts, last = [], 0.0
    for level in np.unique(np.linspace(low, high - 1, wanted).astype(int)):
        if total[level] - last >= least:
            cuts.append(level)
            last = total[level]
    return np.eye(len(cuts) + 1)[np.searchsorted(cuts, np.arange(len(occupancy)))].T


def groups_of(spectra: Spectra, sigma: float) -> Array:
    """The unit of resampling that each pixel belongs to, as an array that broadcasts to them."""
    count, pixels = spectra.shape
    if count >= 4 * _FEWEST_GROUPS:
        groups = _BLOCKS if _neighbours_alike(spectra) else min(count, GROUPS)
        return (np.arange(count) * groups // count)[:, None]
    # Too few sightlines to resample, so they are cut into stretches much longer than σ.
    stretches = int(np.clip(pixels / (12 * sigma), 1, -(-4 * _FEWEST_GROUPS // count)))
    ids = np.arange(count)[:, None] * stretches + np.arange(pixels) * stretches // pixels
    if len(np.unique(ids[~spectra.mask])) < _FEWEST_GROUPS:
        raise Refused(
            f"{np.sum(~spectra.mask):,} pixels are too few for a distribution at σ = {sigma:g}: "
            f"its errors need {_FEWEST_GROUPS} sightlines, or stretches of {12 * sigma:.0f} pixels"
        )
    return ids


def _neighbours_alike(spectra: Spectra) -> bool:
    """Whether consecutive sightlines cross the same gas, as on a simulation's grid."""
    some = spectra[: max(2, PIECE // spectra.shape[1])]
    weights = flux_weights(some.noise)
    contrast = (some.flux - np.average(some.flux, 1, weights, keepdims=True)) * np.sqrt(weights)
    contrast = grid.smooth(contrast, min(3, some.shape[1]))
    return bool(np.mean(contrast[1:] * contrast[:-1]) > 0.25 * np.mean(contrast**2))
