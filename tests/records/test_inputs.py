import dataclasses
import itertools

import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import lyaviz
from lyaviz import Reconstruction, Sightlines, Spectra

FLUX = np.array([[1, 0, 1, 1, 0, 1], [0, 1, 1, 0, 1, 1]], np.float32)
FORMS = {
    "big-endian": lambda a: a.astype(">f4"),
    "reversed view": lambda a: a[:, ::-1].copy()[:, ::-1],
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    "Fortran order": np.asfortranarray,
    "float64": lambda a: a.astype(float),
    "integer": lambda a: a.astype(int),
    "list": lambda a: a.tolist(),
}


@pytest.mark.parametrize("form", FORMS)
def test_any_array_form_gives_the_clean_result(form):
    convert = FORMS[form]
    clean = Spectra(FLUX, np.ones_like(FLUX), 69, 3)
    odd = Spectra(convert(FLUX), convert(np.ones_like(FLUX)), 69, 3)
    for method in ("log", "smoothed-log", "posterior"):
        result = lyaviz.reconstruct(odd, method)
        np.testing.assert_array_equal(result.tau, lyaviz.reconstruct(clean, method).tau)
        assert lyaviz.score(result, convert(FLUX)).equals(lyaviz.score(result, FLUX))
    tau = Sightlines(convert(FLUX), 90, 3).tau
    assert tau.dtype == np.float32 and tau.flags.c_contiguous
    np.testing.assert_array_equal(tau, FLUX)


def test_records_are_immutable_and_own_their_arrays():
    flux = FLUX.copy()
    spectra = Spectra(flux, 0.1, 69, 3)
    flux[:] = 7
    np.testing.assert_array_equal(spectra.flux, FLUX)
    with pytest.raises(ValueError, match="read-only"):
        spectra.flux[0, 0] = 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        spectra.z = 2


def test_every_way_of_masking_gives_the_same_record():
    mask = FLUX == 0
    junk = np.where(mask, np.nan, FLUX)
    for spectra in (
        Spectra(junk, 0.1, 69, 3, mask=mask),
        Spectra(junk, np.where(mask, np.inf, 0.1), 69, 3),
        Spectra(np.ma.masked_invalid(junk), 0.1, 69, 3),
    ):
        np.testing.assert_array_equal(spectra.mask, mask)
        np.testing.assert_array_equal(spectra.flux, FLUX)
        assert np.isinf(spectra.noise[mask]).all()


def test_quantities_are_converted():
    wavelength = np.linspace(480, 481, 6) * u.nm
    spectra = Spectra(FLUX, 0.1, 69_000 * u.m / u.s, 3, 70 * u.km / u.s, wavelength=wavelength)
    assert (spectra.pixel_kms, spectra.resolution_kms) == (69, 70)
    assert spectra.wavelength[1, 0] == pytest.approx(4800)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"flux": [[1, 2], [3]]}, "rectangular"),
        ({"flux": []}, "non-empty"),
        ({"flux": [1, np.nan, 1]}, "finite.*pixel 1"),
        ({"noise": -1}, "negative"),
        ({"noise": [1, 2, 3, 4]}, "does not match"),
        ({"noise": np.inf}, "every pixel of sightline 0"),
        ({"pixel_kms": 0}, "pixel_kms"),
        ({"z": None}, "z must be"),
        ({"scenario": "paper"}, "choose from paper-tables"),
        ({"ids": ["a"]}, "1 ids for 2"),
    ],
)
def test_bad_spectra_name_the_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        Spectra(**{"flux": FLUX, "noise": 0.1, "pixel_kms": 69, "z": 3, **change})


@given(npst.arrays(np.float32, npst.array_shapes(min_dims=1, max_dims=3, min_side=0)))
def test_any_array_is_kept_whole_or_refused(values):
    valid = values.ndim < 3 and values.size and np.isfinite(values).all() and (values >= 0).all()
    if valid:
        np.testing.assert_array_equal(Sightlines(values, 90, 3).tau, np.atleast_2d(values))
    else:
        with pytest.raises(ValueError, match="tau"):
            Sightlines(values, 90, 3)


@given(st.lists(st.integers(-4, 3), min_size=1, max_size=6))
def test_indexing_keeps_every_field_aligned(rows):
    column = np.arange(4.0)[:, None] + np.zeros(5)
    spectra = Spectra(column, column + 1, 69, column[:, 0] + 2, truth=column, ids=list("0123"))[
        rows
    ]
    np.testing.assert_array_equal(spectra.flux[:, 0], np.array(rows) % 4)
    for field in (spectra.noise - 1, spectra.z - 2, spectra.truth):
        np.testing.assert_array_equal(field, spectra.flux)
    assert spectra.ids == tuple(str(row % 4) for row in rows)


def test_the_paper_grid_splits_into_opposite_corners():
    lines = Sightlines(np.arange(256**2)[:, None], 90, 3, grid=(256, 256))
    number = np.arange(256**2).reshape(256, 256)
    np.testing.assert_array_equal(lines.split("validation").tau[:, 0], number[:114, :114].ravel())
    np.testing.assert_array_equal(lines.split("test").tau[:, 0], number[-114:, -114:].ravel())


@given(st.integers(1, 12), st.integers(3, 12), st.booleans())
def test_splits_partition_the_sightlines(rows, columns, gridded):
    count = rows * columns
    lines = Sightlines(np.arange(count)[:, None], 90, 3, (rows, columns) if gridded else None)
    parts = [lines.split(part, buffer=False).tau[:, 0] for part in ("train", "validation", "test")]
    assert sorted(np.concatenate(parts)) == list(range(count))


@given(st.integers(5, 70), st.integers(5, 70))
def test_no_training_sightline_of_a_grid_touches_one_that_is_held_out(rows, columns):
    lines = Sightlines(np.arange(rows * columns)[:, None], 90, 3, (rows, columns))
    train, *held_out = (
        np.isin(np.arange(rows * columns), lines.split(part).tau).reshape(rows, columns)
        for part in ("train", "validation", "test")
    )
    assert train.mean() >= 0.25 and all(part.any() for part in held_out)
    for shift in itertools.product((-1, 0, 1), repeat=2):
        assert not (np.roll(train, shift, (0, 1)) & np.any(held_out, axis=0)).any()


def test_summaries_keep_text_as_text():
    html = Reconstruction(FLUX, "<b>mine</b>", 6)._repr_html_()
    assert "&lt;b&gt;mine" in html and "2 × 6 pixels" in html


def test_a_result_never_shares_an_array_that_its_maker_can_still_change():
    mine = np.ones((2, 8), np.float32)
    view = mine.view()
    view.flags.writeable = False
    results = [lyaviz.Reconstruction(tau, "mine", 1, flux=tau) for tau in (mine, view)]
    mine[:] = 2
    assert all((result.tau == 1).all() and (result.flux == 1).all() for result in results)
