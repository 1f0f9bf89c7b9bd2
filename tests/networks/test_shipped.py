"""The shipped weights are what the manual's commands train."""

import re
import subprocess
from pathlib import Path

import pytest

from lyaviz import networks
from lyaviz.cli import main
from lyaviz.networks.training import Trainer

MANUAL = Path(__file__).parents[2] / "docs" / "training.md"


class StoppedError(Exception):
    pass


@pytest.fixture
def documented(tmp_path, monkeypatch):
    """The settings that each of the manual's commands trains with, by the file that it writes."""
    (script,) = re.findall(r"```console\n(export OMP.*?)```", MANUAL.read_text("utf-8"), re.S)
    lines = subprocess.check_output(["bash", "-c", 'lyaviz() { echo "$@"; }\n' + script], text=True)
    found = {}

    def stop(settings, *_):
        raise StoppedError(settings)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lyaviz.networks.training.trainer.Trainer", stop)
    for words in map(str.split, lines.splitlines()):
        with pytest.raises(StoppedError) as stopped:
            main(words)
        found[words[-1]] = stopped.value.args[0]
    return found


def test_each_shipped_file_has_the_settings_of_its_documented_command(documented):
    shipped = {path.name: networks.load(path).settings for path in networks.WEIGHTS.iterdir()}
    assert shipped == documented
    assert sum(path.stat().st_size for path in networks.WEIGHTS.iterdir()) < 10**7


def test_training_retraces_a_shipped_learning_curve():
    """The first stretch of the real run, on its full mock. Rounding differs between processors."""
    shipped = networks.shipped("cnn", "paper-tables", 5.0)
    trainer, first = Trainer(shipped.settings), shipped.history[0]
    while trainer.steps_done < first["step"]:
        trainer.step()
    assert trainer.validate() == pytest.approx(first["validation"], rel=0.03)
    assert trainer.history[0]["training"] == pytest.approx(first["training"], rel=0.01)
