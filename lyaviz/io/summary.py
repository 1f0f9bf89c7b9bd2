"""A batch's summary: a CSV row for each forest, and for each input that gave none."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from lyaviz._utils.checks import Refused
from lyaviz._utils.files import as_cell, atomic
from lyaviz.records.facts import COLUMNS

NAME = "summary.csv"
FORMAT_VERSION = 1
_VERSION = "lyaviz_summary_version"
_FIELDS = [*COLUMNS, "status", "cause", "output", "other_inputs", _VERSION]
_ENCODING = "utf-8-sig"  # Spreadsheets need the mark.


def is_summary(path: Path) -> bool:
    with path.open(encoding=_ENCODING, errors="replace") as stream:
        return _VERSION in stream.readline(1000)


def check_replaceable(path: Path) -> None:
    if path.exists() and not (path.is_file() and is_summary(path)):
        raise Refused(f"{path} exists, and is not a summary by lyaviz: choose another folder")


def write(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """An earlier run's rows stay, if they are about other files."""
    check_replaceable(path)
    new = [_cells(row) for row in rows]
    files, old = {row["file"] for row in new}, []
    if path.exists():
        with path.open(encoding=_ENCODING, newline="") as stream:
            old = [row for row in csv.DictReader(stream) if row.get("file") not in files]
    with (
        atomic(path, overwrite=True) as scratch,
        scratch.open("w", encoding=_ENCODING, errors="backslashreplace", newline="") as stream,
    ):
        table = csv.DictWriter(stream, _FIELDS, extrasaction="ignore")
        table.writeheader()
        table.writerows([*old, *new])


def _cells(row: Mapping[str, Any]) -> dict[str, Any]:
    cells = {**row, "notes": "; ".join(map(str, row.get("notes", ()))), _VERSION: FORMAT_VERSION}
    cells |= {key: round(cells[key], 4) for key in ("snr", "masked") if cells.get(key)}
    return {key: as_cell(cell) if isinstance(cell, str) else cell for key, cell in cells.items()}
