"""Unfolding through Python, the command line and the browser."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pyunfold import iterative_unfold
from scipy.optimize import minimize
from sklearn.naive_bayes import GaussianNB

import lyaviz
from benchmarks.harness import DATA, Timing, best_of, measure
from benchmarks.speed_explorer import answer_seconds
from lyaviz.cherenkov import simulate_telescope, telescope
from lyaviz.unfolding import dsea, ibu, run
from lyaviz.unfolding.problem import bin_of
from tests import browser


def blurred(bins: int) -> tuple[np.ndarray, np.ndarray]:
    place = np.arange(bins)
    response = np.exp(-0.5 * ((place[:, None] - place) / (1 + bins / 100)) ** 2)
    response /= response.sum(axis=0)
    truth = 1000 * (1.2 + np.sin(9 * place / bins))
    return response, np.random.default_rng(0).poisson(response @ truth).astype(float)


def by_numpy(response: np.ndarray, counts: np.ndarray) -> np.ndarray:
    estimate, acceptance = np.ones(len(counts)), response.sum(axis=0)
    for _ in range(10):
        estimate = estimate * ((counts / (response @ estimate)) @ response) / acceptance
    return estimate


def by_resampling(response: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The scatter to about 7%, and nothing of the bias."""
    rng = np.random.default_rng(0)
    draws = ((rng.poisson(1e4 * response) / 1e4, rng.poisson(counts)) for _ in range(100))
    return np.std([by_numpy(*draw) for draw in draws], axis=0)


def by_pyunfold(response: np.ndarray, counts: np.ndarray) -> None:
    ones = np.ones(len(counts))
    iterative_unfold(
        counts, counts**0.5, response, response / 100, ones, ones / 100, ts_stopping=0, max_iter=10
    )


def by_scipy(response: np.ndarray, counts: np.ndarray, result: lyaviz.unfolding.Unfolded) -> None:
    """RUN's fit by L-BFGS-B with exact gradients, given the strength and giving no errors."""
    design, strength = response * result.meta["reference"], result.meta["strength"]
    bend = np.diff(np.eye(len(counts)), 2, axis=0)

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        expected, bent = design @ x + 1e-9, bend @ x
        value = np.sum(expected - counts * np.log(expected)) + strength * bent @ bent / 2
        return value, design.T @ (1 - counts / expected) + strength * bent @ bend

    start = np.ones(len(counts))
    minimize(objective, start, jac=True, bounds=[(0, None)] * len(counts), options={"ftol": 1e-13})


def by_retraining(observed: np.ndarray, train: np.ndarray, labels: np.ndarray) -> None:
    estimate, shares = np.ones(labels.max() + 1), np.bincount(labels)
    for _ in range(10):
        model = GaussianNB().fit(train, labels, (estimate / shares)[labels])
        estimate = model.predict_proba(observed).sum(axis=0)


def core() -> Iterator[Timing]:
    for bins in (50, 1000):
        problem = blurred(bins)
        seconds, peak = measure(partial(ibu, *problem, 10, simulated=10_000))
        rivals = {"a NumPy loop, without errors": best_of(partial(by_numpy, *problem))}
        resampled = partial(by_resampling, *problem)
        rivals["that loop on 100 resampled counts and responses"] = best_of(resampled)
        if bins == 50:  # It runs out of memory at a few hundred.
            rivals["pyunfold"] = best_of(partial(by_pyunfold, *problem))
        case = f"{bins:,} bins, 10 iterations, errors of counts and response"
        yield from (Timing("ibu", "Python", case, seconds, peak, *each) for each in rivals.items())
    for bins in (50, 500):
        problem = blurred(bins)
        theirs = best_of(partial(by_scipy, *problem, run(*problem, 15)))
        ours = measure(partial(run, *problem, 15))
        baseline = "L-BFGS-B at a known strength, without errors"
        yield Timing("run", "Python", f"{bins} bins, with errors", *ours, baseline, theirs)
    for events in (20_000, 200_000):
        seen = simulate_telescope(events, train_events=events)
        labels = bin_of(seen.train_energies, telescope.EDGES) - 1
        sample = seen.on.to_numpy(), seen.train.to_numpy(), labels
        ours = measure(partial(dsea, *sample, GaussianNB(), 1.0, 10))
        theirs = best_of(partial(by_retraining, *sample))
        case = f"{len(seen.on):,} events, naive Bayes, 10 iterations, with errors"
        yield Timing("dsea", "Python", case, *ours, "a retraining loop, without errors", theirs)


def forest() -> Iterator[Timing]:
    lyaviz.reconstruct(lyaviz.observe(lyaviz.simulate(1)))  # Load torch and the weights.
    for count, scenario, pixels in (
        (1, "survey", 512),
        (1000, "paper-tables", 512),
        (1000, "survey", 300),
        (65_536, "paper-tables", 512),
    ):
        spectra = lyaviz.observe(lyaviz.simulate(count, scenario, pixels=pixels), scenario)
        ours = measure(partial(lyaviz.tau_distribution, spectra), 1)
        theirs = best_of(partial(lyaviz.reconstruct, spectra), 1)
        case = f"{scenario}, {count:,} × {pixels} pixels"
        yield Timing("tau_distribution", "Python", case, *ours, "reconstruct alone", theirs)


def commands() -> Iterator[Timing]:
    def python(*words: object) -> None:
        subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)

    start = best_of(partial(python, "-c", "import pandas, sklearn.ensemble, astropy.io.fits"), 2)
    with tempfile.TemporaryDirectory() as folder:
        seen, on, train = simulate_telescope(), Path(folder, "on.csv"), Path(folder, "train.csv")
        seen.on.to_csv(on)
        seen.train.assign(true_energy=seen.train_energies).to_csv(train)
        jobs = {
            "telescope": ["telescope"],
            f"events, {len(seen.on):,} in CSV": ["events", on, "--train", train],
        }
        if (pha := DATA / "fact" / "pha_stacked.fits").exists():
            jobs["ogip, FACT's Crab"] = ["ogip", pha]
        for case, words in jobs.items():
            ours = measure(partial(python, "-m", "lyaviz", "unfold", *words), 1)
            baseline = "importing its libraries"
            yield Timing("unfold", "command", f"{case}, three methods", *ours, baseline, start)


def dashboard() -> Iterator[Timing]:
    with (
        browser.chromium() as chromium,
        browser.panel_serve(browser.APPS / "unfolding.py") as server,
    ):
        visit = partial(browser.visit, chromium, f"{server.url}/unfolding?iteration=0&n_df=3")
        for label in ("Iteration", "n_df", "Training index"):
            seconds = answer_seconds(visit(plots=5), label, (0, 2), 3)
            yield Timing("unfolding dashboard", "browser", f"{label} slider to repaint", seconds)


def speed() -> Iterator[Timing]:
    for part in (core, forest, commands, dashboard):
        yield from part()
