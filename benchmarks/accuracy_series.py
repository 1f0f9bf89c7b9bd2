"""Saturated τ from the Lyman series, metals and strong absorbers: on whole quasars, and real ones.

The simulated quasars are those of `whole_quasar`, and go through `read_spectra` at its defaults.
Errors are mean absolute ones in ln τ, where the true τ is over 3.

On real spectra, a higher line limits τ. The normalised flux is smoothed by 12 km/s, and
0.9 (F − 3σ) in Lyβ, γ and δ gives the limits, of which the tightest counts. The table has the share
of black Lyα pixels whose median τ, at σ = 1 pixel, is over 1.3 times their limit. In the blind
check the network has Lyα and Lyβ only, and the limits come from Lyγ and Lyδ.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

import lyaviz
from benchmarks.harness import DATA, print_table
from benchmarks.whole_quasar import NYX, SPECTROGRAPHS, Quasar
from lyaviz import physics
from lyaviz.physics import lyman

QUASARS = 40
GASES = ["Nyx"] * NYX.exists() + ["Mock"]
REAL = {
    "J010311+131617": ("J010311+131617_f.fits", 2.71),
    "UM184": ("UM184_nF.fits", 3.02),
    "Q1422+2309": ("Q1422+2309.fits", 3.62),
}
CHECKS = (1, (1, 2, 3)), (8, (1, 2, 3)), (1, (2, 3)), (2, (2, 3))
"""How many lines the network has, and which lines give the limits."""
_INSIDE = physics.velocity(np.array([1060.0, 1180.0]))


def saturated_rows(gas):
    cases = [*SPECTROGRAPHS.items(), ("BOSS", replace(SPECTROGRAPHS["BOSS"], snr=5))]
    for name, spectrograph in cases:
        rng, misses, inside = np.random.default_rng(1), [], []
        for _ in range(QUASARS):
            quasar = Quasar.behind(gas, rng)
            spectra = lyaviz.read_spectra(quasar.raw(spectrograph, rng))
            truth = quasar.smoothed(quasar.hydrogen, spectra, spectrograph.sigma_kms)
            scored = (truth > 3) & ~spectra.mask
            results = [
                lyaviz.reconstruct(each, method, sigma_kms=spectrograph.sigma_kms)
                for each, method in [
                    *((spectra.with_lyman_lines(n), "posterior") for n in (1, 2, 3, 8)),
                    (spectra, "pod"),
                ]
            ]
            misses.append([np.log(r.tau[scored].clip(0.01) / truth[scored]) for r in results])
            bands = results[3].band(0.68), results[3].band(0.95)
            inside.append([((low < truth) & (truth < high))[scored] for low, high in bands])
        errors = [f"{error:.2f}" for error in np.abs(np.hstack(misses)).mean(axis=1)]
        covered = ", ".join(f"{share:.0%}" for share in np.hstack(inside).mean(axis=1))
        yield gas, f"{name}, S/N {spectrograph.snr}", *errors, covered


def metal_rows():
    for name, spectrograph in SPECTROGRAPHS.items():
        spectrograph, rng = replace(spectrograph, snr=20), np.random.default_rng(2)
        metals, hydrogen = [], []
        for _ in range(QUASARS):
            quasar = Quasar.behind(GASES[0], rng)
            for place in rng.uniform(*_INSIDE, 4):
                quasar = quasar.with_metal(place, rng)
            spectra = lyaviz.read_spectra(quasar.raw(spectrograph, rng))
            flagged, good = lyaviz.reconstruct(spectra).is_metal, ~spectra.mask
            own, other = (quasar.smoothed(t, spectra, 0) for t in (quasar.hydrogen, quasar.metals))
            has_beta = np.isfinite(spectra.series.noise[:, 0])
            metals.append(flagged[good & has_beta & (other > 3) & (own < 1)])
            hydrogen.append(flagged[good & (own > 3) & (other < 0.1)])
        yield name, *(f"{np.hstack(each).mean():.1%}" for each in (metals, hydrogen))


def listed_log_n(spectra, wavelength):
    """The column density that `absorbers` or else `troughs` gives there, and which of them does."""
    masked = spectra.absorbers.query("masked")
    if len(near := masked[(masked.wavelength - wavelength).abs() < 8]):
        return near.log_n.iloc[0], "absorbers"
    troughs = lyaviz.troughs(spectra, lyaviz.reconstruct(spectra))
    near = troughs[(troughs.wavelength - wavelength).abs() < 4]
    return np.log10(np.sum(10**near.log_n) + 1), "troughs"


def strong_rows():
    spectrograph, rng = replace(SPECTROGRAPHS["Echelle"], snr=20), np.random.default_rng(3)
    for log_n in 17.5, 18.0, 18.5, 19.0, 19.5, 20.0, 20.3:
        found = []
        for place in rng.uniform(*_INSIDE, QUASARS // 2):
            quasar = Quasar.behind(GASES[0], rng).with_absorber(place, log_n, rng.uniform(15, 40))
            spectra = lyaviz.read_spectra(quasar.raw(spectrograph, rng))
            found.append(listed_log_n(spectra, physics.wavelength(place) * 4.2))
        misses = np.array([value for value, _ in found]) - log_n
        masked = np.mean([where == "absorbers" for _, where in found])
        yield (
            log_n,
            f"{np.median(misses):+.2f}",
            f"{np.mean(abs(misses) < 0.3):.0%}",
            f"{masked:.0%}",
        )


def limits(raw, spectra, lines):
    """The tightest limit on Lyα's τ in each pixel. It is taken from the file, not from `series`."""
    good = ~raw.mask
    velocity = physics.velocity(raw.wavelength[good])
    sigma = 12 / np.median(np.diff(velocity))
    flux = gaussian_filter1d(raw.flux[good], sigma)
    noise = raw.noise[good] / np.sqrt(max(2 * np.sqrt(np.pi) * sigma, 1))
    found = []
    for line in lines:
        places = physics.velocity(spectra.wavelength) + lyman.OFFSETS_KMS[line]
        least = 0.9 * np.interp(places, velocity, flux - 3 * noise, left=0)
        if "normalised" not in {note.code for note in spectra.facts[0].notes}:
            # A raw spectrum has no continuum but ours.
            series = spectra.series[:, line - 1 : line]
            least = 0.9 * (series.flux - 3 * series.noise)[:, 0]
        with np.errstate(divide="ignore"):
            found.append(-np.log(least.clip(0, 0.99)) / lyman.STRENGTHS[line])
    return np.min(found, axis=0)


