"""The effective optical depth of a sample, −ln of its mean flux, against redshift."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from lyaviz import physics
from lyaviz._utils import checks, grid
from lyaviz._utils.checks import Array, Refused
from lyaviz.physics.transmission import MEAN_FLUX_Z
from lyaviz.records import Spectra
from lyaviz.records.raw import is_per_frequency

_RESAMPLINGS = 1000
# Across the forest, continua go as about λ^0.5 per wavelength, and so as λ^2.5 per frequency.
_PER_FREQUENCY = 1.5
_ENOUGH = 8  # quasars to tell those apart
# Notes of continua that were set with the mean flux in hand.
_CIRCULAR = {"continuum_learned", "continuum_fitted", "delta"}


def tau_eff(spectra: Spectra, z_edges: ArrayLike, seed: int = 0) -> pd.DataFrame:
    """A row for each bin of absorption redshift.

    `z` is the mean of its pixels, `error` the scatter of `tau_eff` when the quasars are resampled,
    and `published` the measured fit at `z`. A bin with too few quasars or no flux has NaN.
    """
    edges = checks.array("z_edges", z_edges, float)
    if edges.ndim != 1 or len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise ValueError("z_edges must be two or more increasing values")
    z, bins = np.broadcast_to(spectra.z, spectra.shape), len(edges) - 1
    place = np.searchsorted(edges, z, "right") - 1
    used = ~spectra.mask & (place >= 0) & (place < bins)
    cell = (np.arange(len(spectra))[:, None] * bins + place)[used]

    def by_quasar(values: Array) -> Array:
        return np.bincount(cell, values[used], len(spectra) * bins).reshape(-1, bins)

    # A pixel's own noise rises with its flux, so it must not set that pixel's weight.
    weight = 1 / (1 + grid.finite_median(spectra.noise)[:, None] ** 2)
    pixels = by_quasar(used)
    total, flux = weight * pixels, weight * by_quasar(_unbiased_flux(spectra))
    rng, quasars = np.random.default_rng(checks.whole("seed", seed, 0)), (pixels > 0).sum(axis=0)
    counts = (
        np.bincount(rng.integers(len(z), size=len(z)), minlength=len(z))
        for _ in range(_RESAMPLINGS)
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, middle = flux.sum(0) / total.sum(0), (weight * by_quasar(z)).sum(0) / total.sum(0)
        scatter = (
            pd.DataFrame([count @ flux / (count @ total) for count in counts]).std().to_numpy()
        )
        lit = np.where(mean > 0, mean, np.nan)
    known = (middle >= MEAN_FLUX_Z[0]) & (middle <= MEAN_FLUX_Z[1])
    columns = {
        "z_low": edges[:-1],
        "z_high": edges[1:],
        "z": middle,
        "tau_eff": -np.log(lit),
        "error": np.where(quasars > 1, scatter / lit, np.nan),
        "published": np.where(
            known, -np.log(physics.mean_flux(np.where(known, middle, 3))), np.nan
        ),
        "mean_flux": mean,
        "quasars": quasars,
        "pixels": pixels.sum(axis=0).astype(int),
    }
    return pd.DataFrame(columns)


def _unbiased_flux(spectra: Spectra) -> Array:
    """Dividing by a continuum with a lognormal error raises the mean by exp(σ²/2): undo that."""
    codes = [{note.code for note in facts.notes} for facts in spectra.facts or ()]
    if circular := sum(bool(each & _CIRCULAR) for each in codes):
        raise Refused(
            f"the continua of {circular} of these forests assume a mean flux, and so cannot "
            'measure it: read raw spectra with continuum="red-side"'
        )
    predicted = np.array(["continuum_red_side" in each for each in codes], bool)
    if not predicted.any():
        return spectra.flux
    _require_per_wavelength(spectra[predicted])
    return spectra.flux * np.exp(-0.5 * (predicted[:, None] * spectra.continuum_error) ** 2)


def _require_per_wavelength(spectra: Spectra) -> None:
    """One spectrum's continuum allows for flux per frequency, but a whole sample's is biased."""
    if len(spectra) < _ENOUGH or is_per_frequency(spectra.meta.get("flux_unit", "")):
        return
    each = zip(spectra.wavelength, spectra.continuum, ~spectra.mask, strict=True)
    slopes = [np.polyfit(np.log(x[good]), np.log(y[good]), 1)[0] for x, y, good in each]
    if np.median(slopes) > _PER_FREQUENCY:
        raise Refused(
            "these continua rise to the red as flux per frequency does: "
            "give the flux a unit such as mJy, or divide it by the wavelength squared"
        )
