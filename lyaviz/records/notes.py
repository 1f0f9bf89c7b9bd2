"""What was assumed, estimated or masked. A note becomes a sentence only when it is shown.

Saved files hold notes by their codes, so a code keeps its meaning and its values' names for good.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lyaviz._utils import checks

_SENTENCES = {
    "text": "{text}",
    "unit_inferred": "no wavelength unit is given; from their range, they were read as {unit}",
    "air": "air wavelengths were converted to vacuum",
    "vacuum_assumed": "the file does not say air or vacuum, so vacuum wavelengths were assumed",
    "rest_frame": "rest-frame wavelengths were shifted by the quasar's redshift",
    "columns_chosen": "of several columns for the flux or its noise, these were read: {roles}",
    "columns_inferred": "the columns have no known names, and were read as {roles}",
    "mask_inverted": "the mask would hide nearly every pixel, and so was read the other way round",
    "flags_ignored": "mask bits that nearly every pixel has ({bits:#x}) were ignored",
    "rows_repeated": "{count:,} rows were copies of others, and were dropped",
    "overlaps_joined": "rows that overlap in wavelength agree, and were averaged",
    "coadded": "{count} exposures were coadded",
    "noise_rescaled": "to match the flux's scatter, the noise was multiplied by {factor:.3g}",
    "window_clipped": (
        "{share:.0%} of the forest lies outside the absorption redshifts {low:g} to {high:g} that "
        "the weights serve, and was left out"
    ),
    "window_uncovered": "{share:.0%} of the forest lies beyond the ends of the spectrum",
    "pixels_split": "its pixels of {kms:.0f} km/s were split, to match the finer ones",
    "not_listed": "the catalogue does not list it",
    "noise_file": "the noise was read from {file}",
    "noise_estimated": (
        "the file holds no usable noise, so it was estimated from the scatter between pixels"
    ),
    "delta": "δ was turned into flux with the mean flux of {source}",
    "catalog": "redshifts were read from {file}",
    "masks_listed": "absorption to mask was read from {catalog}",
    "redshift_flagged": "the pipeline flags this redshift as uncertain (ZWARNING)",
    "wild_pixels": "pixels far outside the range of any forest were masked",
    "resolution_assumed": "no resolution is given: σ was taken as a pixel, {most:g} km/s at most",
    "resolution_measured": "the line spread was measured as σ = {kms:.0f} ± {error:.0f} km/s",
    "resolution_contradicted": (
        "the forest contradicts the stated line spread, and shows σ = {kms:.0f} ± {error:.0f} km/s"
    ),
    "noise_shared": "its pixels share their noise over {kms} km/s, as after an interpolation",
    "zero_level": "its troughs put the zero level at {share:+.0%}, which was taken off",
    "continuum_fitted": "the continuum was fitted to the mean flux of {source}",
    "continuum_learned": "the continuum was inferred from the whole spectrum, the forest included",
    "continuum_red_side": "the continuum was predicted from the flux redward of Lyα alone",
    "broad_absorption": "broad absorption was masked, at outflow speeds of {speeds} km/s",
    "normalised": "the flux was taken as already normalised",
    "continuum_from_file": "the file's own continuum was used",
    "continuum_by_hand": "the continuum was given by hand",
    "absorber": "a damped absorber was masked at {wavelength:.0f} Å (log N ≈ {log_n:.1f})",
    "no_structure": (
        "the window has far less structure than a forest at this redshift: check the redshift"
    ),
}
# For notes whose values belong to one spectrum: what can be said of many together.
_SUMMARIES = {
    "noise_file": "the noise was read from a second file",
    "absorber": "damped absorbers were masked",
    "broad_absorption": "broad absorption was masked",
    "rows_repeated": "rows that were copies of others were dropped",
    "coadded": "exposures were coadded",
    "noise_rescaled": "the noise was rescaled to match the flux's scatter",
    "window_clipped": "forests were cut to the redshifts that the weights serve",
    "window_uncovered": "forests reach beyond the ends of their spectra",
    "resolution_measured": "the line spread was measured from the forest",
    "resolution_contradicted": "a stated line spread was replaced by the one that the forest shows",
    "noise_shared": "pixels share their noise, as after an interpolation",
    "zero_level": "a zero level that the troughs show was taken off",
    "pixels_split": "coarse pixels were split, to match the finer ones",
}


@dataclass(frozen=True, init=False, repr=False)
class Note:
    """`Note("absorber", wavelength=4400, log_n=20.5)`. `str(note)` is its sentence."""

    code: str
    values: Mapping[str, Any]

    def __init__(self, code: str, **values: Any) -> None:
        vars(self).update(code=checks.one_of("note", code, _SENTENCES), values=values)

    def __str__(self) -> str:
        return _SENTENCES[self.code].format_map(self.values)

    def __repr__(self) -> str:
        return f"<Note {self.code}: {self}>"

    def __hash__(self) -> int:
        return hash((self.code, *sorted(self.values.items())))

    @property
    def summary(self) -> str:
        """The sentence without what is particular to one spectrum, to count alike notes by."""
        return _SUMMARIES.get(self.code) or str(self)
