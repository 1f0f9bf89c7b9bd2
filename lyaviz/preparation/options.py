"""The settings of a spectrum's preparation."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.physics import lyman
from lyaviz.records.series import checked_lines

FITS = ("whole", "red-side")


@dataclass(frozen=True)
class Options:
    """How to prepare a spectrum. The defaults need no tuning; the rest are corrections by hand."""

    window: tuple[float, float] = (1040.0, 1200.0)
    """The forest's limits, in rest-frame Å."""
    masks: Sequence[tuple[float, float]] = ()
    """Further ranges to mask, in observed vacuum Å."""
    continuum: Any = None
    """Your own: (wavelengths, values) to interpolate, or one value per raw pixel. Or, in place of
    the file's, "red-side" to predict it from redward of Lyα alone, or "whole" from all the flux."""
    continuum_scale: float = 1.0
    """Multiplies the continuum, wherever it came from."""
    continuum_tilt: float = 0.0
    """Raises the continuum by this fraction at the window's red end, and lowers the blue end."""
    normalised: bool | None = None
    """Whether the flux is already divided by its continuum. None leaves it to the data."""
    find_absorbers: bool = True
    resolution_kms: float | None = None
    """Gaussian σ of the line spread, in place of the file's or the measured one."""
    check_noise: bool = True
    """Put right any errors, zero level or stated line spread that the flux plainly contradicts."""
    pixel_kms: float | None = None
    """The width of the pixels to put the forest on, in place of the one that suits the data."""
    any_range: bool = False
    """Keep redshifts, pixels and S/N that the weights would refuse, for the log methods."""
    rest_masks: Sequence[tuple[float, float]] = ()
    """Further ranges to mask, in each quasar's rest-frame Å."""
    continuum_error: float | None = None
    """1σ in ln(continuum), in place of the inferred error, or of 0.045 for a given continuum."""
    absorber_probability: float = 0.25
    """An absorber is masked if it is at least this likely to be damped."""
    accept_absorbers: Sequence[float] = ()
    """The observed Å of listed absorbers to mask whatever their probability."""
    reject_absorbers: Sequence[float] = ()
    find_broad_absorption: bool = True
    keep_redshift: bool = False
    """Use the stated redshift even if the spectrum contradicts it, or shows no forest."""
    lyman_lines: int = lyman.MOST
    """How many Lyman lines to read, of those that the spectrum covers. 1 is Lyα alone."""

    def __post_init__(self) -> None:
        for name, ranges in (
            ("window", [self.window]),
            ("masks", self.masks),
            ("rest_masks", self.rest_masks),
        ):
            pairs = checks.array(name, ranges, float)
            if pairs.size and (pairs.shape[1:] != (2,) or not (pairs[:, 0] < pairs[:, 1]).all()):
                raise ValueError(f"{name} must be given as (from, to) in Å, with from below to")
        object.__setattr__(self, "window", tuple(map(float, self.window)))
        for name in "masks", "rest_masks":
            object.__setattr__(
                self, name, tuple(tuple(map(float, pair)) for pair in getattr(self, name))
            )
        for name in "accept_absorbers", "reject_absorbers":
            object.__setattr__(
                self, name, tuple(checks.number(name, at) for at in getattr(self, name))
            )
        checked_lines(self.lyman_lines)
        if isinstance(self.continuum, str):
            checks.one_of("continuum", self.continuum, FITS)
        if checks.number("absorber_probability", self.absorber_probability) > 1:
            raise ValueError("absorber_probability must lie between 0 and 1")
        if self.continuum_error is not None:
            checks.number("continuum_error", self.continuum_error, inclusive=True)
        if self.window[0] < physics.LYB:
            raise Refused("the window must start at 1026 Å or later: below that, Lyβ absorbs too")
        if self.window[1] > physics.LYA:
            raise Refused("the window must end before Lyα, at 1215.67 Å in the rest frame")
        checks.number("continuum_scale", self.continuum_scale)
        checks.number("continuum_tilt", self.continuum_tilt, -1)
        if self.resolution_kms is not None:
            checks.number("resolution_kms", self.resolution_kms, inclusive=True)
        if self.pixel_kms is not None:
            checks.number("pixel_kms", self.pixel_kms, 1, inclusive=True)

    def hides(self, wavelength: Array, z_qso: float) -> Array:
        """True at the observed Å that lie under `masks` or `rest_masks`."""
        found = np.zeros(wavelength.shape, bool)
        for blue, red in (*self.masks, *np.multiply(self.rest_masks, 1 + z_qso)):
            found |= (wavelength >= blue) & (wavelength <= red)
        return found

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The settings as JSON holds them."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        if not isinstance(self.continuum, str | None):
            values["continuum"] = "given by hand"
        return {name: np.asarray(value).tolist() for name, value in values.items()}
