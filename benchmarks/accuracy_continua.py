"""The continuum, from a raw spectrum to the bands of τ, on 200 simulated quasars a row.

"Suzuki's" have continua drawn from the principal components of Suzuki et al. (2005). That file was
not trained on, but the mock was adjusted with it in view, so the test is not blind. Nyx's gas
(ENIGMA group) is ten sightlines from z = 4.5, joined end to end and scaled to each mean flux.
It was not trained on either, but the range of the training gas was widened to include its voids.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d

import lyaviz
from benchmarks.accuracy_gas import NYX
from benchmarks.accuracy_quasars import prepared, quasars
from benchmarks.harness import DATA, print_table
from benchmarks.regulated import regulated
from lyaviz import physics
from lyaviz._utils import grid
from lyaviz.io import prepare, read_raw
from lyaviz.mocks import gas
from lyaviz.mocks.absorption import ForestGas
from lyaviz.records.forest import stack

DESI = {"pixel_kms": 52, "resolution_kms": 45}
ECHELLE = {"pixel_kms": 17, "resolution_kms": 7, "coverage": (3600, 7000)}


def misses(pairs):
    """ln(continuum ÷ the true one) and its stated error, in all unmasked pixels."""
    each = []
    for quasar, forest in pairs:
        true = np.interp(forest.wavelength, quasar.raw.wavelength, quasar.continuum)
        good = np.isfinite(forest.noise)
        each.append([np.log(forest.continuum / true)[good], forest.continuum_error[good]])
    return np.hstack(each)


def continuum_row(name, some, **options):
    pairs = prepared(some, **options)[0]
    miss, error = misses(pairs)
    spectra = stack([forest for _, forest in pairs])
    truth = np.array([quasar.truth(spectra[row])[0] for row, (quasar, _) in enumerate(pairs)])
    bands = lyaviz.score(lyaviz.reconstruct(spectra), truth).iloc[0]
    return (
        *(name, f"{np.sqrt(np.mean(miss**2)):.1%}", f"{miss.mean():+.1%}"),
        *(
            f"{np.median(np.abs(miss)):.1%}",
            f"{np.mean(np.abs(miss) < error):.0%}",
            f"{bands.coverage_68:.0%}, {bands.coverage_95:.0%}",
        ),
    )


def suzukis():
    """The columns: rest wavelength, the mean continuum, its scatter, and ten components."""
    lines = (DATA / "continua" / "suzuki2005_tab3.txt").read_text().splitlines()
    return np.loadtxt([line for line in lines if line[:4].isdigit()]).T


def variety():
    """The relative scatter of continua that are normalised at 1280 Å."""
    rest, mean, scatter, *_ = suzukis()
    shapes = np.array(
        [np.interp(4 * rest, q.raw.wavelength, q.continuum) for q in quasars(3, 3, 5, count=2000)]
    )
    shapes /= shapes[:, np.abs(rest - 1280) < 5].mean(axis=1, keepdims=True)
    both = shapes.std(axis=0) / shapes.mean(axis=0), scatter / mean
    for low, high in pairwise((1040, 1100, 1200, 1260, 1320, 1500, 1600)):
        inside = (low < rest) & (rest < high)
        yield f"{low}–{high}", *(f"{each[inside].mean():.1%}" for each in both)


def nyx():
    lines = lyaviz.read_sightlines(NYX)
    cells = int(lines.tau.shape[1] * lines.pixel_kms / gas.CELL_KMS)
    tau = grid.rebin(np.minimum(lines.tau, 300), cells)
    return ForestGas(np.hstack([np.roll(row, -row.argmin()) for row in tau])[None])


class OtherMeanFlux(ForestGas):
    """Gas whose τ_eff is about 15% above the published one: τ_eff goes as τ's scale to the 0.6."""

    factor = 1.15 ** (1 / 0.6)

    def cut(self, rng, z, cells):
        return self.factor * super().cut(rng, z, cells)


