"""Tables in text, as instruments, spreadsheets and people save them."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any

import charset_normalizer
import numpy as np

from lyaviz._utils.checks import Array, Refused
from lyaviz._utils.files import PathLike
from lyaviz.io.source import Source, Uploads, check_size, size_of

MAX_TEXT_BYTES = 64 * 2**20
_PREAMBLE = 5000  # lines in which the table must start
_BLOCK = 1000  # lines that are split at once, if they hold nothing but numbers
_PLAIN = "0123456789+-.eE \tnaNif"
_COMMENT = re.compile(r"\s*(#(?![A-Z/0]{3,6}[!?,;\t])|[%!\\]|//)")  # but not "#N/A,"
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,'’\s]*([eEdD][-+−]?\d+)?")
_MISSING = re.compile(r"(?i)|[-+]?(nan|inf(inity)?)|n/?a|null|none|[-–—?.]+|#[\w/]+[!?]?|masked")
_SUMMARY = re.compile(r"(?i)(grand |sub)?(totals?|sum|mean|average)\W*")
_FLAGS = {"true": 1.0, "t": 1.0, "yes": 1.0, "false": 0.0, "f": 0.0, "no": 0.0}
_DIGIT_MARKS = {"−": "-", "d": "e", "D": "e"} | dict.fromkeys("'’ \xa0\u202f", "")

Row = tuple[int, list[str]]
"""A line's number and its cells."""


def lines_of(stream: IO[bytes]) -> list[str]:
    check_size(size_of(stream), MAX_TEXT_BYTES, "text (anything but FITS)")
    decoded = charset_normalizer.from_bytes(stream.read()).best()
    if decoded is None or "\0" in (text := str(decoded))[:1000]:
        raise Refused("it is neither FITS nor text (save spreadsheets as CSV)")
    return text.splitlines()


@dataclass(frozen=True)
class Grid:
    """A table's cells, still as text."""

    preamble: str
    """Titles and comments above it."""
    heading: list[str]
    """Empty if no row names the columns."""
    units: list[str]
    columns: list[list[str]]
    lines: list[int]
    """Each row's line number."""

    def numbers(self, columns: dict[str, list[str]]) -> dict[str, Array]:
        """Parse columns with one decimal mark. Missing values become NaN, and flags 0 or 1."""
        try:
            return {name: np.array(cells, float) for name, cells in columns.items()}
        except ValueError:
            marks = _decimal_marks("\n".join("\n".join(cells) for cells in columns.values()))

        def parse(name: str, cell: str, line: int) -> float:
            try:
                return float(cell.translate(marks))
            except ValueError:
                if cell.lower() in _FLAGS or _MISSING.fullmatch(cell):
                    return _FLAGS.get(cell.lower(), np.nan)
                raise Refused(f"line {line}: {cell!r:.40} in {name} is not a number") from None

        return {
            name: np.array([parse(name, *pair) for pair in zip(cells, self.lines, strict=True)])
            for name, cells in columns.items()
        }


def _decimal_marks(cells: str) -> dict[int, str]:
    """A mark is decimal if it follows the other one, or cannot be separating thousands."""
    shown = {
        mark
        for mark, other in (".,", ",.")
        if re.search(
            rf"(?m)[{other}]\d{{3}}[{mark}]\d|[{mark}](\d{{1,2}}|\d{{4,}})(?!\d)"
            rf"|(^-?0?|\d{{4}})[{mark}]\d",
            cells,
        )
    }
    if not shown and (doubt := re.search(r"\d+,\d+", cells)):
        raise Refused(f"the comma in {doubt[0]} could mark decimals or thousands: use a point")
    marks = {",": ".", ".": ""} if shown == {","} else {",": "" if shown == {"."} else "."}
    return str.maketrans(_DIGIT_MARKS | marks)


