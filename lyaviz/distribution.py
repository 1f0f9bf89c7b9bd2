"""The distribution of τ, unfolded from the `posterior` network's estimates.

Estimates shrink towards typical values, so their histogram misses the tails. The response that
undoes this depends on the forest itself, because a pixel's estimate draws on its neighbours. It
therefore comes from a mock that is matched to the data. Pixels are correlated too, so the errors
come from resampling whole sightlines, of the data and of the mock.
"""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lyaviz import checks, grid
from lyaviz.checks import Array
from lyaviz.methods import default_sigma, reconstruct
from lyaviz.mocks.matched import PIECE, MatchedMock, flux_weights
from lyaviz.records import Quantiles, Spectra
from lyaviz.unfolding import METHODS, Problem, Unfolded, inputs, reweighting
from lyaviz.unfolding.folding import Folding
from lyaviz.unfolding.problem import bin_of

TAU_EDGES = checks.frozen(np.geomspace(0.1, 20, 17))
MAX_BINS = 100
_LEVELS = np.arange(-8, 12, 0.04)  # ln τ of the estimates, before they are merged into cells
_GROUPS, _BLOCKS, _FEWEST_GROUPS = 200, 12, 8
_FULLEST_POOL = 20  # pixels per level and piece whose bin probabilities are computed
_NUDGE = 1.1  # on the mock's τ, to learn how its response changes with the mean flux


def tau_distribution(
    spectra: Spectra,
    edges: ArrayLike | None = None,
    sigma: float | None = None,
    method: str = "ibu",
    *,
    iterations: int | None = None,
    n_df: float | None = None,
    step: float | str = "search",
    seed: int = 0,
) -> Unfolded:
    """The share of unmasked pixels in each bin of τ, smoothed over `sigma` pixels.

    `method` is "ibu", "run" or "dsea", with the settings of those functions. To compare several,
    build one `ForestProblem` and call its `unfold`.
    """
    checks.one_of("method", method, METHODS)
    problem = ForestProblem(spectra, edges, sigma, seed=seed)
    return problem.unfold(method, iterations=iterations, n_df=n_df, step=step)


