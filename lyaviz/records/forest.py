"""A prepared forest, and many of them as one padded batch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.records import masking, series
from lyaviz.records.facts import Facts
from lyaviz.records.raw import Raw
from lyaviz.records.spectra import DOUBTS, Spectra

PIXEL_FIELDS = (
    "wavelength",
    "flux",
    "noise",
    "resolution_kms",
    "continuum",
    "continuum_error",
    "raw_flux",
    "absorber_tau",
    "mask_reason",
    *DOUBTS,
)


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
    """The quasar's, at `wavelength`."""
    continuum_error: Array
    raw_flux: Array
    absorber_tau: Array
    mask_reason: Array
    resolution_error: Array
    zero_error: Array
    metal_odds: Array
    higher_lines: Array | None
    """Shaped (the fields of a `Series`, lines, pixels)."""
    settings: Mapping[str, Any]

    @cached_property
    def spectra(self) -> Spectra:
        """A batch of one, for `reconstruct`."""
        return stack([self])

    @property
    def absorbers(self) -> tuple[masking.Absorber, ...]:
        return self.facts.absorbers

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
        velocity = physics.velocity(self.wavelength)
        return physics.wavelength(masking.runs(np.isinf(self.noise), velocity))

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
    lengths = np.array([len(forest.flux) for forest in forests])[:, None]
    beyond = np.maximum(np.arange(shape[1]) - lengths + 1, 0)
    index = np.cumsum(lengths)[:, None] - lengths + np.arange(shape[1]) - beyond
    columns = {
        name: np.concatenate([getattr(forest, name) for forest in forests])[index]
        for name in PIXEL_FIELDS
    }
    columns["wavelength"] *= np.exp(beyond * pixel_kms / physics.LIGHT_KMS)
    columns["mask_reason"][beyond > 0] = masking.PADDING
    return Spectra(
        **columns,
        mask=beyond > 0,
        series=series.stacked([forest.higher_lines for forest in forests], shape[1]),
        pixel_kms=pixel_kms,
        z=np.maximum(columns["wavelength"] / physics.LYA - 1, 0),
        ids=tuple(forest.raw.id for forest in forests),
        facts=tuple(forest.facts for forest in forests),
        meta=describe(forests, {}) if meta is None else meta,
    )