def with_suzukis(some):
    """The same quasars under continua drawn from Suzuki et al. (2005), at 1020 to 1600 Å."""
    rest, mean, _, *components = suzukis()
    # Their ten weights' standard deviations, from Suzuki (2006).
    spread = np.array([7.563, 3.604, 2.351, 2.148, 1.586, 1.479, 1.137, 0.778, 0.735, 0.673])
    rng = np.random.default_rng(1)
    for quasar in some:
        raw, shape = quasar.raw, np.zeros(1)
        while shape.min() < 0.2:
            shape = mean + rng.normal(0, spread) @ components
        continuum = 6 * np.interp(raw.wavelength / (1 + raw.z_qso), rest, shape, np.nan, np.nan)
        ratio = continuum / quasar.continuum
        yield replace(
            quasar,
            raw=replace(raw, flux=raw.flux * ratio, noise=raw.noise * ratio),
            continuum=continuum,
        )


def continua():
    yield continuum_row("z 2.3–3.5, S/N 5", quasars(2.3, 3.5, 5))
    yield continuum_row("z 3.5–4.5, S/N 5", quasars(3.5, 4.5, 5))
    yield continuum_row("z 2.3–3.5, S/N 2", quasars(2.3, 3.5, 2))
    yield continuum_row("z 2.3–3.5, S/N 20", quasars(2.3, 3.5, 20))
    yield continuum_row("z 2.3–3.5, S/N 5, damped absorber", quasars(2.3, 3.5, 5, 20.6))
    yield continuum_row(
        "z 2.3–3.5, S/N 5, broad absorption", quasars(2.3, 3.5, 5, broad_absorption=True)
    )
    yield continuum_row(
        "z 2.3–3.5, S/N 5, stated 0.02 too high", quasars(2.3, 3.5, 5, z_error=0.02)
    )
    yield continuum_row("z 2.3–3.5, S/N 5, DESI's pixels", quasars(2.3, 3.5, 5, **DESI))
    yield continuum_row("z 2.3–3.5, S/N 30, echelle", quasars(2.3, 3.5, 30, **ECHELLE))
    yield continuum_row("z 5.2–6, S/N 10", quasars(5.2, 6, 10))
    yield continuum_row("z 2.3–3.5, S/N 5, red side", quasars(2.3, 3.5, 5), continuum="red-side")
    darker = OtherMeanFlux.drawn(np.random.default_rng(0), 2.6, 200)
    yield continuum_row(
        "z 2.3–3.5, S/N 5, τ_eff 15% higher", quasars(2.3, 3.5, 5, forest_gas=darker)
    )
    if DATA.is_dir():
        hydro = {"forest_gas": nyx()}
        yield continuum_row("Nyx's gas, z 2.3–3.5, S/N 5", quasars(2.3, 3.5, 5, **hydro))
        yield continuum_row(
            "Nyx's gas, z 3.5–4.5, S/N 30, echelle", quasars(3.5, 4.5, 30, **hydro, **ECHELLE)
        )
        yield continuum_row("Suzuki's, S/N 5", with_suzukis(quasars(2.3, 3.5, 5)))
        yield continuum_row(
            "Suzuki's, S/N 5, red side", with_suzukis(quasars(2.3, 3.5, 5)), continuum="red-side"
        )


def rivals():
    """The rival's one setting is chosen on the very quasars that it is scored on."""
    cases = {"z 2.3–3.5": quasars(2.3, 3.5, 5), "z 3.5–4.5": quasars(3.5, 4.5, 5)}
    if DATA.is_dir():
        cases["Suzuki's"] = with_suzukis(quasars(2.3, 3.5, 5))
    for name, some in cases.items():
        pairs, errors = prepared(some)[0], []
        for scatter in 0.2, 0.3, 0.45, 0.7, 1:
            theirs = [
                (q, replace(f, continuum=regulated(q.raw, f.wavelength, scatter))) for q, f in pairs
            ]
            errors.append(np.sqrt(np.mean(misses(theirs)[0] ** 2)))
        yield name, f"{np.sqrt(np.mean(misses(pairs)[0] ** 2)):.1%}", f"{min(errors):.1%}"


