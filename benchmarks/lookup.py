"""The baseline that `posterior` has to beat: a table from smoothed flux to the mock's median τ."""

import numpy as np

import lyaviz
from lyaviz._utils import grid

BINS = 200


def darkness(flux, width):
    return grid.smooth(1 / (grid.smooth(flux, 1).clip(0) + 0.1) ** 2, width)


def lookup_tables(spectra, noise):
    """ln τ by a table for each of four widths, made for this redshift, noise and instrument."""
    lines = lyaviz.simulate(600, "survey", seed=5, z=spectra.z)
    mock = lyaviz.observe(lines, "survey", sigma=spectra.sigma, gaps=False, continuum_error=0)
    flux = mock.clean_flux + noise * np.random.default_rng(1).standard_normal(mock.shape)
    for width in 2, 3, 4, 5:
        known = darkness(flux, width).ravel()
        groups = np.array_split(np.argsort(known), BINS)
        table = [[np.median(v[g]) for g in groups] for v in (known, np.log(mock.truth).ravel())]
        yield np.interp(darkness(spectra.flux, width), *table)
