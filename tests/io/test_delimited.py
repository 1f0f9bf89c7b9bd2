"""Long tables are split in blocks. They must read as they do line by line."""

import numpy as np
import pytest

from lyaviz import Refused
from lyaviz.io import delimited, read_raw
from tests import spectrum_files

VALUES = np.random.default_rng(0).normal(0, 1e3, (3500, 3)).round(3)


def lines(mark):
    return [mark.join(["a", "b", "c"]), *(mark.join(map(str, row)) for row in VALUES)]


@pytest.mark.parametrize("mark", [",", ", ", ";", "\t", " ", "   ", "|"])
@pytest.mark.parametrize("place", [1000, 1001, 1002, 2500])
@pytest.mark.parametrize("stray", ["", "# a remark", "heading", "empty cells"])
def test_a_stray_line_anywhere_changes_nothing(mark, place, stray):
    text = lines(mark)
    text.insert(place, {"heading": text[0], "empty cells": mark * 2}.get(stray, stray))
    table = delimited.table(text)
    np.testing.assert_array_equal(np.transpose([table[name] for name in "abc"]), VALUES)


@pytest.mark.parametrize("mark", [",", " "])
def test_a_long_row_beside_a_short_one_is_named(mark):
    text = lines(mark)
    text[2500:2502] = mark.join("1234"), mark.join("12")
    with pytest.raises(Refused, match="line 2501 has 4 values for 3 columns"):
        delimited.table(text)


def test_a_bad_cell_is_named_by_its_line():
    text = lines(",")
    text[2:2], text[3000] = ["", "# a remark"], "1,2e,3"
    with pytest.raises(Refused, match="line 3001: '2e' in b is not a number"):
        delimited.table(text)


def test_an_empty_error_column_counts_as_none(tmp_path):
    wavelength, flux, _ = spectrum_files.arrays()
    rows = [f"{w:.3f},{f:.4f}" for w, f in zip(wavelength, flux, strict=True)]
    (tmp_path / "none.csv").write_text("\n".join(["wave,flux", *rows]))
    (tmp_path / "empty.csv").write_text(",\n".join(["wave,flux,error\n" + rows[0], *rows[1:], ""]))
    (none,), (empty,) = (read_raw(tmp_path / name) for name in ("none.csv", "empty.csv"))
    np.testing.assert_array_equal(empty.noise, none.noise)


@pytest.mark.parametrize("titles", [0, 1, 1500])
@pytest.mark.parametrize("count", [3, 150, 399, 3500])
def test_blank_lines_between_all_rows_change_nothing(titles, count):
    spaced = "\n\n".join(lines(";")[: count + 1]).splitlines()
    table = delimited.table(["# a title"] * titles + spaced)
    np.testing.assert_array_equal(table["c"], VALUES[:count, 2])
