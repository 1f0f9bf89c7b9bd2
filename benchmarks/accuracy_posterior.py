"""Whether `posterior` is calibrated on mocks, and holds on a real spectrum.

A range of coverage is the least and greatest over σ = 1, 4 and 12 and three S/N, and in `survey`
five redshifts and instruments too. Each case has about ±1 point of sampling error. The real
spectrum is Q1422+2309, divided by its upper envelope and degraded to BOSS quality. The Gaussian's
width is chosen with the answer in hand.
"""

from dataclasses import replace

import numpy as np
from astropy.io import fits
from scipy.ndimage import binary_dilation, maximum_filter1d

import lyaviz
from benchmarks.harness import DATA, print_table
from lyaviz import metrics, physics
from lyaviz._utils import grid
from lyaviz.physics import eboss
from lyaviz.physics.scenarios import SCENARIOS

SCENARIO_SNRS = {"paper-tables": (1, 5, 50), "paper-text": (1, 5, 50), "survey": (0.3, 3, 200)}


def inside(result, truth):
    return np.array([(lo <= truth) & (truth <= hi) for lo, hi in map(result.band, (0.68, 0.95))])


def mock_cases(scenario):
    if scenario != "survey":
        lines = lyaviz.simulate(128**2, scenario, seed=1)[::16]
        return [(lines, {})]
    instruments = {2.2: (60, 50), 3.0: (69, 70), 3.6: (42, 36), 4.4: (69, 100), 5.3: (20, 12)}
    return [
        (lyaviz.simulate(500, "survey", 1, z), {"pixel_kms": pixel, "resolution_kms": spread})
        for z, (pixel, spread) in instruments.items()
    ]


def quartered(spectra):
    """Open quarters of each sightline, each with a gap, to have enough ends and gaps to measure."""
    pixels = spectra.shape[1] // 4
    cut = {
        name: getattr(spectra, name)[:, : 4 * pixels].reshape(-1, pixels)
        for name in ("flux", "noise", "truth", "mask", "continuum_error")
        if getattr(spectra, name) is not None
    }
    cut["mask"] = cut["mask"] | (np.arange(pixels) // 6 == 10)
    keep = cut["mask"].mean(axis=1) < 0.5
    cut = {name: values[keep] for name, values in cut.items()}
    short = replace(spectra.without_truths(), **cut, periodic=False, positions=None)
    # A quarter can be noisier than its whole, and so fall out of range and be refused.
    return short[short.snr >= 0.9999 * SCENARIOS[short.scenario].snr_range[0]]


def coverage(scenario, weights=None):
    """The least and greatest coverage over S/N × σ (× redshift and instrument in `survey`)."""
    found = {"everywhere": [], "within 3 pixels of a gap": [], "within 8 pixels of an end": []}
    for lines, instrument in mock_cases(scenario):
        for snr in SCENARIO_SNRS[scenario]:
            for sigma in (1, 4, 12):
                spectra = lyaviz.observe(lines, scenario, snr, sigma, seed=2, **instrument)
                result = lyaviz.reconstruct(spectra, weights=weights)
                found["everywhere"].append(inside(result, spectra.truth).mean(axis=(1, 2)))
                short = quartered(spectra)
                hit = inside(lyaviz.reconstruct(short, weights=weights), short.truth)
                near = binary_dilation(short.mask, np.ones((1, 7), bool)) & ~short.mask
                found["within 3 pixels of a gap"].append(hit[:, near].mean(axis=1))
                found["within 8 pixels of an end"].append(hit[..., np.r_[-8:8]].mean(axis=(1, 2)))
    for where, values in found.items():
        low, high = 100 * np.min(values, axis=0), 100 * np.max(values, axis=0)
        yield scenario, where, f"{low[0]:.1f}–{high[0]:.1f}%", f"{low[1]:.1f}–{high[1]:.1f}%"


def high_resolution():
    """Echelle pixels, with almost no line spread."""
    lines = lyaviz.simulate(200, "survey", 1)
    for snr in 20, 200:
        spectra = lyaviz.observe(lines, "survey", snr, pixel_kms=10, resolution_kms=3)
        covered = inside(lyaviz.reconstruct(spectra), spectra.truth).mean(axis=(1, 2))
        yield "survey", f"10 km/s wide, S/N {snr}, σ = 3", *(f"{c:.1%}" for c in covered)


def q1422(weights=None):
    """The forest of Q1422+2309 (z = 3.62), over its upper envelope, at BOSS quality."""
    with fits.open(DATA / "highres" / "Q1422+2309.fits") as hdus:
        flux, wavelength = hdus[0].data.astype(float), hdus[2].data.astype(float)
    cell = physics.BOSS_PIXEL_KMS / 24
    start, stop = np.log(np.array([1040, 1200]) * 4.62) * physics.LIGHT_KMS
    cells = int((stop - start) / cell) // 24 * 24
    fine = np.exp((start + cell * np.arange(cells)) / physics.LIGHT_KMS)
    flux = np.interp(fine, wavelength, flux)
    peaks = maximum_filter1d(grid.smooth(flux, 5, False), 1500, mode="nearest")
    envelope = grid.smooth(peaks, 500, False) / grid.smooth(np.ones(cells), 500, False)
    clean = grid.rebin(grid.smooth(flux / envelope, 70 / cell), cells // 24)[3:-3]
    z = grid.rebin(fine, cells // 24)[3:-3] / physics.LYA - 1
    for snr in (1, 3, 10):
        noisy = clean + np.random.default_rng(0).standard_normal((30, len(clean))) / snr
        spectra = lyaviz.Spectra(noisy, 1 / snr, physics.BOSS_PIXEL_KMS, z, 70)
        ours = np.sqrt(np.mean((lyaviz.reconstruct(spectra, weights=weights).flux - clean) ** 2))
        smoothed = (
            grid.smooth(noisy, sigma, False) / grid.smooth(np.ones(len(clean)), sigma, False)
            for sigma in np.geomspace(0.3, 12, 40)
        )
        best = min(np.sqrt(np.mean((values - clean) ** 2)) for values in smoothed)
        yield snr, f"{ours:.4f}", f"{best:.4f}"


def survey_mock():
    """Observed as BOSS would, with the instrument divided out, against the quoted eBOSS points."""
    for z in (2.4, 2.8, 3.2, 3.6, 4.0):
        clean = lyaviz.observe(lyaviz.simulate(2000, "survey", 3, z), "survey").clean_flux
        k, power = metrics.flux_power(clean, physics.BOSS_PIXEL_KMS, 70)
        points, measured, error = eboss.flux_power(z)
        ratio = np.interp(points, k, power) / measured
        worst = np.abs(ratio - 1).argmax()
        yield (
            z,
            f"{clean.mean() / physics.mean_flux(z) - 1:+.2%}",
            f"{ratio.min():.2f}–{ratio.max():.2f}",
            f"{error[worst] / measured[worst]:.0%}",
        )


def accuracy():
    rows = [row for scenario in SCENARIO_SNRS for row in coverage(scenario)]
    rows += high_resolution()
    print_table(("Scenario", "Pixels", "68% band covers", "95% band covers"), rows)
    header = ("z", "Mean flux against Becker et al.", "Power ÷ eBOSS", "eBOSS error at the worst k")
    print_table(header, survey_mock())
    if DATA.is_dir():
        print_table(("S/N", "RMS error of denoised flux", "Best Gaussian smoothing"), q1422())
