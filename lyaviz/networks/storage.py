"""Weights and checkpoints on disk: safetensors, with a JSON header and a checksum.

The header is itself a tensor of bytes, so that a file reads the same from a path or an upload.
Everything here is NumPy, so reading what a file was trained for loads no torch.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from lyaviz._utils import files
from lyaviz._utils.checks import Array, Refused

FORMAT_VERSION = 3
MAX_BYTES = 20_000_000


def _checksum(tensors: Mapping[str, Array]) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].tobytes())
    return digest.digest()


def _bytes(data: bytes) -> Array:
    return np.frombuffer(data, np.uint8)


def write(
    path: files.PathLike,
    kind: str,
    tensors: Mapping[str, Array],
    header: Mapping[str, Any],
    overwrite: bool,
) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, "kind": kind, **header})
    content = {name: np.array(value, order="C") for name, value in tensors.items()}
    content["header"] = _bytes(text.encode())
    content["checksum"] = _bytes(_checksum(content))
    # Other tools show the metadata, so the settings are repeated there.
    metadata = {"lyaviz": json.dumps({"format_version": FORMAT_VERSION, **header["settings"]})}
    with files.atomic(path, overwrite) as scratch:
        scratch.write_bytes(safetensors.numpy.save(content, metadata))


def read(
    source: files.PathLike | bytes, kind: str, name: str | None = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """(arrays, header). The header gains the file's "name", and "source": that and its checksum."""
    name = name or ("the uploaded file" if isinstance(source, bytes) else Path(source).name)
    try:
        if not isinstance(source, bytes):
            with Path(source).open("rb") as file:
                source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(f"cannot read {source!s}: {error.strerror}") from None
    if len(source) > MAX_BYTES:
        raise Refused(f"{name} is past the {MAX_BYTES // 10**6} MB limit for {kind} files")
    try:
        tensors = safetensors.numpy.load(source)
        checksum = tensors.pop("checksum").tobytes()
        if checksum != _checksum(tensors):
            raise ValueError("wrong checksum")
        header = json.loads(tensors.pop("header").tobytes())
        version, found = int(header["format_version"]), header["kind"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise Refused(f"{name} is damaged, or is not a lyaviz {kind} file") from None
    if version > FORMAT_VERSION:
        raise Refused(f"{name} has format version {version}: upgrade lyaviz to read it")
    if found != kind:
        raise Refused(f"{name} is a {found} file, not a {kind} file")
    return tensors, {**header, "name": name, "source": f"{name} (checksum {checksum.hex()[:12]})"}
