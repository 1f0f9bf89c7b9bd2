"""The continuum, absorbers and redshift check, from a raw spectrum to the bands of τ.

Each row has 200 simulated quasars. "Suzuki's" have continua drawn from the principal components of
Suzuki et al. (2005). No file was trained on, but the mock's lines were adjusted with those in view,
and its absorbers after two were missed in the real UM184, so neither is a blind test.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

import lyaviz
from benchmarks.harness import DATA, print_table
from lyaviz import physics
from lyaviz._utils import grid
from lyaviz.io import prepare, read_raw
from lyaviz.mocks.quasar import simulate_quasar
from lyaviz.preparation import Options, prepare_all
from lyaviz.preparation.redshift import WrongRedshift
from lyaviz.records import masking
from lyaviz.records.forest import stack

COUNT = 200
DESI = {"pixel_kms": 52, "resolution_kms": 45}
ECHELLE = {"pixel_kms": 17, "resolution_kms": 7, "coverage": (3600, 7000)}


def quasars(low, high, snr, log_column=None, count=None, **more):
    """Their seeds are far from those of training."""
    rng = np.random.default_rng(0)
    for seed, z in enumerate(rng.uniform(low, high, count or COUNT)):
        column = rng.uniform(*log_column) if np.ndim(log_column) else log_column
        yield simulate_quasar(z, snr, 1000 + seed, column, **more)


def prepared(some, **options):
    """(each usable quasar with its forest, the refusals)."""
    some = list(some)
    ((forests, refused),) = prepare_all([{each.raw: None for each in some}], Options(**options))
    return list(
        zip([each for each in some if each.raw not in refused], forests, strict=True)
    ), refused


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
        *(name, f"{np.sqrt(np.mean(miss**2)):.1%}", f"{np.median(np.abs(miss)):.1%}"),
        *(
            f"{np.mean(np.abs(miss) < error):.0%}",
            f"{bands.coverage_68:.0%}, {bands.coverage_95:.0%}",
        ),
    )


def with_suzukis(some):
    """The same quasars under continua drawn from Suzuki et al. (2005), at 1020 to 1600 Å."""
    lines = (DATA / "continua" / "suzuki2005_tab3.txt").read_text().splitlines()
    rest, mean, _, *components = np.loadtxt([line for line in lines if line[:4].isdigit()]).T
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
    if DATA.is_dir():
        yield continuum_row("Suzuki's, S/N 5", with_suzukis(quasars(2.3, 3.5, 5)))
        yield continuum_row(
            "Suzuki's, S/N 5, red side", with_suzukis(quasars(2.3, 3.5, 5)), continuum="red-side"
        )


def observed(quasar, place):
    return physics.wavelength(place) * (1 + quasar.raw.z_qso)


def is_damped_at(forest, wavelength):
    return forest.mask_reason[np.abs(forest.wavelength - wavelength).argmin()] == masking.DAMPED


def absorbers():
    for snr in 2, 3, 5, 20:
        found, pulls = [], []
        for quasar, forest in prepared(quasars(2.3, 4, snr, (20.3, 21.3)))[0]:
            ((place, log_n),) = quasar.features.absorbers
            found.append(is_damped_at(forest, centre := observed(quasar, place)))
            near = (each for each in forest.absorbers if abs(each.wavelength - centre) < 15)
            pulls += [(abs(each.log_n - log_n), each.log_n_error) for each in near]
        clear = [forest for _, forest in prepared(quasars(2.3, 4, snr))[0]]
        false = np.mean([sum(each.masked for each in forest.absorbers) for forest in clear])
        pairs = prepared(quasars(2.3, 4, snr, trough=True))[0]
        erased = [is_damped_at(f, observed(q, q.features.troughs[0][0])) for q, f in pairs]
        miss, error = np.transpose(pulls)
        yield (
            *(snr, f"{np.mean(found):.1%}", f"{false:.3f}", f"{np.mean(erased):.0%}"),
            *(f"{np.median(miss):.2f}", f"{np.mean(miss < error):.0%}"),
        )


def probabilities(snr):
    """One forest in three has an absorber of log N 19.4 to 20.8, and one in three a trough."""
    claims = []
    for column, trough in ((19.4, 20.8), False), (None, True), (None, False):
        for quasar, forest in prepared(quasars(2.3, 4, snr, column, 3 * COUNT, trough=trough))[0]:
            damped = [
                observed(quasar, at) for at, log_n in quasar.features.absorbers if log_n >= 20
            ]
            claims += [
                (a.probability, any(abs(a.wavelength - at) < 15 for at in damped))
                for a in forest.absorbers
            ]
    said, true = np.transpose(claims)
    for low, high in (0.05, 0.1), (0.1, 0.3), (0.3, 0.7), (0.7, 0.9), (0.9, 1):
        inside = (said > low) & (said <= high)
        yield (
            snr,
            f"{low:g}–{high:g}",
            inside.sum(),
            f"{said[inside].mean():.2f}",
            f"{true[inside].mean():.2f}",
        )


def refusals():
    def refused(some):
        causes = prepared(some := list(some), any_range=True)[1].values()
        return f"{sum(isinstance(cause, WrongRedshift) for cause in causes) / len(some):.1%}"

    def flagged(some):
        pairs, _ = prepared(some := list(some))
        clear = sum("broad_absorption" not in [n.code for n in f.facts.notes] for _, f in pairs)
        return f"{1 - clear / len(some):.1%}"

    for snr in 1, 2, 10:
        wrong = (refused(quasars(2.3, 4.5, snr, z_error=error)) for error in (0, 0.3, -0.3))
        broad = (flagged(quasars(2.3, 4.5, snr, broad_absorption=has)) for has in (True, False))
        yield snr, *wrong, *broad


def mean_flux():
    pairs = prepared(quasars(2.5, 4.2, 5), continuum="red-side")[0]
    table = lyaviz.tau_eff(stack([forest for _, forest in pairs]), np.linspace(2.2, 3.8, 5))
    for row in table.itertuples():
        yield f"{row.z:.2f}", f"{row.tau_eff:.3f} ± {row.error:.3f}", f"{row.published:.3f}"


def ceiling(forest):
    """A curve over the flux's highest points, 1,500 km/s to each side."""
    flux = np.nan_to_num(forest.raw_flux)
    peaks = maximum_filter1d(
        grid.smooth(flux, 14 / forest.pixel_kms, False), round(3000 / forest.pixel_kms)
    )
    width = 1000 / forest.pixel_kms
    return grid.smooth(peaks, width, False) / grid.smooth(np.ones(len(peaks)), width, False)


