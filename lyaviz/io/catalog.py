"""Redshift catalogues: any FITS or text table with an id and a redshift column."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any

import numpy as np

from lyaviz._utils.checks import Array, Refused
from lyaviz.io import columns, delimited, fitsfile, names
from lyaviz.io.source import FITS_MAGIC, FileError, Source, first_bytes
from lyaviz.records import Note
from lyaviz.records.raw import Raw

_USUAL_NAME = re.compile(r"(?i)^(redrock|zbest|zpix|ztile|zall)|cat|redshift")


class CatalogError(Refused):
    """A redshift catalogue was given where a spectrum was expected."""


def is_catalog(column_names: list[str]) -> bool:
    found = {names.role(name) for name in column_names}
    return {"id", "z_qso"} <= found and not names.is_spectrum(column_names)


def heads_catalog(stream: IO[bytes]) -> bool:
    """Whether a text file begins as a catalogue does."""
    try:
        return is_catalog(list(delimited.table(delimited.lines_of(stream)[:300])))
    except Refused:
        return False


def has_usual_name(source: Source) -> bool:
    return bool(_USUAL_NAME.search(source.name))


def _load(source: Source) -> dict[str, Array]:
    """The catalogue's "id", "z_qso" and, if it has one, "kind" columns."""
    with source.open() as stream:
        if not first_bytes(stream).startswith(FITS_MAGIC):
            table = delimited.table(delimited.lines_of(stream))
            return _picked(table, list(table))
        with fitsfile.opened(stream) as hdus:
            tables = [t for t in fitsfile.tables(hdus) if is_catalog(fitsfile.column_names(t))]
            return _picked(tables[0].data, tables[0].data.names) if tables else _picked({}, [])


@lru_cache(maxsize=2)
def _load_once(source: Source, version: tuple[int, int]) -> dict[str, Array]:
    """A batch asks the same catalogue about every file."""
    return _load(source)


def _picked(table: Any, found: list[str]) -> dict[str, Array]:
    if not is_catalog(found):
        raise Refused("not a redshift catalogue, which has an id (TARGETID) and a Z column")
    roles = names.roles(found)
    roles["id"] = next((name for name in found if name.upper() == "TARGETID"), roles["id"])
    picked: dict[str, Array] = {
        role: np.array(table[roles[role]]) for role in ("id", "kind", "z_qso") if role in roles
    }
    ids = picked["id"]
    is_text = ids.dtype.kind in "SU"
    picked["id"] = np.char.strip(ids.astype(str)) if is_text else np.nan_to_num(ids).astype(int)
    return picked


def _entries(source: Source, ids: set[str]) -> dict[str, tuple[float | None, str]]:
    """(redshift, kind) of those of `ids` that the catalogue lists."""
    if source.uploads is None and source.path.is_file():
        status = source.path.stat()
        table = _load_once(Source(source.path.resolve()), (status.st_mtime_ns, status.st_size))
    else:
        table = _load(source)
    numbers = [int(name) for name in ids if re.fullmatch(r"-?\d{1,18}", name)]
    entries = {}
    for row in np.flatnonzero(
        np.isin(table["id"], numbers if table["id"].dtype == int else [*ids])
    ):
        z = columns.redshift(table["z_qso"][row])
        # Quasar catalogues keep the first guess at the type of quasars that were found later.
        typed = "kind" in table and not (z and z > 2)
        entries[str(table["id"][row])] = z, columns.kind(table["kind"][row]) if typed else ""
    return entries


def joined(raws: list[Raw], catalog: Source, source: Source | None) -> list[Raw]:
    """Give each spectrum the redshift listed under its id or, for a lone one, its file's name."""
    aliases = [source.name, source.stem] if source and len(raws) == 1 else []
    entries = _entries(catalog, {*aliases, *(raw.id for raw in raws)})

    def updated(raw: Raw) -> Raw:
        entry = next((entries[key] for key in (raw.id, *aliases) if key in entries), None)
        if entry is None:
            return raw
        notes = (*raw.notes, Note("catalog", file=catalog.name))
        return raw.relabelled(z_qso=entry[0], kind=entry[1], z_source="catalog", notes=notes)

    return [updated(raw) for raw in raws]


def joined_from_neighbours(raws: list[Raw], source: Source) -> list[Raw]:
    """Take a DESI coadd's redshifts from the catalogues beside it.

    Quasar catalogues come before redrock's output for this coadd, whose redshifts they refine.
    """
    ending = source.stem.partition("-")[2]
    nearby = [s for s in source.neighbours() if has_usual_name(s)]
    fitted = [s for s in nearby if s.name.startswith(("redrock-", "zbest-"))]
    own = [s for s in fitted if s.stem.endswith(ending)] or fitted[:1]
    for catalog in [s for s in nearby if s not in fitted] + own:
        with suppress(FileError):
            pairs = zip(raws, joined(raws, catalog, source), strict=True)
            raws = [old if old.z_qso else new for old, new in pairs]
    return raws