def parse(lines: list[str], is_heading: Callable[[list[str]], bool], least: int) -> Grid:
    """Find the table among titles, comments and footers. Its rows hold `least` numbers or more."""

    def is_data(row: Row) -> bool:
        line, cells = row
        count = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
        return count >= least and not (
            _COMMENT.match(lines[line - 1]) or _SUMMARY.fullmatch(cells[0])
        )

    stride = len(lines) // 200 | 1  # An even one could meet only blank lines.
    delimiter = max(
        (";", "\t", "|", ",", None),
        key=lambda mark: sum(
            is_data(row) and len(row[1]) > 1 for row in _rows(lines, mark, slice(0, None, stride))
        ),
    )
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0] if lines else ""):
        delimiter = declared[1]
    data = list(filter(is_data, _rows(lines, delimiter, slice(0, _PREAMBLE, 17))))
    if len(data) < 100:  # Only a long table can be judged by a sample.
        data = list(filter(is_data, _rows(lines, delimiter, slice(_PREAMBLE))))
    if not data:
        raise Refused("it holds no rows of numbers")
    # A title can hold numbers too, so take the table's width from further down.
    typical = data[len(data) // 2][1]
    words = _words(typical)
    first = next(
        row
        for row in filter(is_data, _rows(lines, delimiter, slice(None)))
        if _words(row[1]) <= words and len(row[1]) >= len(typical)
    )
    above = [row for row in _rows(lines, delimiter, slice(first[0] - 1)) if is_heading(row[1])]
    # A comment or a title can look like a heading. A real one has a name for every column.
    fitting = [row for row in above if len(row[1]) == len(typical)] or [
        row for row in above if delimiter and not _COMMENT.match(lines[row[0] - 1])
    ]
    start, heading = max(
        fitting, key=lambda row: sum(map(bool, row[1])), default=(first[0] - 1, [])
    )

    def rows(part: slice) -> Iterator[Row]:
        """Those that are neither comments nor the heading again."""
        found = _rows(lines, delimiter, part)
        return (row for row in found if row[1] != heading and not _COMMENT.match(lines[row[0] - 1]))

    below = next(rows(slice(start, None)))
    begin = next(filter(is_data, rows(slice(start, None))))[0] - 1
    end = next(filter(is_data, rows(slice(None, None, -1))))[0]
    width = len(heading or typical)
    units = [] if is_data(below) else below[1]
    grid = Grid("\n".join(lines[:start]), heading, units, [[] for _ in range(width)], [])
    for low in range(begin, end, _BLOCK):
        high = min(low + _BLOCK, end)
        if block := _plain_columns(lines[low:high], delimiter, width):
            grid.lines.extend(range(low + 1, high + 1))
        else:
            some = list(rows(slice(low, high)))
            # Between spaces, a missing value would shift the rest; at the end, the file is cut.
            whole = range(len(lines) if delimiter else 0, len(lines) + 1)
            block = _ragged_columns(some, width, len(typical), whole)
            grid.lines.extend(number for number, _ in some)
        for column, more in zip(grid.columns, block, strict=False):
            column.extend(more)
    return grid


def _ragged_columns(rows: list[Row], width: int, usual: int, whole: range) -> list[Any]:
    """The columns of `rows`, padded with empty cells. Lines in `whole` need the `usual` count."""
    for number, cells in rows:
        short = len(cells) < usual and number in whole
        if len(cells) != width and (any(cells[width:]) or short):
            raise Refused(f"line {number} has {len(cells)} values for {width} columns")
    return list(zip(*((cells + [""] * width)[:width] for _, cells in rows), strict=True))


def _plain_columns(lines: list[str], delimiter: str | None, width: int) -> list[Any]:
    """The columns of lines that each hold `width` bare numbers. Any other lines give nothing."""
    mark = delimiter or " "
    text = f"{mark}\0{mark}".join(lines)
    if text.encode().translate(None, f"\0{mark}{_PLAIN}".encode()):
        return []
    cells = text.split(delimiter)
    if delimiter and (" " in text or "\t" in text.replace(delimiter, "")):
        cells = [cell.strip() for cell in cells]
    *columns, ends = (cells[index :: width + 1] for index in range(width + 1))
    even = ends == ["\0"] * (len(lines) - 1) and len(columns[-1]) == len(lines)
    return columns if even and all(columns[0]) else []


def is_numeric(cells: list[str]) -> bool:
    """Whether a column begins mostly with numbers."""
    return _words(cells[:200]) < len(cells[:200]) / 2


def _words(cells: list[str]) -> int:
    return sum(not (_NUMBER.fullmatch(cell) or _MISSING.fullmatch(cell)) for cell in cells)


def _rows(lines: list[str], delimiter: str | None, part: slice) -> Iterator[Row]:
    for index in range(len(lines))[part]:
        line = lines[index]
        if _COMMENT.match(line):
            line = re.sub(r"(?i)^[\s#%!/\\]*(col(umn)?s\s*:)?", "", line)
        cells = _split(line.partition(" # ")[0], delimiter)
        if any(cells):
            yield index + 1, cells


def _split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        if not re.search(r"[\"'(\[|]", line):
            return line.split()
        # A unit in brackets belongs to the name before it.
        cells = re.findall(r'"[^"]*"|[^\s|(\[]+(?:\s*[(\[][^)\]]{0,60}[)\]])*|[^\s|]+', line)
    elif '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(delimiter)
    return [cell.strip().strip("\"'") for cell in cells]


def ecsv(lines: list[str]) -> Any:
    """An astropy table, if the text is ECSV; otherwise None."""
    if not lines or not lines[0].startswith("# %ECSV"):
        return None
    from astropy.table import Table  # Slow to load, and FITS files do not need it.

    return Table.read(lines, format="ascii.ecsv")


def table(lines: list[str]) -> dict[str, Array]:
    """Columns by the names in the heading: floats, or text where most cells are not numbers."""
    grid = parse(lines, lambda cells: _words(cells) > sum(map(bool, cells)) / 2, least=1)
    if not grid.heading:
        raise Refused("no heading names its columns")
    named = [name for name in grid.heading if name]
    if twice := [name for name in named if named.count(name) > 1]:
        raise Refused(f"two columns are named {twice[0]}: keep one")
    columns = {name: grid.columns[grid.heading.index(name)] for name in named}
    # Whole numbers too long for a float, and those with leading zeros, are names.
    numeric = {
        name: cells
        for name, cells in columns.items()
        if is_numeric(cells)
        and not any(re.fullmatch(r"-?\d{16,}|0\d+", cell) for cell in cells[:200])
    }
    return {name: np.array(cells) for name, cells in columns.items()} | grid.numbers(numeric)


def read_table(source: PathLike | Uploads) -> dict[str, Array]:
    """Any table in text, as columns by name."""
    with Source.all_of(source)[0].open() as stream:
        return table(lines_of(stream))
