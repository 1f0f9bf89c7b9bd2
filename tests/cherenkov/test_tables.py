import h5py
import numpy as np
import pandas as pd
import pytest

from lyaviz.cherenkov import choose_columns, read_events, tables

EVENTS = pd.DataFrame(
    {
        "event_id": [1, 2, 3],
        "Size": [120.5, 88.25, 3000.75],
        "width": [0.5, 0.25, 0.125],
        "mc_impact": [10.5, 20.5, 30.5],
        "True Energy": [0.75, 0.5, 12.5],
    }
)


def columns(path):
    with h5py.File(path, "w") as file:
        file["runs/run_id"] = [7]
        for name in EVENTS:
            file[f"events/{name}"] = EVENTS[name].to_numpy()


def compound(path):
    with h5py.File(path, "w") as file:
        file["dl1/parameters"] = EVENTS.to_records(index=False)


def spreadsheet(path):
    text = "Night 1\r\n\r\n" + EVENTS.to_csv(sep=";", decimal=",", index=False)
    path.write_text(text, "utf-8-sig")


@pytest.mark.parametrize("write", [columns, compound, spreadsheet, EVENTS.to_csv])
def test_every_layout_gives_the_measured_columns_and_no_truth(tmp_path, write):
    write(path := tmp_path / "events")
    assert choose_columns(path, path) == ("True Energy", ["Size", "width"])
    found = read_events(path, ["size", "true_energy"])
    np.testing.assert_array_equal(found, EVENTS[["Size", "True Energy"]])


def test_bad_tables_name_their_cause(tmp_path, monkeypatch):
    EVENTS.assign(width=[1, None, 2]).to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(ValueError, match=r"a.csv: width is missing .* \(first in event 2\)"):
        read_events(path, ["width"])
    with pytest.raises(ValueError, match=r"no column length \(it has event_id, Size"):
        read_events(path, ["length"])
    with pytest.raises(ValueError, match="cannot be a feature"):
        choose_columns(path, path, features=["size", "true_energy"])
    columns(path := tmp_path / "b.h5")
    monkeypatch.setattr(tables, "MAX_EVENTS", 2)
    with pytest.raises(ValueError, match="too large"):
        read_events(path)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match=r"b\.h5: truncated or damaged"):
        read_events(path)


def test_facts_events(real_data):
    path = real_data / "fact" / "gamma.hdf5"
    target, features = choose_columns(path, path)
    assert (target, tuple(features)) == (tables.FACT_ENERGY, tables.FACT_FEATURES)
    assert read_events(path, features).shape == (1000, 10)
