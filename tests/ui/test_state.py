from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lyaviz
from lyaviz import networks, physics
from lyaviz.mocks.quasar import simulate_quasar
from lyaviz.physics import scenarios
from lyaviz.ui import State
from lyaviz.ui.data.analysis import SHARED
from lyaviz.ui.data.quasars import Quasars
from lyaviz.ui.explorer.controls import SNR_RUNGS
from lyaviz.ui.explorer.links import query_of, restore


def test_snr_rescales_one_noise_draw_and_the_seed_replaces_it():
    state = State()

    def unit_noise(**settings):
        state.param.update(**settings)
        return (state.spectra.flux - state.spectra.clean_flux) / state.spectra.noise

    first = unit_noise()
    np.testing.assert_allclose(unit_noise(snr=20), first, atol=1e-4)
    for change in ({"seed": 1}, {"seed": 0, "sightline": 1}):
        assert np.abs(unit_noise(**change) - first).mean() > 0.5


def test_what_is_read_back_is_what_the_library_gives():
    state = State(snr=10, sigma=4, sightline=9)
    direct = lyaviz.reconstruct(state.spectra, "posterior", sigma=4)
    np.testing.assert_array_equal(state.table["posterior"], direct.tau[0])
    np.testing.assert_array_equal(state.table["posterior 95% high"], direct.band(0.95)[1][0])
    assert state.scores.equals(lyaviz.score(state.sample_results.values(), state.sample.truth))
    assert len(state.sample) == 256


@pytest.mark.parametrize("scenario", ["paper-text", "survey"])
def test_posterior_is_valid_at_the_ends_of_every_slider(scenario):
    state = State(scenario=scenario, methods=["posterior"])
    low, high = scenarios.get(scenario).snr_range
    assert {low, high} <= set(SNR_RUNGS)
    for row in range(16):
        state.param.update(sightline=row, snr=low, sigma=1, z=2, resolution=120)
        assert "posterior" in state.results
    state.param.update(snr=high, sigma=12, z=4.6, resolution=0)
    assert "posterior" in state.results


def test_a_new_scenario_brings_the_settings_into_its_range():
    state = State(sightline=200)
    state.param.update(scenario="survey", snr=100)
    assert (state.snr, state.sigma, state.sightline) == (100, 3, 15)
    state.panel = "power"
    state.scenario = "paper-tables"
    assert (state.snr, state.sigma, state.panel) == (50, 6, "scatter")


@pytest.mark.parametrize(
    "settings",
    [{"snr": -1}, {"sightline": 256}, {"methods": ["magic"]}, {"colour": 1}, {"weights": "absent"}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=r"snr|sightline|magic|colour|absent"):
        State(**settings)


def test_own_weights_serve_their_method_and_stay_private():
    state = State(weights=networks.shipped_path("cnn", "paper-text", 2.5))
    assert state.results["cnn"].note == (
        "weights from cnn-paper-text-snr2.5.safetensors; trained at S/N 2.5, σ = 6 in paper-text"
    )
    np.testing.assert_array_equal(state.results["posterior"].tau, State().results["posterior"].tau)
    assert state.workbench is not SHARED
    with pytest.raises(ValueError, match="damaged"):
        state.weights = b"rubbish"
    assert state.weights.settings.scenario == "paper-text"


def test_arrays_that_differ_in_one_pixel_never_share_a_result():
    tau = lyaviz.simulate(256, seed=3).tau
    other = tau.copy()
    other[100, 100] = 1e4
    state = State(lyaviz.Sightlines(tau, 90, 3), methods=["log"])
    before = state.scores
    state.load(lyaviz.Sightlines(other, 90, 3))
    assert state.scores.rmse_all["log"] > 2 * before.rmse_all["log"]


def test_given_spectra_keep_their_own_noise_and_smoothing():
    spectra = lyaviz.observe(lyaviz.simulate(3), "paper-text", sigma=2)
    state = State(spectra, sightline=2, snr=50)
    assert (state.scenario, state.sigma) == ("paper-text", 2)
    np.testing.assert_array_equal(state.spectra.flux[0], spectra.flux[2])
    state.sigma = 9
    assert state.results["posterior"].sigma == 2

    state.load(replace(spectra, truth=None))
    assert state.panel == "agreement"
    with pytest.raises(ValueError, match="need the true τ"):
        _ = state.scores


def test_each_quasar_keeps_its_own_corrections():
    state = State(source="quasar")
    plain = state.spectra
    state.param.update(z_qso=3.25, continuum_scale=1.1, masks=[(4500, 4520)])
    corrected = state.spectra
    assert corrected.wavelength[0, 0] > plain.wavelength[0, 0] + 40
    assert corrected.mask[np.abs(corrected.wavelength - 4510) < 10].all()
    state.sightline = 1
    assert (state.z_qso, state.continuum_scale, state.masks) == (None, 1, [])
    state.sightline = 0
    np.testing.assert_array_equal(state.spectra.flux, corrected.flux)
    state.load(simulate_quasar(2.8).raw)
    assert state.z_qso is None


def test_a_file_opens_on_its_first_forest():
    raw = simulate_quasar(2.8).raw
    state = State(raw)
    state.load(Quasars([raw.relabelled(kind="star"), raw.relabelled(z_qso=None), raw], "three"))
    assert state.sightline == 2


@given(
    st.sampled_from(["mock", "quasar"]),
    st.floats(1, 50),
    st.lists(st.sampled_from(["log", "cnn"]), unique=True),
    st.booleans(),
)
def test_a_link_restores_the_state(source, snr, methods, log_tau):
    settings = {"snr": snr} if source == "mock" else {"masks": [(4400, 4400 + snr)]}
    state, fresh = State(source=source, methods=methods, log_tau=log_tau, **settings), State()
    restore(fresh, query_of(state))
    assert (fresh.setup, fresh.chosen, fresh.log_tau) == (state.setup, state.chosen, log_tau)
    assert not fresh.message


def test_a_link_cannot_name_a_file(tmp_path):
    lyaviz.write_sightlines(lyaviz.simulate(4), path := str(tmp_path / "lines.npz"))
    weights, state = str(networks.shipped_path("cnn", "paper-text", 5)), State()
    restore(state, {"source": path, "data": path, "weights": weights, "snr": "nan", "sigma": "2"})
    assert (state.source, state.weights, state.snr, state.sigma) == ("mock", None, 5, 2)
    assert "not valid" in state.message


def test_hydrodynamic_skewers_open_at_the_observed_mean_flux(real_data):
    state = State(next((real_data / "hydro").glob("*.fits*")))
    assert (state.scenario, state.rescale) == ("survey", True)
    assert state.sample.clean_flux.mean() == pytest.approx(physics.mean_flux(4.5), rel=0.05)
    state.scenario = "paper-tables"
    assert set(state.results) == set(state.methods)
    assert 75 < state.spectra.pixel_kms < 100
