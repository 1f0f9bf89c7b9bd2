"""Spectra as what a map is made from: the flux contrast in short steps along placed sightlines."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array, Refused
from lyaviz.methods import reconstruct
from lyaviz.physics import scenarios
from lyaviz.physics.spectrograph import Instrument
from lyaviz.records import Spectra

LINE = np.dtype([("row", "i8"), ("u", "f8"), ("v", "f8"), ("offset", "f4"), ("blur", "f4")])
"""Its place among the spectra; RA and Dec, or x and y; its continuum's error; its line spread."""
STEP = np.dtype([("line", "i4"), ("distance", "f4"), ("z", "f4"), ("delta", "f4"), ("noise", "f4")])
_FINEST = 0.7  # h⁻¹ Mpc
_FOREST_VARIANCE = 0.05  # It keeps the noise, which follows the flux, from ruling the weights.


@cache
def _distances() -> tuple[Array, Array]:
    from astropy.cosmology import Planck18

    z = np.linspace(0, 8, 801)
    return z, Planck18.comoving_distance(z).value * Planck18.h


def distance_to(z: Any) -> Array:
    """Comoving h⁻¹ Mpc, in astropy's Planck18 cosmology."""
    return np.interp(z, *_distances())


def redshift_at(distance: Any) -> Array:
    return np.interp(distance, *_distances()[::-1])


def _metals(spectra: Spectra) -> Array:
    """The pixels that `posterior` flags. Spectra that it cannot serve keep all of theirs."""
    if scenarios.get(spectra.scenario).instrument and np.any(spectra.metal_odds):
        with suppress(Refused):
            return reconstruct(spectra).is_metal
    return np.zeros(spectra.shape, bool)


@dataclass(frozen=True, eq=False)
class Segments:
    lines: Array
    steps: Array
    """In order of their line, and then of their distance. Lengths are in h⁻¹ Mpc."""
    on_sky: bool

    @classmethod
    def of(cls, spectra: Spectra) -> "Segments":
        """Those sightlines that have a position, without their metal lines."""
        if not isinstance(spectra, Spectra):
            raise ValueError(f"a map is made from Spectra, not {type(spectra).__name__}")
        places = spectra.positions
        if on_sky := places is None:
            places = np.array([(row["ra"], row["dec"]) for row in spectra.rows()], float)
        rows = np.flatnonzero(np.isfinite(places).all(axis=1))
        lines = np.zeros(len(rows), LINE)
        if not len(rows):
            return cls(lines, np.zeros(0, STEP), on_sky)
        spectra = spectra[rows]
        good, z = ~(spectra.mask | _metals(spectra)), np.broadcast_to(spectra.z, spectra.shape)
        if on_sky:
            if not np.ndim(spectra.z):
                raise Refused(
                    "a map needs the redshift of each pixel, and these spectra have only one"
                )
            distance, mean = distance_to(z[good]), physics.rough_mean_flux(z[good])
            per_kms = 1 / physics.kms_per_mpc_h(z[:, 0])
        else:  # A simulation has a mean flux of its own.
            pixel = np.diff(spectra.axis("Mpc/h")[:2])[0]
            distance, per_kms = (np.nonzero(good)[1] + 0.5) * pixel, pixel / spectra.pixel_kms
            mean = np.average(spectra.flux, weights=physics.flux_weights(spectra.noise))

        def typical(values: Any) -> Array:
            return np.broadcast_to(values, good.shape).mean(axis=1, where=good)

        error = (
            Instrument.continuum_error
            if spectra.continuum_error is None
            else spectra.continuum_error
        )
        lines["row"], (lines["u"], lines["v"]) = rows, places[rows].T
        lines["offset"], lines["blur"] = typical(error), typical(spectra.resolution_kms) * per_kms
        steps = np.zeros(len(distance), STEP)
        steps["line"], steps["distance"], steps["z"] = np.nonzero(good)[0], distance, z[good]
        steps["delta"], steps["noise"] = spectra.flux[good] / mean - 1, spectra.noise[good] / mean
        return cls(lines, steps, on_sky).merged(_FINEST)

    @classmethod
    def joined(cls, parts: Sequence["Segments"]) -> "Segments":
        starts = np.cumsum([0, *(len(part.lines) for part in parts)])
        steps = np.concatenate([part.steps for part in parts])
        steps["line"] += np.repeat(starts[:-1], [len(part.steps) for part in parts]).astype(
            np.int32
        )
        return cls(np.concatenate([part.lines for part in parts]), steps, parts[0].on_sky)

    def merged(self, length: float) -> "Segments":
        """Each line's steps, averaged in bins of `length`."""
        old = self.steps
        if not len(old):
            return self
        bins = np.floor(old["distance"] / length)
        starts = np.flatnonzero(
            np.diff(bins, prepend=np.nan).astype(bool)
            | np.diff(old["line"], prepend=-1).astype(bool)
        )
        weight = 1 / (old["noise"].astype(float) ** 2 + _FOREST_VARIANCE)
        new, total = old[starts], np.add.reduceat(weight, starts)
        for name in "distance", "z", "delta":
            new[name] = np.add.reduceat(weight * old[name], starts) / total
        new["noise"] = np.sqrt(np.add.reduceat((weight * old["noise"]) ** 2, starts)) / total
        return replace(self, steps=new)
