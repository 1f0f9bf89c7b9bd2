"""How often the checks on a file's noise and on its normalisation come out right.

Simulated quasars from z = 2.4 to 4.2, and real ones, without their formats' own statements. For
noise: how many end within 15% of their honest errors. For normalisation: right / asked / wrong.
"""

from collections import Counter

import numpy as np

import lyaviz
from benchmarks.harness import DATA, print_table
from lyaviz import io
from lyaviz.mocks.quasar import Quasar, simulate_quasar

REDSHIFTS = np.linspace(2.4, 4.2, 60)
FACTORS = (1, 0.5, 2)


def in_forest(raw: io.Raw) -> np.ndarray:
    return np.abs(raw.wavelength / (1 + raw.z_qso) - 1120) < 85


def noise_left(raw: io.Raw, factor: float, forest_only: bool) -> float:
    """The noise that is used over the honest one, when the file's is `factor` times that."""
    kept = in_forest(raw) | (not forest_only)
    bare = io.Raw("", raw.wavelength[kept], raw.flux[kept], raw.noise[kept] * factor, raw.z_qso)
    notes = io.prepare(
        bare, normalised=False, find_absorbers=False, any_range=True, keep_redshift=True
    ).facts.notes
    return factor * next((n.values["factor"] for n in notes if n.code == "noise_rescaled"), 1)


def noise_table() -> None:
    samples = {
        f"Mocks at S/N {snr}": [
            simulate_quasar(z, snr, 1000 + seed, None).raw for seed, z in enumerate(REDSHIFTS)
        ]
        for snr in (2, 8, 30)
    }
    paths = [*DATA.glob("sdss/*.fits"), *DATA.glob("desi/coadd*")]
    if real := [raw for path in paths for raw in io.read_raw(path) if not raw.kind]:
        samples["BOSS and DESI"] = real
    rows = []
    for name, raws in samples.items():
        for forest_only in False, True:
            left = np.array([[noise_left(raw, k, forest_only) for raw in raws] for k in FACTORS])
            right = [f"{np.sum(np.abs(row - 1) < 0.15)} of {len(raws)}" for row in left]
            rows.append((name, "forest only" if forest_only else "whole", *right))
    print_table(("Spectra", "Range", "Honest errors", "Halved", "Doubled"), rows)


def verdict(quasar: Quasar, snr: float, power: float, level: float | None, seed: int) -> str:
    raw, kept = quasar.raw, in_forest(quasar.raw)
    flux = np.clip(raw.flux / quasar.continuum, 0, None) ** power
    flux += np.random.default_rng(seed).normal(size=len(flux)) / snr
    shape = quasar.continuum / np.median(quasar.continuum[kept])
    continuum = np.ones(len(flux)) if level is None else level * shape
    bare = io.Raw("", raw.wavelength[kept], (flux * continuum)[kept], continuum[kept] / snr)
    try:
        notes = io.prepare(bare, raw.z_qso, find_absorbers=False).facts.notes
    except lyaviz.Refused:
        return "asked"
    return "right" if any(n.code == "normalised" for n in notes) == (level is None) else "wrong"


def normalisation_table() -> None:
    quasars = [simulate_quasar(z, 1e4, 2000 + seed, None) for seed, z in enumerate(REDSHIFTS)]
    cases = {"Normalised": (1, None), "Normalised, τ doubled": (2, None)}
    cases |= {f"Raw, continuum {level}": (1, level) for level in (0.4, 0.7, 1.3, 2)}
    rows = []
    for name, case in cases.items():
        counts = [
            Counter(verdict(quasar, snr, *case, seed) for seed, quasar in enumerate(quasars))
            for snr in (2, 5, 20)
        ]
        rows.append((name, *(f"{n['right']} / {n['asked']} / {n['wrong']}" for n in counts)))
    print_table(("Forest alone", "S/N 2", "S/N 5", "S/N 20"), rows)


def accuracy() -> None:
    noise_table()
    normalisation_table()
