"""What the commands that read quasar spectra share: their options, and their notes."""

import argparse
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

SOME_FAILED = 3
_Z_SOURCES = {"user": "as given", "catalog": "from the catalogue", "file": "from the file"}
_NAMED = 3  # files, in a note that holds for more


def configure(parser: argparse.ArgumentParser, smoothing: bool = True) -> None:
    add = parser.add_argument_group("what a file may not say").add_argument
    add(
        "--z-qso",
        "-z",
        type=float,
        metavar="Z",
        help="the quasar's redshift; for a folder or several files, that of those that give none",
    )
    configure_stated(add)
    switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
    add("--normalised", help="whether the flux is already divided by its continuum", **switch)
    add("--resolution-kms", type=float, metavar="KMS", help="the Gaussian σ of the line spread")

    add = parser.add_argument_group("preparation").add_argument
    pair: dict[str, Any] = {"nargs": 2, "type": float, "metavar": ("FROM", "TO")}
    add("--window", default=(1040.0, 1200.0), help="in rest-frame Å (default: 1040 1200)", **pair)
    add("--mask", action="append", default=[], help="observed Å to mask; may be repeated", **pair)
    add("--rest-mask", action="append", default=[], help="the same in rest-frame Å", **pair)
    add("--absorber-catalog", type=Path, metavar="FILE", help="a table of damped absorbers to mask")
    add("--bal-catalog", type=Path, metavar="FILE", help="a table of broad absorption to mask")
    add("--keep-absorbers", action="store_true", help="do not search for damped absorbers")
    add("--keep-broad-absorption", action="store_true", help="nor for broad absorption")
    add(
        "--keep-redshift",
        action="store_true",
        help="go on even if the spectrum contradicts it, or shows no forest",
    )
    add(
        "--continuum",
        choices=("whole", "red-side"),
        help="infer it from all the flux, or from redward of Lyα, even if the file has one",
    )
    add("--continuum-error", type=float, metavar="X", help="its 1σ error, as a fraction")
    add(
        "--keep-noise",
        action="store_true",
        help="take the errors, the zero level and any stated line spread as they are",
    )
    add("--continuum-scale", type=float, default=1.0, metavar="X", help="multiply the continuum")
    add(
        "--continuum-tilt",
        type=float,
        default=0.0,
        metavar="X",
        help="raise the continuum by this fraction at the window's red end, and lower its blue end",
    )
    add("--pixel-kms", type=float, metavar="KMS", help="put the forest on pixels of this width")
    add(
        "--lyman-lines",
        type=int,
        default=8,
        metavar="N",
        help="read at most this many Lyman lines; 1 is Lyα alone (default: 8)",
    )

    if smoothing:
        add = parser.add_mutually_exclusive_group().add_argument
        add("--sigma", type=float, help="the smoothing of τ, in pixels (default: 3)")
        add("--sigma-kms", type=float, metavar="KMS", help="the smoothing of τ, in km/s")


def configure_workers(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("many files").add_mutually_exclusive_group().add_argument
    add("--jobs", "-j", type=int, default=1, metavar="N", help="processes to use (default: 1)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")


def configure_stated(add: Any) -> None:
    """The options that `read_raw` takes."""
    add("--catalog", type=Path, metavar="FILE", help="a table of ids or file names, and redshifts")
    add("--wavelength-unit", metavar="UNIT", help="Angstrom, nm or um")
    switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
    add("--air", help="whether the wavelengths are in air", **switch)
    add("--rest-frame", help="whether they are in the quasar's rest frame", **switch)
    add(
        "--columns",
        metavar="ROLE=NAME,…",
        help="which column holds what, as in flux=f2,ivar=col3. The roles are wavelength, loglam, "
        "flux, error, variance, ivar, mask, good, continuum, z_qso and id; a NAME may be none",
    )


def stated(args: argparse.Namespace) -> dict[str, Any]:
    names = "wavelength_unit", "air", "rest_frame", "columns"
    catalog = args.catalog and args.catalog.absolute()
    return {"catalog": catalog} | {name: getattr(args, name) for name in names}


def reading(args: argparse.Namespace, any_range: bool = False) -> dict[str, Any]:
    """The fields of `lyaviz.io.Reader`."""
    from lyaviz.preparation import Options

    options = Options(
        window=args.window,
        masks=args.mask,
        normalised=args.normalised,
        find_absorbers=not args.keep_absorbers,
        resolution_kms=args.resolution_kms,
        check_noise=not args.keep_noise,
        continuum_scale=args.continuum_scale,
        continuum_tilt=args.continuum_tilt,
        pixel_kms=args.pixel_kms,
        any_range=any_range,
        rest_masks=args.rest_mask,
        continuum=args.continuum,
        continuum_error=args.continuum_error,
        find_broad_absorption=not args.keep_broad_absorption,
        keep_redshift=args.keep_redshift,
        lyman_lines=args.lyman_lines,
    )
    paths = {name: getattr(args, name) for name in ("absorber_catalog", "bal_catalog")}
    catalogs = {name: path and path.absolute() for name, path in paths.items()}
    return {"z_qso": args.z_qso, "options": options, **catalogs, **stated(args)}


def as_given(inputs: Sequence[Path]) -> Any:
    """The inputs as `Reader.spectra` takes them: a lone file is not a sample."""
    return inputs[0] if len(inputs) == 1 else list(inputs)


class Remarks:
    """Gathers the redshifts and notes of many forests, and says each kind once."""

    def __init__(self) -> None:
        self._times, self._z_sources = Counter[str](), Counter[str]()
        self._files: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._all_files: set[str] = set()
        self._first: Sequence[Mapping[str, Any]] = ()

    def add(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Take some of `Spectra.rows`."""
        self._first = self._first or rows
        for row in rows:
            self._all_files.add(row["file"])
            self._z_sources[_Z_SOURCES[row["z_source"]]] += 1
            for note in row["notes"]:
                self._times[note.summary] += 1
                self._files[note.summary][row["file"]] = None

    def lines(self) -> list[str]:
        if self._z_sources.total() == 1:
            (row,) = self._first
            redshift = f"Redshift: {row['z_qso']:.4g}, {_Z_SOURCES[row['z_source']]}"
            return [redshift, *(f"Note: {note}" for note in row["notes"])]
        sources = ", ".join(f"{count:,} {source}" for source, count in self._z_sources.items())
        notes = [f"Note: {summary} ({self._tally(summary)})" for summary in self._times]
        return [f"Redshifts: {sources}"] * bool(sources) + notes

    def _tally(self, summary: str) -> str:
        times, files = self._times[summary], list(self._files[summary])
        tally = f"{times:,} in " * (times != len(files)) + counted(len(files), "file")
        if len(files) == len(self._all_files) > _NAMED:
            return tally
        return f"{tally}: {', '.join(files[:_NAMED])}{', …' * (len(files) > _NAMED)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
