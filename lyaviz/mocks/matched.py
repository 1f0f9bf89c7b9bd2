"""A mock with the noise, masks, instrument, redshifts and mean flux of given spectra."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import blake2b

import numpy as np

from lyaviz import grid, physics, scenarios
from lyaviz.checks import Array
from lyaviz.mocks import deep_forest, gas, instrument
from lyaviz.mocks.observation import noise_free
from lyaviz.mocks.scaling import flux_scale
from lyaviz.records import Spectra

PIECE = 2**18  # pixels observed at a time
MAX_PIXELS = 2**26
_Z_STEP = 0.2
_FOREST_VARIANCE = 0.1
_FAR_APART = 1e3  # h⁻¹ Mpc


def flux_weights(noise: Array) -> Array:
    """Each pixel's weight in the mean flux, which is 0 where it is masked."""
    return 1 / (noise**2 + np.float32(_FOREST_VARIANCE))


class MatchedMock:
    """`count` independent sightlines, each observed as one of `spectra` was.

    The flux of `spectra` is hashed into the seed. So the mock is reproducible, yet shares its
    random numbers with no data that it could be applied to.
    """

    def __init__(self, spectra: Spectra, sigma: float, count: int, seed: int) -> None:
        if count * spectra.shape[1] > MAX_PIXELS:
            raise ValueError(f"too large: the limit for a matched mock is {MAX_PIXELS:,} pixels")
        digest = blake2b(spectra.flux.data, digest_size=16).digest()
        self._entropy = [int.from_bytes(digest), seed]
        self._like, self._sigma = spectra, sigma
        self._rng = np.random.default_rng(self._entropy)
        self._rows = np.resize(self._rng.permutation(len(spectra)), count)
        self._survey, pixels = spectra.scenario == "survey", spectra.shape[1]
        if self._survey:
            self._tau = self._survey_tau()
        else:
            self._tau = deep_forest.sightlines(count, pixels, self._rng, spacing=_FAR_APART).tau

    def scale_for(self, mean_flux: float) -> float:
        """The factor on τ that gives `mean_flux` under `flux_weights`."""
        if not 0 < mean_flux < 1:
            raise ValueError(
                f"no mock can match a mean flux of {mean_flux:.3g}: it must be in (0, 1)"
            )
        tau = self._tau[: max(1, 16 * PIECE // self._tau.shape[1])]
        if self._like.scenario == "paper-tables":
            tau = grid.smooth(tau, self._sigma)
        weights = flux_weights(self._like.noise[self._rows[: len(tau)]]).ravel()
        total = np.cumsum(weights, dtype=float)
        pixel = np.searchsorted(total, np.linspace(0, total[-1], PIECE + 2)[1:-1])
        cell = (pixel + self._rng.random(PIECE)) * (tau.size / weights.size)
        return flux_scale(tau.ravel()[cell.astype(int)], mean_flux)

    def observe(self, scale: float, count: int | None = None) -> Iterator[Spectra]:
        """The first `count` sightlines in pieces, with τ × `scale` and always the same noise."""
        like, pixels = self._like, self._like.shape[1]
        for part in grid.chunks(count or len(self._rows), pixels, PIECE):
            blank = like[self._rows[part]]
            noise, drift = np.random.default_rng([*self._entropy, part.start + 1]).spawn(2)
            flux, truth = noise_free(
                self._tau[part] * np.float32(scale),
                like.scenario,
                self._sigma,
                gas.CELL_KMS,
                pixels,
                _typical(blank.resolution_kms, blank)[:, None],
            )
            if self._survey:
                flux *= instrument.continuum_ratio(drift, len(blank), pixels, like.pixel_kms)
            flux += noise.standard_normal(flux.shape, "f4") * np.where(blank.mask, 0, blank.noise)
            yield replace(blank, flux=flux, truth=truth, clean_flux=None, sigma=self._sigma)

    def _survey_tau(self) -> Array:
        """Gas at the nearest of a few redshifts, with τ rising along each sightline as z does."""
        like, pixels = self._like, self._like.shape[1]
        cells = max(round(pixels * like.pixel_kms / gas.CELL_KMS), 8)
        tau = np.empty((len(self._rows), cells), np.float32)
        middle = _typical(like.z, like)[self._rows]
        levels = np.round(middle / _Z_STEP)
        for level in np.unique(levels):
            rows = np.flatnonzero(levels == level)
            z = float(np.clip(middle[rows].mean(), *scenarios.SURVEY_Z_RANGE))
            drawn = gas.optical_depth(len(rows), z, self._rng, cells)
            here = np.broadcast_to(like.z, like.shape)[self._rows[rows]]
            here = here.clip(*scenarios.SURVEY_Z_RANGE)
            # Saturated gas adds no absorption, so −ln⟨F⟩ grows as a power below 1 of τ's scale.
            flux, effective = physics.mean_flux(z), -np.log(physics.mean_flux(z))
            power = np.mean(drawn[:64] * np.exp(-drawn[:64])) / (flux * effective)
            growth = (-np.log(physics.mean_flux(here)) / effective) ** (1 / power)
            tau[rows] = drawn * growth[:, np.arange(cells) * pixels // cells]
        return tau


def _typical(values: float | Array, spectra: Spectra) -> Array:
    """Each sightline's mean of `values` over its unmasked pixels."""
    return np.broadcast_to(values, spectra.shape).mean(axis=1, where=~spectra.mask)