def real_continua():
    (xshooter,) = read_raw(DATA / "highres" / "xshooter_own_continuum.fits")
    (q1422,) = read_raw(DATA / "highres" / "Q1422+2309.fits")
    for name, raw, z in (
        ("Q0000−263, its observers'", xshooter, 4.125),
        ("Q1422+2309, its ceiling", q1422, 3.62),
    ):
        forest = prepare(raw, z, continuum="whole")
        good = np.isfinite(forest.noise)
        given = (
            None
            if raw.continuum is None
            else np.interp(forest.wavelength, raw.wavelength, raw.continuum)
        )
        miss = np.log(forest.continuum / (ceiling(forest) if given is None else given))[good]
        covered = np.mean(np.abs(miss) < forest.continuum_error[good])
        yield name, f"{np.sqrt(np.mean(miss**2)):.1%}", f"{miss.mean():+.1%}", f"{covered:.0%}"


def dark_forests():
    def share(forests):
        return f"{np.mean(np.hstack([f.mask_reason for f in forests]) == masking.DAMPED):.1%}"

    yield (
        "Mocks at z 5.8–6.3",
        share([f for _, f in prepared(quasars(5.8, 6.3, 10), any_range=True)[0]]),
    )
    for name, z in (
        ("PSOJ029-29_VIS", 5.98),
        ("J0306+1853_HIRES_flux", 5.36),
        ("J0957+0610_UVES_flux", 5.17),
    ):
        if (path := DATA / "highz" / f"{name}.fits").exists():
            yield name.split("_")[0], share([prepare(read_raw(path)[0], z, any_range=True)])


def accuracy():
    print_table(
        ("Quasars", "Continuum's rms", "Its median error", "Within its 1σ", "τ in 68%, 95%"),
        continua(),
    )
    if DATA.is_dir():
        print_table(("Against", "rms", "Mean", "Within 1σ"), real_continua())
    print_table(("z", "τ_eff of the mocks", "Their input"), mean_flux())
    header = (
        "S/N",
        "Found",
        "False per forest",
        "Troughs erased",
        "Median error in log N",
        "Within 1σ",
    )
    print_table(header, absorbers())
    header = "S/N", "Probability", "Absorbers", "Its mean", "Share that are damped"
    print_table(header, [*probabilities(3), *probabilities(8)])
    print_table(("Forests", "Masked as absorbers"), dark_forests())
    header = (
        "S/N",
        "Right z refused",
        "0.3 too high",
        "0.3 too low",
        "Broad absorption found",
        "Falsely",
    )
    print_table(header, refusals())
