"""Redshift catalogues: any FITS or text table that gives a redshift for each id or position."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lyaviz._utils.checks import Refused
from lyaviz.io import delimited, keywords, lookup, names
from lyaviz.io.source import FileError, Source
from lyaviz.records import Note, Raw

_USUAL_NAME = re.compile(r"(?i)^(redrock|zbest|zpix|ztile|zall)|cat|redshift")


class CatalogError(Refused):
    """A redshift catalogue was given where a spectrum was expected."""

    def __init__(self, cause: str = "a redshift catalogue, not a spectrum") -> None:
        super().__init__(cause)


def was_catalog(refusal: Refused) -> bool:
    """Whether a file was refused only for being a catalogue, which has its place among spectra."""
    return isinstance(refusal.__cause__, CatalogError)


class Catalog(lookup.Lookup):
    refusal = f"not a redshift catalogue, which has a redshift (Z) and {lookup.KEYS}"

    @staticmethod
    def wanted(found: Sequence[str]) -> dict[str, str]:
        offered = names.by_role(found)
        preferred = {
            "z": ("Z_BEST", *offered.get("z_qso", ()), "Z_VI"),
            "kind": ("SPECTYPE_BEST", *offered.get("kind", ())),
            "warning": ("ZWARN_BEST", "ZWARN"),
            "primary": ("ZCAT_PRIMARY",),
        }
        chosen = lookup.columns(found, preferred)
        return chosen if "z" in chosen else {}

    def entries(self, raw: Raw, keys: Sequence[str]) -> list[dict[str, Any]]:
        """The rows for `raw`. Of several, the primary and the unflagged ones are kept."""
        found = self.rows(raw, keys)
        found = [row for row in found if _is_set(row.get("primary"))] or found
        found = [row for row in found if not _is_set(row.get("warning"))] or found
        return [row | {"file": self.name} for row in found]


is_catalog, load = Catalog.accepts, Catalog.load


def heads_catalog(lines: list[str]) -> bool:
    """Whether a text file begins as a catalogue does."""
    try:
        return is_catalog(list(delimited.table(lines[:300])))
    except Refused:
        return False


def _is_set(flag: Any) -> bool:
    return str(flag).upper() not in ("NONE", "", "F", "FALSE", "0", "0.0", "NAN")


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
