"""From a raw spectrum to its normalised, masked forest on a uniform velocity grid."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from lyaviz import checks, physics, scenarios
from lyaviz.checks import Array
from lyaviz.io import absorbers, continuum, resampling
from lyaviz.io.forest import Forest
from lyaviz.io.raw import Raw
from lyaviz.io.resampling import Pixels, Sampling
from lyaviz.io.wavelengths import FOREST_RANGE
from lyaviz.mocks.instrument import RESOLUTION_KMS

WINDOW = (1040.0, 1200.0)
MIN_PIXELS = 20
_SEARCHED = (1020.0, 1215.0)  # An absorber here can have a wing inside the window.
_HIGHEST_Z = 12.0


@dataclass(frozen=True)
class Options:
    """How to prepare a spectrum. The defaults need no tuning; the rest are corrections by hand."""

    window: tuple[float, float] = WINDOW
    """The forest's limits, in rest-frame Å."""
    masks: Sequence[tuple[float, float]] = ()
    """Further ranges to mask, in observed vacuum Å."""
    continuum: Any = None
    """Your own continuum: (wavelengths, values) to interpolate, or one value per raw pixel."""
    continuum_scale: float = 1.0
    """Multiplies the continuum, wherever it came from."""
    continuum_tilt: float = 0.0
    """Raises the continuum by this fraction at the window's red end, and lowers the blue end."""
    normalised: bool | None = None
    """Whether the flux is already divided by its continuum. None leaves it to the file."""
    find_absorbers: bool = True
    resolution_kms: float | None = None
    """Gaussian σ of the line spread, in place of the file's."""
    any_range: bool = False
    """Keep redshifts, pixels and S/N that `posterior` would refuse, for the log methods."""

    def __post_init__(self) -> None:
        for name, ranges in (("window", [self.window]), ("masks", self.masks)):
            pairs = checks.array(name, ranges, float)
            if pairs.size and (pairs.shape[1:] != (2,) or not (pairs[:, 0] < pairs[:, 1]).all()):
                raise ValueError(f"{name} must be given as (from, to) in Å, with from below to")
        if not 912 <= self.window[0] < self.window[1] <= physics.LYA:
            raise ValueError("the window must lie between 912 and 1215.67 Å in the rest frame")
        checks.number("continuum_scale", self.continuum_scale)
        checks.number("continuum_tilt", self.continuum_tilt, -1)
        if self.resolution_kms is not None:
            checks.number("resolution_kms", self.resolution_kms, inclusive=True)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """The settings as JSON holds them."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values["continuum"] = None if self.continuum is None else "given by hand"
        return {name: np.asarray(value).tolist() for name, value in values.items()}


def prepare(raw: Raw, z_qso: float | None = None, **options: Any) -> Forest:
    """One spectrum's forest. `z_qso` replaces the file's; `Options` lists the other corrections."""
    plan = Plan(raw, z_qso, Options(**options))
    return plan.forest(plan.pixel_kms)


class Plan:
    """Where a spectrum's forest lies and how it is sampled: all that a batch must know first."""

    def __init__(self, raw: Raw, z_qso: float | None, options: Options) -> None:
        self.raw, self.options = raw, options
        self.z_qso = self._redshift(z_qso)
        self.window = self._window()
        searched = (min(_SEARCHED[0], options.window[0]), _SEARCHED[1])
        self.rows = slice(*np.searchsorted(raw.wavelength, np.multiply(searched, 1 + self.z_qso)))
        self.sampling = Sampling(resampling.velocity(raw.wavelength[self.rows]))
        self.pixel_kms = self.sampling.natural_kms
        widest = scenarios.SURVEY_PIXEL_RANGE[1]
        if self.pixel_kms > widest and not options.any_range:
            raise ValueError(
                f"its pixels of {self.pixel_kms:g} km/s are wider than {widest:g} km/s"
            )

    def _redshift(self, given: float | None) -> float:
        raw = self.raw
        if raw.kind and given is None:
            at = f" at z = {raw.z_qso:.3f}" if raw.z_qso else ""
            raise ValueError(f"it is a {raw.kind}{at}, not a quasar, so it has no forest")
        if raw.mask.all():
            raise ValueError("every pixel is masked, or has no valid flux and noise")
        (first, last), (low, high) = raw.wavelength[[0, -1]], FOREST_RANGE
        if (first > high or last < low) and not self.options.any_range:
            raise ValueError(
                f"no forest in range: it covers {first:.0f}–{last:.0f} Å, and the forest that "
                f"lyaviz serves lies at {low:.0f}–{high:.0f} Å"
            )
        if given is None and raw.z_qso is None:
            raise ValueError(
                "the quasar's redshift is needed: give z_qso (--z-qso), or a catalog that lists it"
            )
        z = checks.number("the redshift", raw.z_qso if given is None else given, -np.inf)
        if not 0 < z < _HIGHEST_Z:
            raise ValueError(f"a redshift of {z:g} is impossible for a quasar")
        return z

    def _window(self) -> tuple[float, float]:
        """The observed Å that are forest, observed, and within `posterior`'s redshifts."""
        blue, red = np.multiply(self.options.window, 1 + self.z_qso).tolist()
        first, last = self.raw.wavelength[[0, -1]].tolist()
        where = f"no forest in range: at z = {self.z_qso:.3f} it lies at {blue:.0f}–{red:.0f} Å"
        if np.ptp(np.searchsorted(self.raw.wavelength, (blue, red))) < MIN_PIXELS:
            raise ValueError(f"{where}, and the spectrum covers {first:.0f}–{last:.0f} Å")
        if not self.options.any_range:
            blue, red = np.clip(
                (blue, red), FOREST_RANGE[0] + 0.01, FOREST_RANGE[1] - 0.01
            ).tolist()
            if np.ptp(np.searchsorted(self.raw.wavelength, (blue, red))) < MIN_PIXELS:
                low, high = scenarios.SURVEY_Z_RANGE
                raise ValueError(f"{where}, outside the absorption redshifts {low:g} to {high:g}")
        return blue, red

    def forest(self, pixel_kms: float) -> Forest:
        options, notes = self.options, list(self.raw.notes)
        given, source = self._given_continuum()
        pixels = self.sampling.onto(pixel_kms, self._pixels(given, notes))
        wavelength = resampling.wavelength(pixels.velocity)
        inside = (wavelength >= self.window[0]) & (wavelength <= self.window[1])
        noise = pixels.noise.copy()
        for blue, red in options.masks:
            noise[(wavelength >= blue) & (wavelength <= red)] = np.inf
        if not options.any_range:
            blurred = pixels.resolution > scenarios.SURVEY_RESOLUTION_RANGE[1]
            noise[blurred] = np.inf
            if blurred[inside].mean() > 0.5:
                raise ValueError(
                    f"its resolution (σ = {pixels.resolution[inside].mean():.0f} km/s) is poorer "
                    f"than {scenarios.SURVEY_RESOLUTION_RANGE[1]:g} km/s"
                )
        _require_pixels(noise[inside])
        z, rest = wavelength / physics.LYA - 1, wavelength / (1 + self.z_qso)
        if not source:
            alike = continuum.transmission_like(
                z[inside], pixels.flux[inside], noise[inside], pixel_kms
            )
            source = "already normalised" if alike and not self._calibrated else "fitted"

        shape = pixels.continuum
        if source == "fitted":
            shape = continuum.template(rest) * (rest**2 if self._per_frequency else 1)

        def divisor(shade: Array | float) -> Array:
            fitted = shape * shade
            if source == "fitted":
                used = np.where(inside, noise, np.inf)
                fitted = continuum.regulated(rest, z, fitted, pixels.flux, used, pixel_kms)
            if (fitted[inside] <= 0).any():
                raise ValueError("the continuum fit goes negative inside the forest")
            return np.where(fitted > 0, fitted, np.inf)

        level, found = divisor(1.0), []
        if options.find_absorbers:
            with np.errstate(invalid="ignore"):
                error = np.where(level < np.inf, noise / level, np.inf)
            found = absorbers.find(pixels.velocity, z, pixels.flux / level, error, pixel_kms)
        if found:
            shade = np.prod([one.transmission(pixels.velocity) for one in found], axis=0)
            for one in found:
                noise[np.abs(pixels.velocity - one.velocity) < one.reach_kms] = np.inf
            _require_pixels(noise[inside], " outside damped absorbers")
            level = divisor(np.where(np.isfinite(noise), shade, 1))

        across = np.interp(rest[inside], options.window, (-1, 1))
        level = level[inside] * options.continuum_scale * (1 + options.continuum_tilt * across)
        if (level <= 0).any():
            raise ValueError("the continuum goes negative with that tilt")
        forest = Forest(
            self.raw,
            self.z_qso,
            pixel_kms,
            wavelength[inside],
            np.where(np.isfinite(noise), pixels.flux, 0)[inside] / level,
            noise[inside] / level,
            pixels.resolution[inside],
            level,
            source,
            tuple(found),
            tuple(notes),
            options.provenance,
        )
        self._check(forest)
        return forest

    @property
    def _calibrated(self) -> bool:
        return any(unit in self.raw.unit for unit in ("erg", "Jy", "W"))

    @property
    def _per_frequency(self) -> bool:
        return any(unit in self.raw.unit for unit in ("Jy", "Hz"))

    def _given_continuum(self) -> tuple[Array | None, str]:
        """The continuum on the raw pixels, if any, and its source; "" leaves it to the forest."""
        raw, own = self.raw, self.options.continuum
        if own is not None:
            values = checks.array("continuum", own, float)
            if values.ndim == 2 and len(values) == 2:
                values = np.interp(raw.wavelength, *values[:, np.argsort(values[0])])
            if values.ndim and values.shape != raw.flux.shape:
                raise ValueError("continuum must be (wavelengths, values), or one value per pixel")
            return np.broadcast_to(values, raw.flux.shape), "given by hand"
        normalised = raw.normalised if self.options.normalised is None else self.options.normalised
        if normalised is None:
            normalised = continuum.flat_at_one(raw, self.z_qso)
        if normalised:
            return None, "already normalised"
        if raw.continuum is not None and (raw.continuum[self.rows] > 0).any():
            return raw.continuum, "from the file"
        return None, "" if normalised is None else "fitted"

    def _pixels(self, given: Array | None, notes: list[str]) -> Pixels:
        """The raw pixels near the forest, with resolution and continuum known in every one."""
        raw, rows, position = self.raw, self.rows, self.sampling.position
        noise = raw.noise[rows]

        def filled(values: Array, known: Array) -> Array:
            return values if known.all() else np.interp(position, position[known], values[known])

        level = np.ones(len(noise))
        if given is not None:
            usable = np.isfinite(given[rows]) & (given[rows] > 0)
            if not usable.any():
                raise ValueError("the continuum is negative or zero throughout the forest")
            noise, level = np.where(usable, noise, np.inf), filled(given[rows], usable)
        good = np.isfinite(noise)
        stated = (
            np.full(len(noise), np.nan) if raw.resolution_kms is None else raw.resolution_kms[rows]
        )
        known = good & (stated < np.inf) & ((stated > 0) | ~stated.any())
        if self.options.resolution_kms is not None:
            resolution = np.full(len(noise), self.options.resolution_kms)
        elif known.any():
            resolution = filled(stated, known)
        else:
            resolution = np.minimum(self.sampling.width, RESOLUTION_KMS)
            notes.append(
                f"no resolution is given; σ = one pixel, at most {RESOLUTION_KMS:g} km/s, was assumed"
            )
        return Pixels(position, np.where(good, raw.flux[rows], 0), noise, resolution, level)

    def _check(self, forest: Forest) -> None:
        good = np.isfinite(forest.noise)
        flux, noise = forest.flux[good], np.sort(forest.noise[good])
        typical, lowest = noise[(len(noise) - 1) // 2], scenarios.get("survey").snr_range[0]
        if typical * lowest > 0.9999 and not self.options.any_range:
            raise ValueError(f"its forest's S/N of {1 / typical:.2f} is below {lowest:g}")
        if np.mean(flux - 3 * forest.noise[good] > 2) > 0.25:
            raise ValueError(
                f"the continuum ({forest.continuum_source}) lies far below the flux: "
                "check its units, or give your own"
            )


def _require_pixels(noise: Array, where: str = "") -> None:
    if (count := np.isfinite(noise).sum()) < MIN_PIXELS:
        raise ValueError(
            f"its forest is masked: {count} usable pixels remain{where}, and {MIN_PIXELS} are needed"
        )