def mean_flux():
    """With the true continua, τ_eff exceeds the published one by the mock's metal lines."""
    pairs, edges = prepared(quasars(2.5, 4.2, 5), continuum="red-side")[0], np.linspace(2.2, 3.8, 5)
    ours = lyaviz.tau_eff(stack([forest for _, forest in pairs]), edges)
    exact = stack([prepare(quasar.raw, continuum=quasar.continuum) for quasar, _ in pairs])
    for row, true in zip(ours.itertuples(), lyaviz.tau_eff(exact, edges).tau_eff, strict=True):
        measured = f"{row.tau_eff:.3f} ± {row.error:.3f}"
        yield f"{row.z:.2f}", measured, f"{true:.3f}", f"{row.published:.3f}"


def ceiling(forest):
    """A curve over the flux's highest points, 1,500 km/s to each side."""
    flux = np.nan_to_num(forest.raw_flux)
    peaks = maximum_filter1d(
        grid.smooth(flux, 14 / forest.pixel_kms, False), round(3000 / forest.pixel_kms)
    )
    width = 1000 / forest.pixel_kms
    return grid.smooth(peaks, width, False) / grid.smooth(np.ones(len(peaks)), width, False)


def ceilings():
    """How well the ceiling itself stands for the continuum, in spectra like Q1422+2309's."""
    for name, forest_gas in ("The mock's", None), ("Nyx's", nyx()):
        pairs = prepared(quasars(3.62, 3.62, 100, count=50, forest_gas=forest_gas, **ECHELLE))[0]
        miss = np.hstack(
            [
                np.log(ceiling(f) / np.interp(f.wavelength, q.raw.wavelength, q.continuum))
                for q, f in pairs
            ]
        )
        yield name, f"{np.sqrt(np.mean(miss**2)):.1%}", f"{miss.mean():+.1%}"


def real_continua():
    (xshooter,) = read_raw(DATA / "highres" / "xshooter_own_continuum.fits")
    (q1422,) = read_raw(DATA / "highres" / "Q1422+2309.fits")
    for name, raw, z in (
        ("Q0000−263, its observers'", xshooter, 4.125),
        ("Q0000−263, its ceiling", replace(xshooter, continuum=None), 4.125),
        ("Q1422+2309, its ceiling", q1422, 3.62),
    ):
        forest = prepare(raw, z, continuum="whole")
        good = np.isfinite(forest.noise)
        if raw.continuum is None:
            theirs = ceiling(forest)
        else:
            theirs = np.interp(forest.wavelength, raw.wavelength, raw.continuum)
        miss = np.log(forest.continuum / theirs)[good]
        covered = np.mean(np.abs(miss) < forest.continuum_error[good])
        published = physics.mean_flux(forest.wavelength / physics.LYA - 1)
        fluxes = forest.raw_flux / forest.continuum, forest.raw_flux / theirs, published
        yield (
            *(name, f"{np.sqrt(np.mean(miss**2)):.1%}", f"{miss.mean():+.1%}", f"{covered:.0%}"),
            *(f"{flux[good].mean():.3f}" for flux in fluxes),
        )


def accuracy():
    header = "Quasars", "Continuum's rms", "Mean", "Median error", "Within 1σ", "τ in 68%, 95%"
    print_table(header, continua())
    print_table(("Quasars at S/N 5", "Continuum's rms", "A regulated linear fit's"), rivals())
    print_table(
        ("z", "τ_eff of the mocks", "With their true continua", "Their Lyα's input"), mean_flux()
    )
    if DATA.is_dir():
        print_table(("Rest-frame Å", "The mock's scatter", "Suzuki's"), variety())
        header = "Against", "rms", "Mean", "Within 1σ", "Mean flux by ours", "By that", "Published"
        print_table(header, real_continua())
        print_table(("Gas", "The ceiling's rms error", "Mean"), ceilings())
