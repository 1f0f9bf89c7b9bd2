"""Find a spectrum's rows in a table: by plate, MJD and fibre, by a name, or by position."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from lyaviz._utils.checks import Array, Refused
from lyaviz.io import delimited, fitsfile, names
from lyaviz.io.source import FITS_MAGIC, Source, first_bytes
from lyaviz.records import Raw

KEYS = "an id or file name, PLATE, MJD and FIBERID, or RA and DEC"
_FILE_COLUMN = re.compile(r"(?i)(spec(trum)?)?[_ ]?(file([_ ]?name)?|path)")
_SDSS_KEY = ("PLATE", "MJD", "FIBERID")
_NEAR_DEGREES = 1 / 3600


def columns(found: Sequence[str], preferred: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """For each role, the first of its `preferred` names that is `found`, in any letter case."""
    upper = {name.upper(): name for name in found}
    return {
        role: there[0]
        for role, wanted in preferred.items()
        if (there := [upper[name.upper()] for name in wanted if name.upper() in upper])
    }


def _key_columns(found: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """(every column that names an object, those that place it)."""
    offered = names.by_role(found)
    places = {key: offered.get(key, ()) for key in ("ra", "dec")} | {
        key: (key,) for key in _SDSS_KEY
    }
    return [*offered.get("id", ()), *filter(_FILE_COLUMN.fullmatch, found)], columns(found, places)


def has_keys(found: Sequence[str]) -> bool:
    ids, places = _key_columns(found)
    return bool(ids) or places.keys() >= set(_SDSS_KEY) or places.keys() >= {"ra", "dec"}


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


class Lookup:
    """A subclass says which tables are of its kind, and which of their columns it wants."""

    refusal: str

    @staticmethod
    def wanted(found: Sequence[str]) -> dict[str, str]:
        """The name of the column for each role; none, if the table is of another kind."""
        raise NotImplementedError

    def __init__(self, name: str, table: Mapping[str, Any], found: Sequence[str]) -> None:
        if not self.accepts(found):
            raise Refused(self.refusal)
        ids, places = _key_columns(found)
        self.name = name
        self._ids = [_id_index(name, np.array(table[name])) for name in ids]
        self._data = {
            role: np.array(table[name]) for role, name in (places | self.wanted(found)).items()
        }

    @classmethod
    def accepts(cls, found: Sequence[str]) -> bool:
        return bool(cls.wanted(found)) and has_keys(found) and not names.is_spectrum(found)

    @classmethod
    def load(cls, source: Source) -> Self:
        if source.uploads is None and source.path.is_file():
            status = source.path.stat()
            kind: Any = cls
            return _load_once(
                kind, Source(source.path.absolute()), status.st_mtime_ns, status.st_size
            )
        return _load(cls, source)

    def rows(self, raw: Raw, keys: Sequence[str]) -> list[dict[str, Any]]:
        """Those that the most exact way of naming `raw` finds."""
        rows = next((rows for rows in self._matches(raw, keys) if len(rows)), _NONE)
        return [{role: values[row] for role, values in self._data.items()} for row in rows[:100]]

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


@lru_cache(maxsize=6)
def _load_once(kind: Any, source: Source, *version: int) -> Any:
    """A batch asks the same catalogue about every file."""
    return _load(kind, source)


def _load(kind: Any, source: Source) -> Any:
    with source.open() as stream:
        if not first_bytes(stream).startswith(FITS_MAGIC):
            table = delimited.table(delimited.lines_of(stream))
            return kind(source.name, table, list(table))
        with fitsfile.opened(stream) as hdus:
            tables = [
                t.data for t in fitsfile.tables(hdus) if kind.accepts(fitsfile.column_names(t))
            ]
            return kind(source.name, *((tables[0], tables[0].names) if tables else ({}, [])))
