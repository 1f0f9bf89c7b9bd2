import errno
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

import lyaviz
from lyaviz.physics import lyman
from tests import spectrum_files as files


def contents(folder, pattern="[!.]*"):
    return {path.name: path.read_bytes() for path in Path(folder).glob(pattern)}


def copies(survey, count):
    Path("many").mkdir()
    for number in range(count):
        Path(f"many/{number:04d}.fits").symlink_to(survey / f"spec-{number % 3}.fits")
    return [sys.executable, "-m", "lyaviz", "reconstruct", "many", "--method", "log", "-o"]


def test_one_file_gives_what_python_gives_and_is_not_overwritten(run, survey):
    path = survey / "spec-0.fits"
    assert run(path)[0] == run(path, "-o", "tau.ecsv")[0] == 0
    expected = lyaviz.reconstruct(lyaviz.read_spectra(path)).tau
    for name in ("spec-0-tau.fits", "tau.ecsv"):
        np.testing.assert_array_equal(lyaviz.read_reconstruction(name)[1].tau, expected)
    status, said = run(path, "-o", "tau.ecsv", "--sigma", 5)
    assert status == 1 and "already exists" in said
    assert run(path, "-o", "tau.ecsv", "--sigma", 5, "--overwrite")[0] == 0
    assert lyaviz.read_reconstruction("tau.ecsv")[1].sigma == 5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--method", "cnn"], "periodic"),
        (["--sigma", "40"], "σ"),
        (["-o", "tau.png"], ".fits or .ecsv"),
        (["-o", "lost/tau.fits"], "does not exist"),
        (["--catalog", "lost.fits"], "No such file"),
        (["--z-qso", "0.5"], "no forest"),
        (["--mask", "5000", "4000"], "from below to"),
    ],
)
def test_bad_settings_get_one_line(run, survey, words, cause):
    status, said = run(survey / "spec-0.fits", *words)
    assert status == 1 and cause in said and said.count("\n") == 1 and not contents(".")


def test_the_input_is_never_the_output(run, survey):
    shutil.copy(survey / "spec-0.fits", "a.fits")
    assert "is the input" in run("a.fits", "-o", "a.fits", "--overwrite")[1]


def test_bad_spectra_are_listed_and_the_rest_go_on(run, survey):
    folder = Path(shutil.copytree(survey, "in"))
    files.sdss(folder / "galaxy.fits", z=0.1, kind="GALAXY")
    (folder / "cut.fits").write_bytes((folder / "spec-0.fits").read_bytes()[:50_000])
    files.desi(folder / "coadd.fits")
    files.write(folder / "QSO_cat.fits", files.table({"TARGETID": [11, 12], "Z": [3.0, 3.0]}))
    for resumed in (False, True):
        status, said = run(folder, "-o", "in/out")
        assert status == 3 and "5 forests" in said and "3 could not be used" in said
        assert "galaxy.fits: it is a galaxy" in said and "cut.fits: truncated" in said
        assert "coadd.fits: 13: the quasar's redshift is needed" in said
        assert ("4 files had been done before" in said) == resumed
    alone = lyaviz.reconstruct(lyaviz.read_spectra(folder / "spec-1.fits")).tau
    batched = lyaviz.read_reconstruction("in/out/spec-1-tau.fits")[1].tau
    np.testing.assert_allclose(batched, alone, rtol=1e-4)


def test_notes_are_counted_by_what_they_are(run):
    Path("in").mkdir()
    for seed, places in enumerate([(4300, 4600), (4400, 4650), (4500,), ()]):
        wavelength, flux, error = files.arrays(seed, snr=30)
        for place in places:
            for line, offset in enumerate(lyman.OFFSETS_KMS[:3]):
                profile = lyman.voigt(3e5 * np.log(wavelength / place) - offset, 20.7, 30)
                flux *= np.exp(-profile.tau(line))
        np.savetxt(f"in/{seed}.txt", np.c_[wavelength, flux, error], header="wave flux error")
    said = run("in", "-z", 3)[1]
    assert "Note: damped absorbers were masked (5 in 3 files: 0.txt, 1.txt, 2.txt)" in said
    assert "(4 files)" in said


