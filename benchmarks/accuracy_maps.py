"""Maps of a box that their covariance was not fitted to, against the best Gaussian kernel.

The correlation with the true flux, both smoothed by 2 h⁻¹ Mpc, in a 64 h⁻¹ Mpc box at z = 2.4. Each
row averages two surveys at random places, with S/N from 1.4 to 10. "Gaussian" is dachshund's kernel
at variance 0.05 and 2 h⁻¹ Mpc, and "tuned" is the best of eight settings.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter

import lyaviz
from benchmarks.harness import DATA, print_table
from lyaviz import maps
from lyaviz._utils import grid
from lyaviz.maps import tiles
from lyaviz.maps.layout import Layout
from lyaviz.maps.segments import Segments

SIZE, SMOOTHING = 64, 2
SHAPE = (SIZE,) * 3
INNER = np.s_[4:-4, 4:-4, 4:-4]  # The truth is smoothed across the periodic faces, and no map is.


def true_fields(box):
    lines = box.sightlines(np.indices(SHAPE[:2]).reshape(2, -1).T + 0.5)
    flux, density = (
        grid.rebin(v, SIZE).reshape(SHAPE) for v in (np.exp(-lines.tau), lines.fields["density"])
    )
    return [gaussian_filter(v, SMOOTHING, mode="wrap") for v in (flux / flux.mean() - 1, density)]


def surveyed(box, count, seed):
    """Random places, and S/N from 1.4 to 10 in an ångström, with the faint ones commoner."""
    rng = np.random.default_rng(seed)
    spectra = lyaviz.observe(
        box.sightlines(rng.uniform(0, SIZE, (count, 2))), "survey", gaps=False, continuum_error=0
    )
    noise = 1 / np.minimum(1.4 * (1 + rng.pareto(1.7, (count, 1))), 10)
    return replace(
        spectra, flux=spectra.clean_flux + noise * rng.standard_normal(spectra.shape), noise=noise
    )


def by_gaussian(spectra, variance, length, smoothing):
    data = Segments.of(spectra)
    xyz = np.column_stack(
        [data.lines[["u", "v"]][data.steps["line"]].tolist(), data.steps["distance"]]
    )
    found = maps.wiener(
        xyz, data.steps["delta"], data.steps["noise"], SHAPE, SHAPE, variance, length, length
    )
    return gaussian_filter(found, smoothing)


def ours(spectra, width=tiles.WIDTH):
    data, cubes = Segments.of(spectra), np.full((3, *SHAPE), np.nan)
    for tile in tiles.tiles(data, Layout((0, 0, 0), SHAPE, 1, SMOOTHING), width):
        cubes[:, *tile.cells] = tiles.solve(tile)
    return cubes


def correlation(found, truth):
    return np.corrcoef(np.nan_to_num(found[INNER]).ravel(), truth[INNER].ravel())[0, 1]


def rows(box, seeds=(0, 1)):
    contrast, density = true_fields(box)
    for spacing in 3.7, 2.4:
        count, found = round((SIZE / spacing) ** 2), []
        for seed in seeds:
            spectra, denser = surveyed(box, count, seed), surveyed(box, round(1.3 * count), seed)
            delta, error, gas = ours(spectra)
            tuned = (
                by_gaussian(spectra, *each) for each in product((0.02, 0.05), (2, 3), (1.4, 2))
            )
            found.append([
                correlation(delta, contrast),
                *(correlation(by_gaussian(s, 0.05, 2, 2), contrast) for s in (spectra, denser)),
                max(correlation(each, contrast) for each in tuned),
                np.mean((np.abs(delta - contrast) < error)[INNER], where=np.isfinite(error[INNER])),
                correlation(np.log(gas), np.log(density)),
                np.nanmean(np.abs(np.log(gas / density))[INNER]),
            ])  # fmt: skip
        yield spacing, *(f"{value:.3f}" for value in np.mean(found, axis=0))


def dense_solve(xyz, delta, noise, places):
    def covariance(a, b):
        return 0.05 * np.exp(-0.5 * (((a[:, None] - b) / (2.5, 2.5, 2)) ** 2).sum(axis=-1))

    return covariance(places, xyz) @ np.linalg.solve(
        covariance(xyz, xyz) + np.diag(noise**2), delta
    )


def agreement(box):
    spectra = surveyed(box, 700, 0)
    whole, tiled = ours(spectra)[0], ours(spectra, width=16)[0]
    yield "Four tiles against one", f"{np.nanstd(tiled - whole) / np.nanstd(whole):.2%}"
    if (path := DATA / "tomography" / "pixel_stripe82_DR16.bin").exists():
        xyz, delta, noise = (values[:3000] for values in maps.read_pixels(path))
        xyz = xyz - xyz.min(axis=0)
        shape = np.ceil(size := xyz.max(axis=0) / 3).astype(int)
        found = maps.wiener(xyz, delta, noise, size := 3 * size, shape)
        cells = np.unique((xyz / size * shape).astype(int).clip(0, shape - 1), axis=0)
        exact = dense_solve(xyz, delta, noise, (cells + 0.5) * size / shape)
        yield (
            "`wiener` against a dense solve, on 3,000 real pixels",
            f"{np.std(found[*cells.T] - exact) / exact.std():.2%}",
        )


def accuracy():
    box = lyaviz.universe(SIZE, 128, 2.4, seed=3, progress=False)
    header = (
        "Spacing",
        "lyaviz",
        "Gaussian",
        "With 30% more",
        "Gaussian, tuned",
        "Within 1σ",
        "ln density",
        "Its error",
    )
    print_table(header, rows(box))
    print_table(("Check", "Difference ÷ the map's rms"), agreement(box))
