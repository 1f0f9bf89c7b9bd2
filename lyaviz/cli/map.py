"""`lyaviz map`: from quasar spectra to a 3D map."""

import argparse
import sys
from pathlib import Path

from lyaviz.cli import spectra


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        f"The exit status is {spectra.SOME_FAILED} if some spectra were left out. Finished tiles "
        "are kept in .OUTPUT.tiles until the map is written: run a stopped job again to resume it."
    )
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="files, folders or glob patterns")
    add("-o", "--output", type=Path, required=True, help="the map (.fits)")
    add("--overwrite", action="store_true", help="replace the outputs if they exist")
    add(
        "--smoothing-mpc-h",
        "--smoothing",
        type=float,
        metavar="L",
        help="default: the sightlines' spacing, or 2",
    )
    add("--cell-mpc-h", type=float, metavar="L", help="default: half the smoothing")
    add("--peaks", type=Path, metavar="FILE", help="also save the peaks and voids, as CSV")
    spectra.configure(parser, smoothing=False)
    spectra.configure_workers(parser)


def run(args: argparse.Namespace) -> int:
    from lyaviz._utils import checks, files
    from lyaviz.batch import Job
    from lyaviz.batch.survey import map_survey
    from lyaviz.io import listing
    from lyaviz.maps import read_map
    from lyaviz.maps.files import check_output

    check_output(args.output, args.overwrite)
    if args.peaks:
        files.check_writable(args.peaks, args.overwrite)
    many = listing.is_many(spectra.as_given(args.inputs))
    job = Job(overwrite=args.overwrite, many=many, **spectra.reading(args))
    for path in filter(None, (args.output, args.peaks)):
        if any(path.exists() and each.exists() and path.samefile(each) for each in args.inputs):
            raise ValueError(f"{path} is an input: choose another name for the result")
    sources = listing.sources(args.inputs, [*job.catalogs, args.output, args.peaks or ""])
    team = checks.whole("the number of processes", args.jobs), args.scheduler
    mapped = map_survey(sources, job, args.output, args.smoothing_mpc_h, args.cell_mpc_h, *team)
    for name, cause in mapped.left_out.items():
        print(f"lyaviz: {name}: {cause}", file=sys.stderr)
    earlier = f"; {spectra.counted(mapped.resumed, 'tile')} had been done before" * bool(
        mapped.resumed
    )
    print(f"Wrote {args.output}: " + "; ".join(map(": ".join, mapped.summary.items())) + earlier)
    if args.peaks:
        with files.atomic(args.peaks, args.overwrite) as scratch:
            read_map(args.output).peaks().assign(lyaviz_peaks_version=1).to_csv(
                scratch, index=False
            )
    return spectra.SOME_FAILED if mapped.left_out else 0
