"""Weights say what they were trained for, and are held to it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import lyaviz
from lyaviz import networks
from lyaviz.cli import main
from lyaviz.networks import scope
from lyaviz.networks.settings import Settings
from tests import spectrum_files as files

BRIEF = {"steps": 2, "batch": 4, "progress": False}


def flat(z, pixel_kms=69.0):
    return lyaviz.Spectra(np.full(200, 0.4), 0.1, pixel_kms, z)


def trained_at(z, path):
    lines = replace(lyaviz.simulate(10, "survey"), z=z)
    lyaviz.train("posterior", lines, scenario="survey", **BRIEF).save(path)
    return path


@pytest.mark.parametrize(("z", "far"), [(4.5, 2.3), (5.4, 4.5)])
def test_weights_serve_the_redshift_of_their_own_gas_and_no_other(tmp_path, z, far):
    path = trained_at(z, tmp_path / "mine.safetensors")
    assert np.isfinite(lyaviz.reconstruct(flat(z), weights=path).tau).all()
    with pytest.raises(lyaviz.Refused, match=f"z from {z - 0.2:.1f} to {z + 0.2:.1f}, not {far}"):
        lyaviz.reconstruct(flat(far), weights=path)


def test_a_forest_is_cut_to_the_range_of_the_weights_that_will_serve_it(tmp_path):
    weights, path = trained_at(2.6, tmp_path / "w"), files.sdss(tmp_path / "spec.fits")
    saved = tmp_path / "tau.fits"
    assert main(["reconstruct", str(path), "--weights", str(weights), "-o", str(saved)]) == 0
    for spectra in lyaviz.read_spectra(path, weights=weights), lyaviz.read_reconstruction(saved)[0]:
        assert spectra.z.max() == pytest.approx(2.8, abs=0.002)


def test_idealised_weights_name_the_gas_that_they_know():
    lines = lyaviz.Sightlines(lyaviz.simulate(10).tau, 45, 4.5)
    network = lyaviz.train("posterior", lines, **BRIEF)
    own, other = lyaviz.observe(lines), lyaviz.observe(lyaviz.simulate(2))
    assert "trained at" not in lyaviz.reconstruct(own, weights=network).note
    assert "z = 4.5 with 45 km/s" in lyaviz.reconstruct(other, weights=network).note
    assert lyaviz.reconstruct(own).note == "trained at z = 3 with 90 km/s pixels"


def test_version_1_files_get_their_ranges_on_load():
    old = networks.scope_of(Path(__file__).parents[1] / "saved" / "posterior-v1.safetensors")
    assert (old.ranges["snr"], old.targets) == ((1, 50), ("tau", "flux"))

    mock = Settings(method="posterior", scenario="survey")
    assert scope.of_version_1(mock).ranges["z"] == (2, 4.6)
    assert "does not record" in scope.of_version_1(replace(mock, data="own gas")).doubt


@pytest.mark.parametrize("method", ["cnn", "posterior"])
def test_the_shipped_ranges_are_those_that_training_gives_today(method):
    for scenario in ["paper-tables", "paper-text", "survey"][: 2 + (method == "posterior")]:
        network = networks.shipped(method, scenario, 5.0 if method == "cnn" else None)
        assert network.scope == scope.of_training(network.settings)


def test_a_network_is_scored_only_on_sightlines_that_it_never_saw():
    lines = lyaviz.simulate(400)
    options = {"snrs": [5], "methods": ["log", "cnn"], "draws": 1}
    options["weights"] = lyaviz.train("cnn", lines, **BRIEF)
    whole = lyaviz.evaluate(lines, **options)
    assert whole.equals(lyaviz.evaluate(lines.split("test"), **options))
    assert not whole.equals(lyaviz.evaluate(lines[1:], **options))
