"""From columns to raw spectra. Tables, text, images and Python objects all end up here."""

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from astropy import units

from lyaviz import physics
from lyaviz._utils import checks, scatter
from lyaviz._utils.checks import Array, Refused
from lyaviz.io import flags, keywords, names, repeats, roles, wavelengths
from lyaviz.io.stated import Stated
from lyaviz.records import Note, Raw

_PER_OBJECT = ("id", "kind", "z_qso", "ra", "dec")
_FLUX_POWER = {"error": 1, "continuum": 1, "variance": 2, "ivar": -2}
_ABOUT_THE_AXIS = ("AIRORVAC", "CTYPE1", "TUCD1", "FRAME")
_OWN_OUTPUT = {"sightline", "tau", "continuum"}

Data = dict[str, Array]
"""Arrays by role."""


@dataclass
class Columns:
    values: Mapping[str, Any]
    """Arrays by name: one value per pixel, or one row per spectrum."""
    units: Mapping[str, str] = field(default_factory=dict)
    header: Mapping[str, Any] = field(default_factory=dict)
    """Keywords in upper case."""
    notes: tuple[Note, ...] = ()
    flags_role: str | None = None
    """"mask" or "good", if the format lays down what its flags mean."""

    def spectra(self, name: str, stated: Stated) -> list[Raw]:
        """Every spectrum in the columns. `name` is the id of one that has none."""
        self.roles, notes = roles.assign(self.values, stated)
        data = {role: self._clean(role) for role in self.roles}
        if data["flux"].ndim not in (1, 2):
            raise Refused(f"the flux must be one row per spectrum, not shaped {data['flux'].shape}")
        for role, values in data.items():
            fitting = (), data["flux"].shape, data["flux"].shape[-1:]
            if role not in _PER_OBJECT and values.shape not in fitting:
                raise Refused(f"{role} has {values.size} values, and the flux {data['flux'].size}")
        rest_frame, on_axis = self._set_wavelength(data, stated)
        self._to_flux_unit(data)
        self._set_noise(data, stated)
        notes = [*self.notes, *notes, *on_axis, *self._mask(data, stated)]
        rows = _by_row(data) if data["flux"].ndim == 2 else _by_object(data)
        # A header's redshift and name cannot be those of each of many objects.
        own = {role for role in _PER_OBJECT if role in data and len(rows) > 1}
        header = {key: value for key, value in self.header.items() if names.role(key) not in own}
        ids = [name] if len(rows) == 1 else [f"{name}-{n}" for n in range(len(rows))]
        return [
            self._raw(row, id_, header, notes, rest_frame)
            for row, id_ in zip(rows, ids, strict=True)
        ]

    def _unit(self, role: str) -> str:
        """A column's own unit, or else what follows its name: "error (Jy)"."""
        name = self.roles[role]
        in_name = re.search(r"(?<=[(\[{]).*(?=[)\]}])|[mµun]?Jy", name)
        return self.units.get(name) or (in_name[0] if in_name else "")

    def _clean(self, role: str) -> Array:
        name = self.roles[role]
        given = self.values[name]
        if role in roles.TEXTUAL:
            return np.char.strip(np.asarray(given).astype(str))
        values = checks.array(f"the column {name}", given, float)
        if np.ma.is_masked(given):
            values[np.ma.getmask(given)] = np.nan
        return values

    def _set_wavelength(self, data: Data, stated: Stated) -> tuple[bool, list[Note]]:
        """Bring it to vacuum Å. Returns whether it is in the rest frame, and what was assumed."""
        role = "wavelength" if "wavelength" in data else "loglam"
        name, values = self.roles[role], data.pop(role)
        if not (values > 0).any():
            raise Refused(f"the column {name} holds no wavelengths")
        # A unit in the name follows its first word: "wave_nm", "Wavelength (Å)".
        label = self.units.get(name) or re.sub(r"^\W*[^\W_][a-z]*", "", name)
        if label == self.units.get(self.roles["flux"]):  # Rows of one image share its BUNIT.
            label = ""
        said = " ".join([name, label, *(str(self.header.get(k, "")) for k in _ABOUT_THE_AXIS)])
        if role == "loglam":
            label = f"log {wavelengths.length_unit(label) or 'Angstrom'}"
        rest = wavelengths.is_rest_frame(said) if stated.rest_frame is None else stated.rest_frame
        values, on_unit = wavelengths.in_angstrom(values, label, rest, stated)
        air = False if self._is_own_output else wavelengths.medium(said, self.header.get("VACUUM"))
        data["wavelength"], on_medium = wavelengths.in_vacuum(values, air, stated)
        return rest, on_unit + on_medium

    def _set_noise(self, data: Data, stated: Stated) -> None:
        """Replace an error, variance or inverse variance by "noise", the 1σ error."""
        for kind in data.keys() & set(names.NOISE):
            name, column = self.roles[kind], np.broadcast_to(data.pop(kind), data["flux"].shape)
            flux, first = (np.atleast_2d(each)[0] for each in (data["flux"], column))
            other, words = (
                ("error", "a 1σ error") if kind == "ivar" else ("ivar", "an inverse variance")
            )
            if kind not in stated.columns and scatter.fits_only_as(flux, first, kind, other):
                raise Refused(
                    f"{name} behaves like {words}, so say which it is, "
                    f"as {other}={name} or {kind}={name}",
                    "columns",
                )
            if not (np.isnan(column).all() or scatter.is_placeholder(data["flux"], column)):
                data["noise"] = scatter.as_sigma(column, kind)

    def _to_flux_unit(self, data: Data) -> None:
        """Convert the noise and the continuum. Units that do not parse or convert are labels."""
        wanted, at = self._unit("flux"), units.spectral_density(data["wavelength"] * units.AA)
        for role in _FLUX_POWER.keys() & data.keys():
            if (unit := self._unit(role)) and wanted and unit != wanted:
                with suppress(ValueError), warnings.catch_warnings(action="ignore"):
                    target = units.Unit(wanted) ** _FLUX_POWER[role]
                    data[role] = units.Unit(unit).to(target, data[role], at)

    def _mask(self, data: Data, stated: Stated) -> list[Note]:
        """Make the flux NaN wherever it is flagged."""
        notes: list[Note] = []
        for role in data.keys() & set(roles.FLAGS):
            name, values = self.roles[role], np.broadcast_to(data.pop(role), data["flux"].shape)
            if re.fullmatch(r"(?i)and\W?_?mask", name) or keywords.sdss_name(self.header):
                values = flags.sdss_pixel_flags(values)
            if role in stated.columns:
                bad = flags.as_named(values, role)
            elif self.flags_role or self.header.keys() & {"PYP_SPEC", "DMODCLS"}:  # PypeIt's
                bad = flags.as_named(values, self.flags_role or "good")
            else:
                measured = np.isfinite(data["flux"]) & np.isfinite(data.get("noise", 0))
                bad, notes = flags.verified(name, values, role, measured)
            data["flux"] = np.where(bad, np.nan, data["flux"])
        return notes

    def _raw(
        self, row: Data, name: str, header: Mapping[str, Any], notes: list[Note], rest_frame: bool
    ) -> Raw:
        said = [
            # A column that the user has named goes by its role.
            (self.roles[role] if names.role(self.roles[role]) == role else role, value)
            for role in _PER_OBJECT
            if role in row and (value := _constant(row[role]))
        ]
        kept, on_repeats = repeats.distinct_rows(row["wavelength"], row["flux"])
        row = {k: v[kept] if v.ndim and k not in _PER_OBJECT else v for k, v in row.items()}
        if "noise" not in row:
            order = np.argsort(row["wavelength"], kind="stable")
            row["noise"] = np.empty(len(order))
            row["noise"][order] = scatter.estimate(row["flux"][order])
            notes = [*notes, Note("noise_estimated")]
        flux_name = self.roles["flux"].lower()
        normalised = header.get("CONTNORM") is True or "transmission" in flux_name
        return Raw(
            wavelength=row["wavelength"],
            flux=row["flux"],
            noise=row["noise"],
            continuum=row.get("continuum"),
            resolution_kms=self._resolution(row),
            normalised=normalised or self._is_own_output or None,
            absorbers_masked=self._is_own_output,
            unit=self._unit("flux") or "normalised" * bool(re.search("(?<!un)norm", flux_name)),
            rest_frame=rest_frame,
            notes=(*notes, *on_repeats),
            **keywords.facts(said, header, name),
        )

    @property
    def _is_own_output(self) -> bool:
        """Whether this is a reconstruction's table that has lost its header, as in CSV."""
        return set(self.values) >= _OWN_OUTPUT

    def _resolution(self, row: Data) -> Any:
        if "wdisp" in row:
            return row["wdisp"] * physics.BOSS_PIXEL_KMS
        if "resolution" in row:
            said = f"{self.roles['resolution']} {self._unit('resolution')}".lower()
            if re.search(r"km\W*s", said) or self._is_own_output:
                return row["resolution"]
        return keywords.resolution_kms(self.header)


def _by_row(data: Data) -> list[Data]:
    """Split a table with a row of vectors per spectrum."""
    return [
        {k: v[n] if v.ndim == 2 or (k in _PER_OBJECT and v.ndim) else v for k, v in data.items()}
        for n in range(len(data["flux"]))
    ]


def _by_object(data: Data) -> list[Data]:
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
