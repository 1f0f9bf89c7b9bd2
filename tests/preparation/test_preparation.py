import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lyaviz import io, physics, read_spectra, reconstruct
from tests import spectrum_files as files

W, F, E = files.arrays()
C = files.quasar().continuum
BAD = slice(900, 920)


def test_bad_pixels_are_masked_whatever_they_hold_and_when_deleted():
    ivar = E**-2
    ivar[BAD] = 0
    results = []
    for value in (1e6, np.nan):
        flux = F.copy()
        flux[BAD] = value
        results.append(read_spectra({"wave": W, "flux": flux, "ivar": ivar}, 3.0))
    results.append(read_spectra([np.delete(a, BAD) for a in (W, F, E)], 3.0))
    for spectra in results:
        np.testing.assert_allclose(spectra.wavelength[spectra.mask], W[BAD])
        np.testing.assert_allclose(reconstruct(spectra).tau, reconstruct(results[0]).tau, rtol=1e-4)


def test_window_and_redshift_follow_the_quasar():
    spectra = read_spectra((W, F, E), 3.0)
    np.testing.assert_allclose(spectra.wavelength[0, [0, -1]], [4160, 4800], atol=1.2)
    np.testing.assert_allclose(spectra.z, spectra.wavelength / physics.LYA - 1, rtol=1e-6)


@pytest.mark.parametrize("z", [2.2, 5.8])
def test_the_window_is_clipped_to_the_range_of_posterior(z):
    spectra = read_spectra(files.arrays(z=z), z)
    assert 2 <= spectra.z.min() < spectra.z.max() <= 5.5
    assert np.isfinite(reconstruct(spectra).tau).all()
    assert read_spectra(files.arrays(z=z), z, any_range=True).shape[1] > spectra.shape[1]


@pytest.mark.parametrize(
    ("source", "z", "cause"),
    [
        ((W, F, E), None, "redshift is needed"),
        ((W, F, E), -1, "impossible"),
        ((W, F, E), 300, "impossible"),
        ((W, F, E), np.nan, "nan is impossible"),
        ((W, F, E), 1.2, "no forest in range"),
        ((W, F, E), 6.7, "outside the absorption redshifts"),
        ((W * 3, F, E), None, "no forest in range"),
        ((W, F, E * np.inf), 3, "every pixel is masked"),
        ((W, F, np.where(W < 5000, np.inf, E)), 3, "forest is masked"),
        ((W, -F, E), 3, "would be negative or zero"),
        ((W, 0 * F, E), 3, "would be negative or zero"),
        ((W, np.where(abs(W - 4700) < 80, -F, F), E), 3, "its flux is negative"),
        ((W, F, E, C / 1000), 3, "continuum lies far below"),
        (
            (W, F + 40 * E * np.random.default_rng(0).normal(size=len(W)), E * 40),
            3,
            "S/N of .* is below",
        ),
        ((W[::4], F[::4], E[::4]), 3, "wider than 210"),
        ({"wave": W, "flux": F, "err": E, "wdisp": 3 + 0 * W}, 3, "resolution"),
    ],
)
def test_what_cannot_be_used_is_refused_with_its_cause(source, z, cause):
    with pytest.raises(ValueError, match=cause):
        read_spectra(source, z)


@pytest.mark.parametrize("part", [slice(None), slice(650, 1200)])
def test_a_flux_of_one_everywhere_has_little_absorption(part):
    spectra = read_spectra((W[part], 1 + 0 * W[part], 0.05), 3.0, **files.AS_STATED)
    assert (spectra.flux == 1).all() and np.median(reconstruct(spectra).tau) < 0.3


