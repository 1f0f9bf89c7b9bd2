"""What the commands that read quasar spectra share: their options, and their notes."""

import argparse
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any


def configure(parser: argparse.ArgumentParser) -> None:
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


def reading(args: argparse.Namespace, many: bool, any_range: bool = False) -> dict[str, Any]:
    """The fields of `lyaviz.io.Reader`."""
    from lyaviz.preparation import Options

    options = Options(
        window=args.window,
        masks=args.mask,
        normalised=args.normalised,
        find_absorbers=not args.keep_absorbers,
        resolution_kms=args.resolution_kms,
        any_range=any_range,
    )
    return {
        "z_qso": args.z_qso,
        "own_redshifts_first": many,
        "catalog": args.catalog and args.catalog.absolute(),
        "wavelength_unit": args.wavelength_unit,
        "air": args.air,
        "options": options,
    }


class Remarks:
    """Gathers the notes of many forests, and says each kind once."""

    def __init__(self) -> None:
        self._times, self._files = Counter[str](), Counter[str]()
        self._first: Sequence[Mapping[str, Any]] = ()
        self._forests = 0

    def add(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Take some of `Spectra.rows`. A file's rows must all come in one call."""
        found = [(note.summary, row["file"]) for row in rows for note in row["notes"]]
        self._times.update(summary for summary, _ in found)
        self._files.update(summary for summary, _ in set(found))
        self._first = self._first or rows
        self._forests += len(rows)

    def lines(self) -> list[str]:
        if self._forests == 1:
            return [f"Note: {note}" for note in self._first[0]["notes"]]
        return [f"Note: {summary} ({self._tally(summary)})" for summary in self._times]

    def _tally(self, summary: str) -> str:
        times, files = self._times[summary], counted(self._files[summary], "file")
        return files if times == self._files[summary] else f"{times:,} in {files}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
