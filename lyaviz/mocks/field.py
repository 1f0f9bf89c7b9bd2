"""A stored box of gas with a sightline through every square h⁻¹ Mpc, for pages to survey at once.

`python -m lyaviz.mocks.field` makes the stored file anew.
"""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

from lyaviz import physics
from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.mocks.observation import observe
from lyaviz.records import Spectra

SIDE, Z, SEED = 64, 2.5, 2021
"""Its side in h⁻¹ Mpc, and so in sightlines."""
PATH = Path(__file__).with_suffix(".npz")
_LOG_TAU = -6, 0.05  # what a stored 0 stands for, and each step above it


@cache
def _stored() -> tuple[Array, Array]:
    """(the flux through a line spread of 70 km/s, τ smoothed over 3 pixels), in BOSS pixels."""
    with np.load(PATH) as file:
        return file["flux"] / np.float32(255), np.exp(
            _LOG_TAU[0] + _LOG_TAU[1] * file["tau"], dtype=np.float32
        )


def survey(spacing: float, snr: float, seed: int = 0) -> Spectra:
    """Sightlines at random places, `spacing` apart on average. Closer ones include the wider."""
    (flux, tau), rng = _stored(), np.random.default_rng([seed, 6])
    rows = rng.permutation(SIDE**2)[: round((SIDE / spacing) ** 2)]
    noise = rng.standard_normal((len(rows), flux.shape[1]), np.float32) / snr
    return Spectra(
        flux[rows] + noise,
        1 / snr,
        SIDE * physics.kms_per_mpc_h(Z) / flux.shape[1],
        Z,
        physics.BOSS_RESOLUTION_KMS,
        truth=tau[rows],
        sigma=3,
        clean_flux=flux[rows],
        continuum_error=0,
        positions=np.column_stack(np.divmod(rows, SIDE)) + 0.5,
        meta={"pixel_mpc_h": SIDE / flux.shape[1]},
    )


@lru_cache(8)
def true_contrast(smoothing: float) -> Array:
    """The smoothed flux contrast, in cells of 1 h⁻¹ Mpc."""
    flux = grid.rebin(_stored()[0], SIDE).reshape((SIDE,) * 3)
    along = np.sqrt(max(smoothing**2 - 0.6, 0))  # The line spread and the cells have done some.
    return gaussian_filter(flux / flux.mean() - 1, (smoothing, smoothing, along), mode="wrap")


def store() -> None:
    from lyaviz.mocks.universe import universe

    lines = universe(SIDE, 128, Z, SEED, device="cpu").sightlines(SIDE**2)
    spectra = observe(lines, "survey", continuum_error=0)
    steps = (np.log(spectra.truth) - _LOG_TAU[0]) / _LOG_TAU[1]
    flux, tau = (
        np.rint(v).clip(0, 255).astype(np.uint8) for v in (255 * spectra.clean_flux, steps)
    )
    np.savez_compressed(PATH, flux=flux, tau=tau)


if __name__ == "__main__":
    store()
