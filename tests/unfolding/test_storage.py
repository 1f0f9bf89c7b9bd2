from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

from lyaviz.unfolding import ibu, run, write_unfolded

RESPONSE, COUNTS = [[0.8, 0.1, 0], [0.2, 0.9, 0]], [90, 110]


def test_a_saved_file_holds_estimates_and_covariances_and_is_not_overwritten(tmp_path):
    results, path = [ibu(RESPONSE, COUNTS), run(RESPONSE, COUNTS)], tmp_path / "f.ecsv"
    write_unfolded(path, results)
    table = Table.read(path)
    assert list(table["method"]) == ["ibu"] * 3 + ["run"] * 3
    np.testing.assert_array_equal(table["estimate"][3:], results[1].estimate)
    np.testing.assert_array_equal(table["covariance"][:3], results[0].covariance)
    with pytest.raises(ValueError, match="already exists"):
        write_unfolded(path, results[0])


@pytest.mark.parametrize("version", [1, 2])
def test_every_format_version_opens(version):
    table = Table.read(Path(__file__).parents[1] / "saved" / f"unfolded-v{version}.ecsv")
    assert table.meta["format_version"] == version
    assert table["estimate"][:2].value == pytest.approx([100, 100])
