import resource
import subprocess
import sys
import time

import pytest

import lyaviz
from lyaviz.cli import main

TRAIN = ["train", "--steps", "150", "--batch", "2", "--mock-sightlines", "50", "--quiet", "-o"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_simulate_train_evaluate(capsys):
    assert main(["simulate", "36", "-o", "mock.npz"]) == 0
    own = ["--sightlines", "mock.npz"]
    assert main(["train", *own, "--steps", "3", "--pooling", "min", "-o", "w.safetensors"]) == 0
    assert "validation loss" in capsys.readouterr().out
    assert main(["evaluate", *own, "--weights", "w.safetensors", "--draws", "2"]) == 0
    printed = capsys.readouterr().out
    for expected in ("Table 1", "Table 3", "[0.674]", "±", "curve-fit-oracle (uses true τ"):
        assert expected in printed


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("simulate 0 -o a.npz", "at least 1"),
        ("simulate 4 -o missing/a.npz", "does not exist"),
        ("train --snr -1 -o w", "snr must be"),
        ("train --scenario survey -o w", "train posterior"),
        ("evaluate --weights nowhere", "cannot read nowhere"),
        ("evaluate --mean-flux 0.5", "--sightlines"),
    ],
)
def test_bad_settings_get_one_line(capsys, words, cause):
    assert main(words.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_killed_training_resumes_to_the_same_weights(tmp_path, capsys):
    checkpoint = tmp_path / "killed.checkpoint"
    with subprocess.Popen([sys.executable, "-m", "lyaviz", *TRAIN, "killed"]) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert main([*TRAIN, "killed"]) == main([*TRAIN, "unbroken"]) == 0
    assert "Resuming" in capsys.readouterr().out
    assert not checkpoint.exists()
    killed, unbroken = map(lyaviz.networks.load, ("killed", "unbroken"))
    assert killed.hidden.weight.equal(unbroken.hidden.weight)
    assert killed.history == unbroken.history


def test_a_damaged_checkpoint_is_named(tmp_path, capsys):
    (tmp_path / "w.checkpoint").write_bytes(b"junk")
    assert main([*TRAIN, "w"]) == 1
    assert "w.checkpoint is damaged" in capsys.readouterr().err


def test_a_full_disk_keeps_the_saved_file(tmp_path):
    (tmp_path / "mock.npz").write_text("saved")
    finished = subprocess.run(
        [sys.executable, "-m", "lyaviz", "simulate", "100", "-o", "mock.npz", "--overwrite"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000)),
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 1
    assert "cannot write mock.npz" in finished.stderr and "Traceback" not in finished.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["saved"]


def test_the_library_loads_neither_panel_nor_torch_until_they_are_needed():
    code = (
        "import sys, lyaviz; lyaviz.reconstruct(lyaviz.observe(lyaviz.simulate(2)), 'log');"
        "print({'torch', 'panel', 'holoviews'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
