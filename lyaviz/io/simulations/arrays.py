"""NumPy's .npy and .npz, in which lyaviz also saves sightlines."""

import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from lyaviz._utils.checks import Refused
from lyaviz._utils.files import PathLike, atomic
from lyaviz.io.simulations.found import Found
from lyaviz.io.source import MAX_BYTES, Source, check_size
from lyaviz.records import Sightlines

FORMAT_VERSION = 2
_FIELD = "field_"  # begins the name of each array of `Sightlines.fields`


def read(stream: IO[bytes], source: Source) -> Found:
    """A bare array, or an archive with `tau` and any of `Sightlines`' other fields."""
    try:
        loaded = np.load(stream, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"tau": loaded}
        check_size(sum(item.file_size for item in loaded.zip.infolist()), MAX_BYTES, "an archive")
        names = {name.lower(): name for name in loaded.files}
        if "format_version" in names and loaded["format_version"] > FORMAT_VERSION:
            raise Refused("it was written by a newer lyaviz: upgrade to read it")
        if "tau" not in names and len(names) != 1:
            raise Refused(f"no array is named tau among {', '.join(loaded.files)}")
        keys = {"pixel_kms", "z", "box_mpc_h"} & set(names)
        fields = {key: loaded[names[key]].item() for key in keys}
        if "grid" in names:
            fields["grid"] = tuple(loaded[names["grid"]].tolist())
        if "format_version" in names and "positions" in names:
            fields["positions"] = loaded["positions"]
        tau = loaded[names.get("tau", loaded.files[0])]
        usual = {key: loaded[names[key]] for key in ("density", "temperature") if key in names}
        others = [name for name in loaded.files if name.startswith(_FIELD)]
        fields["fields"] = {
            key: values for key, values in usual.items() if values.shape == tau.shape
        }
        fields["fields"] |= {name.removeprefix(_FIELD): loaded[name] for name in others}
        return {"tau": tau, **fields}
    except (zipfile.BadZipFile, MemoryError) as error:
        raise Refused(f"truncated or damaged ({error})") from None


def write_sightlines(lines: Sightlines, path: PathLike, overwrite: bool = False) -> None:
    """Save sightlines as .npz, with their grid, box and fields."""
    if Path(path).suffix != ".npz":
        raise Refused(f"sightlines are saved as .npz, and {Path(path).name} does not end so")
    fields = {name: getattr(lines, name) for name in ("tau", "pixel_kms", "z", "box_mpc_h")}
    fields |= {"grid": lines.grid} if lines.grid else {}
    fields |= {} if lines.positions is None else {"positions": lines.positions}
    fields |= {_FIELD + name: values for name, values in lines.fields.items()}
    # np.savez, up to NumPy 2.1, leaves its archive open when the disk is full.
    with atomic(path, overwrite) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, values in {"format_version": FORMAT_VERSION, **fields}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)