def over_limits(raw, spectra, truth=None):
    """For each of `CHECKS`, whether τ is over its limit in each black pixel that has one."""
    black = ~spectra.mask & (spectra.flux < np.maximum(3 * spectra.noise, 0.02))
    for used, lines in CHECKS:
        limit = limits(raw, spectra, lines)
        tau = (
            lyaviz.reconstruct(spectra.with_lyman_lines(used), sigma=1).tau
            if truth is None
            else truth
        )
        yield (tau > 1.3 * limit)[black & np.isfinite(limit)]


def real_rows():
    for name, (file, z_qso) in REAL.items():
        (raw,) = lyaviz.io.read_raw(DATA / "highres" / file)
        each = over_limits(raw, lyaviz.read_spectra(raw, z_qso))
        yield name, *(f"{over.mean():.0%} of {len(over)}" for over in each)
    # Smoothing lightens a black core, so a limit can lie below the truth. This tells how often.
    for name in "Echelle", "X-shooter":
        spectrograph, rng, each = replace(SPECTROGRAPHS[name], snr=70), np.random.default_rng(4), []
        for _ in range(QUASARS // 4):
            quasar = Quasar.behind(GASES[0], rng)
            spectra = lyaviz.read_spectra(raw := quasar.raw(spectrograph, rng))
            truth = quasar.smoothed(quasar.hydrogen, spectra, spectra.pixel_kms)
            each.append(list(over_limits(raw, spectra, truth)))
        shares = (np.hstack(column).mean() for column in zip(*each, strict=True))
        yield f"The true τ: {name}, S/N 70", *(f"{share:.0%}" for share in shares)


def accuracy():
    header = "Gas", "Spectrograph", "Lyα", "With β", "With β, γ", "All", "pod", "In 68%, 95%"
    print_table(header, (row for gas in GASES for row in saturated_rows(gas)))
    header = "S/N 20", "Saturated metal pixels flagged", "Saturated hydrogen flagged"
    print_table(header, metal_rows())
    header = "True log N", "Median error", "Within 0.3 dex", "Masked as damped"
    print_table(header, strong_rows())
    if DATA.exists():
        header = "Spectrum", "Lyα alone", "All lines", "Blind: Lyα alone", "Blind: with Lyβ"
        print_table(header, real_rows())
