"""One chunk of a batch: read its files, run the method once over all of them, write each."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lyaviz import methods, physics
from lyaviz._utils.checks import Refused
from lyaviz._utils.files import AlreadyExistsError
from lyaviz.batch.tasks import Task
from lyaviz.io import Forest, Reader, catalog, read_provenance
from lyaviz.io.results import Saver, rows_of
from lyaviz.io.source import MAX_BYTES, Source
from lyaviz.records import Spectra
from lyaviz.records.forest import describe, stack


@dataclass(frozen=True)
class Job(Reader):
    """What to do with every file: how to read it, and the arguments of `reconstruct`."""

    method: str = "posterior"
    sigma: float | None = None
    overwrite: bool = field(default=False, kw_only=True)

    @cached_property
    def signature(self) -> dict[str, Any]:
        """What an existing output must have been made with, to count as finished."""
        plain = ("method", "sigma", "z_qso", "wavelength_unit", "air")
        files = {"weights_sha256": self.weights, "catalog_sha256": self.catalog}
        checksums = {key: path and _checksum(Path(path)) for key, path in files.items()}
        return {key: value for key in plain if (value := getattr(self, key)) is not None} | {
            key: value for key, value in checksums.items() if value
        }

    def check(self) -> None:
        """Refuse now, and once, settings that every file would fail on."""
        ranges = self.scope.ranges if self.scope else {}
        z, pixel_kms = ranges.get("z", (3, 3))[0], ranges.get("pixel_kms", (0, 0))[0]
        flat = Spectra(np.full(64, 0.7), 0.2, max(pixel_kms, physics.BOSS_PIXEL_KMS), z)
        methods.reconstruct(flat, self.method, self.sigma, self.weights)
        if self.catalog:
            catalog.joined([], Source(Path(self.catalog)), None)


@dataclass(frozen=True)
class Outcome:
    task: Task
    rows: tuple[dict[str, Any], ...] = ()
    """The `Spectra.rows` of the forests in its output."""
    failures: tuple[str, ...] = ()
    """A line for each spectrum that could not be used, naming it and the cause."""
    resumed: bool = False
    """Whether an earlier run had finished it."""

    @property
    def count(self) -> int:
        return len(self.rows)


class _Ready(NamedTuple):
    task: Task
    forests: list[Forest]
    meta: dict[str, Any]


def process(tasks: Sequence[Task], job: Job) -> list[Outcome]:
    """A bad file becomes a failure. Only trouble with writing, such as a full disk, raises."""
    outcomes: dict[Task, Outcome] = {}
    by_pixel: defaultdict[float, list[_Ready]] = defaultdict(list)
    for task in tasks:
        try:
            if task.output.exists() and not job.overwrite:
                outcomes[task] = _finished(task, job)
            else:
                ready = _read(task, job)
                by_pixel[ready.forests[0].pixel_kms].append(ready)
        except Refused as error:
            # A catalogue among the spectra belongs there.
            expected = isinstance(error.__cause__, catalog.CatalogError)
            outcomes[task] = Outcome(task, failures=() if expected else (str(error),))
    for group in by_pixel.values():
        outcomes |= {outcome.task: outcome for outcome in _reconstruct(group, job)}
    return [outcomes[task] for task in tasks]


def _checksum(path: Path) -> str:
    with Source(path).named():
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            return ""
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()


def _read(task: Task, job: Job) -> _Ready:
    forests, skipped = job.forests(task.input)
    origin = {"input_sha256": _checksum(task.input), "job": job.signature}
    return _Ready(task, forests, describe(forests, skipped) | origin)


def _finished(task: Task, job: Job) -> Outcome:
    """The outcome that an existing output records, if this same job wrote it."""
    with suppress(Refused):
        meta = read_provenance(task.output)
        same = meta.get("job") == job.signature and meta["settings"] == job.options.provenance
        if same and meta["input_sha256"] == _checksum(task.input):
            return _outcome(task, meta, rows_of(meta), resumed=True)
    raise Refused(
        f"{task.input.name}: {task.output} exists, and is not its result with these settings: "
        "choose another folder, or use --overwrite"
    )


def _outcome(
    task: Task, meta: dict[str, Any], rows: list[dict[str, Any]], resumed: bool = False
) -> Outcome:
    failures = [f"{task.input.name}: {name}: {cause}" for name, cause in meta["skipped"].items()]
    return Outcome(task, tuple(rows), tuple(failures), resumed)


def _reconstruct(group: list[_Ready], job: Job) -> list[Outcome]:
    try:
        spectra = stack([forest for ready in group for forest in ready.forests], {})
        saver = Saver(spectra, methods.reconstruct(spectra, job.method, job.sigma, job.weights))
    except Refused as error:
        if len(group) > 1:  # Find the file that the method refuses, and serve the others.
            return [outcome for ready in group for outcome in _reconstruct([ready], job)]
        return [Outcome(group[0].task, failures=(f"{group[0].task.input.name}: {error}",))]
    outcomes, start, rows = [], 0, spectra.rows()
    for task, forests, meta in group:
        end = start + len(forests)
        task.output.parent.mkdir(parents=True, exist_ok=True)
        try:
            saver.write(task.output, range(start, end), meta, job.overwrite)
            outcomes.append(_outcome(task, meta, rows[start:end]))
        except AlreadyExistsError:  # Another process got there first.
            outcomes += process([task], job)
        start = end
    return outcomes
