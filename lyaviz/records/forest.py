"""A prepared forest, and many of them as one padded batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.records.facts import Facts
from lyaviz.records.raw import Raw
from lyaviz.records.spectra import Spectra


class Absorber(NamedTuple):
    velocity: float
    """Of its centre: c ln(λ / Lyα)."""
    log_column: float
    """log₁₀ of the neutral hydrogen per cm²: rough, and meant for masking only."""


@dataclass(frozen=True, eq=False, repr=False)
class Forest:
    """One forest, with what is needed to draw it over its raw spectrum."""

    raw: Raw
    facts: Facts
    pixel_kms: float
    wavelength: Array
    flux: Array
    noise: Array
    """Infinite where masked."""
    resolution_kms: Array
    continuum: Array
    """What the raw flux was divided by, at `wavelength`, damped absorbers included."""
    absorbers: tuple[Absorber, ...]
    settings: Mapping[str, Any]

    @cached_property
    def spectra(self) -> Spectra:
        """A batch of one, for `reconstruct`."""
        return stack([self])

    @property
    def z_qso(self) -> Any:
        return self.facts.z_qso

    @property
    def notes(self) -> tuple[str, ...]:
        """What was assumed, estimated or masked, as sentences. `facts.notes` has the records."""
        return tuple(map(str, self.facts.notes))

    @property
    def window(self) -> tuple[float, float]:
        """The first and last observed Å."""
        return float(self.wavelength[0]), float(self.wavelength[-1])

    @property
    def masked_ranges(self) -> Array:
        """(from, to) in observed Å of each run of masked pixels, whatever masked it."""
        edges = np.flatnonzero(np.diff(np.isinf(self.noise), prepend=False, append=False))
        start = physics.velocity(self.wavelength[0])
        return physics.wavelength(start + (edges - 0.5) * self.pixel_kms).reshape(-1, 2)

    def __repr__(self) -> str:
        return "<Forest {}: z_qso {:.3f}; {:.0f}–{:.0f} Å>".format(
            self.raw.id, self.z_qso, *self.window
        )


def describe(forests: Sequence[Forest], skipped: Mapping[str, str]) -> dict[str, Any]:
    """The `meta` of a batch: its settings, the notes that all share, and what was left out."""
    notes = [set(forest.facts.notes) for forest in forests]
    shared = [note for note in forests[0].facts.notes if all(note in each for each in notes)]
    return {
        "input": ", ".join(dict.fromkeys(forest.facts.file for forest in forests)),
        "flux_unit": forests[0].raw.unit,
        "settings": dict(forests[0].settings),
        "notes": [str(note) for note in shared],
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
        facts=tuple(forest.facts for forest in forests),
        meta=describe(forests, {}) if meta is None else meta,
    )
