"""Redshift catalogues: any FITS or text table that gives a redshift for each id or position."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from lyaviz._utils.checks import Array, Refused
from lyaviz.io import delimited, fitsfile, keywords, names
from lyaviz.io.source import FITS_MAGIC, FileError, Source, first_bytes
from lyaviz.records import Note, Raw

_USUAL_NAME = re.compile(r"(?i)^(redrock|zbest|zpix|ztile|zall)|cat|redshift")
_FILE_COLUMN = re.compile(r"(?i)(spec(trum)?)?[_ ]?(file([_ ]?name)?|path)")
_SDSS_KEY = ("PLATE", "MJD", "FIBERID")
_NEAR_DEGREES = 1 / 3600


class CatalogError(Refused):
    """A redshift catalogue was given where a spectrum was expected."""

    def __init__(self, cause: str = "a redshift catalogue, not a spectrum") -> None:
        super().__init__(cause)


def was_catalog(refusal: Refused) -> bool:
    """Whether a file was refused only for being a catalogue, which has its place among spectra."""
    return isinstance(refusal.__cause__, CatalogError)


def _columns(found: Sequence[str]) -> dict[str, Any]:
    """The name of the column for each role, and under "ids" every one that names an object."""
    offered, upper = names.by_role(found), {name.upper(): name for name in found}
    preferred = {
        "z": ("Z_BEST", *offered.get("z_qso", ()), "Z_VI"),
        "kind": ("SPECTYPE_BEST", *offered.get("kind", ())),
        "warning": ("ZWARN_BEST", "ZWARN"),
        "primary": ("ZCAT_PRIMARY",),
        "ra": offered.get("ra", ()),
        "dec": offered.get("dec", ()),
        **{key: (key,) for key in _SDSS_KEY},
    }
    chosen: dict[str, Any] = {
        role: there[0]
        for role, wanted in preferred.items()
        if (there := [upper[name.upper()] for name in wanted if name.upper() in upper])
    }
    return chosen | {"ids": [*offered.get("id", ()), *filter(_FILE_COLUMN.fullmatch, found)]}


def is_catalog(found: Sequence[str]) -> bool:
    has = _columns(found)
    keyed = has["ids"] or has.keys() >= set(_SDSS_KEY) or has.keys() >= {"ra", "dec"}
    return bool(keyed) and "z" in has and not names.is_spectrum(found)


def heads_catalog(lines: list[str]) -> bool:
    """Whether a text file begins as a catalogue does."""
    try:
        return is_catalog(list(delimited.table(lines[:300])))
    except Refused:
        return False


class _Index:
    """Finds rows by their value in one column, without a pass over it for each spectrum."""

    def __init__(self, values: Array) -> None:
        self._order = np.argsort(values, kind="stable")
        self._sorted = values[self._order]

    def between(self, low: Any, high: Any) -> Array:
        start = np.searchsorted(self._sorted, low)
        return self._order[start : np.searchsorted(self._sorted, high, "right")]

    def named(self, key: str) -> Array:
        if self._sorted.dtype.kind == "U":
            return self.between(*_plain(np.array([key, key])))
        return self.between(int(key), int(key)) if re.fullmatch(r"-?\d{1,18}", key) else _NONE


_NONE = np.empty(0, int)


def _plain(ids: Array) -> Array:
    """Names without what people vary: letter case, spaces and the direction of slashes."""
    return np.char.replace(np.char.replace(np.char.lower(ids), " ", ""), "\\", "/")


def _id_index(name: str, ids: Array) -> _Index:
    if ids.dtype.kind in "SU":
        return _Index(_plain(ids.astype(str)))
    if ids.dtype.kind == "f" and np.nanmax(ids, initial=0) > 2**53:
        raise Refused(f"its {name} has been rounded, as spreadsheets do: save that column as text")
    return _Index(np.nan_to_num(ids, nan=-1).astype(np.int64))


def _sdss_key(plate: Any, mjd: Any, fibre: Any) -> Any:
    return (plate * 10**5 + mjd) * 10**4 + fibre


class Catalog:
    def __init__(self, name: str, table: Mapping[str, Any], found: Sequence[str]) -> None:
        if not is_catalog(found):
            raise Refused(
                "not a redshift catalogue, which has a redshift (Z) and an id or file name, "
                "PLATE, MJD and FIBERID, or RA and DEC"
            )
        columns = _columns(found)
        self.name = name
        self._ids = [_id_index(name, np.array(table[name])) for name in columns.pop("ids")]
        self._data = {role: np.array(table[name]) for role, name in columns.items()}

    @cached_property
    def _by_plate(self) -> _Index:
        return _Index(_sdss_key(*(self._data[key].astype(np.int64) for key in _SDSS_KEY)))

    @cached_property
    def _by_dec(self) -> _Index:
        return _Index(self._data["dec"].astype(float))

    def _matches(self, raw: Raw, keys: Sequence[str]) -> Iterator[Array]:
        """The rows that each way of naming `raw` finds, the most exact way first."""
        data, parts = self._data, re.search(r"(\d{1,5})-(\d{5})-(\d{1,4})$", raw.id)
        if parts and data.keys() >= set(_SDSS_KEY):
            yield self._by_plate.named(str(_sdss_key(*map(int, parts.groups()))))
        yield from (index.named(key) for key in keys for index in self._ids)
        placed = all(key in data and data[key].dtype.kind == "f" for key in ("ra", "dec"))
        if placed and raw.ra is not None and raw.dec is not None:
            rows = self._by_dec.between(raw.dec - _NEAR_DEGREES, raw.dec + _NEAR_DEGREES)
            east = ((data["ra"][rows] - raw.ra + 180) % 360 - 180) * np.cos(np.radians(raw.dec))
            yield rows[np.abs(east) < _NEAR_DEGREES]

    def entries(self, raw: Raw, keys: Sequence[str]) -> list[dict[str, Any]]:
        """The rows for `raw`. Of several, the primary and the unflagged ones are kept."""
        rows = next((rows for rows in self._matches(raw, keys) if len(rows)), _NONE)
        found = [{role: values[row] for role, values in self._data.items()} for row in rows[:100]]
        found = [row for row in found if _is_set(row.get("primary"))] or found
        found = [row for row in found if not _is_set(row.get("warning"))] or found
        return [row | {"file": self.name} for row in found]


def _is_set(flag: Any) -> bool:
    return str(flag).upper() not in ("NONE", "", "F", "FALSE", "0", "0.0", "NAN")


def load(source: Source) -> Catalog:
    if source.uploads is None and source.path.is_file():
        status = source.path.stat()
        return _load_once(Source(source.path.absolute()), (status.st_mtime_ns, status.st_size))
    return _load(source)


@lru_cache(maxsize=4)
def _load_once(source: Source, version: tuple[int, int]) -> Catalog:
    """A batch asks the same catalogue about every file."""
    return _load(source)


def _load(source: Source) -> Catalog:
    with source.open() as stream:
        if not first_bytes(stream).startswith(FITS_MAGIC):
            table = delimited.table(delimited.lines_of(stream))
            return Catalog(source.name, table, list(table))
        with fitsfile.opened(stream) as hdus:
            tables = [t.data for t in fitsfile.tables(hdus) if is_catalog(fitsfile.column_names(t))]
            return Catalog(source.name, *((tables[0], tables[0].names) if tables else ({}, [])))


def joined(raws: list[Raw], catalogs: Sequence[Catalog], source: Source | None) -> list[Raw]:
    """Give each spectrum the redshift listed under its id or, for a lone one, its file's name."""
    by_file = source.spellings if source and len(raws) == 1 else []
    shared = [source.name, source.stem] if source and source.twin else []

    def entries(raw: Raw, keys: list[str]) -> list[dict[str, Any]]:
        return [entry for catalog in catalogs for entry in catalog.entries(raw, keys)]

    def updated(raw: Raw) -> Raw:
        keys = [key for key in (*by_file, raw.id, *raw.aliases) if key not in shared]
        if found := entries(raw, keys):
            return _with_entries(raw, found)
        if source and (found := entries(raw, shared)):
            doubt = (
                f"its redshift is ambiguous, since other files are named {source.stem} too: "
                f"list it in {found[0]['file']} as {source.label}"
            )
            return _with_entries(raw, found).relabelled(z_qso=None, z_doubt=doubt)
        return raw

    return [updated(raw) for raw in raws]


