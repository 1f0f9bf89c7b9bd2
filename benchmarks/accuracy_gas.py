"""`posterior` on gas that it was not trained on, against a lookup table at its best width.

Ten hydrodynamic Nyx sightlines at z = 4.5 (ENIGMA group), with ten noise draws each, rescaled to
each redshift's mean flux; and a new particle-mesh box. They have BOSS pixels, an exact continuum
and σ = 3. Errors are mean absolute ones. Nothing was fitted to Nyx, but the mock was compared with
it during its design, and the prior's range of clumping was widened once with these results in view.
"""

from dataclasses import replace

import numpy as np

import lyaviz
from benchmarks.harness import DATA, print_table
from benchmarks.lookup import lookup_tables
from lyaviz.mocks import rescale

NYX = DATA / "hydro" / "rand_skewers_z45_ovt_tau.fits"
NOISES = (0.03, 0.127, 0.25)
HEADER = (
    *("Gas", "Noise", "Error in ln τ", "÷ lookup table", "÷ smoothed-log", "τ in 68%, 95%"),
    *("Error in ln density", "Density in 68%, 95%"),
)


def gases():
    if NYX.exists():
        stored = lyaviz.read_sightlines(NYX)[np.arange(100) % 10]
        for z in 4.5, 3.0, 2.2:
            yield f"Nyx, z = {z:g}", rescale(replace(stored, z=z), "observed")
    for z in 2.0, 3.0:
        yield f"Box, z = {z:g}", lyaviz.universe(25, 128, z, 1, progress=False).sightlines(1024)


def covered(estimate, truth):
    bands = map(estimate.band, (0.68, 0.95))
    return ", ".join(f"{np.mean((low <= truth) & (truth <= high)):.0%}" for low, high in bands)


def miss(log_estimate, truth):
    """The mean absolute error in the logarithm, with `score`'s floor."""
    return np.abs(log_estimate.clip(np.log(0.01)) - np.log(truth.clip(0.01))).mean()


def rows(name, lines, weights=None):
    clean = lyaviz.observe(lines, "survey", gaps=False, continuum_error=0)
    for noise in NOISES:
        draw = np.random.default_rng(0).standard_normal(clean.shape)
        spectra = replace(clean, flux=clean.clean_flux + noise * draw, noise=noise)
        result, density = lyaviz.reconstruct(spectra, weights=weights), clean.truths["density"]
        ours = miss(np.log(result.tau), clean.truth)
        table = min(miss(estimate, clean.truth) for estimate in lookup_tables(spectra, noise))
        log = miss(np.log(lyaviz.reconstruct(spectra, "smoothed-log").tau.clip(0.01)), clean.truth)
        yield (
            *(name, noise, f"{ours:.3f}", f"{ours / table:.2f}", f"{ours / log:.2f}"),
            covered(result, clean.truth),
            f"{miss(np.log(result.density.median), density):.3f}",
            covered(result.density, density),
        )


def accuracy():
    print_table(HEADER, (row for gas in gases() for row in rows(*gas)))