class ForestProblem(Problem):
    """`spectra`, binned by the posterior's median, and the response from their matched mock.

    `mock` is its number of sightlines. With `match=False` it keeps its own mean flux, which shows
    what a wrong prior costs.
    """

    def __init__(
        self,
        spectra: Spectra,
        edges: ArrayLike | None = None,
        sigma: float | None = None,
        *,
        mock: int | None = None,
        match: bool = True,
        seed: int = 0,
    ) -> None:
        edges = inputs.edges(TAU_EDGES if edges is None else edges)
        if edges[0] < 0 or len(edges) > MAX_BINS + 1:
            raise ValueError(f"edges must be values of τ from 0 up, for at most {MAX_BINS} bins")
        if not isinstance(spectra, Spectra):
            raise ValueError(f"tau_distribution takes Spectra, not {type(spectra).__name__}")
        sigma = checks.number("sigma", default_sigma(spectra) if sigma is None else sigma)
        self._spectra, self._sigma = spectra, sigma
        data = _tally(_pieces(spectra), _groups(spectra, sigma), sigma)

        count = _mock_size(spectra) if mock is None else checks.whole("mock", mock, 50)
        matched = MatchedMock(spectra, sigma, count, checks.whole("seed", seed, 0))
        self.scale = matched.scale_for(data.mean_flux()) if match else 1.0
        groups = (np.arange(count) * min(count, _GROUPS) // count)[:, None]
        model = _tally(matched.observe(self.scale), groups, sigma, edges)
        nudged = _tally(matched.observe(self.scale * _NUDGE, count // 8), groups, sigma, edges, 0)
        some = _tally(matched.observe(self.scale, count // 8), groups, sigma, edges, 0)
        slope = (nudged.shares() - some.shares()) / (nudged.mean_flux() - some.mean_flux())

        # A bin that the mock never reached gets a trace, so that the data can still fill it.
        bounds = np.log(edges.clip(*np.exp(_LEVELS[[0, -1]])))
        centres = _level((bounds[1:] + bounds[:-1]) / 2)
        model.table[0, centres, np.arange(1, len(edges))] += 0.5
        kept = model.table.sum(axis=(0, 1)) > 0
        merge = _cells(model.table.sum(axis=(0, 2)), max(48, 3 * len(edges)))
        self._data, self._model = data.merged(merge, [0]), model.merged(merge, kept)
        self._slope = merge @ slope[:, kept] * match
        self._confidences = merge @ model.confidences[:, kept] + 1e-9
        self._confidences /= self._confidences.sum(axis=1, keepdims=True)
        # The stopping rule and RUN take counts to be independent, as pixels this far apart are.
        self._independent = data.table.sum() / (2 * np.sqrt(np.pi) * sigma)
        self.edges, self.kept, self.unit = edges, kept, 1 / self._independent
        self._weigh(None, None)

    def naive(self) -> Array:
        """The histogram of the posterior's mean."""
        pieces = _pieces(self._spectra)
        means = (reconstruct(part, sigma=self._sigma).mean[~part.mask] for part in pieces)
        return sum(np.histogram(tau, self.edges)[0] for tau in means) / self._data.table.sum()

    def _weigh(self, data: Array | None, model: Array | None) -> None:
        """Set the counts and the response, from groups of sightlines with these weights."""
        joint = self._model.shares(model)
        mismatch = self._data.mean_flux(data) - self._model.mean_flux(model)
        joint = np.maximum(joint + mismatch * self._slope, joint / 4)
        self.prior = joint.sum(axis=0)
        self.response = joint / self.prior
        self.counts = self._data.shares(data)[:, 0] * self._independent

    def _replica(self, rng: np.random.Generator) -> Problem:
        """A Bayesian bootstrap, widened so that its variance is unbiased for few groups."""
        other, sizes = copy(self), (len(self._data.table), len(self._model.table))
        other._weigh(*(rng.gamma(1 - 2 / size, size=size) for size in sizes))
        return other

    def _confidence(self, data: Folding) -> reweighting.Confidence:
        """The network's bin probabilities, averaged in each cell and calibrated on the mock."""
        rows = self.response @ self.prior
        shares = reweighting.implied_prior(self._confidences, rows, self.prior)
        return reweighting.by_bayes(self._confidences, shares)


@dataclass
class _Tally:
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

    def merged(self, merge: Array, columns: Array | list[int]) -> "_Tally":
        used = self.flux[:, 1] > 0
        return _Tally(merge @ self.table[used][:, :, columns], self.flux[used], self.confidences)


def _tally(
    pieces: Iterable[Spectra],
    groups: Array,
    sigma: float,
    edges: Array | None = None,
    pool: int = _FULLEST_POOL,
) -> _Tally:
    """Run the network and count. Only with `edges`, for the mock, is the true τ looked at."""
    shape = (groups.max() + 1, len(_LEVELS), 1 if edges is None else len(edges) + 1)
    tally = _Tally(np.zeros(shape), np.zeros((shape[0], 2)), np.zeros(shape[1:]))
    done, rng = 0, np.random.default_rng(0)
    for piece in pieces:
        result, good = reconstruct(piece, "posterior", sigma), ~piece.mask
        group = np.broadcast_to(groups[done : done + len(piece)], piece.shape)[good]
        done += len(piece)
        level, weight = _level(np.log(result.tau[good])), flux_weights(piece.noise[good])
        true = 0 if edges is None else bin_of(piece.truth[good], edges)
        np.add.at(tally.table.ravel(), (group * shape[1] + level) * shape[2] + true, 1.0)
        tally.flux += np.transpose(
            [np.bincount(group, v, shape[0]) for v in (weight * piece.flux[good], weight)]
        )
        if edges is not None and pool and result.distribution:
            crowd = np.maximum(np.bincount(level) / pool, 1)[level]
            picked = np.flatnonzero(rng.random(len(level)) * crowd < 1)
            log_tau = result.distribution.log_tau.reshape(-1, good.size)
            sample = Quantiles(log_tau[:, np.flatnonzero(good)[picked]])
            below = np.stack([sample.cdf(edge) for edge in edges], axis=1)
            chances = np.diff(below, prepend=0, append=1).clip(min=0)
            np.add.at(tally.confidences, level[picked], chances * crowd[picked, None])
    return tally


def _pieces(spectra: Spectra) -> Iterator[Spectra]:
    return (spectra[rows] for rows in grid.chunks(len(spectra), spectra.shape[1], PIECE))


def _level(log_tau: Array) -> Array:
    position = (log_tau - _LEVELS[0]) / (_LEVELS[1] - _LEVELS[0])
    return position.clip(0, len(_LEVELS) - 1).astype(int)


def _cells(occupancy: Array, wanted: int) -> Array:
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


def _mock_size(spectra: Spectra) -> int:
    """Twice the data, within limits that keep its noise and its cost small."""
    count, pixels = spectra.shape
    fewest, most = (2**19, 2**21) if spectra.scenario == "survey" else (2**20, 2**23)
    return max(100, int(np.clip(2 * count, fewest / pixels, most / pixels)))


def _groups(spectra: Spectra, sigma: float) -> Array:
    """The unit of resampling that each pixel belongs to, as an array that broadcasts to them."""
    count, pixels = spectra.shape
    if count >= 4 * _FEWEST_GROUPS:
        groups = _BLOCKS if _neighbours_alike(spectra) else min(count, _GROUPS)
        return (np.arange(count) * groups // count)[:, None]
    # Too few sightlines to resample, so they are cut into stretches much longer than σ.
    stretches = int(np.clip(pixels / (12 * sigma), 1, -(-4 * _FEWEST_GROUPS // count)))
    ids = np.arange(count)[:, None] * stretches + np.arange(pixels) * stretches // pixels
    if len(np.unique(ids[~spectra.mask])) < _FEWEST_GROUPS:
        raise ValueError(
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
