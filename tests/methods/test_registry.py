from dataclasses import replace

import numpy as np
import pytest

import lyaviz
from lyaviz import methods
from lyaviz.methods import METHODS, Method

BLIND = [name for name, method in METHODS.items() if not method.uses_truth]


@pytest.fixture(scope="module")
def spectra():
    return lyaviz.observe(lyaviz.simulate(20))


def test_only_the_oracle_is_handed_the_truth(spectra, monkeypatch):
    seen = []
    monkeypatch.setitem(METHODS, "spy", Method("spy", seen.append, "", ""))
    lyaviz.reconstruct(spectra, "spy")
    assert seen[0].spectra.truth is None and seen[0].spectra.clean_flux is None
    assert set(METHODS) - {*BLIND, "spy"} == {"curve-fit-oracle"}
    assert "uses true τ" in lyaviz.reconstruct(spectra, "curve-fit-oracle").label
    with pytest.raises(ValueError, match="only mock spectra"):
        lyaviz.reconstruct(replace(spectra, truth=None), "curve-fit-oracle")


@pytest.mark.parametrize("pixels", [9, 301, 2000])
def test_every_method_takes_any_periodic_length(pixels):
    spectra = lyaviz.observe(lyaviz.simulate(3, pixels=pixels))
    for result in methods.reconstruct_many(spectra, METHODS).values():
        assert result.tau.shape == (3, pixels)


@pytest.mark.parametrize("method", BLIND)
def test_a_sightline_does_not_depend_on_its_batch(spectra, method):
    alone = lyaviz.reconstruct(spectra[7], method).tau
    np.testing.assert_allclose(alone, lyaviz.reconstruct(spectra, method)[7].tau, atol=1e-4)


@pytest.mark.parametrize("level", [0, 1])
def test_flat_flux_gives_a_finite_result_or_a_reason(spectra, level):
    flat = replace(spectra[0], flux=np.full(512, level))
    for result in methods.reconstruct_many(flat, BLIND).values():
        if isinstance(result, ValueError):
            assert level == 0 and "no pixel of positive flux" in str(result)
        else:
            assert (result.tau.mean() > 2) == (level == 0)


def test_cnn_says_what_it_was_trained_at_only_beyond_its_range(spectra):
    def label(snr, sigma):
        return lyaviz.reconstruct(
            lyaviz.observe(lyaviz.simulate(2), snr=snr, sigma=sigma), "cnn"
        ).label

    assert label(5, 6) == label(20, 3) == "cnn"
    assert label(200, 14) == "cnn (trained at S/N 50, σ = 12)"


@pytest.mark.parametrize("method", ["cnn", "curve-fit"])
def test_the_papers_networks_refuse_real_spectra(method):
    with pytest.raises(ValueError, match="needs periodic, unmasked"):
        lyaviz.reconstruct(lyaviz.Spectra(np.ones(512), 0.1, 69, 3), method)


@pytest.mark.parametrize("method", ["cnn", "posterior"])
def test_influence_predicts_the_effect_of_a_small_change(spectra, method):
    one = spectra[0]
    slope = methods.influence(one, method, pixel=3)
    nudge = 0.002 * np.sign(slope)
    up, down = (
        lyaviz.reconstruct(replace(one, flux=one.flux + d), method) for d in (nudge, -nudge)
    )
    assert (up.tau - down.tau)[0, 3] / 2 == pytest.approx(slope @ nudge, rel=0.1)
    assert slope[:7].sum() < 0


def test_weights_of_the_wrong_kind_are_refused(spectra):
    weights = lyaviz.networks.shipped("cnn", "paper-tables", 5.0)
    with pytest.raises(ValueError, match="not for the method posterior"):
        lyaviz.reconstruct(spectra, "posterior", weights=weights)


def test_a_fault_in_a_method_is_not_taken_for_a_refusal(monkeypatch):
    def faulty(request):
        return request.answer(request.spectra.flux + np.ones(3))

    def choosy(request):
        raise lyaviz.Refused("not these")

    def evaluated():
        return lyaviz.evaluate(lyaviz.simulate(3), snrs=[5], draws=1).index.unique("method")

    monkeypatch.setitem(METHODS, "mine", Method("mine", choosy, "", ""))
    assert "mine" not in evaluated()
    monkeypatch.setitem(METHODS, "mine", Method("mine", faulty, "", ""))
    with pytest.raises(ValueError, match="broadcast"):
        evaluated()


def test_a_method_on_a_third_kind_of_network_is_evaluated(monkeypatch):
    def third(request):
        return request.answer(
            request.spectra.flux, note="shipped" if request.network is None else ""
        )

    monkeypatch.setitem(METHODS, "third", Method("third", third, "", "", network="third"))
    monkeypatch.setitem(lyaviz.networks.KINDS, "third", lyaviz.networks.KINDS["cnn"])
    own = lyaviz.train("third", steps=1, mock_sightlines=16, progress=False)
    for weights, note in ((), "shipped"), (own, ""):
        table = lyaviz.evaluate(lyaviz.simulate(3), snrs=[5], draws=1, weights=weights)
        assert table.note[5, "third"] == note and "cnn" in table.loc[5].index


@pytest.mark.parametrize("method", ["cnn", "posterior"])
def test_a_network_runs_on_the_device_that_is_asked_for(method):
    spectra = lyaviz.observe(lyaviz.simulate(3), snr=7)
    here, wherever = (lyaviz.reconstruct(spectra, method, device=name) for name in ("cpu", "auto"))
    np.testing.assert_allclose(wherever.tau, here.tau, rtol=0.02, atol=0.02)  # A GPU rounds more.
    with pytest.raises(ValueError, match="cuda:99"):
        lyaviz.reconstruct(spectra, method, device="cuda:99")
    # Torch's "meta" device holds no numbers, so only the last copy to the CPU may fail on it.
    with pytest.raises(NotImplementedError, match="copy out of meta"):
        lyaviz.reconstruct(spectra, method, device="meta")
    np.testing.assert_array_equal(lyaviz.reconstruct(spectra, method).tau, here.tau)
