"""Spectra in CSV, ECSV and whitespace text."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from lyaviz._utils import scatter
from lyaviz._utils.checks import Array, Refused
from lyaviz.io import delimited, names
from lyaviz.io.columns import TEXTUAL, Columns
from lyaviz.io.delimited import Grid
from lyaviz.io.spectra import objects
from lyaviz.records import Note

_FEWEST_ROWS = 50


def read(lines: list[str]) -> Columns:
    grid = delimited.parse(lines, _is_heading, least=2)
    if not grid.heading:
        return _by_position(grid)
    wanted = names.roles(grid.heading)
    cells = {name: grid.column(grid.heading.index(name)) for name in wanted.values()}
    numeric = {name: cells[name] for role, name in wanted.items() if role not in TEXTUAL}
    if "mask" in wanted:
        numeric[wanted["mask"]] = [cell or "0" for cell in cells[wanted["mask"]]]
    units = {name: name.partition(" ")[2] for role, name in wanted.items() if role == "flux"}
    units |= dict(zip(grid.heading, grid.units, strict=False))
    return Columns(cells | grid.numbers(numeric), units, _keywords(grid.preamble))


def _is_heading(cells: list[str]) -> bool:
    prose = len(cells) > 500 or any(re.fullmatch(r"and|vs\.?|versus|against|of", c) for c in cells)
    return not prose and names.is_spectrum(cell[:100] for cell in cells)


def _keywords(preamble: str) -> dict[str, Any]:
    """Facts above the table, such as "# z = 3.2" or "VACUUM: F"."""
    pairs = re.findall(r"([\w-]{1,40})\s*[=:][\s'\"]*([\w.+-]+(?:,\d+|:\d+:[\d.]+)?)", preamble)
    header = {key.upper(): value.replace(",", ".").rstrip(".") for key, value in pairs}
    if re.search(r"(?i)\bair wavelengths?\b|\bwavelengths?\b.{0,20}(\bin |\()air\b", preamble):
        header.setdefault("AIRORVAC", "air")
    return header


def _by_position(grid: Grid) -> Columns:
    """Columns with no known names are wavelength, flux, error and continuum, if they look it."""
    line, first = grid.rows[0]
    if len(grid.rows) <= len(objects.ORDER) and len(first) >= _FEWEST_ROWS:  # A line per quantity.
        turned = zip(*(cells for _, cells in grid.rows), strict=False)
        grid = replace(grid, rows=[(line, list(cells)) for cells in turned])
    elif [cell for cell in first if cell][:2] == ["0", "1"]:  # How pandas heads unnamed columns.
        grid = replace(grid, rows=grid.rows[1:] or grid.rows)
    count = len(grid.rows)
    cells = [column for n in range(min(len(grid.rows[0][1]), 9)) if any(column := grid.column(n))]
    if cells[0] in ([str(n + start) for n in range(count)] for start in (0, 1)):
        del cells[0]  # Row numbers.
    values = grid.numbers(dict(zip(objects.ORDER, cells, strict=False)))
    if count < _FEWEST_ROWS or "flux" not in values or not _is_axis(values["wavelength"]):
        raise Refused(
            "not a spectrum: no heading names wavelength and flux, "
            f"and its first column is not a run of {_FEWEST_ROWS} or more wavelengths"
        )
    if "error" in values:
        _check_error(values["flux"], values["error"])
    if "continuum" in values and not _is_continuum(values["flux"], values["continuum"]):
        del values["continuum"]
    note = Note("columns_inferred", roles=", ".join(values))
    return Columns(values, {}, _keywords(grid.preamble), (note,))


def _is_axis(values: Array) -> bool:
    steps = np.diff(values)
    return bool(max(np.mean(steps > 0), np.mean(steps < 0)) > 0.98)


def _check_error(flux: Array, error: Array) -> None:
    good = np.isfinite(flux) & (error > 0) & (error < np.inf)
    if good.sum() < _FEWEST_ROWS or scatter.is_placeholder(flux, error):
        return
    seen, typical = np.median(scatter.estimate(flux[good])), np.median(error[good])
    readings = {"error": typical, "ivar": typical**-0.5, "var": typical**0.5}
    with np.errstate(divide="ignore"):
        miss = {name: abs(np.log(value / seen)) for name, value in readings.items()}
    best = min(miss, key=miss.__getitem__)
    if miss[best] < 0.3 and miss["error"] > miss[best] + 0.4:
        raise Refused(
            f"its third column looks like {best}, not a 1σ error: "
            f"add a heading such as 'wavelength flux {best}'"
        )


def _is_continuum(flux: Array, column: Array) -> bool:
    """A continuum is smooth, positive and near the flux; masks, skies and models are not."""
    good = np.isfinite(flux) & (column > 0) & (column < np.inf)
    if good.mean() < 0.9:
        return False
    roughness = np.median(np.abs(np.diff(np.log(column[good]), 2)))
    return bool(roughness < 0.002 and 0.1 < np.median(flux[good] / column[good]) < 1.2)