def _with_entries(raw: Raw, entries: list[dict[str, Any]]) -> Raw:
    files, first = list(dict.fromkeys(entry["file"] for entry in entries)), entries[0]
    redshifts = [z for entry in entries if (z := keywords.redshift(entry["z"]))]
    facts = keywords.one_redshift(redshifts, " with ".join(files))
    if _is_set(first.get("warning")):
        flagged = f"{files[0]} flags its redshift as unreliable (ZWARN = {first['warning']:.0f})"
        facts = {"z_qso": None, "z_doubt": flagged}
    # Quasar catalogues keep the first guess at the type of quasars that were found later.
    kind = "" if max(redshifts, default=0) > 2 else keywords.kind(first.get("kind"))
    notes = (*raw.notes, *(Note("catalog", file=name) for name in files))
    return raw.relabelled(**facts, kind=kind, z_source="catalog", notes=notes)


def joined_from_neighbours(raws: list[Raw], source: Source) -> list[Raw]:
    """Take a DESI file's redshifts from the catalogues beside it.

    Quasar catalogues come before redrock's output for this file, whose redshifts they refine.
    """
    ending = source.stem.partition("-")[2]
    nearby = [s for s in source.neighbours() if _USUAL_NAME.search(s.name)]
    fitted = [s for s in nearby if s.name.startswith(("redrock-", "zbest-"))]
    own = [s for s in fitted if s.stem.partition("-")[2] == ending] or fitted
    for group in [s for s in nearby if s not in fitted], own:
        catalogs = []
        for each in group:
            with suppress(FileError):  # Its name only made it worth a look.
                catalogs.append(load(each))
        pairs = zip(raws, joined(raws, catalogs, source), strict=True)
        raws = [old if old.z_source == "catalog" else new for old, new in pairs]
    return raws
