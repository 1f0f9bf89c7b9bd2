"""The distribution of τ, unfolded from the `posterior` network's estimates.

Estimates shrink towards typical values, so their histogram misses the tails. The response that
undoes this depends on the forest itself, because a pixel's estimate draws on its neighbours. It
therefore comes from a mock that is matched to the data. Pixels are correlated too, so the errors
come from resampling whole sightlines, of the data and of the mock. To them is added how far the
unfolding misses mocks with other priors, or with a continuum that is wrong throughout.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.analysis.tally import (
    GROUPS,
    LEVELS,
    Tally,
    cells_of,
    groups_of,
    level_of,
    pieces_of,
    tally_of,
)
from lyaviz.methods import default_sigma, in_pixels, reconstruct
from lyaviz.mocks.matched import MatchedMock
from lyaviz.physics import scenarios
from lyaviz.records import Spectra
from lyaviz.unfolding import METHODS, Problem, Unfolded, inputs, reweighting
from lyaviz.unfolding.errors import with_known_bias
from lyaviz.unfolding.folding import Folding
from lyaviz.unfolding.plausible import Plausible
from lyaviz.unfolding.problem import Regularisation

TAU_EDGES = checks.frozen(np.geomspace(0.1, 20, 17))
MAX_BINS = 100
_NUDGE = 1.1  # on the mock's τ, to learn how its response changes with the mean flux
# Other forests that the data could as well come from: narrower and wider, and with other tails.
_OTHER_PRIORS = (
    lambda tau: tau**0.85,
    lambda tau: tau**1.15,
    lambda tau: tau * (1 + tau / 5) ** -0.3,
    lambda tau: tau * (1 + tau / 5) ** 0.4,
)
_COMMON = 0.4  # the share of a continuum's error that all of a sample's are taken to have in common


def tau_distribution(
    spectra: Spectra,
    edges: ArrayLike | None = None,
    sigma: float | None = None,
    method: str = "ibu",
    *,
    sigma_kms: float | None = None,
    iterations: int | None = None,
    n_df: float | None = None,
    step: float | str = "search",
    seed: int = 0,
) -> Unfolded:
    """The share of unmasked pixels in each bin of τ, smoothed over `sigma` pixels or `sigma_kms`.

    `method` is "ibu", "run" or "dsea", with the settings of those functions. To compare several,
    build one `ForestProblem` and call its `unfold`.
    """
    checks.one_of("method", method, METHODS)
    problem = ForestProblem(spectra, edges, sigma, sigma_kms=sigma_kms, seed=seed)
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
        sigma_kms: float | None = None,
        mock: int | None = None,
        match: bool = True,
        seed: int = 0,
    ) -> None:
        if not isinstance(spectra, Spectra):
            raise ValueError(f"tau_distribution takes Spectra, not {type(spectra).__name__}")
        self.edges = inputs.edges(TAU_EDGES if edges is None else edges)
        if self.edges[0] < 0 or len(self.edges) > MAX_BINS + 1:
            raise Refused(f"edges must be values of τ from 0 up, for at most {MAX_BINS} bins")
        spectra = spectra.with_lyman_lines(1)  # The matched mock has Lyα alone.
        self._spectra, sigma = spectra, in_pixels(spectra, sigma, sigma_kms)
        self._sigma = checks.number("sigma", default_sigma(spectra) if sigma is None else sigma)
        count = _mock_size(spectra) if mock is None else checks.whole("mock", mock, 50)

        data = tally_of(pieces_of(spectra), groups_of(spectra, self._sigma), self._sigma)
        matched = MatchedMock(spectra, self._sigma, count, checks.whole("seed", seed, 0))
        self.scale = matched.scale_for(data.mean_flux()) if match else 1.0
        model, slope = self._observe_mock(matched, count)
        self._merge_levels(data, model, slope * match)

        # The stopping rule and RUN take counts to be independent, as pixels this far apart are.
        self._independent = data.table.sum() / (2 * np.sqrt(np.pi) * self._sigma)
        self.unit = 1 / self._independent
        self._weigh(None, None)
        # The mock has noise of its own, and may be of another forest.
        others = np.mean([change.sum(axis=1) ** 2 for change, _ in self._changes], axis=0)
        noise = self.counts * data.table.sum() / model.table.sum()
        self.response_variance = noise + others / 2 * self._independent**2

    def _observe_mock(self, matched: MatchedMock, count: int) -> tuple[Tally, Array]:
        """(the mock's tally, the change of its shares with its mean flux)."""
        groups = (np.arange(count) * min(count, GROUPS) // count)[:, None]
        counted = partial(tally_of, groups=groups, sigma=self._sigma, edges=self.edges)
        model = counted(matched.observe(self.scale))
        few = counted(matched.observe(self.scale, count // 8), pool=0)
        nudged = counted(matched.observe(self.scale * _NUDGE, count // 8), pool=0)
        slope = (nudged.shares() - few.shares()) / (nudged.mean_flux() - few.mean_flux())

        self._changes = [
            (other.shares() - few.shares(), other.mean_flux() - few.mean_flux())
            for other in map(partial(counted, pool=0), self._variants(matched, count // 8))
        ]

        # A bin that the mock never reached gets a trace, so that the data can still fill it.
        bounds = np.log(self.edges.clip(*np.exp(LEVELS[[0, -1]])))
        centres = level_of((bounds[1:] + bounds[:-1]) / 2)
        model.table[0, centres, np.arange(1, len(self.edges))] += 0.5
        return model, slope

    def _variants(self, matched: MatchedMock, count: int) -> Iterator[Iterator[Spectra]]:
        """Part of the mock again: with each other prior, and with its continuum too low."""
        flux = np.mean(
            np.hstack([piece.flux[~piece.mask] for piece in matched.observe(self.scale, count)])
        )
        for change in _OTHER_PRIORS:
            other = matched.reshaped(count, self.scale, change)
            yield other.observe(other.scale_for(min(max(flux, 0.01), 0.99)))
        if spectrograph := scenarios.get(self._spectra.scenario).instrument:
            error = self._spectra.continuum_error
            error = (
                spectrograph.continuum_error if error is None else error[~self._spectra.mask].mean()
            )
            for factor in np.exp(_COMMON * error * np.array([-1, 1])):
                yield (
                    replace(piece, flux=piece.flux * factor)
                    for piece in matched.observe(self.scale, count)
                )

    def _with_bias(
        self, result: Unfolded, plausible: Plausible, settings: Regularisation
    ) -> Unfolded:
        """The bias is how far each variant of the mock is missed, unfolded as the data are."""
        settings, joint = (
            Regularisation(result.iterations, result.n_df, settings.step),
            self._model.shares(),
        )

        def missed(change: Array, mean_flux: float) -> Array:
            other, truth = copy(self), np.maximum(joint + change, 0)
            other._respond(joint, mean_flux)
            other.counts = truth.sum(axis=1) * self._independent
            try:
                return (
                    other._solve(result.method, settings).estimate
                    - truth.sum(axis=0) * self._independent
                )
            except Refused:  # A variant may not support quite the same n_df.
                return (
                    other._solve("ibu", settings).estimate - truth.sum(axis=0) * self._independent
                )

        misses = np.array([missed(*change) for change in self._changes])
        return with_known_bias(result, plausible, misses.T @ misses / 2)  # They come in pairs.

    def _merge_levels(self, data: Tally, model: Tally, slope: Array) -> None:
        """Gather the estimates' fine levels into the observed bins, and drop empty true bins."""
        self.kept = model.table.sum(axis=(0, 1)) > 0
        merge = cells_of(model.table.sum(axis=(0, 2)), max(48, 3 * len(self.edges)))
        self._data = data.merged(merge, [0])
        self._model = model.merged(merge, self.kept)
        self._changes = [(merge @ change[:, self.kept], flux) for change, flux in self._changes]
        self._slope = merge @ slope[:, self.kept]
        confidences = merge @ model.confidences[:, self.kept] + 1e-9
        self._confidences = confidences / confidences.sum(axis=1, keepdims=True)

    def naive(self) -> Array:
        """The histogram of the posterior's mean."""
        pieces = pieces_of(self._spectra)
        means = (reconstruct(part, sigma=self._sigma).mean[~part.mask] for part in pieces)
        return sum(np.histogram(tau, self.edges)[0] for tau in means) / self._data.table.sum()

    def _weigh(self, data: Array | None, model: Array | None) -> None:
        """Set the counts and the response, from groups of sightlines with these weights."""
        mismatch = self._data.mean_flux(data) - self._model.mean_flux(model)
        self._respond(self._model.shares(model), mismatch)
        self.counts = self._data.shares(data)[:, 0] * self._independent

    def _respond(self, joint: Array, mismatch: float) -> None:
        """Set the response, from the mock's shares and the mean flux that it lacks."""
        joint = np.maximum(joint + mismatch * self._slope, joint / 4)
        self.prior = joint.sum(axis=0)
        self.response = joint / self.prior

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


def _mock_size(spectra: Spectra) -> int:
    """Twice the data, within limits that keep its noise and its cost small."""
    count, pixels = spectra.shape
    fewest, most = scenarios.get(spectra.scenario).medium.matched_pixels
    return max(100, int(np.clip(2 * count, fewest / pixels, most / pixels)))
