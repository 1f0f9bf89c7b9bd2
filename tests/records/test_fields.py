"""A second field and a second kind of distribution, defined here and nowhere in lyaviz."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import lyaviz
from lyaviz.methods import METHODS, Method
from lyaviz.records import Estimate


@dataclass
class Draws:
    values: np.ndarray

    @property
    def shape(self):
        return self.values.shape[1:]

    def quantile(self, level):
        return np.quantile(self.values, level, axis=0).astype("f4")

    def cdf(self, value):
        return np.mean(self.values <= value, axis=0)

    def mean(self):
        return self.values.mean(axis=0)

    def __getitem__(self, key):
        return Draws(self.values[:, *np.index_exp[key]])

    def sample(self, count, rng):
        return rng.choice(self.values, count)


def guess(request):
    assert not request.spectra.truths
    draws = Draws(np.random.default_rng(0).lognormal(size=(400, *request.spectra.shape)))
    density = Estimate(draws.quantile(0.5), draws)
    return request.answer(density.median, distribution=draws, fields={"density": density})


@pytest.fixture
def lines():
    plain = lyaviz.simulate(8, pixels=128)
    density = np.random.default_rng(1).lognormal(size=plain.shape)
    return replace(plain, fields={"density": density})


@pytest.fixture
def result(lines, monkeypatch):
    monkeypatch.setitem(METHODS, "guess", Method("guess", guess, "the prior", "#999933"))
    return lyaviz.reconstruct(lyaviz.observe(lines, sigma=0), "guess")


def test_a_field_follows_its_sightlines(lines, tmp_path):
    lyaviz.write_sightlines(lines, tmp_path / "box.npz")
    spectra = lyaviz.observe(lyaviz.read_sightlines(tmp_path / "box.npz", pixels=64)[2:], sigma=2)
    coarse = lines.fields["density"][3].reshape(64, 2).mean(axis=1)
    expected = gaussian_filter1d(coarse, 2, mode="wrap")
    np.testing.assert_allclose(spectra[1].truths["density"][0], expected, rtol=1e-5)
    assert spectra.truths["tau"] is spectra.truth


def test_it_is_scored_drawn_from_plotted_and_saved(lines, result, tmp_path):
    spectra = lyaviz.observe(lines, sigma=0)
    row = lyaviz.score(result, spectra.truths["density"], "density").iloc[0]
    assert row.coverage_68 == pytest.approx(0.68, abs=0.04)
    assert result[2:5].sample(7, seed=1).shape == (7, 3, 128)
    assert "68% band" in [each.label for each in lyaviz.plot.tau(spectra, result)]

    lyaviz.write_reconstruction(tmp_path / "a.fits", spectra, result)
    saved, back = lyaviz.read_reconstruction(tmp_path / "a.fits")
    np.testing.assert_allclose(back.density.band(0.95), result.density.band(0.95), rtol=1e-4)
    np.testing.assert_array_equal(saved.truths["density"], spectra.truths["density"])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({"density": [1, 2]}, "shaped"), ({"T (K)": [1]}, "lower-case"), ({"tau": [1]}, "its own")],
)
def test_bad_fields_name_the_cause(fields, cause):
    with pytest.raises(ValueError, match=cause):
        lyaviz.Sightlines([1], 90, 3, fields=fields)