def test_files_of_one_name_get_their_own_redshifts_and_outputs(run, survey):
    for folder in "ab":
        Path(folder).mkdir()
        np.savetxt(f"{folder}/q.txt", np.transpose(files.arrays()))
    assert run("a/q.txt", "b/q.txt", survey / "spec-0.fits", "-z", 2.98)[0] == 0
    found = [lyaviz.io.read_provenance(path)["table"][0] for path in Path("tau").rglob("*.fits")]
    assert sorted(facts["z_qso"] for facts in found) == [2.98, 2.98, 3.0]
    Path("z.csv").write_text("name,redshift\nq.txt,3.05\nother,2\n")
    assert run("a/q.txt", "--catalog", "z.csv")[0] == 0
    assert lyaviz.io.read_provenance("q-tau.fits")["table"][0]["z_qso"] == 3.05


def test_resuming_never_passes_off_another_result(run, survey):
    folder = Path(shutil.copytree(survey, "in"))
    run(folder)
    before = contents("tau", "*.fits")
    assert run(folder, "--sigma", 5)[0] == run(folder, "--window", 1050, 1180)[0] == 1
    shutil.copy(folder / "spec-1.fits", folder / "spec-0.fits")
    status, said = run(folder)
    assert status == 3 and "spec-0-tau.fits exists, and is not its result" in said
    assert contents("tau", "*.fits") == before


def test_a_batch_is_not_resumed_with_retrained_networks(run, survey, monkeypatch):
    run(survey)
    newer = Path(shutil.copytree(lyaviz.networks.WEIGHTS, "newer")).absolute()
    retrained = lyaviz.networks.load(newer / "quasar-survey.safetensors")
    retrained.head.bias += 0.01
    retrained.save(newer / "quasar-survey.safetensors", overwrite=True)
    monkeypatch.setattr("lyaviz.networks.loading.WEIGHTS", newer)
    status, said = run(survey)
    assert status == 1 and "is not its result" in said


def test_a_killed_batch_resumes(run, survey):
    command = copies(survey, 200)
    with subprocess.Popen([*command, "out"], stderr=subprocess.DEVNULL) as process:
        while not any(Path("out").glob("[!.]*")) and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    written = {path: path.stat().st_mtime_ns for path in Path("out").glob("[!.]*")}
    assert 0 < len(written) < 200
    assert run(*command[4:], "out")[0] == run(*command[4:], "whole")[0] == 0
    assert contents("out") == contents("whole")
    assert all(path.stat().st_mtime_ns == when for path, when in written.items())


def test_two_runs_at_once_both_succeed(run, survey):
    command = copies(survey, 150)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    processes = [subprocess.Popen([*command, "out"], **quiet) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert "150 files had been done before" in run(*command[4:], "out")[1]
    assert len(list(Path("out").iterdir())) == 150 + 1


def test_a_full_disk_stops_the_batch_and_loses_nothing(run, survey, monkeypatch):
    write = Path.write_bytes

    def fill(path, data):
        write(path, data if "spec-0" in path.name else data[:100])
        if "spec-0" not in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill)
        status, said = run(survey)
    assert status == 1 and "spec-1-tau.fits: No space left" in said
    assert [path.name for path in Path("tau").iterdir()] == ["spec-0-tau.fits"]
    assert "1 file had been done before" in run(survey)[1]


def test_processes_and_dask_give_identical_files(run, survey):
    distributed = pytest.importorskip("distributed")
    copies(survey, 70)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        assert run("many", "-o", "dask", "--scheduler", cluster.scheduler_address)[0] == 0
    assert run("many", "-o", "pool", "--jobs", 2)[0] == run("many", "-o", "plain")[0] == 0
    assert contents("dask") == contents("pool") == contents("plain") and len(contents("dask")) == 71


def test_it_saves_troughs_and_draws_each_spectrum(run, survey):
    assert run(survey, "-o", "out", "--plot", "--continuum", "red-side")[0] == 0
    spectra, result = lyaviz.read_reconstruction("out/spec-1-tau.fits")
    saved, expected = Table.read("out/spec-1-tau.fits", "TROUGHS"), lyaviz.troughs(spectra, result)
    assert len(saved) > 5 and set(saved["sightline"]) == {0}
    np.testing.assert_allclose(saved["log_n_high"], expected.log_n_high, atol=1e-3)
    pictures = sorted(Path("out").glob("*.png"))
    assert len(pictures) == 3 and pictures[0].read_bytes().startswith(b"\x89PNG")
