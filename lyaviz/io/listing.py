"""Which files a list of paths, folders and glob patterns stands for."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from lyaviz._utils.checks import Refused
from lyaviz._utils.files import PathLike
from lyaviz.io import pairs, results, summary
from lyaviz.io.source import Source

RESULT_ENDING = "-tau"


def is_many(given: Any) -> bool:
    """Whether `given` is a folder, a pattern or a list of paths, however few files it holds."""
    if isinstance(given, str | os.PathLike):
        return Path(given).expanduser().is_dir() or _is_pattern(Path(given).expanduser())
    listed = isinstance(given, list | tuple) and len(given) > 0
    return listed and all(isinstance(each, str | os.PathLike) for each in given)


def _is_pattern(path: Path) -> bool:
    return glob.has_magic(str(path)) and not path.exists()


def sources(inputs: Sequence[PathLike], ignore: Sequence[PathLike] = ()) -> list[Source]:
    """Every file once, apart from `ignore` and from error files whose flux file is there too."""
    ignored = {_absolute(path) for path in ignore}
    found = {
        source.path: source
        for given in inputs
        for path in _matching(Path(given).expanduser())
        for source in (_inside(path) if path.is_dir() else [Source(path)])
        if source.path not in ignored
    }
    kept = [s for s in found.values() if not ((flux := pairs.flux_file(s)) and flux.path in found)]
    if not kept:
        raise Refused(f"there are no spectra in {', '.join(map(str, inputs))}")
    return _told_apart(kept)


def _matching(path: Path) -> list[Path]:
    found = sorted(glob.glob(str(path), recursive=True)) if _is_pattern(path) else []  # noqa: PTH207
    return [_absolute(each) for each in found] or [_absolute(path)]


def _absolute(path: PathLike) -> Path:
    """Without "..", but with its links, whose names the user chose."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _inside(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Source]:
    """Hidden files, and lyaviz's own output, are passed over. Links are followed, but no loop."""
    place = PurePosixPath(*folder.parts[len(folder.parts) - len(above) :])
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_dir(), entry.name))
    except OSError:
        yield Source(folder, place=place.parent)  # Reading it gives the cause.
        return
    above = (*above, folder.resolve())
    for entry in entries:
        if (path := Path(entry)).name.startswith("."):
            continue
        if not entry.is_dir():
            yield from [] if _is_output(path) else [Source(path, place=place)]
        elif path.resolve() not in above:
            yield from _inside(path, above)


def _is_output(path: Path) -> bool:
    if path.stem.endswith(RESULT_ENDING):
        with suppress(Refused):
            return bool(results.read_provenance(path))
    return path.name == summary.NAME and summary.is_summary(path)


def _told_apart(found: list[Source]) -> list[Source]:
    """Mark files of one name in different folders, and give them the subfolders that differ."""
    folders: defaultdict[str, dict[Path, PurePosixPath]] = defaultdict(dict)
    for source in found:
        folders[source.stem.lower()][source.path.parent] = source.place
    for places in folders.values():
        if len(set(places.values())) < len(places):
            common = os.path.commonpath(list(places))
            places |= {
                folder: PurePosixPath(*folder.relative_to(common).parts) for folder in places
            }
    return [
        replace(source, place=places[source.path.parent], twin=len(places) > 1)
        for source in found
        for places in [folders[source.stem.lower()]]
    ]
