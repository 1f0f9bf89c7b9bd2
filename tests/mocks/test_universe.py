import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import lyaviz
from lyaviz import physics
from lyaviz.mocks import particle_mesh
from lyaviz.physics import cosmology


@pytest.fixture(scope="module")
def box():
    return lyaviz.universe(20, 32, z=3, progress=False)


def test_linear_theory_has_its_known_values():
    assert cosmology.growth(1.0) == 1 and cosmology.growth_rate(0.01) == pytest.approx(1, abs=1e-4)
    assert cosmology.growth_rate(1.0) == pytest.approx(physics.OMEGA_M**0.55, rel=0.01)
    field = particle_mesh.linear_density(400, 100, seed=0)
    offsets = np.indices((5, 5, 5)).reshape(3, -1).T - 2  # Cells of 4 h⁻¹ Mpc, in a sphere of 8.
    sphere = [np.roll(field, each, (0, 1, 2)) for each in offsets if each @ each <= 4]
    assert np.mean(sphere, axis=0).std() == pytest.approx(0.816, rel=0.08)


@pytest.mark.parametrize("z", [0, 2.5])
def test_long_waves_grow_and_flow_as_linear_theory_says(z):
    size, a = 2000, 1 / (1 + z)
    wide = lyaviz.universe(size, 32, z, seed=1, progress=False)
    start = np.fft.rfftn(particle_mesh.linear_density(size, 32, seed=1))[0, 0, 1]
    density, flow = (np.fft.rfftn(each)[0, 0, 1] for each in (wide.density, wide.velocity[2]))
    assert abs(density / start) == pytest.approx(cosmology.growth(a), rel=0.02)
    infall = physics.kms_per_mpc_h(z) * cosmology.growth_rate(a) * size / (2 * np.pi)
    assert (flow / density).imag == pytest.approx(infall, rel=0.02)


def test_a_plane_wave_follows_its_exact_solution_until_it_folds():
    phase = 2 * torch.pi * torch.arange(32) / 32
    wave = 0.7 / cosmology.growth(0.25) * torch.cos(phase).expand(32, 32, 32)
    shift = particle_mesh.evolve(wave, z=3, steps=10, progress=False).shift
    exact = -0.7 * 32 / (2 * torch.pi) * torch.sin(phase)
    assert (shift[2, 0, 0] - exact).abs().max() < 0.05 * exact.max()
    assert shift[:2].abs().max() < 1e-3


@given(size=st.floats(2, 500), seed=st.integers(0, 99))
def test_mass_and_momentum_are_conserved(size, seed):
    small = lyaviz.universe(size, 8, 2, seed, progress=False)
    assert small.density.min() >= 0 and small.density.mean() == pytest.approx(1, abs=1e-5)
    net = (small.density * small.velocity).mean(axis=(1, 2, 3))
    assert np.abs(net).max() < 1e-4 * small.velocity.std()


def test_one_seed_gives_one_universe(box):
    same, other = (lyaviz.universe(20, 32, 3, seed, progress=False) for seed in (0, 1))
    np.testing.assert_allclose(same.density, box.density, rtol=1e-3)
    assert abs(np.corrcoef(other.density.ravel(), box.density.ravel())[0, 1]) < 0.2


def test_sightlines_cross_the_box_where_they_are_asked_to(box):
    lines = box.sightlines(16**2)
    assert lines.grid == (16, 16) and lines.box_mpc_h == 20
    assert np.exp(-lines.tau).mean() == pytest.approx(physics.mean_flux(3), abs=0.01)
    some = box.sightlines(box.positions(16**2)[[3, 18]] + [20, -20])
    np.testing.assert_allclose(some.tau, lines.tau[[3, 18]], rtol=1e-3, atol=1e-6)
    assert lines.fields["density"][18].mean() == pytest.approx(box.density[2, 4].mean(), rel=0.05)
    logs = np.log([lines.tau.ravel(), lines.fields["density"].ravel()])
    assert np.corrcoef(logs)[0, 1] > 0.9  # Both are in redshift space.
    hot = box.sightlines(4, temperature=30_000, gamma=1).fields["temperature"]
    np.testing.assert_allclose(hot, 30_000, rtol=1e-5)


def test_its_forest_is_reconstructed_like_any_other(box):
    spectra = lyaviz.observe(box.sightlines(50), "survey", snr=10)
    table = lyaviz.score(
        [lyaviz.reconstruct(spectra, m) for m in ("smoothed-log", "posterior")], spectra.truth
    )
    assert set(spectra.truths) == {"tau", "density", "temperature", "velocity"}
    assert table.coverage_95["posterior"] > 0.85


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda box: lyaviz.universe(cells=1024), "256 at most"),
        (lambda box: lyaviz.universe(z=50), "from 0 to 10"),
        (lambda box: box.sightlines(10**9), "at most"),
        (lambda box: box.sightlines([[1, 2, 3]]), r"\(x, y\) pairs"),
        (lambda box: lyaviz.universe(20, 8, 0.5, progress=False).sightlines(1), "pass mean_flux"),
    ],
)
def test_what_it_cannot_do_is_refused(box, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(box)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_gpu_gives_the_same_box():
    there, here = (lyaviz.universe(100, 32, device=name).density for name in ("cuda", "cpu"))
    np.testing.assert_allclose(there, here, rtol=0.01)
