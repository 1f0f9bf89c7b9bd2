"""The absorbers and the redshift check, on 200 simulated quasars a row.

No file was trained on, but the mock's absorbers were adjusted after two were missed in the real
UM184, so that spectrum is no blind test.
"""

from dataclasses import replace

import numpy as np

from benchmarks.harness import DATA, print_table
from lyaviz import physics
from lyaviz.io import prepare, read_raw
from lyaviz.mocks.quasar import simulate_quasar
from lyaviz.preparation import Options, prepare_all
from lyaviz.preparation.redshift import WrongRedshift
from lyaviz.records import Raw, masking

COUNT = 200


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


def forests_alone(some):
    """Each spectrum cut to 1040–1200 Å, in the rest frame that it states."""
    for quasar in some:
        raw = quasar.raw
        inside = np.abs(raw.wavelength / (1 + raw.z_qso) - 1120) < 80
        parts = (values[inside] for values in (raw.wavelength, raw.flux, raw.noise))
        yield replace(quasar, raw=Raw(raw.id, *parts, raw.z_qso, normalised=False))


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
    alone = (forests_alone(quasars(2.3, 4.5, 10, z_error=error)) for error in (0, 0.3, -0.3))
    yield "10, the forest alone", *map(refused, alone), "", ""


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
    header = (
        "S/N",
        "Found",
        "False per forest",
        "Troughs erased",
        "Median error in log N",
        "Within 1σ",
    )
    print_table(header, absorbers())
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
