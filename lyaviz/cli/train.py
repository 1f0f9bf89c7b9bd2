"""`lyaviz train`."""

import argparse
from dataclasses import fields
from pathlib import Path

import lyaviz
from lyaviz._utils import files
from lyaviz.cli import sightlines
from lyaviz.networks import settings
from lyaviz.networks.kinds import KINDS
from lyaviz.physics.scenarios import SCENARIOS


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, help="the weights file (.safetensors)")
    add("--overwrite", action="store_true", help="replace the output if it exists")
    add("--method", choices=KINDS, help="the network (default: cnn)")
    add("--scenario", choices=SCENARIOS, help="default: paper-tables")
    add("--snr", type=float, help="cnn: the S/N to train at (default: 5)")
    add("--sigma", type=float, help="cnn: the smoothing of τ, in pixels (default: 6)")
    add("--seed", type=int, help="default: 0")
    add("--device", default="auto", help="cpu, cuda, … (default: a GPU if there is one)")
    add("--quiet", action="store_true", help="show no progress bar or validation curve")
    sightlines.configure(parser, "train on these sightlines instead of a mock")
    add("--fields", nargs="*", help="posterior: fields to estimate too (default: any density)")
    add("--mock-sightlines", type=int, metavar="N", help="the mock's size (default: 160,000)")

    add = parser.add_argument_group("hyperparameters").add_argument
    add("--paper-hyperparameters", action="store_true", help="start from Deep Forest's values")
    add("--steps", type=int)
    add("--batch", type=int, help="sightlines per step")
    add("--learning-rate", type=float)
    add("--weight-decay", type=float)
    add("--optimizer", choices=settings.OPTIMIZERS)
    add("--schedule", choices=settings.SCHEDULES)
    add("--pooling", choices=settings.POOLINGS)
    add("--loss", choices=settings.LOSSES)
    parser.epilog = (
        "Progress is kept in OUTPUT.checkpoint until the weights are written. "
        "To resume an interrupted run, repeat its command."
    )


def run(args: argparse.Namespace) -> None:
    files.check_writable(args.output, args.overwrite)
    given = {f.name: getattr(args, f.name, None) for f in fields(settings.Settings)}
    checkpoint = args.output.with_name(args.output.name + ".checkpoint")
    if checkpoint.exists():
        print(f"Resuming from {checkpoint}")
    network = lyaviz.train(
        lines=sightlines.read(args),
        paper_hyperparameters=args.paper_hyperparameters,
        checkpoint=checkpoint,
        device=args.device,
        progress=not args.quiet,
        **{name: value for name, value in given.items() if value is not None},
    )
    network.save(args.output, args.overwrite)
    checkpoint.unlink(missing_ok=True)
    if not args.quiet:
        worst = max(point["validation"] for point in network.history) or 1
        print("   step  validation loss")
        for point in network.history:
            bar = "#" * round(40 * point["validation"] / worst)
            print(f"{point['step']:7d}  {point['validation']:<9.4g} {bar}")
    print(f"Wrote {args.output}")
