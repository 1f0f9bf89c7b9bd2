"""IBU, RUN and DSEA side by side, over repeated draws whose true distribution is known.

Each draw of the telescope and of the forest has new data and a new training set. FACT's draws only
reshuffle the same 1,000 events, so they are not independent, and their spread is too small.

The telescope sees 20,000 γ rays of index 2.2 with a line at 5 TeV, and trains on 30,000 of index
1.5. FACT trains on 600 events, and sees the rest thinned to a harder spectrum. The forest has 1,000
sightlines whose τ is changed to 0.8 τ^1.1, a shape that the mock lacks. The naive histogram is of
each event's likeliest bin, or of `posterior`'s mean.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lyaviz import mocks
from lyaviz._utils import checks
from lyaviz._utils.checks import Array
from lyaviz._utils.files import PathLike
from lyaviz.analysis.distribution import TAU_EDGES, ForestProblem
from lyaviz.cherenkov import read_events, simulate_telescope, tables
from lyaviz.mocks import deep_forest
from lyaviz.unfolding import METHODS, EventProblem, Problem, emd

Case = tuple[Problem, Array]
"""A problem, and the true distribution in the unit of its results."""

FACT_EDGES = checks.frozen(np.geomspace(400, 6400, 7))  # GeV
_WELL_FILLED = 0.005  # Error bars are judged in bins that hold at least this share.


def telescope_case(seed: int, classifier: Any = "logistic", **settings: Any) -> Case:
    observation = simulate_telescope(seed=seed, **settings)
    return observation.problem(classifier=classifier), observation.truth()


def forest_case(
    seed: int, sightlines: int = 1000, scale: float = 1.0, power: float = 1.0, **options: Any
) -> Case:
    """Independent `paper-tables` sightlines at S/N 5, whose τ is `scale` · τ^`power`."""
    lines = deep_forest.sightlines(sightlines, 512, np.random.default_rng(seed), independent=True)
    spectra = mocks.observe(replace(lines, tau=scale * lines.tau**power), snr=5, seed=seed)
    truth = np.histogram(spectra.truth, TAU_EDGES)[0] / spectra.truth.size
    return ForestProblem(spectra.without_truths(), TAU_EDGES, **options), truth


def fact_cases(path: PathLike) -> Callable[[int], Case]:
    """Draws from FACT's simulated events: 60% to train on, and a harder spectrum from the rest."""
    table = read_events(path, [tables.FACT_ENERGY, *tables.FACT_FEATURES]).to_numpy()
    energy, features = table[:, 0], table[:, 1:]

    def case(seed: int) -> Case:
        rng = np.random.default_rng(seed)
        train, rest = np.split(rng.permutation(len(table)), [int(0.6 * len(table))])
        seen = rest[rng.random(len(rest)) < (energy[rest] / 2000) ** 0.8]
        problem = EventProblem(features[seen], features[train], energy[train], FACT_EDGES)
        return problem, np.histogram(energy[seen], FACT_EDGES)[0]

    return case


def compare(cases: Iterable[Case]) -> pd.DataFrame:
    """Each method at its defaults, beside the starting shape and the naive histogram.

    `distance` is the earth mover's distance to the truth, in bins, and `spread` its standard
    deviation over the cases. `errors` is the quoted scatter over the actual one: the median over
    well-filled bins, with its `lowest` and `highest`. `covered` is the share of truths within 1σ.
    """
    estimates: dict[str, list[Array]] = {name: [] for name in ("start", "naive", *METHODS)}
    errors: dict[str, list[Array]] = {name: [] for name in METHODS}
    covered: dict[str, list[Array]] = {name: [] for name in METHODS}
    seconds, truths = dict.fromkeys(METHODS, 0.0), []
    for problem, truth in cases:
        truths.append(truth)
        estimates["start"].append(problem.shown(problem.prior) * problem.unit)
        estimates["naive"].append(problem.naive())
        for name in METHODS:
            start = time.process_time()
            result = problem.unfold(name)
            seconds[name] += time.process_time() - start
            estimates[name].append(result.estimate)
            errors[name].append(result.scatter)
            covered[name].append(np.abs(result.estimate - truth) <= result.errors)
    if len(truths) < 3:
        raise ValueError(f"a comparison needs at least 3 draws, not {len(truths)}")

    filled = np.sum(truths, axis=0) >= _WELL_FILLED * np.sum(truths)
    rows = {}
    for name, found in estimates.items():
        distances = emd(found, truths)
        rows[name] = {"distance": distances.mean(), "spread": distances.std(ddof=1)}
        if name in METHODS:
            claimed = np.sqrt(np.mean(np.square(errors[name]), axis=0))
            ratios = claimed[filled] / np.std(found, axis=0, ddof=1)[filled]
            rows[name] |= {
                "errors": np.median(ratios),
                "lowest": ratios.min(),
                "highest": ratios.max(),
                "covered": np.mean(covered[name]),
                "seconds": seconds[name] / len(truths),
            }
    return pd.DataFrame(rows).T


def markdown(results: dict[str, pd.DataFrame]) -> str:
    """Tables from `compare`, by the name of their data, as one Markdown table."""
    names = {"start": "training prior", "naive": "naive histogram"}
    lines = [
        "| Data | Method | Distance (bins) | Quoted ÷ actual scatter | Within 1σ | CPU seconds |",
        "|---|---|---|---|---|---|",
    ]
    for data, table in results.items():
        for number, (name, row) in enumerate(table.iterrows()):
            cells = [
                "" if number else data,
                names.get(name, name.upper()),
                f"{row.distance:.3f} ± {row.spread:.3f}",
                f"{row.errors:.2f} ({row.lowest:.2f}–{row.highest:.2f})" if name in METHODS else "",
                f"{row.covered:.0%}" if name in METHODS else "",
                f"{row.seconds:.2f}" if name in METHODS else "",
            ]
            lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
