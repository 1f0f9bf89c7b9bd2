"""From named columns to raw spectra. Tables, text, images and Python objects all end up here."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from astropy import units

from lyaviz import physics
from lyaviz._utils import checks, scatter
from lyaviz._utils.checks import Array, Refused
from lyaviz.io import names, sky, wavelengths
from lyaviz.io.wavelengths import Axis
from lyaviz.records import Note
from lyaviz.records.raw import Raw, noise_from_ivar

FWHM = math.sqrt(8 * math.log(2))
_KINDS = {"GALAXY": "galaxy", "STAR": "star", "SKY": "sky fibre"}
PER_OBJECT = ("id", "kind", "z_qso", "ra", "dec")
TEXTUAL = ("id", "kind", "ra", "dec")
_FLUX_POWER = {"error": 1, "continuum": 1, "variance": 2, "ivar": -2}


@dataclass
class Columns:
    values: Mapping[str, Any]
    """Arrays by name: one value per pixel, or one row per spectrum."""
    units: Mapping[str, str] = field(default_factory=dict)
    header: Mapping[str, Any] = field(default_factory=dict)
    """Keywords in upper case."""
    notes: tuple[Note, ...] = ()

    def spectra(self, name: str, axis: Axis) -> list[Raw]:
        """Every spectrum in the columns. `name` is the id of one that has none."""
        self.roles = names.roles(self.values)
        if not names.is_spectrum(self.values):
            listed = ", ".join(map(str, self.values))[:120]
            raise Refused(f"not a spectrum: no wavelength and flux among its columns ({listed})")
        data = {role: self._clean(role) for role in self.roles}
        wavelength, notes = self._wavelength(data, axis)
        data["wavelength"], flux = wavelength, data["flux"]
        if flux.ndim not in (1, 2):
            raise Refused(f"the flux must be one row per spectrum, not shaped {flux.shape}")
        if flux.ndim == 2:
            rows = [
                {
                    k: v[n] if v.ndim == 2 or (k in PER_OBJECT and v.ndim) else v
                    for k, v in data.items()
                }
                for n in range(len(flux))
            ]
        else:
            rows = _by_object(data)
        ids = [name] if len(rows) == 1 else [f"{name}-{n}" for n in range(len(rows))]
        return [
            self._raw(row, id_, [*self.notes, *notes]) for row, id_ in zip(rows, ids, strict=True)
        ]

    def _clean(self, role: str) -> Array:
        name = self.roles[role]
        given = self.values[name]
        if role in TEXTUAL:
            return np.char.strip(np.asarray(given).astype(str))
        values = checks.array(f"the column {name}", given, float)
        if np.ma.is_masked(given):
            values[np.ma.getmask(given)] = np.nan
        unit, flux_unit = self.units.get(name), self.units.get(self.roles["flux"])
        if role in _FLUX_POWER and unit and flux_unit and unit != flux_unit:
            with suppress(ValueError):  # Units that do not parse or convert are mere labels.
                values *= units.Unit(unit).to(units.Unit(flux_unit) ** _FLUX_POWER[role])
        return values

    def _wavelength(self, data: dict[str, Array], axis: Axis) -> tuple[Array, list[Note]]:
        role = "wavelength" if "wavelength" in data else "loglam"
        name, values = self.roles[role], data[role]
        if not (values > 0).any():
            raise Refused(f"the column {name} holds no wavelengths")
        # A unit in the name follows its first word: "wave_nm", "Wavelength (Å)".
        label = self.units.get(name) or re.sub(r"^\W*[^\W_][a-z]*", "", name)
        if role == "loglam":
            label = f"log {wavelengths.length_unit(label) or 'Angstrom'}"
        said = [name, label, *(self.header.get(key, "") for key in ("AIRORVAC", "CTYPE1", "TUCD1"))]
        air = bool(re.search(r"(?i)(?<![a-z])(air|awav|atmos)(?![a-z])", " ".join(map(str, said))))
        air |= str(self.header.get("VACUUM")).upper() in ("F", "FALSE", "0", "NO")
        return wavelengths.to_vacuum(values, label, air, axis)

    def _raw(self, row: dict[str, Array], name: str, notes: list[Note]) -> Raw:
        wavelength, flux = row["wavelength"], row["flux"]
        for role, values in row.items():
            if role not in PER_OBJECT and values.ndim and values.shape != flux.shape:
                raise Refused(f"{role} has {values.size} values, and the flux {flux.size}")
        sigma = _noise(row)
        if "mask" in row:
            flagged = row["mask"] != 0
            if self._marks_good_pixels(flagged, sigma):
                flagged = ~flagged
                notes.append(Note("mask_inverted"))
            flux = np.where(flagged, np.nan, flux)
        if sigma is None:
            order = np.argsort(wavelength, kind="stable")
            sigma = np.empty(flux.shape)
            sigma[order] = scatter.estimate(flux[order])
            notes.append(Note("noise_estimated"))
        # The longer keyword wins: SDSS has the plate's centre in RA, and the object in RAOBJ.
        keywords = sorted(
            self.header, key=lambda key: names.role(key) in ("ra", "dec") and len(key)
        )
        facts = {names.role(key): self.header[key] for key in keywords}
        facts |= {k: value for k in PER_OBJECT if k in row and (value := _constant(row[k]))}
        normalised = self.header.get("CONTNORM") is True or "transmission" in self.roles["flux"]
        return Raw(
            str(facts.get("id") or name),
            wavelength,
            flux,
            sigma,
            z_qso=redshift(facts.get("z_qso")),
            continuum=row.get("continuum"),
            resolution_kms=self._resolution(row),
            normalised=normalised or None,
            unit=self.units.get(self.roles["flux"], ""),
            kind=kind(facts.get("kind")),
            notes=tuple(notes),
            **sky.position(facts.get("ra"), facts.get("dec")),
        )

    def _marks_good_pixels(self, flagged: Array, sigma: Array | None) -> bool:
        """PypeIt's masks do. So does one that leaves only pixels with no valid noise."""
        if "PYP_SPEC" in self.header:
            return True
        if sigma is None or not 0.5 < flagged.mean() < 1:
            return False
        return not np.isfinite(np.broadcast_to(sigma, flagged.shape)[~flagged]).any()

    def _resolution(self, row: dict[str, Array]) -> Any:
        if "wdisp" in row:
            return row["wdisp"] * physics.BOSS_PIXEL_KMS
        if "resolution" in row:
            name = self.roles["resolution"]
            if re.search(r"km\W*s", f"{name} {self.units.get(name)}".lower()):
                return row["resolution"]
        if power := _number(self.header.get("SPEC_RES")):
            return physics.LIGHT_KMS / power / FWHM
        return width / FWHM if (width := _number(self.header.get("RESVEL"))) else None


