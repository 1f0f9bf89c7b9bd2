from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

from lyaviz.cherenkov import simulate_telescope
from lyaviz.cli import main
from tests import spectrum_files as files


def unfold(*words):
    return main(["unfold", *map(str, words)])


def test_event_tables_give_what_the_library_gives(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen = simulate_telescope(2000, train_events=3000)
    seen.on.to_csv("on.csv")
    seen.off.to_csv("off.csv", sep=";", decimal=",", index=False)
    seen.train.assign(true_energy=seen.train_energies).to_csv("train.csv")
    np.savetxt("thrown.csv", seen.thrown, header="true_energy", comments="")
    words = "events on.csv --train train.csv --thrown thrown.csv --background off.csv"
    assert unfold(*f"{words} --background-scale 0.2 --bins 0.3 30 5 -o f.ecsv".split()) == 0
    library = seen.problem(np.geomspace(0.3, 30, 6))
    for rows in Table.read("f.ecsv").group_by("method").groups:
        assert rows["estimate"].value == pytest.approx(library.unfold(rows["method"][0]).estimate)


def test_the_telescope_is_shown_beside_its_truth(capsys):
    assert unfold("telescope", "--method", "DSEA", "--step", "0.5", "--iterations", 3) == 0
    assert "dsea: 3 iterations, still moving" in capsys.readouterr().out


def test_real_forests_leave_out_a_galaxy_and_a_wrong_redshift(real_data, capsys):
    files = sorted((real_data / "sdss").glob("*.fits"))
    assert unfold("forest", *files, "--method", "run", "--edges", 0, 0.3, 1, "inf") == 0
    said = capsys.readouterr()
    assert "forests: 6" in said.out
    assert "galaxy" in said.err
    assert "0110" in said.err


def test_the_comparison_has_a_row_for_each_method(real_data, capsys):
    fact = real_data / "fact" / "gamma.hdf5"
    assert unfold("compare", "--draws", 3, "--sightlines", 0, "--fact", fact) == 0
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    distances = np.reshape([float(row[2].split()[0]) for row in rows], (2, 5))
    assert [row[1] for row in rows[2:5]] == ["IBU", "RUN", "DSEA"]
    assert (distances[:, 2:].max(axis=1) < distances[:, :2].min(axis=1)).all()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("telescope --method svd", "unknown method"),
        ("telescope --bins 0 1 5", "0 < LOW < HIGH"),
        ("telescope -o out.txt", "must end in .ecsv"),
        ("ogip missing.fits", "No such file"),
        ("events a.csv --train b.csv --background c.csv", "go together"),
    ],
)
def test_a_mistake_gets_one_line(capsys, words, cause):
    assert unfold(*words.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_forests_take_the_reading_options_of_reconstruct(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.savetxt("q.txt", np.transpose(files.arrays()))
    Path("z.csv").write_text("name,z\nq,3\n")
    words = "forest q.txt --catalog z.csv --air --mask 4300 4320 --method ibu --edges 0 0.5 inf"
    assert unfold(*words.split()) == 0
    said = capsys.readouterr().out
    assert "read from z.csv" in said and "air wavelengths were converted" in said
