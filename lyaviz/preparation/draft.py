"""The first half of a preparation: a forest's pixels and masks, and its continuum's source."""

import numpy as np

from lyaviz import physics
from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.networks.summaries import wild
from lyaviz.preparation.resampling import Pixels
from lyaviz.preparation.window import MIN_PIXELS, Window
from lyaviz.records import Note, masking

LEARNED = Note("continuum_learned")
RED_SIDE = Note("continuum_red_side")
NORMALISED = Note("normalised")
FROM_FILE = Note("continuum_from_file")
BY_HAND = Note("continuum_by_hand")
_DARK = 0.22  # the mean flux below which the forest no longer shows its continuum
_RED_SIDE = (1270.0, 1400.0)  # rest-frame Å, most of which must be observed to predict from it


class Draft:
    """The pixels in a `window`, on a grid of `pixel_kms`."""

    def __init__(self, window: Window, pixel_kms: float) -> None:
        raw, options = window.raw, window.options
        self.window, self.raw, self.pixel_kms = window, raw, pixel_kms
        self.notes = [*raw.notes, *window.notes]
        self.stated_normalised = (
            raw.normalised if options.normalised is None else options.normalised
        )
        self.by_hand = options.continuum is not None and not isinstance(options.continuum, str)
        self.given = self._given_continuum()
        """The user's or the file's continuum, on the raw pixels."""
        near = self.raw_pixels(window.rows)
        if self.given is not None and not (self.given[window.rows] > 0).any():
            raise Refused("the continuum is negative or zero throughout the forest")
        if wild(raw.flux[window.rows], raw.noise[window.rows]).any():
            self.notes.append(Note("wild_pixels"))
        if (own := window.sampling.width.max()) > 1.2 * pixel_kms:
            self.notes.append(Note("pixels_split", kms=round(float(own), 1)))
        self.pixels = self.placed(near)
        self.wavelength = physics.wavelength(self.pixels.velocity)
        self.reason = self._reasons()

    def raw_pixels(self, rows: slice) -> Pixels:
        """Some rows of the raw spectrum, with a continuum in each: the given one, or else 1."""
        raw = self.raw
        position, noise = physics.velocity(raw.wavelength[rows]), raw.noise[rows]
        level = np.ones(len(position))
        if self.given is not None:
            usable = np.isfinite(given := self.given[rows]) & (given > 0)
            noise = np.where(usable, noise, np.inf)
            if usable.any():
                level = np.interp(position, position[usable], given[usable])
        noise = np.where(wild(raw.flux[rows], noise), np.inf, noise)
        flux = np.where(np.isfinite(noise), raw.flux[rows], 0)
        return Pixels(position, flux, noise, raw.resolution_kms[rows], level)

    def placed(self, near: Pixels) -> Pixels:
        """Values in the window's raw pixels, on the forest's grid."""
        pixels = self.window.sampling.onto(self.pixel_kms, near)
        wavelength, (blue, red) = physics.wavelength(pixels.velocity), self.window.limits
        return Pixels(*(values[(wavelength >= blue) & (wavelength <= red)] for values in pixels))

    def by_user(self, wavelength: Array) -> Array:
        """True under the user's masks."""
        return self.window.options.hides(wavelength, self.window.z_qso)

    def source(self, normalised: bool) -> Note:
        """Whose continuum it gets, once it is known whether its flux is normalised."""
        wanted = self.window.options.continuum
        if self.by_hand:
            return BY_HAND
        if normalised and wanted is not None:
            raise Refused(f"its flux is already normalised, so no {wanted} continuum can be fitted")
        if normalised:
            return NORMALISED
        if self.given is not None:
            return FROM_FILE
        return RED_SIDE if self._from_red_side() else LEARNED

    def _given_continuum(self) -> Array | None:
        raw, wanted = self.raw, self.window.options.continuum
        if self.by_hand:
            values = checks.array("continuum", wanted, float)
            if values.ndim == 2 and len(values) == 2:
                values = np.interp(raw.wavelength, *values[:, np.argsort(values[0])])
            if values.ndim and values.shape != raw.flux.shape:
                raise Refused("continuum must be (wavelengths, values), or one value per pixel")
            return np.broadcast_to(values, raw.flux.shape)
        if wanted is not None or self.stated_normalised or raw.continuum is None:
            return None
        return raw.continuum if raw.continuum[self.window.rows].any() else None

    def _reasons(self) -> Array:
        reason = np.where(np.isinf(self.pixels.noise), masking.BAD, masking.GOOD).astype(np.uint8)
        reason[self.by_user(self.wavelength)] = masking.USER
        require_pixels(reason)
        return reason

    def _from_red_side(self) -> bool:
        raw, z_qso, wanted = self.raw, self.window.z_qso, self.window.options.continuum
        dark = physics.rough_mean_flux(1120 * (1 + z_qso) / physics.LYA - 1) < _DARK
        if wanted == "whole" or (wanted is None and not dark):
            return False
        steps = np.histogram(raw.wavelength[~raw.mask] / (1 + z_qso), 26, _RED_SIDE)[0]
        if (observed := np.mean(steps > 0) >= 0.5) or wanted is None:
            return bool(observed)
        raise Refused(
            "a red-side continuum needs flux at {:g}–{:g} Å in the rest frame".format(*_RED_SIDE)
        )


def require_pixels(reason: Array, where: str = "") -> None:
    if (count := np.sum(reason == masking.GOOD)) < MIN_PIXELS:
        raise Refused(
            f"its forest is masked or too short: {count} usable pixels remain{where}, "
            f"and {MIN_PIXELS} are needed"
        )
