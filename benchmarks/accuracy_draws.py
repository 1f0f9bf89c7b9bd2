"""Whether sums over joint draws hold the truth, beside the two ways of summing without draws.

How often a 68% interval holds the true τ summed over 15 pixels, and a trough's holds its column
density. Each mock has 300 sightlines. Nyx's ten (ENIGMA group) are from z = 4.5, rescaled to the
mean flux, with an exact continuum and ten noise draws.
"""

import numpy as np

import lyaviz
from benchmarks.harness import DATA, print_table
from lyaviz.analysis.troughs import log_column
from lyaviz.mocks import rescale

SPAN = 15  # pixels
NYX = DATA / "hydro" / "rand_skewers_z45_ovt_tau.fits"


def summed(values):
    """Over each run of `SPAN` pixels."""
    whole = values[..., : values.shape[-1] // SPAN * SPAN]
    return whole.reshape(*whole.shape[:-1], -1, SPAN).sum(axis=-1)


def share(truth, low, high):
    return f"{np.mean((low < truth) & (truth < high)):.0%}"


def row(name, spectra):
    result = lyaviz.reconstruct(spectra)
    truth, centre, edges = summed(spectra.truth), summed(result.tau), result.band(0.68)
    drawn = np.quantile(summed(result.sample(100)), (0.16, 0.84), axis=0)
    below, above = (np.sqrt(summed((edge - result.tau) ** 2)) for edge in edges)
    return (
        name,
        share(truth, *drawn),
        share(truth, centre - below, centre + above),
        share(truth, *map(summed, edges)),
        share(*in_troughs(spectra, result)),
    )


def in_troughs(spectra, result):
    """(the true log N, and the edges of its interval), for the first sightlines' troughs."""
    table, truths = lyaviz.troughs(spectra[:100], result[:100]), []
    for trough in table.itertuples():
        wavelength = spectra.axis("Angstrom", trough.sightline)
        after, before = wavelength >= trough.blue, wavelength <= trough.red
        inside = after & before if trough.blue < trough.red else after | before
        truths.append(log_column(spectra.truth[trough.sightline, inside].sum(), spectra.pixel_kms))
    return np.array(truths), table.log_n_low, table.log_n_high


def cases():
    for scenario, sigma in ("paper-tables", 6), ("paper-text", 6), ("survey", 3):
        lines = lyaviz.simulate(300, scenario, seed=11)
        for snr in 2, 30:
            yield f"{scenario}, S/N {snr}", lyaviz.observe(lines, scenario, snr, sigma)
    for z in (4.5, 3) if NYX.exists() else ():
        lines = rescale(lyaviz.read_sightlines(NYX, z=z), "observed")[np.tile(np.arange(10), 10)]
        for snr in 8, 33:
            spectra = lyaviz.observe(lines, "survey", snr, gaps=False, continuum_error=0)
            yield f"Nyx at z = {z}, S/N {snr}", spectra


def accuracy():
    header = "Gas", "Draws", "Errors in quadrature", "Band edges summed", "Troughs' log N"
    print_table(header, (row(*case) for case in cases()))
