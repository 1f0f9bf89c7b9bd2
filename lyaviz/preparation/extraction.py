"""From a raw spectrum to its normalised, masked forest on a uniform velocity grid."""

import re
from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz._utils import checks, grid
from lyaviz._utils.checks import Array, Refused
from lyaviz.preparation import absorbers, continuum, normalisation
from lyaviz.preparation.noise import checked
from lyaviz.preparation.options import Options
from lyaviz.preparation.resampling import Pixels
from lyaviz.preparation.window import MIN_PIXELS, Window
from lyaviz.records import Facts, Note
from lyaviz.records.forest import Forest
from lyaviz.records.raw import Raw

FITTED = Note("continuum_fitted", source=physics.MEAN_FLUX_SOURCE)
NORMALISED = Note("normalised")
FROM_FILE = Note("continuum_from_file")
BY_HAND = Note("continuum_by_hand")
_ROUNDS = 4


def prepare(raw: Raw, z_qso: float | None = None, **options: Any) -> Forest:
    """One spectrum's forest. `z_qso` replaces the file's; `Options` lists the other corrections."""
    window = Window(raw, z_qso, Options(**options))
    return extract(window, window.pixel_kms)


def extract(window: Window, pixel_kms: float) -> Forest:
    """The forest in `window`, on pixels of `pixel_kms`."""
    raw, options = window.raw, window.options
    if options.check_noise:
        raw = checked(raw, window.z_qso, window.rows, options.resolution_kms)
    notes = [*raw.notes, *window.notes]
    given, source = _given_continuum(raw, window)
    pixels = window.sampling.onto(pixel_kms, _near_forest(raw, window, given, notes))
    if (own := window.sampling.width.max()) > 1.2 * pixel_kms:
        notes.append(Note("pixels_split", kms=round(float(own), 1)))
    wavelength = physics.wavelength(pixels.velocity)
    z, rest = wavelength / physics.LYA - 1, wavelength / (1 + window.z_qso)
    inside = (wavelength >= window.limits[0]) & (wavelength <= window.limits[1])
    noise = _masked(pixels, wavelength, inside, window)
    flux = np.where(np.isfinite(noise), pixels.flux, 0)

    def chance_normalised(level: Array | float) -> float:
        forest = z[inside], (flux / level)[inside], (noise / level)[inside]
        return normalisation.chance(*forest, pixel_kms, pixels.resolution.mean())

    if source is None and given is None:
        hinted = "norm" in f"{raw.unit} {raw.file}".lower()
        normalised = normalisation.by_forest(chance_normalised(1), hinted)
        source = NORMALISED if normalised else FITTED
    elif source is None:  # A file can hold normalised flux beside the continuum that was used.
        divided = chance_normalised(pixels.continuum) < 0.1 * chance_normalised(1)
        source = NORMALISED if divided else FROM_FILE
        pixels = pixels._replace(continuum=np.ones(len(z))) if divided else pixels
    per_frequency = "Jy" in raw.unit or "Hz" in raw.unit
    template = continuum.Template(rest, z, pixel_kms, pixels.resolution.mean(), per_frequency)

    def unabsorbed(shade: Array | float, error: Array) -> Array:
        if source != FITTED:
            return pixels.continuum
        level = template.fitted(flux / shade, np.where(inside, error / shade, np.inf))
        if (level[inside] <= 0).any():
            raise Refused("the continuum fit goes negative inside the forest")
        return np.abs(level)

    level, shade, clear = unabsorbed(1.0, noise), np.ones(len(z)), noise
    _require_same_scale((flux / level)[inside], (noise / level)[inside])
    found: list[absorbers.Absorber] = []
    # A strong absorber drags the first fit down and so looks weaker than it is: fit both again.
    for _ in range(_ROUNDS if options.find_absorbers and not raw.absorbers_masked else 0):
        latest = absorbers.find(pixels.velocity, z, flux / level, noise / level, pixel_kms)
        if not latest or absorbers.agree(latest, found):
            break
        found = latest
        shade, damped = absorbers.shadow(found, pixels.velocity)
        clear = np.where(damped, np.inf, noise)
        _require_pixels(clear[inside], " outside damped absorbers")
        level = unabsorbed(shade, clear)
    level, noise = level * shade, clear

    across = np.interp(rest[inside], options.window, (-1, 1))
    level = level[inside] * options.continuum_scale * (1 + options.continuum_tilt * across)
    if (level <= 0).any():
        raise Refused("the continuum goes negative with that tilt")
    flux, noise = np.where(np.isfinite(noise), flux, 0)[inside] / level, noise[inside] / level
    _require_snr(noise, window)
    notes += [source, *(absorbers.note(one) for one in found)]
    if continuum.looks_empty(z[inside], flux, noise, pixel_kms):
        notes.append(Note("no_structure"))
    return Forest(
        raw=raw,
        facts=Facts(
            raw.file, window.z_qso, window.z_source, raw.ra, raw.dec, tuple(notes), len(flux)
        ),
        pixel_kms=pixel_kms,
        wavelength=wavelength[inside],
        flux=flux,
        noise=noise,
        resolution_kms=pixels.resolution[inside],
        continuum=level,
        absorbers=tuple(found),
        settings=options.provenance,
    )


