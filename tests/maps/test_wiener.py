"""dachshund's filter, against a dense solve, and its files."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.accuracy_maps import dense_solve
from lyaviz import Refused, maps

SIZE, SHAPE = np.array([14, 12, 20]), (7, 5, 11)


def slanted(seed, level=1.0):
    rng = np.random.default_rng(seed)
    starts, slopes = rng.uniform(-1, SIZE[:2] + 1, (25, 1, 2)), rng.normal(0, 0.1, (25, 1, 2))
    along = np.tile(np.arange(-2, 22, 0.9)[:, None], (25, 1, 1))
    xyz = np.concatenate([starts + slopes * along, along], axis=2).reshape(-1, 3)
    noise = level * rng.uniform(0.1, 1, len(xyz))
    return xyz, 0.3 * np.sin(xyz @ rng.normal(0, 0.3, 3)) + rng.normal(0, noise), noise


@settings(max_examples=10)
@given(seed=st.integers(0, 999), level=st.floats(0.15, 5))
def test_it_agrees_with_a_dense_solve(seed, level):
    pixels = slanted(seed, level)
    centres = (np.indices(SHAPE).reshape(3, -1).T + 0.5) * SIZE / SHAPE
    exact = dense_solve(*pixels, centres).reshape(SHAPE)
    assert np.std(maps.wiener(*pixels, SIZE, SHAPE) - exact) < 0.02 * exact.std()


def test_infinite_noise_leaves_a_pixel_out_and_bad_input_is_refused():
    xyz, delta, noise = slanted(0)
    without = maps.wiener(xyz[5:], delta[5:], noise[5:], SIZE, SHAPE)
    delta[:5], noise[:5] = np.nan, np.inf
    np.testing.assert_array_equal(maps.wiener(xyz, delta, noise, SIZE, SHAPE), without)
    for change, cause in (
        ({"noise": 0}, "noise must be above 0"),
        ({"noise": 1}, "must be finite"),
        ({"xyz": xyz + 1e4}, "no pixel lies in or near"),
        ({"shape": (10**4,) * 3}, "past the limit"),
        ({"size": (1e5,) * 3}, "too large"),
    ):
        with pytest.raises(Refused, match=cause):
            maps.wiener(
                **{"xyz": xyz, "delta": delta, "noise": noise, "size": SIZE, "shape": SHAPE}
                | change
            )


def test_its_files_are_plain_doubles(tmp_path):
    xyz, delta, noise = pixels = slanted(0)
    maps.write_pixels(path := tmp_path / "pixels.bin", *pixels)
    np.testing.assert_array_equal(np.fromfile(path).reshape(-1, 5), np.c_[xyz, noise, delta])
    found = maps.wiener(*maps.read_pixels(path), SIZE, SHAPE)
    maps.write_raw(tmp_path / "map.bin", found)
    np.testing.assert_array_equal(np.fromfile(tmp_path / "map.bin"), found.ravel())
    np.testing.assert_array_equal(maps.read_raw(tmp_path / "map.bin", SHAPE), found)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(Refused, match=r"pixels\.bin: truncated"):
        maps.read_pixels(path)


def test_real_pixels_are_read(real_data):
    xyz, delta, noise = maps.read_pixels(real_data / "tomography" / "pixel_stripe82_DR16.bin")
    assert len(xyz) == 20_021 and abs(delta.mean()) < 0.05 < np.median(noise)
