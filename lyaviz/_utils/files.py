"""Write files so that a crash or a full disk never damages what is already there."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PathLike = str | os.PathLike[str]


class AlreadyExistsError(FileExistsError, ValueError):
    """The output is there already, and overwriting was not asked for."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"{self.path} already exists: choose another name, or ask to overwrite it"


def as_cell(text: str) -> str:
    """Text that a spreadsheet will show, and not run as a formula."""
    return "'" + text if re.match(r"\s*[=+@-](?![\d.]+$)", text) else text


def check_writable(path: PathLike, overwrite: bool = False) -> Path:
    """Fail now, before any long computation, if `path` could not be written."""
    path = Path(path)
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: the folder {path.parent} does not exist")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if path.exists() and not overwrite:
        raise AlreadyExistsError(path)
    return path


@contextmanager
def atomic(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a hidden path with the same suffixes, which becomes `path` if the block succeeds."""
    path = check_writable(path, overwrite)
    scratch = path.with_name(f".lyaviz-{secrets.token_hex(6)}-{path.name[-40:]}")
    try:
        yield scratch
        (os.replace if overwrite else _publish)(scratch, path)
    except FileExistsError:
        raise AlreadyExistsError(path) from None
    except OSError as error:
        raise OSError(error.errno, f"cannot write {path}: {error.strerror or error}") from error
    finally:
        scratch.unlink(missing_ok=True)


def _publish(scratch: Path, path: Path) -> None:
    """Give `scratch` its name, unless another process has taken it meanwhile."""
    try:
        os.link(scratch, path)
    except OSError:  # The name is taken, or this file system has no hard links.
        if path.exists():
            raise FileExistsError from None
        scratch.rename(path)
