"""`lyaviz simulate`."""

import argparse
from pathlib import Path

import lyaviz
from lyaviz._utils import files
from lyaviz.physics.scenarios import SCENARIOS


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("count", type=int, nargs="?", default=1024, help="sightlines (the paper has 65536)")
    add("-o", "--output", type=Path, required=True, help="the file to write (.npz)")
    add("--overwrite", action="store_true", help="replace the output if it exists")
    add("--scenario", choices=SCENARIOS, default="paper-tables", help="default: %(default)s")
    add("--seed", type=int, default=0, help="default: 0")
    add("--z", type=float, help="survey: the redshift, from 2 to 5.5 (default: 3)")
    add("--pixels", type=int, help="observed pixels per sightline (default: 512)")


def run(args: argparse.Namespace) -> None:
    files.check_writable(args.output, args.overwrite)
    lines = lyaviz.simulate(args.count, args.scenario, args.seed, args.z, args.pixels)
    lyaviz.write_sightlines(lines, args.output, overwrite=args.overwrite)
    print(f"Wrote {len(lines):,} sightlines to {args.output}")
