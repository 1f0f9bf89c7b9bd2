"""`lyaviz reconstruct`: from quasar spectra to τ with error bands."""

import argparse
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from lyaviz.cli import spectra
from lyaviz.cli.spectra import SOME_FAILED, counted


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"The exit status is 0 if every spectrum was reconstructed, {SOME_FAILED} if only some "
        "were, and 1 if none was. Run a stopped batch again to resume it."
    )
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="files, folders or glob patterns")
    add(
        "-o",
        "--output",
        type=Path,
        help="a .fits or .ecsv file for one input, or a folder "
        "(default: NAME-tau.fits for one file, and the folder tau for many)",
    )
    add("--format", choices=("fits", "ecsv"), default="fits", help="of the files in a folder")
    add("--overwrite", action="store_true", help="replace existing results")
    add("--plot", action="store_true", help="also draw each continuum and τ, as a PNG file")
    add("--method", default="posterior", help="posterior (default), smoothed-log or log")
    add("--weights", type=Path, metavar="FILE", help="your own network, from lyaviz train")
    add("--device", default="cpu", help="where posterior runs: cpu (default), cuda or auto")

    spectra.configure(parser)
    spectra.configure_workers(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from lyaviz import batch
    from lyaviz.io import listing, summary

    many = listing.is_many(spectra.as_given(args.inputs))
    tasks, place = _tasks(args, many)
    in_folder = tasks[0].output != place.absolute()
    if in_folder:
        summary.check_replaceable(place / summary.NAME)
    job = batch.Job(
        args.method,
        args.sigma,
        weights=args.weights and args.weights.absolute(),
        sigma_kms=args.sigma_kms,
        device=args.device,
        overwrite=args.overwrite,
        many=many,
        **spectra.reading(args, any_range=args.method != "posterior"),
    )
    tally, remarks, rows = Counter[str](), spectra.Remarks(), list[dict[str, Any]]()
    outcomes = batch.run(tasks, job, args.jobs, args.scheduler)
    bar = {"unit": "file", "mininterval": 0.1 if sys.stderr.isatty() else 10}
    for outcome in tqdm(outcomes, total=len(tasks), disable=len(tasks) == 1, **bar):
        for failure in outcome.failures:
            tqdm.write(f"lyaviz: {failure}", file=sys.stderr)
        tally.update(done=outcome.count, failed=len(outcome.failures), old=int(outcome.resumed))
        remarks.add(outcome.rows)
        if args.plot and outcome.count:
            _draw(outcome.task.output, redraw=not outcome.resumed, overwrite=args.overwrite)
        rows += outcome.summary(place.absolute()) if in_folder else []
    if in_folder:
        place.mkdir(parents=True, exist_ok=True)
        summary.write(place / summary.NAME, rows)
    for line in remarks.lines():
        print(line)
    if tally["done"]:
        earlier = f"; {counted(tally['old'], 'file')} had been done before" if tally["old"] else ""
        failed = f"; {tally['failed']:,} could not be used" if tally["failed"] else ""
        print(f"Reconstructed {counted(tally['done'], 'forest')} into {place}{earlier}{failed}")
        if in_folder:
            print(f"{place / summary.NAME} has a row for each")
    elif not tally["failed"]:
        raise ValueError(f"{tasks[0].input.name}: a redshift catalogue, not a spectrum")
    return 1 if not tally["done"] else SOME_FAILED if tally["failed"] else 0


def _draw(output: Path, redraw: bool, overwrite: bool) -> None:
    """Beside a result: NAME.png, or NAME-0.png and so on if it holds several forests."""
    import lyaviz

    spectra, result = lyaviz.read_reconstruction(output)
    for row in range(len(spectra)):
        path = output.with_name(f"{output.stem}{f'-{row}' * (len(spectra) > 1)}.png")
        if redraw or not path.exists():
            lyaviz.plot.save(lyaviz.plot.continuum(spectra, result, row), path, overwrite)


def _tasks(args: argparse.Namespace, many: bool) -> tuple[list[Any], Path]:
    """The tasks, and the file or folder that they write to."""
    from lyaviz import batch
    from lyaviz._utils import files
    from lyaviz.io.results import check_suffix

    output, suffix = args.output, f".{args.format}"
    if output is None and not many:
        output = Path(batch.plan(args.inputs, ".", suffix)[0].output.name)
    output = output or Path("tau")
    tasks = batch.plan(
        args.inputs,
        output,
        suffix,
        [*filter(None, (args.catalog, args.absorber_catalog, args.bal_catalog))],
    )
    if output.is_dir() or not (output.exists() or output.suffix[1:].isalpha()):
        return tasks, output
    if len(tasks) > 1:
        raise ValueError(f"{len(tasks):,} files need a folder to write to, not the file {output}")
    check_suffix(output)
    if output.exists() and tasks[0].input.exists() and output.samefile(tasks[0].input):
        raise ValueError(f"{output} is the input: choose another name for the result")
    files.check_writable(output, args.overwrite)
    return [batch.Task(tasks[0].source, output.absolute())], output
