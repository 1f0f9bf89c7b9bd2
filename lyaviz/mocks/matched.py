"""A mock with the noise, masks, instrument, redshifts and mean flux of given spectra."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from functools import partial
from hashlib import blake2b

import numpy as np

from lyaviz import physics
from lyaviz._utils import grid
from lyaviz._utils.checks import Array, Refused
from lyaviz.mocks import instrument
from lyaviz.mocks.simulation import DRAW
from lyaviz.physics import scenarios
from lyaviz.records import Spectra

PIECE = 2**18  # pixels observed at a time
MAX_PIXELS = 2**26
_Z_STEP = 0.2


class MatchedMock:
    """`count` independent sightlines, each observed as one of `spectra` was.

    The flux of `spectra` is hashed into the seed. So the mock is reproducible, yet shares its
    random numbers with no data that it could be applied to.
    """

    def __init__(self, spectra: Spectra, sigma: float, count: int, seed: int) -> None:
        if count * spectra.shape[1] > MAX_PIXELS:
            raise Refused(f"too large: the limit for a matched mock is {MAX_PIXELS:,} pixels")
        digest = blake2b(spectra.flux.data, digest_size=16).digest()
        self._entropy = [int.from_bytes(digest), seed]
        self._like, self._sigma = spectra, sigma
        self._rng = np.random.default_rng(self._entropy)
        self._rows = np.resize(self._rng.permutation(len(spectra)), count)
        self._scenario = scenarios.get(spectra.scenario)
        medium = self._scenario.medium
        self._cell_kms = medium.pixel_kms / medium.cells_per_pixel
        self._draw = partial(DRAW[medium], rng=self._rng, independent=True)
        if self._scenario.instrument:
            self._tau = self._evolving_tau(medium.z_range)
        else:
            self._tau = self._draw(count, spectra.shape[1]).tau

    def reshaped(self, count: int, scale: float, change: Callable[[Array], Array]) -> "MatchedMock":
        """The first `count` sightlines, with τ × `scale` changed, but the same noise."""
        other = copy(self)
        other._rows, other._tau = (
            self._rows[:count],
            change(self._tau[:count] * scale).astype(np.float32),
        )
        return other

    def scale_for(self, mean_flux: float) -> float:
        """The factor on τ that gives `mean_flux` under `flux_weights`."""
        if not 0 < mean_flux < 1:
            raise Refused(f"no mock can match a mean flux of {mean_flux:.3g}: it must be in (0, 1)")
        tau = self._tau[: max(1, 16 * PIECE // self._tau.shape[1])]
        if self._scenario.smooths_first:
            tau = grid.smooth(tau, self._sigma)
        weights = physics.flux_weights(self._like.noise[self._rows[: len(tau)]]).ravel()
        total = np.cumsum(weights, dtype=float)
        pixel = np.searchsorted(total, np.linspace(0, total[-1], PIECE + 2)[1:-1])
        cell = (pixel + self._rng.random(PIECE)) * (tau.size / weights.size)
        return physics.flux_scale(tau.ravel()[cell.astype(int)], mean_flux)

    def observe(self, scale: float, count: int | None = None) -> Iterator[Spectra]:
        """The first `count` sightlines in pieces, with τ × `scale` and always the same noise."""
        like, pixels = self._like, self._like.shape[1]
        for part in grid.chunks(count or len(self._rows), pixels, PIECE):
            blank = like[self._rows[part]].without_truths()
            noise, drift = np.random.default_rng([*self._entropy, part.start + 1]).spawn(2)
            flux, truth = self._scenario.noise_free(
                self._tau[part] * np.float32(scale),
                self._sigma,
                self._cell_kms,
                pixels,
                _typical(blank.resolution_kms, blank)[:, None],
            )
            if spectrograph := self._scenario.instrument:
                error = blank.continuum_error
                if error is None:
                    error = instrument.continuum_errors(
                        drift, len(blank), spectrograph.continuum_error
                    )
                flux *= instrument.continuum_ratio(drift, error, pixels, like.pixel_kms)
            flux += noise.standard_normal(flux.shape, "f4") * np.where(blank.mask, 0, blank.noise)
            yield replace(blank, flux=flux, truth=truth, sigma=self._sigma)

    def _evolving_tau(self, z_range: tuple[float, float]) -> Array:
        """Gas at the nearest of a few redshifts, with τ rising along each sightline as z does."""
        like, pixels = self._like, self._like.shape[1]
        cells = max(round(pixels * like.pixel_kms / self._cell_kms), 8)
        tau = np.empty((len(self._rows), cells), np.float32)
        middle = _typical(like.z, like)[self._rows]
        levels = np.round(middle / _Z_STEP)
        for level in np.unique(levels):
            rows = np.flatnonzero(levels == level)
            z = float(np.clip(middle[rows].mean(), *z_range))
            drawn = self._draw(len(rows), cells, z=z).tau
            here = np.broadcast_to(like.z, like.shape)[self._rows[rows]]
            scales = physics.scales_along(
                drawn[:64, ::7], np.append(here.clip(*z_range), np.float64(z))
            )
            growth = (scales[:-1] / scales[-1]).reshape(here.shape)
            tau[rows] = drawn * growth[:, np.arange(cells) * pixels // cells]
        return tau


def _typical(values: float | Array, spectra: Spectra) -> Array:
    """Each sightline's mean of `values` over its unmasked pixels."""
    return np.broadcast_to(values, spectra.shape).mean(axis=1, where=~spectra.mask)
