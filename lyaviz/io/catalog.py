"""Redshift catalogues: any FITS or text table with an id and a redshift column."""

import re
from contextlib import suppress

import numpy as np
from astropy.table import Table

from lyaviz.io import columns, delimited, fitsfile, names
from lyaviz.io.raw import Raw
from lyaviz.io.source import FITS_MAGIC, FileError, Source, first_bytes

_USUAL_NAME = re.compile(r"(?i)^(redrock|zbest|zpix|ztile|zall)|cat")


def is_catalog(column_names: list[str]) -> bool:
    found = {names.role(name) for name in column_names}
    return {"id", "z_qso"} <= found and not names.is_spectrum(column_names)


def has_usual_name(source: Source) -> bool:
    return bool(_USUAL_NAME.search(source.name))


def _entries(source: Source, ids: set[str]) -> dict[str, tuple[float | None, str]]:
    """(redshift, kind) of those of `ids` that the catalogue lists."""
    with source.open() as stream:
        if not first_bytes(stream).startswith(FITS_MAGIC):
            return _matching(Table(delimited.table(delimited.lines_of(stream))), ids)
        with fitsfile.opened(stream) as hdus:
            tables = [t for t in fitsfile.tables(hdus) if is_catalog(fitsfile.column_names(t))]
            return _matching(tables[0].data if tables else Table(), ids)


def _matching(table: Table, ids: set[str]) -> dict[str, tuple[float | None, str]]:
    found = list(table.dtype.names or ())
    if not is_catalog(found):
        raise ValueError("not a redshift catalogue, which has an id (TARGETID) and a Z column")
    roles = names.roles(found)
    listed = np.asarray(table[next((n for n in found if n.upper() == "TARGETID"), roles["id"])])
    if listed.dtype.kind == "f":
        listed = np.nan_to_num(listed).astype(int)
    if listed.dtype.kind in "iu":
        rows = np.isin(listed, [int(name) for name in ids if re.fullmatch(r"-?\d{1,18}", name)])
    else:
        rows = np.isin(listed := np.char.strip(listed.astype(str)), list(ids))
    redshifts = np.ma.filled(table[roles["z_qso"]][rows], 0)
    kinds = table[roles["kind"]][rows] if "kind" in roles else [""] * len(redshifts)
    # Quasar catalogues keep the first guess at the type of quasars that were found later.
    return {
        str(name): (z := columns.redshift(value), "" if z and z > 2 else columns.kind(kind))
        for name, value, kind in zip(listed[rows], redshifts, kinds, strict=True)
    }


def joined(raws: list[Raw], catalog: Source, source: Source | None) -> list[Raw]:
    """Give each spectrum the redshift listed under its id or, for a lone one, its file's name."""
    aliases = [source.name, source.stem] if source and len(raws) == 1 else []
    entries = _entries(catalog, {*aliases, *(raw.id for raw in raws)})

    def updated(raw: Raw) -> Raw:
        entry = next((entries[key] for key in (raw.id, *aliases) if key in entries), None)
        if entry is None:
            return raw
        notes = (*raw.notes, f"redshifts were read from {catalog.name}")
        return raw.relabelled(z_qso=entry[0], kind=entry[1], notes=notes)

    return [updated(raw) for raw in raws]


def joined_from_neighbours(raws: list[Raw], source: Source) -> list[Raw]:
    """Use the first catalogue beside a DESI coadd that lists any of its targets.

    Quasar catalogues come before redrock's output for this coadd, whose redshifts they refine.
    """
    ending = source.name.partition("-")[2]
    nearby = [s for s in source.neighbours() if source.uploads or has_usual_name(s)]
    fitted = [s for s in nearby if s.name.startswith(("redrock-", "zbest-"))]
    others = [s for s in nearby if s not in fitted]
    for catalog in (*others, *sorted(fitted, key=lambda s: not s.name.endswith(ending))):
        with suppress(FileError):
            matched = joined(raws, catalog, source)
            if any(raw.z_qso for raw in matched):
                return matched
    return raws
