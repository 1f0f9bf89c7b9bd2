"""Which files a batch reads, and where each one's result goes."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lyaviz._utils.files import PathLike
from lyaviz.io import pairs
from lyaviz.io.results import SUFFIXES
from lyaviz.io.source import Source

ENDING = "-tau"


class Task(NamedTuple):
    input: Path
    output: Path


def plan(
    inputs: Sequence[PathLike], folder: PathLike, suffix: str = ".fits", ignore: PathLike = ""
) -> list[Task]:
    """A task per file: NAME.ext goes to `folder`/NAME-tau.fits, under the same subfolders.

    Error files are read with their flux files, and get no task of their own. Nor does `ignore`.
    """
    folder = Path(folder).absolute()
    found = dict(pair for given in inputs for pair in _files(Path(given).absolute(), folder))
    found.pop(Path(ignore).absolute(), None)
    stems = {
        path: place / Source(path).stem
        for path, place in found.items()
        if not ((flux := pairs.flux_file(Source(path))) and flux.path in found)
    }
    if not stems:
        raise ValueError(f"there are no spectra in {', '.join(map(str, inputs))}")
    uses = Counter(str(stem).lower() for stem in stems.values())
    tasks = []
    for path, stem in stems.items():
        shared = uses[str(stem).lower()] > 1
        tag = "-" + hashlib.sha256(bytes(path)).hexdigest()[:8] if shared else ""
        tasks.append(Task(path, folder / f"{stem}{tag}{ENDING}{suffix}"))
    return tasks


def _files(path: Path, output: Path) -> Iterator[tuple[Path, Path]]:
    """(file, its subfolder). Hidden files and earlier results inside a folder are passed over."""
    if not path.is_dir():
        yield path, Path()
        return
    results = tuple(ENDING + suffix for suffix in SUFFIXES)
    for root, folders, names in os.walk(path):
        folders[:] = sorted(f for f in folders if f[0] != "." and Path(root, f) != output)
        place = Path(root).relative_to(path)
        for name in sorted(names):
            if name[0] != "." and not name.endswith(results):
                yield Path(root, name), place
