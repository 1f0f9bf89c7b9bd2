"""`lyaviz unfold`."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lyaviz.cli import spectra

if TYPE_CHECKING:
    from lyaviz.unfolding import Problem


class _Source(NamedTuple):
    problem: "Problem"
    quantity: str
    """What the numbers are."""
    truth: Any = None


def configure(parser: argparse.ArgumentParser) -> None:
    sources = parser.add_subparsers(required=True, metavar="SOURCE", dest="source")

    def source(name: str, summary: str, build: Callable[..., _Source] | None) -> Any:
        command = sources.add_parser(name, help=summary, description=summary)
        command.set_defaults(build=build)
        if build:
            _shared_options(command)
        return command.add_argument

    add = source("telescope", "the energy spectrum seen by a simulated telescope", _telescope)
    add("--events", type=int, default=20_000, help="γ rays from the source (default: 20000)")
    add("--index", type=float, default=2.2, help="the source's spectral index (default: 2.2)")
    add("--train-index", type=float, default=1.5, help="the training set's (default: 1.5)")
    _event_options(add)

    add = source("events", "your own event tables, in CSV or HDF5", _events)
    add("observed", type=Path, help="the measured events")
    add("--train", type=Path, required=True, help="simulated events, with their true value")
    add("--target", help="the column of true values (default: the true energy's usual names)")
    add("--features", nargs="+", help="default: the measured columns that both tables have")
    add("--thrown", type=Path, help="every simulated event, detected or not, for the acceptance")
    add("--background", type=Path, help="events measured off the source")
    add("--background-scale", type=float, help="on ÷ off exposure, such as 0.2 for five regions")
    _event_options(add)

    add = source("ogip", "on and off counts with their response, in the OGIP format", _ogip)
    add("spectrum", type=Path, help="the on spectrum (PHA)")
    for name, kind in (("background", "BACKFILE"), ("area", "ANCRFILE"), ("response", "RESPFILE")):
        add(f"--{name}", type=Path, help=f"default: the spectrum's {kind}")

    add = source("forest", "the distribution of τ in quasar spectra", _forest)
    add("spectra", type=Path, nargs="+", help="files or folders that `lyaviz reconstruct` reads")
    spectra.configure(sources.choices["forest"])

    add = source("compare", "compare the three methods over repeated draws", None)
    add("--draws", type=int, default=20, help="of each kind of data (default: 20)")
    add("--sightlines", type=int, default=1000, help="per forest draw; 0 skips it (default: 1000)")
    add("--fact", type=Path, help="FACT's simulated events (gamma.hdf5 of aict-tools), to include")


def _shared_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("unfolding").add_argument
    add("--method", nargs="+", help="any of ibu, run and dsea (default: all three)")
    add("--edges", nargs="+", type=float, help="the true bins' edges")
    add("--bins", nargs=3, type=float, metavar=("LOW", "HIGH", "COUNT"), help="or logarithmic bins")
    add("--iterations", type=int, help="IBU and DSEA (default: until the estimate settles)")
    add("--n-df", type=float, help="RUN's degrees of freedom (default: as the counts allow)")
    add("--step", default="search", help="DSEA: search (default), 1/k, 1/sqrt(k) or a constant")
    add(
        "--check-fit",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="refuse data that no distribution explains (default)",
    )
    add("--seed", type=int, default=0, help="default: 0")
    add("-o", "--output", type=Path, help="save estimates and covariances (.ecsv)")
    add("--overwrite", action="store_true", help="replace the output if it exists")


def _event_options(add: Any) -> None:
    add("--classifier", default="logistic", help="DSEA: logistic (default), naive-bayes or forest")
    add("--cells", default="tree", help="IBU and RUN bin the features by: tree (default) or kmeans")


def run(args: argparse.Namespace) -> None:
    if args.build is None:
        return _compare(args)
    import pandas as pd

    from lyaviz._utils import checks
    from lyaviz.unfolding import METHODS, emd, steps, storage

    methods = [checks.one_of("method", name.lower(), METHODS) for name in args.method or METHODS]
    step = steps.rule(args.step)
    if args.output:
        storage.check_output(args.output, args.overwrite)
    problem, quantity, truth = args.build(args, _edges(args))
    settings = {
        "iterations": args.iterations,
        "n_df": args.n_df,
        "step": step,
        "check_fit": args.check_fit,
    }
    results = [problem.unfold(name, **settings) for name in methods]

    table = pd.DataFrame({"from": problem.edges[:-1], "to": problem.edges[1:]})
    if truth is not None:
        table["truth"] = truth
    for result in results:
        table[result.method] = [
            "unconstrained"
            if row.unconstrained
            else f"{row.estimate:.4g} ± {float(f'{row.error:.2g}'):g}{'*' * row.prior_limited}"
            for row in result.table().itertuples()
        ]
    print(quantity, table.to_string(index=False, float_format="{:.4g}".format), "", sep="\n")
    if any((each.prior_limited & ~each.unconstrained).any() for each in results):
        print("* The data hardly measure this bin: its error rests mostly on the prior.")
    for result in results:
        far = "" if truth is None else f"; {emd(result.estimate, truth):.3f} bins from the truth"
        print(f"{result.method}: {result.describe()}{far}")
    if args.output:
        given = {k: str(v) for k, v in vars(args).items() if v is not None and not callable(v)}
        provenance = {"quantity": quantity, "settings": given}
        storage.write_unfolded(args.output, results, args.overwrite, provenance)
        print(f"Wrote {args.output}")


def _edges(args: argparse.Namespace) -> Any:
    import numpy as np

    from lyaviz.unfolding import inputs

    if args.bins is None:
        return args.edges
    low, high, count = args.bins
    if args.edges or not (0 < low < high < np.inf and count in range(2, inputs.MAX_BINS + 1)):
        raise ValueError(
            "--bins takes 0 < LOW < HIGH and a COUNT of 2 or more, in place of --edges"
        )
    return np.geomspace(low, high, int(count) + 1)


def _telescope(args: argparse.Namespace, edges: Any) -> _Source:
    from lyaviz.cherenkov import simulate_telescope, telescope

    edges = telescope.EDGES if edges is None else edges
    seen = simulate_telescope(args.events, args.index, train_index=args.train_index, seed=args.seed)
    problem = seen.problem(edges, classifier=args.classifier, by=args.cells, seed=args.seed)
    return _Source(problem, "γ rays from the source, by energy in TeV", seen.truth(edges))


def _events(args: argparse.Namespace, edges: Any) -> _Source:
    from lyaviz.cherenkov import choose_columns, read_events, tables
    from lyaviz.unfolding import EventProblem

    if (args.background is None) != (args.background_scale is None):
        raise ValueError("--background and --background-scale go together: give both")
    target, features = choose_columns(args.train, args.observed, args.target, args.features)
    weighted = []

    def read(path: Path | None, columns: list[str]) -> Any:
        if path and (
            weights := [name for name in tables.weight_columns(path) if name not in columns]
        ):
            weighted.append(f"; {path.name} weighted by {weights[0]}")
            return read_events(path, [*columns, *weights])
        return path and read_events(path, columns)

    train = read(args.train, [target, *features])
    problem = EventProblem(
        read(args.observed, features),
        train.drop(columns=target),
        train[target],
        edges,
        thrown=read(args.thrown, [target]),
        background=read(args.background, features),
        background_scale=1 if args.background is None else args.background_scale,
        classifier=args.classifier,
        by=args.cells,
        seed=args.seed,
    )
    counted = "Events, detected or not," if args.thrown else "Detected events"
    quantity = f"{counted} by {target}, from the features {', '.join(features)}"
    return _Source(problem, quantity + "".join(weighted))


def _ogip(args: argparse.Namespace, edges: Any) -> _Source:
    from lyaviz.cherenkov import read_ogip

    data = read_ogip(args.spectrum, args.background, args.area, args.response)
    return _Source(
        data.problem(edges),
        f"Mean dN/dE in 1 / (cm² s {data.unit}), by energy in {data.unit}, "
        f"from {data.excess:,.0f} counts above the background",
    )


def _forest(args: argparse.Namespace, edges: Any) -> _Source:
    from lyaviz.analysis.distribution import ForestProblem
    from lyaviz.io import Reader

    sample = Reader(**spectra.reading(args)).spectra(spectra.as_given(args.spectra))
    for name, cause in sample.meta["skipped"].items():
        print(f"Left out {name}: {cause}", file=sys.stderr)
    remarks = spectra.Remarks()
    remarks.add(sample.rows())
    print(*remarks.lines(), sep="\n")
    problem = ForestProblem(sample, edges, args.sigma, sigma_kms=args.sigma_kms, seed=args.seed)
    return _Source(problem, f"Share of pixels by smoothed τ (forests: {len(sample):,})")


def _compare(args: argparse.Namespace) -> None:
    from tqdm import tqdm

    from lyaviz._utils import checks
    from lyaviz.analysis import comparison

    cases: dict[str, Any] = {"Simulated telescope": comparison.telescope_case}
    if args.fact:
        cases["FACT events"] = comparison.fact_cases(args.fact)
        print("FACT's draws reshuffle the same events, so they overlap.", file=sys.stderr)
    else:
        print("FACT's events are left out: give their file with --fact.", file=sys.stderr)
    if count := checks.whole("--sightlines", args.sightlines, 0):
        cases["Forest"] = lambda seed: comparison.forest_case(seed, count, scale=0.8, power=1.1)
    draws = range(checks.whole("--draws", args.draws, 3))
    results = {
        name: comparison.compare(map(case, tqdm(draws, name, leave=False, disable=None)))
        for name, case in cases.items()
    }
    print(comparison.markdown(results))
