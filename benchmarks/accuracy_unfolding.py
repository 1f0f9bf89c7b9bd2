"""Unfolding against known truths. `lyaviz unfold compare` gives the table over repeated draws.

Distances are earth mover's, in bins. For τ there are 16 bins at S/N 5, and the first columns are
plain histograms. FACT's Crab Nebula is (unfolded − published flux) ÷ error, in each bin detected at
2σ. Its counts dip by about 3σ near 3 TeV, and the default bins, which average over that, were
chosen with them in view. Their fit is reported as poor, mostly because the response expects counts
in the three lowest channels, which are almost empty.
"""

from dataclasses import replace

import numpy as np
from scipy.integrate import quad

import lyaviz
from benchmarks.harness import DATA, print_table
from lyaviz.analysis.distribution import TAU_EDGES, ForestProblem
from lyaviz.cherenkov import read_ogip, simulate_telescope
from lyaviz.mocks.quasar import simulate_quasar
from lyaviz.records.forest import stack
from lyaviz.unfolding import METHODS, emd


def table(title: str, heading: list[str], rows: list[list[str]]) -> None:
    print(f"\n### {title}\n")
    print_table(heading, rows)


def distances(name: str, spectra: lyaviz.Spectra) -> list[str]:
    truth = np.histogram(spectra.truth[~spectra.mask], TAU_EDGES)[0] / np.sum(~spectra.mask)
    problem = ForestProblem(spectra.without_truths())
    medians = np.histogram(lyaviz.reconstruct(spectra).tau[~spectra.mask], TAU_EDGES)[0]
    plain = (emd(each, truth) for each in (problem.naive(), medians, problem.shown(problem.prior)))
    results = [problem.unfold(method, replicas=40) for method in METHODS]
    pulls = np.abs([(result.estimate - truth) / result.errors for result in results])
    found = [*plain, *(emd(result.estimate, truth) for result in results)]
    return [
        name,
        *(f"{each:.3f}" for each in found),
        f"{np.mean(pulls < 1):.0%}",
        f"{pulls.max():.1f}",
    ]


def from_raw(z: float) -> lyaviz.Spectra:
    quasars = [simulate_quasar(z, 5, 2000 + seed, None) for seed in range(100)]
    spectra = stack([lyaviz.io.prepare(quasar.raw) for quasar in quasars])
    return replace(spectra, truth=[q.truth(spectra[n])[0] for n, q in enumerate(quasars)], sigma=3)


def forest() -> None:
    rows = []
    for seed, (scale, power) in enumerate([(1, 1), (1.4, 1), (1, 1.15)], 1):
        lines = lyaviz.simulate(6000, seed=seed)
        spectra = lyaviz.observe(replace(lines, tau=scale * lines.tau**power), snr=5, seed=seed)
        change = f"τ × {scale}" if power == 1 else f"τ^{power}"
        rows.append(distances(f"`paper-tables`, 6,000 sightlines, {change}", spectra))
    lines = lyaviz.simulate(1500, "survey", seed=5)
    spectra = lyaviz.observe(replace(lines, tau=1.4 * lines.tau), "survey", snr=5)
    rows.append(distances("`survey`, 1,500 sightlines, τ × 1.4", spectra))
    if (nyx := DATA / "hydro" / "rand_skewers_z45_ovt_tau.fits").exists():
        lines = lyaviz.read_sightlines(nyx, mean_flux=lyaviz.physics.mean_flux(4.5))
        rows.append(distances("Nyx, 10 sightlines at z = 4.5", lyaviz.observe(lines, "survey", 5)))
    rows += [distances(f"100 raw quasars at z = {z}", from_raw(z)) for z in (2.6, 4.2)]
    table(
        "Earth mover's distance to the true τ distribution, in bins (16 bins, S/N 5)",
        [
            "Data",
            "Means",
            "Medians",
            "Mock alone",
            *map(str.upper, METHODS),
            "Within 1σ",
            "Worst pull",
        ],
        rows,
    )


def step_rules() -> None:
    observation = simulate_telescope(train_index=1)
    problem, rows = observation.problem(classifier="naive-bayes"), []
    for step in (1, 0.6, 0.3, "1/sqrt(k)", "1/k", "search"):
        curve = emd(problem.unfold("dsea", iterations=15, step=step).history, observation.truth())
        rows.append([str(step), f"{curve.min():.3f}", str(curve.argmin()), f"{curve[-1]:.3f}"])
    table(
        "DSEA with naive Bayes on the simulated telescope (seed 0, training index 1)",
        ["Step", "Least distance", "At iteration", "After 15 iterations"],
        rows,
    )


def crab() -> None:
    def flux(energy: float) -> float:
        return 3.85e-11 * energy ** (-2.51 - 0.24 * np.log10(energy))

    data, rows = read_ogip(DATA / "fact" / "pha_stacked.fits"), []
    for name, edges in (("Default", None), ("Four a decade", np.geomspace(0.5, 28, 8))):
        problem = data.problem(edges)
        bins = zip(problem.edges[:-1], problem.edges[1:], strict=True)
        expected = np.array([quad(flux, low, high)[0] / (high - low) for low, high in bins])
        rows.append([name])
        for result in map(problem.unfold, METHODS):
            pulls = (result.estimate - expected) / result.errors
            rows[-1].append(
                ", ".join(f"{p:+.1f}" for p in pulls[result.estimate > 2 * result.errors])
            )
    table(
        "FACT's Crab counts: (unfolded − published flux) ÷ error, in each bin detected at 2σ",
        ["Bins", *map(str.upper, METHODS)],
        rows,
    )


def accuracy() -> None:
    forest()
    step_rules()
    if (DATA / "fact").is_dir():
        crab()
