"""`lyaviz reconstruct`: from quasar spectra to τ with error bands."""

import argparse
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from lyaviz.cli import spectra
from lyaviz.cli.spectra import counted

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

    spectra.configure(parser)

    add = parser.add_argument_group("many files").add_mutually_exclusive_group().add_argument
    add("--jobs", "-j", type=int, default=1, metavar="N", help="processes to use (default: 1)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from lyaviz import batch

    tasks, place = _tasks(args)
    job = batch.Job(
        args.method,
        args.sigma,
        weights=args.weights and args.weights.absolute(),
        overwrite=args.overwrite,
        **spectra.reading(args, len(tasks) > 1, any_range=args.method != "posterior"),
    )
    tally, remarks = Counter[str](), spectra.Remarks()
    outcomes = batch.run(tasks, job, args.jobs, args.scheduler)
    bar = {"unit": "file", "mininterval": 0.1 if sys.stderr.isatty() else 10}
    for outcome in tqdm(outcomes, total=len(tasks), disable=len(tasks) == 1, **bar):
        for failure in outcome.failures:
            tqdm.write(f"lyaviz: {failure}", file=sys.stderr)
        tally.update(done=outcome.count, failed=len(outcome.failures), old=int(outcome.resumed))
        remarks.add(outcome.rows)
    for line in remarks.lines():
        print(line)
    if tally["done"]:
        earlier = f"; {counted(tally['old'], 'file')} had been done before" if tally["old"] else ""
        failed = f"; {tally['failed']:,} could not be used" if tally["failed"] else ""
        print(f"Reconstructed {counted(tally['done'], 'forest')} into {place}{earlier}{failed}")
    elif not tally["failed"]:
        raise ValueError(f"{tasks[0].input.name}: a redshift catalogue, not a spectrum")
    return 1 if not tally["done"] else SOME_FAILED if tally["failed"] else 0


def _tasks(args: argparse.Namespace) -> tuple[list[Any], Path]:
    """The tasks, and the file or folder that they write to."""
    from lyaviz import batch
    from lyaviz._utils import files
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
