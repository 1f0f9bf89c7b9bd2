"""The first half of a preparation, which needs no network: noise, pixels, and whose continuum."""

import re

import numpy as np

from lyaviz import physics
from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.preparation import normalisation
from lyaviz.preparation.noise import checked
from lyaviz.preparation.resampling import Pixels
from lyaviz.preparation.window import MIN_PIXELS, Window
from lyaviz.records import Note, masking
from lyaviz.records.raw import Raw

LEARNED = Note("continuum_learned")
RED_SIDE = Note("continuum_red_side")
NORMALISED = Note("normalised")
FROM_FILE = Note("continuum_from_file")
BY_HAND = Note("continuum_by_hand")
_DARK = 0.22  # the mean flux below which the forest no longer shows its continuum
_RED_SIDE = (1270.0, 1400.0)  # rest-frame Å, most of which must be observed to predict from it


class Draft:
    """The pixels in a `window`, on a grid of `pixel_kms`, and the source of their continuum."""

    def __init__(self, window: Window, pixel_kms: float) -> None:
        raw, options = window.raw, window.options
        if options.check_noise:
            raw = checked(raw, window.z_qso, window.rows, options.resolution_kms)
        self.window, self.raw, self.pixel_kms = window, raw, pixel_kms
        self.notes = [*raw.notes, *window.notes]
        self.given, source = _given_continuum(raw, window)
        """On the raw pixels."""
        near = window.sampling.onto(pixel_kms, _near_forest(raw, window, self.given, self.notes))
        if (own := window.sampling.width.max()) > 1.2 * pixel_kms:
            self.notes.append(Note("pixels_split", kms=round(float(own), 1)))
        wavelength = physics.wavelength(near.velocity)
        inside = (wavelength >= window.limits[0]) & (wavelength <= window.limits[1])
        self.pixels, self.wavelength = Pixels(*(v[inside] for v in near)), wavelength[inside]
        self.reason = self._reasons()
        self.source = source or self._by_the_forest()
        if self.source == NORMALISED:
            self.given, self.pixels = None, self.pixels._replace(continuum=np.ones(inside.sum()))
        elif self.source == LEARNED and self._from_red_side():
            self.source = RED_SIDE

    def by_user(self, wavelength: Array) -> Array:
        """True under the user's masks."""
        options, found = self.window.options, np.zeros(len(wavelength), bool)
        at_rest = np.multiply(options.rest_masks, 1 + self.window.z_qso)
        for blue, red in (*options.masks, *at_rest):
            found |= (wavelength >= blue) & (wavelength <= red)
        return found

    def _reasons(self) -> Array:
        reason = np.where(np.isinf(self.pixels.noise), masking.BAD, masking.GOOD).astype(np.uint8)
        reason[self.by_user(self.wavelength)] = masking.USER
        require_pixels(reason)
        poorest = self.window.ranges["resolution_kms"][1]
        reason[(self.pixels.resolution > poorest) & (reason == masking.GOOD)] = masking.BAD
        require_pixels(reason, f" with a resolution (σ) within {poorest:g} km/s")
        return reason

    def _by_the_forest(self) -> Note:
        pixels, z = self.pixels, self.wavelength / physics.LYA - 1
        noise = np.where(self.reason, np.inf, pixels.noise)

        def chance(level: Array | float) -> float:
            forest = z, pixels.flux / level, noise / level
            return normalisation.chance(*forest, self.pixel_kms, pixels.resolution.mean())

        if self.given is not None:  # A file can hold normalised flux beside the continuum used.
            return NORMALISED if chance(pixels.continuum) < 0.1 * chance(1) else FROM_FILE
        hinted = "norm" in f"{self.raw.unit} {self.raw.file}".lower()
        return NORMALISED if normalisation.by_forest(chance(1), hinted) else LEARNED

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


def _given_continuum(raw: Raw, window: Window) -> tuple[Array | None, Note | None]:
    """The continuum on the raw pixels, if any, and its source; None leaves it to the forest."""
    options = window.options
    named = isinstance(options.continuum, str)
    if options.continuum is not None and not named:
        values = checks.array("continuum", options.continuum, float)
        if values.ndim == 2 and len(values) == 2:
            values = np.interp(raw.wavelength, *values[:, np.argsort(values[0])])
        if values.ndim and values.shape != raw.flux.shape:
            raise Refused("continuum must be (wavelengths, values), or one value per pixel")
        return np.broadcast_to(values, raw.flux.shape), BY_HAND
    normalised = raw.normalised if options.normalised is None else options.normalised
    if normalised is None:
        normalised = normalisation.by_red_side(raw, window.z_qso)
    if normalised and named:
        raise Refused(
            f"its flux is already normalised, so no {options.continuum} continuum can be fitted"
        )
    if normalised or named:
        return None, NORMALISED if normalised else LEARNED
    # Flux near 1 is raw if its unit is small enough for a quasar's to be so, as 1e-17 cgs is.
    settled = normalised is not None or re.search(r"-\s*\(?[12]\d|[mµun]Jy", raw.unit)
    if raw.continuum is not None and raw.continuum[window.rows].any():
        return raw.continuum, FROM_FILE if settled else None
    return None, LEARNED if settled else None


def _near_forest(raw: Raw, window: Window, given: Array | None, notes: list[Note]) -> Pixels:
    """The raw pixels near the forest, with a resolution and a continuum in every one."""
    rows, position = window.rows, window.sampling.position
    noise, level = raw.noise[rows], np.ones(len(position))

    def filled(values: Array, known: Array) -> Array:
        return values if known.all() else np.interp(position, position[known], values[known])

    if given is not None:
        usable = np.isfinite(given[rows]) & (given[rows] > 0)
        if not usable.any():
            raise Refused("the continuum is negative or zero throughout the forest")
        noise, level = np.where(usable, noise, np.inf), filled(given[rows], usable)
    if (odd := wild(raw.flux[rows], noise)).any():
        noise = np.where(odd, np.inf, noise)
        notes.append(Note("wild_pixels"))
    good = np.isfinite(noise)
    stated = level * np.nan if raw.resolution_kms is None else raw.resolution_kms[rows]
    known = good & (stated < np.inf) & ((stated > 0) | ~stated.any())
    if window.options.resolution_kms is not None:
        resolution = np.full(len(noise), window.options.resolution_kms)
    elif known.any():
        resolution = filled(stated, known)
    else:
        resolution = np.minimum(window.sampling.width, physics.BOSS_RESOLUTION_KMS)
        notes.append(Note("resolution_assumed", most=physics.BOSS_RESOLUTION_KMS))
    return Pixels(position, np.where(good, raw.flux[rows], 0), noise, resolution, level)


def wild(flux: Array, noise: Array) -> Array:
    """Unflagged cosmic rays and fill values such as −999, which would ruin the continuum."""
    sizes = np.abs(flux[np.isfinite(noise)])
    if not len(sizes):
        return np.zeros(len(flux), bool)
    level = np.partition(sizes, rank := len(sizes) * 4 // 5)[rank]
    return (flux > 12 * level + 8 * noise) | (flux < -2 * level - 8 * noise)