@pytest.mark.parametrize("part", [slice(None), slice(650, 1200)])
def test_a_given_continuum_or_normalised_flux_is_left_alone(part):
    w, f, e, c = (a[part] for a in (W, F, E, C))
    for spectra in (
        read_spectra((w, f, e, c), 3.0),
        read_spectra((w, f / c, e / c), 3.0),
        read_spectra((w, f, e), 3.0, continuum=(W, C)),
    ):
        np.testing.assert_allclose(
            spectra.flux[0], np.interp(spectra.wavelength[0], W, F / C), atol=1e-5
        )


def test_raw_flux_near_one_is_not_mistaken_for_normalised():
    scale = np.interp(4480, W, C)
    assert any(
        "inferred" in note for note in read_spectra((W, F / scale, E / scale), 3.0).meta["notes"]
    )


def test_corrections_by_hand():
    raw = io.read_raw((W, F, E))[0]
    plain = io.prepare(raw, 3.0)
    moved = io.prepare(raw, 3.0, continuum_scale=1.1, continuum_tilt=0.2)
    np.testing.assert_allclose(
        (moved.continuum / plain.continuum)[[0, -1]], [0.88, 1.32], atol=2e-3
    )
    np.testing.assert_allclose(
        io.prepare(raw, 3.0, masks=[(4300, 4350)]).masked_ranges, [[4300, 4350]], atol=0.6
    )
    with pytest.raises(ValueError, match="from below to"):
        io.prepare(raw, 3.0, masks=[(4350, 4300)])


@given(step=st.floats(0.02, 2.2), seed=st.integers(0, 99))
def test_resampling_keeps_the_flux_and_the_information(step, seed):
    wavelength = np.arange(4100, 4900, step)
    clean = 0.6 + 0.3 * np.sin(wavelength / 15)
    noise = np.random.default_rng(seed).normal(0, 0.01, len(clean))
    spectra = read_spectra((wavelength, clean + noise, 0.01), 3.0, **files.AS_STATED)
    assert not spectra.mask.any() and 9.99 < spectra.pixel_kms < 210
    pulls = (spectra.flux - 0.6 - 0.3 * np.sin(spectra.wavelength / 15)) / spectra.noise
    assert 0.68 < pulls.std() < 1.15
    inside = np.abs(wavelength - 4480) < 320
    assert np.sum(spectra.noise**-2.0) == pytest.approx(inside.sum() / 0.01**2, rel=0.02)


def test_pixels_deleted_from_a_linear_grid_do_not_widen_the_rest():
    wavelength = np.arange(4100, 4900, 0.8)
    kept = wavelength[np.random.default_rng(0).random(len(wavelength)) < 0.5]
    spectra = read_spectra((kept, 0.7 + 0 * kept, 0.1), 3.0, **files.AS_STATED)
    assert spectra.pixel_kms == 69.03 and 0.3 < spectra.mask.mean() < 0.5


def test_errors_that_shrink_in_troughs_do_not_darken_the_flux():
    wavelength = np.arange(4100, 4900, 0.05)
    flux = np.where(np.arange(len(wavelength)) % 2, 1.0, 0.0)
    spectra = read_spectra((wavelength, flux, 0.02 + 0.03 * flux), 3.0, **files.AS_STATED)
    assert spectra.flux.mean() == pytest.approx(0.5, abs=0.005)


def test_echelle_spectra_keep_fine_pixels_unless_they_are_few_among_a_surveys(tmp_path):
    fine = np.geomspace(4100, 4900, 20_000)  # 2.7 km/s
    echelle = fine, np.interp(fine, W, F) + np.random.default_rng(0).normal(0, 0.3, 20_000), 0.3
    spectra = read_spectra(echelle, 3.0)
    assert spectra.pixel_kms == pytest.approx(10.7, abs=0.1) and reconstruct(spectra).sigma == 3
    np.savetxt(
        tmp_path / "e.txt", np.transpose(np.broadcast_arrays(*echelle)), header="wave flux err"
    )
    for seed in 0, 1:
        files.sdss(tmp_path / f"spec-{seed}.fits", seed)
    assert read_spectra(tmp_path, 3.0).pixel_kms == 69.03
