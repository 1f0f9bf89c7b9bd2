"""A prepared forest, and many of them as one padded batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz.checks import Array
from lyaviz.io import resampling
from lyaviz.io.absorbers import Absorber
from lyaviz.io.raw import Raw
from lyaviz.records import Spectra


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """One forest, with what is needed to draw it over its raw spectrum."""

    raw: Raw
    z_qso: float
    pixel_kms: float
    wavelength: Array
    flux: Array
    noise: Array
    """Infinite where masked."""
    resolution_kms: Array
    continuum: Array
    """What the raw flux was divided by, at `wavelength`, damped absorbers included."""
    absorbers: tuple[Absorber, ...]
    notes: tuple[str, ...]
    """What was assumed, estimated or masked, for the user to see."""
    settings: Mapping[str, Any]

    @cached_property
    def spectra(self) -> Spectra:
        """A batch of one, for `reconstruct`."""
        return stack([self])

    @property
    def window(self) -> tuple[float, float]:
        """The first and last observed Å."""
        return float(self.wavelength[0]), float(self.wavelength[-1])

    @property
    def masked_ranges(self) -> Array:
        """(from, to) in observed Å of each run of masked pixels, whatever masked it."""
        edges = np.flatnonzero(np.diff(np.isinf(self.noise), prepend=False, append=False))
        start = resampling.velocity(self.wavelength[0])
        return resampling.wavelength(start + (edges - 0.5) * self.pixel_kms).reshape(-1, 2)

    def __repr__(self) -> str:
        return "<Forest {}: z_qso {:.3f}; {:.0f}–{:.0f} Å>".format(
            self.raw.id, self.z_qso, *self.window
        )


def describe(forests: Sequence[Forest], skipped: Mapping[str, str]) -> dict[str, Any]:
    """The `meta` of a batch: its input, settings and notes, and what was left out and why."""
    notes = [set(forest.notes) for forest in forests]
    shared = [note for note in forests[0].notes if all(note in each for each in notes)]
    return {
        "input": forests[0].raw.origin,
        "flux_unit": forests[0].raw.unit,
        "settings": dict(forests[0].settings),
        "notes": shared,
        "forests": {
            forest.raw.id: {
                "z_qso": forest.z_qso,
                "pixels": len(forest.flux),
                "notes": [note for note in forest.notes if note not in shared],
            }
            for forest in forests
        },
        "skipped": dict(skipped),
    }


def stack(forests: Sequence[Forest], meta: Mapping[str, Any] | None = None) -> Spectra:
    """Forests of one pixel width as a batch, padded at the red end with masked pixels."""
    shape = len(forests), max(len(forest.flux) for forest in forests)
    pixel_kms = forests[0].pixel_kms
    flux, noise = np.zeros(shape, np.float32), np.full(shape, np.inf, np.float32)
    wavelength, resolution, continuum = np.empty((3, *shape))
    onward = np.exp(np.arange(1, shape[1]) * pixel_kms / physics.LIGHT_KMS)
    for row, forest in enumerate(forests):
        end = len(forest.flux)
        flux[row, :end], noise[row, :end] = forest.flux, forest.noise
        for padded, values in (
            (wavelength, forest.wavelength),
            (resolution, forest.resolution_kms),
            (continuum, forest.continuum),
        ):
            padded[row, :end], padded[row, end:] = values, values[-1]
        wavelength[row, end:] *= onward[: shape[1] - end]
    return Spectra(
        flux,
        noise,
        pixel_kms,
        np.maximum(wavelength / physics.LYA - 1, 0),
        resolution,
        wavelength=wavelength,
        continuum=continuum,
        ids=tuple(forest.raw.id for forest in forests),
        meta=describe(forests, {}) if meta is None else meta,
    )