def _noise(row: dict[str, Array]) -> Array | None:
    """The 1σ error that the columns give, not finite in bad pixels; None if they give none."""
    if "ivar" in row:
        return noise_from_ivar(row["ivar"])
    if "variance" in row:
        return np.sqrt(np.where(row["variance"] > 0, row["variance"], np.inf))
    if "error" in row:
        error = np.broadcast_to(row["error"], row["flux"].shape)
        if not scatter.is_placeholder(row["flux"], error):
            return np.where(error > 0, error, np.inf)
    return None


def _by_object(data: dict[str, Array]) -> list[dict[str, Array]]:
    """Split a table with a row per pixel by its id column, unless that only numbers the rows."""
    ids, size = data.get("id", np.empty(0)), len(data["flux"])
    labels, first, group = np.unique(ids, return_index=True, return_inverse=True)
    if ids.size != size or not 1 < len(labels) < size / 2:
        return [data]
    parts = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    return [{k: v[parts[n]] if v.ndim else v for k, v in data.items()} for n in np.argsort(first)]


def _constant(values: Array) -> Any:
    """The one value that a column repeats, or gives once; None if it varies."""
    distinct = {value for value in np.ravel(values).tolist() if value == value and value != ""}
    return distinct.pop() if len(distinct) == 1 else None


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        return None


def redshift(value: Any) -> float | None:
    """A file's redshift. Zero, NaN and text are how files say that they have none."""
    z = _number(value)
    return z if z and math.isfinite(z) else None


def kind(value: Any) -> str:
    name = value.decode("ascii", "replace") if isinstance(value, bytes) else str(value)
    return _KINDS.get(name.strip().upper(), "")
