"""Map a survey: read its files and filter its tiles on many processes, with little in memory.

Each finished tile is kept in a hidden folder by the output, under a checksum of all that it depends
on. A job that is run again therefore skips what it has finished, and nothing else.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from lyaviz import __version__
from lyaviz._utils.checks import Array, Refused
from lyaviz._utils.files import atomic
from lyaviz.batch import workers
from lyaviz.batch.work import Job
from lyaviz.io import catalog
from lyaviz.io.source import Source
from lyaviz.maps import Map, tiles, write_map
from lyaviz.maps.layout import Layout
from lyaviz.maps.segments import Segments
from lyaviz.records.forest import stack

_FILES_PER_PIECE = 64


class Mapped(NamedTuple):
    summary: dict[str, str]
    left_out: dict[str, str]
    """The cause for each file or spectrum that could not be used."""
    resumed: int
    """How many tiles an earlier run had finished."""


def map_survey(
    sources: Sequence[Source],
    job: Job,
    output: Path,
    smoothing: float | None,
    cell: float | None,
    processes: int = 1,
    scheduler: str | None = None,
) -> Mapped:
    """Write the map of every forest in `sources`. A Dask cluster must see the same file system."""
    job.require_listed(sources)
    _ = job.signature  # Its checksums are cached, and travel to the workers with it.
    folder = output.absolute().with_name(f".{output.name}.tiles")
    alone = processes == 1 and scheduler is None
    with nullcontext() if alone else workers.start(processes, scheduler) as team:
        groups = [
            sources[start : start + _FILES_PER_PIECE]
            for start in range(0, len(sources), _FILES_PER_PIECE)
        ]
        pieces = list(
            _shown(
                workers.in_order(team, _read, ((group, job) for group in groups)),
                "Reading",
                len(groups),
            )
        )
        left_out = {name: cause for piece in pieces for name, cause in piece.left_out.items()}
        if not (parts := [part for piece in pieces for part in piece.parts]):
            raise Refused(
                "none of the spectra can be used: {}: {}".format(
                    *next(iter(left_out.items()), ("there are none", ""))
                )
            )
        data = Segments.joined(parts)
        layout = Layout.around(data, smoothing, cell)

        folder.mkdir(exist_ok=True)
        cubes, resumed = _blank_cubes(folder / "cubes.npy", layout), 0
        solved = workers.in_order(
            team, _solve, ((tile, folder) for tile in tiles.tiles(data, layout))
        )
        for cells, path, was_done in _shown(solved, "Tiles"):
            _mapped(cubes, "r+")[:, *cells] = np.load(path)
            resumed += was_done
    inputs = {name: checksum for piece in pieces for name, checksum in piece.checksums.items()}
    digest = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()
    meta = {
        "files": len(inputs),
        "first_files": list(inputs)[:20],
        "inputs_sha256": digest,
        "left_out": len(left_out),
    }
    meta |= {"job": job.signature, "settings": job.options.provenance}
    delta_flux, error, density = _mapped(cubes, "r")
    cube = Map(delta_flux, error, density, layout, data, meta)
    write_map(output, cube, job.overwrite)
    summary = cube.summary()
    del cube, delta_flux, error, density  # Windows cannot delete a file that is mapped.
    shutil.rmtree(folder)
    return Mapped(summary, left_out, resumed)


def _shown(steps: Iterable[Any], name: str, total: int | None = None) -> Iterable[Any]:
    return tqdm(steps, name, total, leave=False, delay=3, mininterval=1)


def _blank_cubes(path: Path, layout: Layout) -> Path:
    """On disk in the order of FITS, so that the map can be written a plane at a time."""
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (3, *layout.shape[::-1])}
        np.lib.format.write_array_header_1_0(file, header)
        plane = np.full(layout.shape[:2], np.nan, "<f4").tobytes()
        file.writelines(plane for _ in range(3 * layout.shape[2]))
    return path


def _mapped(path: Path, mode: Any) -> Array:
    return np.load(path, mode).transpose(0, 3, 2, 1)


class _Piece(NamedTuple):
    parts: list[Segments]
    left_out: dict[str, str]
    checksums: dict[str, str]


def _read(sources: Sequence[Source], job: Job) -> _Piece:
    piece, samples = _Piece([], {}, {}), {}

    def refused(source: Source, refusal: Refused) -> None:
        if not catalog.was_catalog(refusal):
            piece.left_out[source.label] = str(refusal).removeprefix(f"{source.label}: ")

    for source in sources:
        try:
            samples[source] = job.sample(job.raws(source), job.many)
        except Refused as refusal:
            refused(source, refusal)
    for source, prepared in zip(samples, job.forests(list(samples.values())), strict=True):
        if isinstance(prepared, Refused):
            refused(source, prepared)
            continue
        forests, skipped = prepared
        skipped |= {
            f.raw.id: "it has no RA and DEC" for f in forests if None in (f.facts.ra, f.facts.dec)
        }
        piece.left_out.update({f"{source.label}: {name}": cause for name, cause in skipped.items()})
        piece.parts.append(Segments.of(stack(forests, {})))
        piece.checksums[source.label] = source.checksum()
    return piece


def _solve(tile: tiles.Tile, folder: Path) -> tuple[tuple[slice, ...], Path, bool]:
    digest = hashlib.sha256(f"{__version__} {tile.smoothing}".encode())
    for values in *tile.axes, tile.xyz, tile.steps, tile.lines:
        digest.update(values.tobytes())
    path = folder / f"{digest.hexdigest()[:32]}.npy"
    if not (was_done := path.exists()):
        with atomic(path, overwrite=True) as scratch:
            np.save(scratch, tiles.solve(tile))
    return tile.cells, path, was_done
