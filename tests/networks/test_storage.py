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
