"""Spectra in CSV, ECSV and whitespace text."""

import re
from dataclasses import replace
from typing import Any

from lyaviz._utils.checks import Refused
from lyaviz.io import catalog, delimited, names, roles
from lyaviz.io.columns import Columns
from lyaviz.io.delimited import Grid
from lyaviz.io.stated import Stated

_MOST_UNNAMED = 9
_KEYWORD = re.compile(r"([\w-]{1,40})\s*[=:][\s'\"]*([\w.+-]+(?:,\d+|:\d+:[\d.]+)?)")
_IN_FRONT = re.compile(r"(?i)\b(dla|lls|abs(orb|orp)?\w*|system|galaxy|lens|cloud|foreground)s?\b")


def read(lines: list[str], stated: Stated) -> Columns:
    told = {name.lower(): role for role, name in stated.columns.items()}

    def is_heading(cells: list[str]) -> bool:
        prose = len(cells) > 500 or any(
            re.fullmatch(r"and|vs\.?|versus|against|of", c) for c in cells
        )
        return not prose and names.is_spectrum(told.get(c.lower(), c[:100]) for c in cells)

    grid = delimited.parse(lines, is_heading, least=2)
    if not grid.heading:
        if catalog.heads_catalog(lines):
            raise catalog.CatalogError
        return _unnamed(grid)
    cells: dict[str, list[str]] = {}
    numeric = {}
    offered = names.by_role(grid.heading)
    for index, name in enumerate(grid.heading):
        role = told.get(name.lower()) or names.role(name)
        if role and name.lower() in map(str.lower, cells):
            raise Refused(f"two columns are named {name}: keep one")
        cells[name] = grid.columns[index] if role else []
        # Only the likeliest column for a role must be all numbers.
        likeliest = name.lower() in told or name in offered.get(role or "", ())[:1]
        if role and role not in roles.TEXTUAL and (likeliest or delimited.is_numeric(cells[name])):
            numeric[name] = [cell or "0" for cell in cells[name]] if role == "mask" else cells[name]
    units = {name: name.partition(" ")[2] for name in cells if not re.search(r"[(\[{]", name)}
    units |= dict(zip(grid.heading, grid.units, strict=False))
    return Columns(cells | grid.numbers(numeric), units, _keywords(grid.preamble))


def _keywords(preamble: str) -> dict[str, Any]:
    """Facts above the table, such as "# z = 3.2" or "VACUUM: F". A redshift's key holds a list."""
    text = re.sub(r"(?i)\bz[_ ]?[({]?(?:\\\w+ ?\{?)?(em|qso)\b[)}$]*", r"z_\1", preamble)
    header: dict[str, Any] = {}
    end = 0
    for found in _KEYWORD.finditer(text):
        key, value = found[1].upper(), found[2].replace(",", ".").rstrip(".")
        before, end = text[end : found.start()].rpartition("\n")[2], found.end()
        if names.role(key) != "z_qso":
            header[key] = value
        elif key not in ("Z", "REDSHIFT") or not _IN_FRONT.search(before):
            header.setdefault(key, []).append(value)
    for key, word in ("AIRORVAC", "air"), ("AIRORVAC", "vacuum"), ("FRAME", "rest"):
        before, after = rf"\b{word}(.frame)? wavelength", rf"(\bin |\()(the )?{word}\b"
        if re.search(rf"(?i){before}|\bwavelengths?\b.{{0,20}}{after}", preamble):
            header.setdefault(key, word)
    return header


def _unnamed(grid: Grid) -> Columns:
    """Columns with no known names are col1, col2 and so on, and their content tells their roles."""
    columns, first = grid.columns, [column[0] for column in grid.columns]
    if len(grid.lines) <= _MOST_UNNAMED and len(first) >= roles.FEWEST_PIXELS:  # A line each.
        grid = replace(grid, lines=grid.lines[:1] * len(first))
        columns = [list(cells) for cells in zip(*columns, strict=True)]
    elif [cell for cell in first if cell][:2] == ["0", "1"] and len(grid.lines) > 1:
        # That is how pandas heads unnamed columns.
        grid, columns = replace(grid, lines=grid.lines[1:]), [cells[1:] for cells in columns]
    cells = {f"col{n}": column for n, column in enumerate(columns[:_MOST_UNNAMED], 1)}
    numeric = {name: c for name, c in cells.items() if any(c) and delimited.is_numeric(c)}
    return Columns(grid.numbers(numeric), {}, _keywords(grid.preamble))
