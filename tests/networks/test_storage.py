from pathlib import Path

import numpy as np
import pytest
import torch

import lyaviz
from lyaviz import networks
from lyaviz.networks import Settings, storage
from lyaviz.networks.training import Trainer

SAVED = Path(__file__).parents[1] / "saved"
SHIPPED = networks.shipped_path("cnn", "paper-tables", 5.0)


def test_saved_weights_reconstruct_as_the_network_did(tmp_path):
    network = lyaviz.train(snr=7, steps=3, batch=2, mock_sightlines=50, progress=False)
    network.save(tmp_path / "mine.safetensors")
    spectra = lyaviz.observe(lyaviz.simulate(2))
    direct = lyaviz.reconstruct(spectra, "curve-fit", weights=network)
    loaded = lyaviz.reconstruct(spectra, "curve-fit", weights=tmp_path / "mine.safetensors")
    np.testing.assert_array_equal(loaded.tau, direct.tau)
    assert "S/N 7" in loaded.note and "mine.safetensors" in loaded.meta["weights"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:5000],
        lambda data: data[:60_000] + bytes([data[60_000] ^ 1]) + data[60_001:],
    ],
    ids=["empty", "truncated", "one bit flipped"],
)
def test_damaged_weights_are_named(tmp_path, damage):
    (tmp_path / "bad.safetensors").write_bytes(damage(SHIPPED.read_bytes()))
    with pytest.raises(ValueError, match=r"bad\.safetensors is damaged"):
        networks.load(tmp_path / "bad.safetensors")


def test_a_pickle_is_refused(tmp_path):
    torch.save(networks.load(SHIPPED).state_dict(), tmp_path / "model.pt")
    with pytest.raises(ValueError, match="not a lyaviz weights file"):
        networks.load(tmp_path / "model.pt")


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    network = networks.load(SHIPPED)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", 99)
        network.save(tmp_path / "future")
    with pytest.raises(ValueError, match="version 99: upgrade"):
        networks.load(tmp_path / "future")


@pytest.mark.parametrize(
    ("method", "version", "mean_tau"),
    [("cnn", 1, 1.062366), ("posterior", 1, 0.981260), ("cnn", 2, 1.223446)],
)
def test_saved_weights_give_the_answer_they_gave_when_saved(method, version, mean_tau):
    flux = 0.5 + 0.4 * np.sin(np.arange(512) * np.pi / 64)
    spectra = lyaviz.Spectra(flux, 0.127, 90, 3, periodic=True, scenario="paper-tables")
    result = lyaviz.reconstruct(spectra, method, weights=SAVED / f"{method}-v{version}.safetensors")
    assert result.tau.mean() == pytest.approx(mean_tau, rel=1e-4)


@pytest.mark.parametrize("version", [1, 2])
def test_a_saved_checkpoint_resumes(version):
    trainer = Trainer(Settings(steps=20, batch=2, mock_sightlines=50))
    untrained = trainer.validate()
    trainer.load_checkpoint(SAVED / f"cnn-v{version}-checkpoint.safetensors")
    trainer.step()
    assert trainer.steps_done == 11
    assert trainer.validate() < untrained


def test_a_version_2_posterior_for_survey_gives_its_answer_and_resumes():
    spectra = lyaviz.Spectra(0.5 + 0.4 * np.sin(np.arange(512) / 9), 0.1, 69, 3, 70)
    settings = Settings("posterior", "survey", steps=20, batch=4, mock_sightlines=32)
    trainer = Trainer(settings)
    trainer.load_checkpoint(SAVED / "posterior-survey-v2-checkpoint.safetensors")
    result = lyaviz.reconstruct(spectra, weights=trainer.snapshot())
    assert result.tau.mean() == pytest.approx(1.054331, rel=1e-4) and result.metal is None
    assert np.isfinite(trainer.step()) and trainer.steps_done == 11


def test_a_version_2_quasar_network_opens_whole_and_resumes(tmp_path, monkeypatch):
    """Its files are too large to keep, so one is made by undoing what has changed since."""
    settings = Settings("quasar", "survey", steps=4, batch=2, mock_sightlines=16)
    trainer = Trainer(settings)
    trainer.step()
    trainer.save_checkpoint(tmp_path / "now")
    arrays, header = storage.read(tmp_path / "now", "checkpoint")
    old_shapes = {(1, 160, 48): (1, 128, 48), (3, 40, 40): (3, 32, 32), (16, 2): (16, 3)}
    old = {
        name: np.resize(values, old_shapes.get(values.shape, values.shape))
        for name, values in arrays.items()
        if "series_stem" not in name and "kind_head" not in name
    }
    weights = {name[8:]: values for name, values in old.items() if name.startswith("network/")}
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", 2)
        header.pop("format_version"), header.pop("kind")
        storage.write(tmp_path / "weights", "weights", weights, header, False)
        storage.write(tmp_path / "old", "checkpoint", old, header, False)
    opened = networks.load(tmp_path / "weights")
    np.testing.assert_array_equal(opened.places[:, 32:], weights["places"])
    np.testing.assert_array_equal(opened.head.weight, weights["head.weight"])
    trainer.load_checkpoint(tmp_path / "old")
    assert np.isfinite(trainer.step())
