"""Weights and checkpoints on disk: safetensors, with a JSON header and a checksum.

The header is itself a tensor of bytes, so that a file reads the same from a path or an upload.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch

from lyaviz import files

FORMAT_VERSION = 1
MAX_BYTES = 20_000_000


def _checksum(tensors: Mapping[str, torch.Tensor]) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.digest()


def _bytes(data: bytes) -> torch.Tensor:
    return torch.tensor(np.frombuffer(data, np.uint8))


def write(
    path: files.PathLike,
    kind: str,
    tensors: Mapping[str, torch.Tensor],
    header: Mapping[str, Any],
    overwrite: bool,
) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION, "kind": kind, **header})
    content = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    content["header"] = _bytes(text.encode())
    content["checksum"] = _bytes(_checksum(content))
    # Other tools show the metadata, so the settings are repeated there.
    metadata = {"lyaviz": json.dumps({"format_version": FORMAT_VERSION, **header["settings"]})}
    with files.atomic(path, overwrite) as scratch:
        scratch.write_bytes(safetensors.torch.save(content, metadata))


def read(source: files.PathLike | bytes, kind: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """(tensors, header). The header gains "source": the file's name and checksum."""
    name = "the uploaded file" if isinstance(source, bytes) else Path(source).name
    try:
        if not isinstance(source, bytes):
            with Path(source).open("rb") as file:
                source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ValueError(f"cannot read {source!s}: {error.strerror}") from None
    if len(source) > MAX_BYTES:
        raise ValueError(f"{name} is past the {MAX_BYTES // 10**6} MB limit for {kind} files")
    try:
        tensors = safetensors.torch.load(source)
        checksum = tensors.pop("checksum").numpy().tobytes()
        if checksum != _checksum(tensors):
            raise ValueError("wrong checksum")
        header = json.loads(tensors.pop("header").numpy().tobytes())
        version, found = int(header["format_version"]), header["kind"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
        raise ValueError(f"{name} is damaged, or is not a lyaviz {kind} file") from None
    if version > FORMAT_VERSION:
        raise ValueError(f"{name} has format version {version}: upgrade lyaviz to read it")
    if found != kind:
        raise ValueError(f"{name} is a {found} file, not a {kind} file")
    return tensors, {**header, "source": f"{name} (checksum {checksum.hex()[:12]})"}
