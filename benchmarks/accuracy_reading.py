"""What the networks measure of a spectrum that states nothing, and what that does to τ.

Simulated quasars from z = 2.6 to 4 are reworked as files are, and read with no line spread, unit or
normalisation given. τ is compared with the truth at σ = 207 km/s. The first row of that table is
the same quasars as they were recorded, with their line spread stated.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

import lyaviz
from benchmarks.harness import DATA, print_table
from lyaviz import io, physics
from lyaviz.mocks.quasar import simulate_quasar

REDSHIFTS = np.linspace(2.6, 4, 40)
SIGMA_KMS = 207


@cache
def quasars(snr=10, pixel_kms=69.03, resolution_kms=70):
    instrument = {"pixel_kms": pixel_kms, "resolution_kms": resolution_kms}
    return [
        simulate_quasar(z, snr, 1000 + seed, None, **instrument) for seed, z in enumerate(REDSHIFTS)
    ]


def bare(raw, **changes):
    return replace(io.Raw("", raw.wavelength, raw.flux, raw.noise, raw.z_qso), **changes)


def rest(raw):
    return raw.wavelength / (1 + raw.z_qso)


def forest_alone(raw, scale=1.0, errors=1.0):
    kept = np.abs(rest(raw) - 1120) < 85
    flux, noise = raw.flux / scale, errors * raw.noise / scale
    return io.Raw("", raw.wavelength[kept], flux[kept], noise[kept], raw.z_qso)


def interpolated(raw, step=0.4):
    fine, good = np.arange(*raw.wavelength[[0, -1]], step), ~raw.mask
    flux, noise = (np.interp(fine, raw.wavelength[good], v[good]) for v in (raw.flux, raw.noise))
    return io.Raw("", fine, flux, noise, raw.z_qso)


def level(quasar):
    return np.interp(1120, rest(quasar.raw), quasar.continuum)


def one_arm_brighter(quasar):
    factor = np.where(rest(quasar.raw) < 1120, 1.4, 1)
    return bare(quasar.raw, flux=quasar.raw.flux * factor, noise=quasar.raw.noise * factor)


def zero_too_high(quasar):
    return bare(quasar.raw, flux=0.9 * quasar.raw.flux + 0.1 * quasar.continuum)


def per_frequency(quasar):
    factor = (quasar.raw.wavelength / 5000) ** 2
    return bare(quasar.raw, flux=quasar.raw.flux * factor, noise=quasar.raw.noise * factor)


def cases():
    """(a name, the quasars, how each is reworked, any options)."""
    boss, sharp = quasars(), quasars(20, 8.6, 3)
    yield "As recorded", boss, lambda q: q.raw, {}
    yield "Nothing stated", boss, lambda q: bare(q.raw), {}
    yield "Interpolated onto 0.4 Å", boss, lambda q: interpolated(q.raw), {}
    yield "26 km/s pixels, σ = 70", quasars(6, 26, 70), lambda q: bare(q.raw), {}
    yield "σ = 110", quasars(10, 69, 110), lambda q: bare(q.raw), {}
    yield "σ = 200", quasars(10, 69, 200), lambda q: bare(q.raw), {}
    yield "σ = 70, stated as 20", boss, lambda q: bare(q.raw), {"resolution_kms": 20}
    yield "Normalised forest alone", boss, lambda q: forest_alone(q.raw, q.continuum), {}
    for top in 0.7, 0.9, 1.1, 1.3:
        rework = lambda q, top=top: forest_alone(q.raw, level(q) / top)  # noqa: E731
        yield f"Raw forest alone, continuum {top}", boss, rework, {}
    for factor in 1 / 3, 3:
        rework = lambda q, factor=factor: forest_alone(q.raw, errors=factor)  # noqa: E731
        yield f"Forest alone, errors × {factor:.2g}", boss, rework, {}
    yield "Echelle, as recorded", sharp, lambda q: q.raw, {}
    yield "Echelle, zero level +10%", sharp, zero_too_high, {}
    yield "Zero level +10%", boss, zero_too_high, {}
    yield "One arm × 1.4", boss, one_arm_brighter, {}
    yield "Red side", boss, lambda q: bare(q.raw), {"continuum": "red-side"}
    yield "Red side, unlabelled f_ν", boss, per_frequency, {"continuum": "red-side"}


def outcome(some, rework, options):
    ratios, inside = [], []
    for quasar in some:
        with suppress(lyaviz.Refused):
            spectra = io.prepare(rework(quasar), **options).spectra
            result = lyaviz.reconstruct(spectra, sigma_kms=SIGMA_KMS)
            truth, good = quasar.truth(spectra, SIGMA_KMS / spectra.pixel_kms), ~spectra.mask
            low, high = result.band(0.68)
            ratios.append((result.tau / truth)[good])
            inside.append(((low < truth) & (truth < high))[good])
    if not ratios:
        return len(some), "", ""
    ratio, covered = np.median(np.hstack(ratios)), np.hstack(inside).mean()
    return len(some) - len(ratios), f"{ratio:.2f}", f"{covered:.0%}"


def line_spreads():
    for pixel_kms, true in (17, 25), (43, 45), (26, 70), (69, 70), (69, 110):
        cells = []
        for snr in 3, 10, 30:
            notes = [
                note.values
                for quasar in quasars(snr, pixel_kms, true)
                for note in io.prepare(bare(quasar.raw), any_range=True).facts.notes
                if note.code == "resolution_measured"
            ]
            miss, error = np.transpose([(abs(n["kms"] - true), n["error"]) for n in notes])
            cells.append(f"{np.mean(miss < 0.25 * true):.0%}, {np.mean(miss < error):.0%}")
        yield pixel_kms, true, *cells


def impostors():
    """Spectra whose line at the stated Lyα is another one. They share no code with training's."""
    wavelength = 3600 * np.exp(np.arange(3900) * 69.03 / physics.LIGHT_KMS)
    rng = np.random.default_rng(0)

    def observed(flux, z_qso):
        noise = np.interp(1120 * (1 + z_qso), wavelength, flux) / rng.uniform(4, 25)
        return io.Raw("", wavelength, flux + noise * rng.normal(size=len(flux)), noise, z_qso)

    yield "Flat flux", [observed(10 + 0 * wavelength, z) for z in REDSHIFTS]
    if not (path := DATA / "continua" / "Selsing2015.dat").exists():
        return
    at_rest, composite = np.loadtxt(path, usecols=(0, 1)).T
    composite = gaussian_filter1d(np.nan_to_num(composite), 2)
    for name, line, redshifts in ("Hα", 6564.6, (0.02, 0.2)), ("Mg II", 2799.0, (0.55, 1.3)):
        made = [
            observed(
                np.interp(wavelength / (1 + z), at_rest, composite),
                line * (1 + z) / physics.LYA - 1,
            )
            for z in np.linspace(*redshifts, len(REDSHIFTS))
        ]
        yield f"A real composite, its {name} taken for Lyα", made
    (galaxy,) = io.read_raw(DATA / "sdss" / "spec-3655-55240-0660.fits")
    yield "A real galaxy", [bare(galaxy, z_qso=z) for z in REDSHIFTS]


def refusals():
    forests = [(f"Quasars at S/N {snr}", [bare(q.raw) for q in quasars(snr)]) for snr in (1, 3, 10)]
    forests += [("Their forests alone, S/N 3", [forest_alone(q.raw) for q in quasars(3)])]
    for name, raws in *forests, *impostors():
        causes = []
        for raw in raws:
            try:
                io.prepare(raw)
            except lyaviz.Refused as refusal:
                causes.append(str(refusal))
        yield name, len(raws), len(causes), sum("no forest" in cause for cause in causes)


def accuracy():
    header = "Case", f"Refused, of {len(REDSHIFTS)}", "Median τ ÷ truth", "In the 68% band"
    print_table(header, ((name, *outcome(*case)) for name, *case in cases()))
    print("Line spreads that are measured within 25%, and within their own error:\n")
    print_table(("Pixel, km/s", "True σ", "S/N 3", "S/N 10", "S/N 30"), line_spreads())
    print_table(("Spectra", "Count", "Refused", "As having no forest"), refusals())
