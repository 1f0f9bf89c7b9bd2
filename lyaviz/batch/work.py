"""One chunk of a batch: read its files, run the method once over all of them, write each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lyaviz import methods, networks, physics
from lyaviz._utils.checks import Refused
from lyaviz._utils.files import AlreadyExistsError
from lyaviz.analysis.troughs import trough_columns
from lyaviz.batch.tasks import Task
from lyaviz.io import Forest, Reader, catalog, read_provenance
from lyaviz.io.results import Saver, rows_of
from lyaviz.io.source import Source
from lyaviz.records import Raw, Spectra
from lyaviz.records.forest import describe, stack


@dataclass(frozen=True)
class Job(Reader):
    """What to do with every file: how to read it, and the arguments of `reconstruct`."""

    method: str = "posterior"
    sigma: float | None = None
    sigma_kms: float | None = field(default=None, kw_only=True)
    device: str = field(default="cpu", kw_only=True)
    overwrite: bool = field(default=False, kw_only=True)
    many: bool = field(default=True, kw_only=True)
    """Whether the files are a sample, so that `z_qso` serves only those without a redshift."""

    @cached_property
    def signature(self) -> dict[str, Any]:
        """What an existing output must have been made with, to count as finished."""
        plain = {key: getattr(self, key) for key in ("method", "sigma", "sigma_kms", "z_qso")}
        plain |= self.stated | {"z_replaces": self.z_qso and not self.many}
        files = {"weights_sha256": self.weights, "catalog_sha256": self.catalog}
        files |= {"absorbers_sha256": self.absorber_catalog, "bal_sha256": self.bal_catalog}
        plain |= {key: path and Source(Path(path)).checksum() for key, path in files.items()}
        for name in "instrument", "quasar", "redshift", "posterior":  # They change with upgrades.
            plain[f"{name}_sha256"] = Source(networks.shipped_path(name, "survey")).checksum()
        return {key: value for key, value in plain.items() if value not in (None, {})}

    def reconstruct(self, spectra: Spectra) -> Any:
        settings = self.method, self.sigma, self.weights
        return methods.reconstruct(spectra, *settings, sigma_kms=self.sigma_kms, device=self.device)

    def check(self) -> None:
        """Refuse now, and once, settings that every file would fail on."""
        ranges = self.scope.ranges if self.scope else {}
        z, pixel_kms = ranges.get("z", (3, 3))[0], ranges.get("pixel_kms", (0, 0))[0]
        pixel_kms = self.options.pixel_kms or max(pixel_kms, physics.BOSS_PIXEL_KMS)
        self.reconstruct(Spectra(np.full(256, 0.7), 0.2, pixel_kms, z))


@dataclass(frozen=True)
class Outcome:
    task: Task
    rows: tuple[dict[str, Any], ...] = ()
    """The `Spectra.rows` of the forests in its output."""
    causes: Mapping[str, str] = field(default_factory=dict)
    """Why each other spectrum could not be used, by its id; "" stands for the whole file."""
    other_inputs: tuple[str, ...] = ()
    """The error file and the catalogues that went into it."""
    resumed: bool = False
    """Whether an earlier run had finished it."""

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def failures(self) -> tuple[str, ...]:
        """A line for each of `causes`, which names its file."""
        label = self.task.source.label
        return tuple(": ".join(filter(None, (label, *pair))) for pair in self.causes.items())

    def summary(self, folder: Path) -> list[dict[str, Any]]:
        """Its rows in the summary of a batch that writes to `folder`."""
        about = {"file": self.task.source.label, "other_inputs": "; ".join(self.other_inputs)}
        done = {"status": "done", "output": self.task.output.relative_to(folder).as_posix()}
        refused = [
            {"id": name, "status": "refused", "cause": why} for name, why in self.causes.items()
        ]
        rows = [row | done for row in self.rows] + refused or [{"status": "catalogue"}]
        return [row | about for row in rows]


class _Ready(NamedTuple):
    task: Task
    forests: list[Forest]
    meta: dict[str, Any]


def process(tasks: Sequence[Task], job: Job) -> list[Outcome]:
    """A bad file becomes a failure. Only trouble with writing, such as a full disk, raises."""
    outcomes: dict[Task, Outcome] = {}
    by_pixel: defaultdict[tuple[float, float], list[_Ready]] = defaultdict(list)
    samples, origins = {}, {}
    for task in tasks:
        try:
            raws = job.raws(task.source)
            origin = _origin(task.source, raws, job)
            if task.output.exists() and not job.overwrite:
                outcomes[task] = _finished(task, job, origin)
            else:
                samples[task], origins[task] = job.sample(raws, job.many), origin
        except Refused as refusal:
            outcomes[task] = _refused(task, refusal)
    for task, prepared in zip(samples, job.forests(list(samples.values())), strict=True):
        if isinstance(prepared, Refused):
            outcomes[task] = _refused(task, prepared)
        else:
            forests, meta = prepared[0], describe(*prepared) | origins[task]
            # The coarsest pixel sets the default σ, which no other file may change.
            coarsest = max(forest.facts.own_pixel_kms or 0 for forest in forests)
            by_pixel[forests[0].pixel_kms, coarsest].append(_Ready(task, forests, meta))
    for group in by_pixel.values():
        outcomes |= {outcome.task: outcome for outcome in _reconstruct(group, job)}
    return [outcomes[task] for task in tasks]


def _origin(source: Source, raws: list[Raw], job: Job) -> dict[str, Any]:
    """Everything that a result depends on, apart from the settings of its preparation."""
    names = {name for raw in raws for name in raw.other_inputs}
    beside = (source.neighbour(name) for name in sorted(names))
    others = {
        other.name: _checksum(other, other.path.stat().st_mtime_ns, other.path.stat().st_size)
        for other in beside
        if other and not (job.catalog and other.name == Path(job.catalog).name)
    }
    return {"input_sha256": source.checksum(), "other_sha256": others, "job": job.signature}


@lru_cache(maxsize=16)
def _checksum(source: Source, *version: int) -> str:
    """One large catalogue can lie beside every file."""
    return source.checksum()


def _finished(task: Task, job: Job, origin: dict[str, Any]) -> Outcome:
    """The outcome that an existing output records, if this same job wrote it."""
    with suppress(Refused):
        meta = read_provenance(task.output)
        wanted = origin | {"settings": job.options.provenance}
        if all(meta.get(key) == value for key, value in wanted.items()):
            return _outcome(task, meta, rows_of(meta), resumed=True)
    raise Refused(
        f"{task.output} exists, and is not its result with these inputs, settings and weights: "
        "choose another folder, or use --overwrite"
    )


def _outcome(
    task: Task, meta: dict[str, Any], rows: list[dict[str, Any]], resumed: bool = False
) -> Outcome:
    return Outcome(task, tuple(rows), meta["skipped"], tuple(meta["other_sha256"]), resumed)


def _refused(task: Task, refusal: Refused) -> Outcome:
    cause = str(refusal).removeprefix(f"{task.source.label}: ")
    return Outcome(task, causes={} if catalog.was_catalog(refusal) else {"": cause})


def _reconstruct(group: list[_Ready], job: Job) -> list[Outcome]:
    try:
        spectra = stack([forest for ready in group for forest in ready.forests], {})
        result = job.reconstruct(spectra)
        saver = Saver(spectra, result, {"TROUGHS": trough_columns(spectra, result)})
    except Refused as refusal:
        if len(group) > 1:  # Find the file that the method refuses, and serve the others.
            return [outcome for ready in group for outcome in _reconstruct([ready], job)]
        return [_refused(group[0].task, refusal)]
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
