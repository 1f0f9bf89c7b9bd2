"""A file to read, on disk or uploaded: its size limits, its compression and its neighbours."""

import bz2
import gzip
import hashlib
import lzma
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO, Any

from astropy.io.fits import VerifyError

from lyaviz._utils.checks import Refused
from lyaviz._utils.files import PathLike

MAX_BYTES = 4 * 2**30
MAX_UNPACKED_BYTES = 2**30
MAX_EXPANSION = 100  # Measured data never compress this well.
_STRIDE = 2**26
_UNPACKED = "a compressed file, once unpacked,"
_TOP = PurePosixPath()
FITS_MAGIC = b"SIMPLE  ="

Uploads = Mapping[str, bytes]
"""File contents by name. Reading them never touches the disk."""

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
# What the libraries raise on damaged bytes.
_DAMAGE = (
    OSError, EOFError, LookupError, TypeError, AttributeError, AssertionError, ArithmeticError,
    VerifyError, zlib.error, lzma.LZMAError,
)  # fmt: skip


class FileError(Refused):
    """A file cannot be used. The message starts with its name."""


def check_size(size: float, limit: int, what: str) -> None:
    if size > limit:
        raise Refused(f"too large: the limit for {what} is {limit // 2**20:,} MiB")


@dataclass(frozen=True)
class Source:
    path: Path
    uploads: Uploads | None = None
    place: PurePosixPath = _TOP
    """Its subfolder, among many inputs."""
    twin: bool = False
    """Whether an input in another folder has the same name."""

    @staticmethod
    def all_of(given: "PathLike | Uploads | Source") -> list["Source"]:
        if isinstance(given, Source):
            return [given]
        if isinstance(given, Mapping):
            if not given:
                raise Refused("no file was given")
            uploads = {Path(name).name: data for name, data in given.items()}
            return [Source(Path(name), uploads) for name in uploads]
        if not isinstance(given, str | os.PathLike):
            raise Refused(f"expected the path of a file, not {type(given).__name__}")
        return [Source(Path(given).expanduser())]

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def label(self) -> str:
        """What messages and tables call it."""
        return str(self.place / self.name)

    @property
    def spellings(self) -> list[str]:
        """The ways in which a catalogue might name it, the fullest first."""
        *folders, _ = self.path.absolute().parts if self.uploads is None else (self.name,)
        ends = [PurePosixPath(*folders[start:]) for start in range(len(folders) + 1)]
        own_folder = folders[-1:] if self.twin else []
        return [str(end / name) for end in ends for name in (self.name, self.stem)] + own_folder

    @property
    def stem(self) -> str:
        """The name without its extension and any compression suffix."""
        packed = self.path.suffix.lower() in (".gz", ".bz2", ".xz", ".fz")
        return Path(self.path.stem).stem if packed else self.path.stem

    def neighbour(self, name: str) -> "Source | None":
        """The file of that name in the same folder or upload, if there is one."""
        path = self.path.with_name(name)
        there = path.is_file() if self.uploads is None else name in self.uploads
        return Source(path, self.uploads) if there else None

    def neighbours(self) -> list["Source"]:
        """The other files in the same folder or upload."""
        paths = self.path.parent.iterdir() if self.uploads is None else map(Path, self.uploads)
        return [Source(path, self.uploads) for path in sorted(paths) if path.name != self.name]

    @contextmanager
    def named(self) -> Iterator[None]:
        """Turn whatever goes wrong in the block into one line that names the file."""
        try:
            yield
        except FileError:
            raise
        except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
            raise FileError(f"{self.path}: {error.strerror}") from None
        except Refused as error:
            raise FileError(
                f"{self.label}: {' '.join(error.cause.split())}", *error.needs
            ) from error
        except (ValueError, *_DAMAGE) as error:
            cause = " ".join(str(error).split())[:400]
            if not isinstance(error, ValueError):
                cause = f"truncated or damaged ({cause})"
            raise FileError(f"{self.label}: {cause}") from error

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The unpacked bytes. Errors in the block are `named`."""
        with self.named(), self._stored() as stream:
            size = size_of(stream)
            if not size:
                raise Refused("the file is empty")
            check_size(size, MAX_BYTES, "a file")
            start = first_bytes(stream)
            unpack = next((u for magic, u in _UNPACKERS.items() if start.startswith(magic)), None)
            if unpack is None:
                yield stream
                return
            check_size(size, MAX_UNPACKED_BYTES, _UNPACKED)
            with unpack(stream) as unpacked:
                _check_unpacked(unpacked, stream)
                unpacked.seek(0)
                yield BytesIO(unpacked.read())

    def checksum(self) -> str:
        """The SHA-256 of the file as it is stored."""
        with self.named(), self._stored() as stream:
            check_size(size_of(stream), MAX_BYTES, "a file")
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]

    def _stored(self) -> IO[bytes]:
        if self.uploads is not None:
            return BytesIO(self.uploads[self.name])
        if not self.path.is_file() and self.path.exists():
            raise Refused("a folder or device, not a file")
        return self.path.open("rb")


def _check_unpacked(unpacked: IO[bytes], packed: IO[bytes]) -> None:
    """Seeking discards what it unpacks, so a refusal costs no memory."""
    for goal in count(_STRIDE, _STRIDE):
        size = unpacked.seek(goal)
        check_size(size, MAX_UNPACKED_BYTES, _UNPACKED)
        if size < goal:
            return
        if size > MAX_EXPANSION * packed.tell():
            raise Refused(
                f"too large: it unpacks to over {MAX_EXPANSION} times its size, "
                f"and the limit for such a file is {_STRIDE // 2**20} MiB"
            )


def first_bytes(stream: IO[bytes], length: int = 16) -> bytes:
    stream.seek(0)
    start = stream.read(length)
    stream.seek(0)
    return start


def size_of(stream: IO[bytes]) -> int:
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    return size
