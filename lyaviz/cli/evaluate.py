"""`lyaviz evaluate`."""

import argparse
import sys
from pathlib import Path

import lyaviz
from lyaviz.analysis.evaluation import evaluate, format_tables
from lyaviz.cli import sightlines
from lyaviz.methods import METHODS
from lyaviz.physics import paper
from lyaviz.physics.scenarios import SCENARIOS
from lyaviz.records.sightlines import SPLITS


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--scenario", choices=SCENARIOS, default=paper.SCENARIO, help="default: %(default)s")
    add("--snr", type=float, nargs="+", default=paper.SNRS, help="default: 10 5 2.5")
    add("--sigma", type=float, help="the smoothing of τ, in pixels (default: 6; survey: 3)")
    add("--methods", nargs="+", choices=METHODS, metavar="METHOD", help=", ".join(METHODS))
    add("--draws", type=int, default=3, help="noise draws to average (default: %(default)s)")
    add("--weights", type=Path, nargs="+", default=(), help="your own networks, averaged over")
    add("--seed", type=int, default=0, help="of the mock and the noise (default: 0)")
    add("--count", type=int, help="score a mock of this many sightlines, not the full test split")
    add("--split", choices=[*SPLITS, "all"], default="test", help="of --sightlines (default: test)")
    sightlines.configure(parser, "score on these sightlines instead of a mock")


def run(args: argparse.Namespace) -> None:
    lines = sightlines.read(args)
    if lines is not None and args.split != "all":
        lines = lines.split(args.split)
    elif lines is None and args.count is not None:
        lines = lyaviz.simulate(args.count, args.scenario, args.seed)
    table = evaluate(
        lines,
        args.scenario,
        args.snr,
        args.sigma,
        args.methods,
        args.draws,
        args.weights,
        args.seed,
        progress=sys.stderr.isatty(),
    )
    print(format_tables(table))
