"""`lyaviz reconstruct`: from quasar spectra to τ with error bands."""

import argparse
import sys
from collections import Counter
from pathlib import Path
from typing import Any

SOME_FAILED = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"The exit status is 0 if every spectrum was reconstructed, {SOME_FAILED} if only some "
        "were, and 1 if none was. Run a stopped batch again to resume it."
    )
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="spectrum files, or folders of them")
    add(
        "-o",
        "--output",
        type=Path,
        help="a .fits or .ecsv file for one input, or a folder "
        "(default: NAME-tau.fits for one file, and the folder tau for many)",
    )
    add("--format", choices=("fits", "ecsv"), default="fits", help="of the files in a folder")
    add("--overwrite", action="store_true", help="replace existing results")
    add("--method", default="posterior", help="posterior (default), smoothed-log or log")
    add("--sigma", type=float, help="the smoothing of τ, in pixels (default: 3)")
    add("--weights", type=Path, metavar="FILE", help="your own network, from lyaviz train")

    add = parser.add_argument_group("what a file may not say").add_argument
    add(
        "--z-qso",
        "-z",
        type=float,
        metavar="Z",
        help="the quasar's redshift; with many files, that of those that give none",
    )
    add("--catalog", type=Path, metavar="FILE", help="a table of ids or file names, and redshifts")
    add("--wavelength-unit", metavar="UNIT", help="Angstrom, nm or um")
    switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
    add("--air", help="whether the wavelengths are in air", **switch)
    add("--normalised", help="whether the flux is already divided by its continuum", **switch)
    add("--resolution-kms", type=float, metavar="KMS", help="the Gaussian σ of the line spread")

    add = parser.add_argument_group("preparation").add_argument
    pair: dict[str, Any] = {"nargs": 2, "type": float, "metavar": ("FROM", "TO")}
    add("--window", default=(1040.0, 1200.0), help="in rest-frame Å (default: 1040 1200)", **pair)
    add("--mask", action="append", default=[], help="observed Å to mask; may be repeated", **pair)
    add("--keep-absorbers", action="store_true", help="do not mask damped absorbers")

    add = parser.add_argument_group("many files").add_mutually_exclusive_group().add_argument
    add("--jobs", "-j", type=int, default=1, metavar="N", help="processes to use (default: 1)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from lyaviz import batch, io

    tasks, place = _tasks(args)
    options = io.Options(
        window=args.window,
        masks=args.mask,
        normalised=args.normalised,
        find_absorbers=not args.keep_absorbers,
        resolution_kms=args.resolution_kms,
        any_range=args.method != "posterior",
    )
    job = batch.Job(
        method=args.method,
        sigma=args.sigma,
        weights=args.weights and args.weights.absolute(),
        z_qso=args.z_qso,
        own_redshifts_first=len(tasks) > 1,
        catalog=args.catalog and args.catalog.absolute(),
        wavelength_unit=args.wavelength_unit,
        air=args.air,
        options=options,
        overwrite=args.overwrite,
    )
    tally, notes = Counter[str](), Counter[str]()
    outcomes = batch.run(tasks, job, args.jobs, args.scheduler)
    bar = {"unit": "file", "mininterval": 0.1 if sys.stderr.isatty() else 10}
    for outcome in tqdm(outcomes, total=len(tasks), disable=len(tasks) == 1, **bar):
        for failure in outcome.failures:
            tqdm.write(f"lyaviz: {failure}", file=sys.stderr)
        tally.update(done=outcome.count, failed=len(outcome.failures), old=int(outcome.resumed))
        notes.update(note if len(tasks) == 1 else _general(note) for note in outcome.notes)
    for note, count in notes.items():
        print(f"Note: {note}" + (f" ({_counted(count, 'file')})" if len(tasks) > 1 else ""))
    if tally["done"]:
        earlier = f"; {_counted(tally['old'], 'file')} had been done before" if tally["old"] else ""
        failed = f"; {tally['failed']:,} could not be used" if tally["failed"] else ""
        print(f"Reconstructed {_counted(tally['done'], 'forest')} into {place}{earlier}{failed}")
    elif not tally["failed"]:
        raise ValueError(f"{tasks[0].input.name}: a redshift catalogue, not a spectrum")
    return 1 if not tally["done"] else SOME_FAILED if tally["failed"] else 0


def _tasks(args: argparse.Namespace) -> tuple[list[Any], Path]:
    """The tasks, and the file or folder that they write to."""
    from lyaviz import batch, files
    from lyaviz.io.results import check_suffix

    output, suffix = args.output, f".{args.format}"
    alone = len(args.inputs) == 1 and not args.inputs[0].is_dir()
    if output is None and alone:
        output = Path(batch.plan(args.inputs, ".", suffix)[0].output.name)
    output = output or Path("tau")
    tasks = batch.plan(args.inputs, output, suffix, args.catalog or "")
    if output.is_dir() or not (output.exists() or output.suffix[1:].isalpha()):
        return tasks, output
    if len(tasks) > 1:
        raise ValueError(f"{len(tasks):,} files need a folder to write to, not the file {output}")
    check_suffix(output)
    if output.exists() and tasks[0].input.exists() and output.samefile(tasks[0].input):
        raise ValueError(f"{output} is the input: choose another name for the result")
    files.check_writable(output, args.overwrite)
    return [batch.Task(tasks[0].input, output.absolute())], output


def _general(note: str) -> str:
    """A note without the place or the file name that makes it particular to one spectrum."""
    if note.startswith("the noise was read from"):
        return "the noise was read from a second file"
    return note.partition(" masked at ")[0] + " masked" if " masked at " in note else note


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
