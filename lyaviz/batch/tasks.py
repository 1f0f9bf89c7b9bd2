"""Which files a batch reads, and where each one's result goes."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lyaviz._utils.files import PathLike
from lyaviz.io import listing
from lyaviz.io.source import Source


class Task(NamedTuple):
    source: Source
    output: Path

    @property
    def input(self) -> Path:
        return self.source.path


def plan(
    inputs: Sequence[PathLike],
    folder: PathLike,
    suffix: str = ".fits",
    ignore: Sequence[PathLike] = (),
) -> list[Task]:
    """A task per file: NAME.ext goes to `folder`/NAME-tau.fits, under the same subfolders.

    Error files are read with their flux files, and get no task of their own. Nor does `ignore`.
    """
    folder = Path(folder).absolute()
    sources = listing.sources(inputs, ignore)
    stems = Counter(str(source.place / source.stem).lower() for source in sources)
    labels = Counter(source.label.lower() for source in sources)

    def name(source: Source) -> str:
        """Distinct even where the file system ignores letter case."""
        if labels[source.label.lower()] > 1:
            return f"{source.name}-{hashlib.sha256(ascii(source.label).encode()).hexdigest()[:8]}"
        return source.name if stems[str(source.place / source.stem).lower()] > 1 else source.stem

    ending = listing.RESULT_ENDING + suffix
    return [Task(source, folder / source.place / (name(source) + ending)) for source in sources]
