"""The options of the commands that take the user's own sightlines."""

import argparse
from pathlib import Path
from typing import Any

import lyaviz


def configure(parser: argparse.ArgumentParser, purpose: str) -> None:
    add = parser.add_argument_group("your own sightlines").add_argument
    add("--sightlines", type=Path, metavar="FILE", help=purpose)
    add("--pixels", type=int, help="rebin them to this many pixels")
    add("--mean-flux", type=mean_flux, help="rescale their τ to this mean flux, or to: observed")
    add("--pixel-kms", type=float, help="their pixel width, if the file does not hold it")
    add("--z", type=float, help="their redshift, if the file does not hold it")


def mean_flux(text: str) -> float | str:
    return text if text == "observed" else float(text)


def read(args: argparse.Namespace) -> Any:
    """The sightlines asked for, or None for a mock."""
    options = {name: getattr(args, name) for name in ("pixels", "mean_flux", "pixel_kms", "z")}
    if args.sightlines is not None:
        return lyaviz.read_sightlines(args.sightlines, **options)
    if given := [name for name, value in options.items() if value is not None]:
        raise ValueError(f"--{given[0].replace('_', '-')} describes the file of --sightlines")
    return None