def _given_continuum(raw: Raw, window: Window) -> tuple[Array | None, Note | None]:
    """The continuum on the raw pixels, if any, and its source; None leaves it to the forest."""
    options = window.options
    if options.continuum is not None:
        values = checks.array("continuum", options.continuum, float)
        if values.ndim == 2 and len(values) == 2:
            values = np.interp(raw.wavelength, *values[:, np.argsort(values[0])])
        if values.ndim and values.shape != raw.flux.shape:
            raise Refused("continuum must be (wavelengths, values), or one value per pixel")
        return np.broadcast_to(values, raw.flux.shape), BY_HAND
    normalised = raw.normalised if options.normalised is None else options.normalised
    if normalised is None:
        normalised = normalisation.by_red_side(raw, window.z_qso)
    if normalised:
        return None, NORMALISED
    # Flux near 1 is raw if its unit is small enough for a quasar's to be so, as 1e-17 cgs is.
    settled = normalised is not None or re.search(r"-\s*\(?[12]\d|[mµun]Jy", raw.unit)
    if raw.continuum is not None and raw.continuum[window.rows].any():
        return raw.continuum, FROM_FILE if settled else None
    return None, FITTED if settled else None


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
    if (wild := _wild(raw.flux[rows], noise)).any():
        noise = np.where(wild, np.inf, noise)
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


def _wild(flux: Array, noise: Array) -> Array:
    """Unflagged cosmic rays and fill values such as −999, which would ruin the continuum."""
    sizes = np.abs(flux[np.isfinite(noise)])
    if not len(sizes):
        return np.zeros(len(flux), bool)
    level = np.partition(sizes, rank := len(sizes) * 4 // 5)[rank]
    return (flux > 12 * level + 8 * noise) | (flux < -2 * level - 8 * noise)


def _masked(pixels: Pixels, wavelength: Array, inside: Array, window: Window) -> Array:
    """The noise, made infinite under the user's masks and where the resolution is too poor."""
    noise, poorest = pixels.noise.copy(), window.ranges["resolution_kms"][1]
    for blue, red in window.options.masks:
        noise[(wavelength >= blue) & (wavelength <= red)] = np.inf
    _require_pixels(noise[inside])
    if (blurred := pixels.resolution > poorest).any():
        noise[blurred] = np.inf
        _require_pixels(noise[inside], f" with a resolution (σ) within {poorest:g} km/s")
    return noise


def _require_pixels(noise: Array, where: str = "") -> None:
    if (count := np.isfinite(noise).sum()) < MIN_PIXELS:
        raise Refused(
            f"its forest is masked or too short: {count} usable pixels remain{where}, "
            f"and {MIN_PIXELS} are needed"
        )


def _require_same_scale(flux: Array, noise: Array) -> None:
    good = np.isfinite(noise)
    if np.mean((flux - 3 * noise)[good] > 2) > 0.25:
        raise Refused("its continuum lies far below its flux: check their units")
    if np.quantile(np.abs(flux[good]) + noise[good], 0.99) < 1e-3:
        raise Refused("its continuum lies far above its flux: check their units")


def _require_snr(noise: Array, window: Window) -> None:
    typical, lowest = grid.finite_median(noise[None])[0], window.ranges["snr"][0]
    if typical * lowest > 0.9999:
        raise Refused(f"its forest's S/N of {1 / typical:.2f} is below {lowest:g}")
