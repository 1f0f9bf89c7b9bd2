"""What a batch does with its inputs: finds them all, accounts for each, and notices a change."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits

import lyaviz
from lyaviz.batch import workers
from lyaviz.cli import main
from tests import spectrum_files as files

W, F, E = files.arrays()
AXIS = {"CRVAL1": np.log10(W[0]), "CDELT1": np.log10(W[1] / W[0]), "DC-FLAG": 1, "REDSHIFT": 3.0}


def outputs(folder="tau"):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.fits"))


def test_the_summary_accounts_for_every_input(run, survey):
    Path("in").mkdir()
    Path("in/linked").symlink_to(survey)
    Path("in/loop").symlink_to(Path("in").absolute())
    Path("in/broken.fits").symlink_to("nowhere")
    for letter in "ef":
        shutil.copy(survey / "spec-0.fits", f"in/qso_{letter}.fits")
    shutil.copy(survey / "spec-1.fits", "in/=my-tau.fits")
    for name, values in ("q_f.fits", F), ("q_e.fits", E):
        files.write(Path("in", name), data=values, **AXIS)
    files.desi(Path("in/coadd.fits"), [11, 12])
    Path("in/redshifts.csv").write_text("TARGETID,Z\n11,3.0\n")
    for _ in "first", "resumed":
        status, said = run("in", "-o", "in/out")
        table = pd.read_csv("in/out/summary.csv")
        assert status == 3 and "1 from the catalogue" in said and "7 from the file" in said
        assert table.groupby("status").file.apply(sorted).to_dict() == {
            "catalogue": ["redshifts.csv"],
            "refused": ["broken.fits", "coadd.fits"],
            "done": [
                *["'=my-tau.fits", "coadd.fits", *(f"linked/spec-{n}.fits" for n in range(3))],
                *["q_f.fits", "qso_e.fits", "qso_f.fits"],
            ],
        }
    pair = table.set_index("file").loc["q_f.fits"]
    assert (pair.other_inputs, pair.output, pair.z_qso) == ("q_e.fits", "q_f-tau.fits", 3)
    assert "noise was read from q_e.fits" in pair.notes


def test_a_summary_keeps_earlier_rows_and_never_replaces_another_file(run, survey):
    Path("out").mkdir()
    shutil.copy(Path(__file__).parents[1] / "saved" / "summary-v1.csv", "out/summary.csv")
    for name in "spec-0.fits", "spec-1.fits":
        assert run(survey / name, "-o", "out")[0] == 0
    assert pd.read_csv("out/summary.csv").file.tolist() == [
        "old.fits",
        "spec-0.fits",
        "spec-1.fits",
    ]
    Path("out/summary.csv").write_text("mine")
    status, said = run(survey, "-o", "out", "--overwrite")
    assert status == 1 and "not a summary" in said and Path("out/summary.csv").read_text() == "mine"


@pytest.mark.parametrize("change", ["error file", "new error file", "catalogue"])
def test_a_result_is_stale_once_any_input_changes(run, change):
    Path("in").mkdir()
    files.write(Path("in/q_f.fits"), data=F, **AXIS)
    if change != "new error file":
        files.write(Path("in/q_e.fits"), data=E, **AXIS)
    files.desi(Path("in/coadd.fits"), [11])
    Path("in/redshifts.csv").write_text("TARGETID,Z\n11,3.0\n")
    assert run("in")[0] == 0 and "2 files had been done before" in run("in")[1]
    if change == "catalogue":
        Path("in/redshifts.csv").write_text("TARGETID,Z\n11,2.98\n")
    else:
        fits.writeto("in/q_e.fits", E * 1.1, overwrite=True)
    status, said = run("in")
    assert status == 3 and "is not its result" in said and "1 file had been done before" in said


def test_output_names_do_not_depend_on_where_the_inputs_lie(run, survey):
    for name in "a/q.fits", "a/q.fit", "b/q.fits":
        Path("here", name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(survey / "spec-0.fits", Path("here", name))
    assert run("here/a", "here/b/q.fits")[0] == 0
    assert outputs() == ["a/q.fit-tau.fits", "a/q.fits-tau.fits", "b/q-tau.fits"]
    Path("here").rename("there")
    assert "3 files had been done before" in run("there/a", "there/b/q.fits")[1]


def test_z_means_the_same_for_any_folder_and_is_printed(run, survey):
    Path("one").mkdir()
    shutil.copy(survey / "spec-0.fits", "one")
    assert "Redshift: 3, from the file" in run("one", "-z", 2.98)[1]
    assert "Redshifts: 3 from the file" in run(survey, "-z", 2.98, "-o", "three")[1]
    assert "Redshift: 2.98, as given" in run("one/spec-0.fits", "-z", 2.98)[1]


def test_a_catalogue_that_matches_nothing_stops_the_run(run, survey):
    Path("z.csv").write_text("name,z\nother,3\n")
    status, said = run(survey, "--catalog", "z.csv")
    assert status == 1 and "lists none" in said and not Path("tau").exists()


def test_the_options_do_what_they_do_in_python(run, survey):
    settings = {"continuum_scale": 1.05, "continuum_tilt": 0.1, "pixel_kms": 100}
    words = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    assert run(survey / "spec-0.fits", *words, "--sigma-kms", 400)[0] == 0
    expected = lyaviz.reconstruct(lyaviz.read_spectra(survey / "spec-0.fits", **settings), sigma=4)
    np.testing.assert_allclose(lyaviz.read_reconstruction("spec-0-tau.fits")[1].tau, expected.tau)
    lyaviz.write_sightlines(lyaviz.simulate(4), "a.npz")
    words = ["--sightlines", "a.npz", "--mean-flux", "observed", "--methods", "log"]
    assert main(["evaluate", *words]) == 0


def test_output_in_a_windows_code_page(run, survey):
    lyaviz_ = [sys.executable, "-m", "lyaviz"]
    windows = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "encoding": "cp1252"}
    assert "recover tau" in subprocess.check_output([*lyaviz_, "--help"], **windows)
    np.savetxt("q.txt", np.c_[W, F, E])
    words = ["reconstruct", "q.txt", "-z", "3", "--method", "log"]
    assert "measured as sigma" in subprocess.check_output([*lyaviz_, *words], **windows)


@pytest.mark.parametrize(("victim", "cause"), [("scheduler", "was lost"), ("worker", "no workers")])
def test_losing_a_dask_cluster_gives_one_line(run, survey, monkeypatch, victim, cause):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "PATIENCE", 1)
    Path("many").mkdir()
    for number in range(1500):
        Path(f"many/{number}.fits").symlink_to(survey / "spec-0.fits")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", "dask.json"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    own = {"scheduler": ["--port", "0"], "worker": ["--no-nanny", "--nthreads", "1"]}
    words = {
        name: [name, *more, "--dashboard-address", "127.0.0.1:0"] for name, more in own.items()
    }
    cluster = {
        name: subprocess.Popen([sys.executable, "-m", "dask", *words[name], *local], **quiet)
        for name in own
    }

    def kill_once_under_way():
        while not any(Path("tau").glob("*.fits")) and cluster[victim].poll() is None:
            time.sleep(0.01)
        cluster[victim].send_signal(signal.SIGKILL)

    try:
        while not Path("dask.json").is_file() or "}" not in Path("dask.json").read_text():
            assert cluster["scheduler"].poll() is None
            time.sleep(0.05)
        address = json.loads(Path("dask.json").read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
        threading.Thread(target=kill_once_under_way, daemon=True).start()
        status, said = run("many", "--method", "log", "--scheduler", address)
    finally:
        for process in cluster.values():
            process.kill()
            process.wait()
    assert status == 1 and "Traceback" not in said
    assert cause in said.splitlines()[-1] and "to resume" in said.splitlines()[-1]
