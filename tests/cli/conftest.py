import pytest

from lyaviz.cli import main
from tests import spectrum_files as files


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    folder = tmp_path_factory.mktemp("survey")
    for seed in range(3):
        files.sdss(folder / f"spec-{seed}.fits", seed)
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command in an empty folder, giving its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(["reconstruct", *map(str, words)]), "".join(capsys.readouterr()))
