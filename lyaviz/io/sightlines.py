"""True τ from simulations, in five formats, and lyaviz's own .npz."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np

from lyaviz import checks, mocks, physics
from lyaviz.files import PathLike, atomic
from lyaviz.io import fitsfile
from lyaviz.io.source import (
    FITS_MAGIC,
    MAX_BYTES,
    Source,
    Uploads,
    check_size,
    first_bytes,
    size_of,
)
from lyaviz.records import Sightlines

FORMAT_VERSION = 1
FAULTY_TAU = 5e8

Fields = dict[str, Any]
"""Arguments of `Sightlines`, as far as the file gives them."""


def _deep_forest(stream: IO[bytes], source: Source) -> Fields:
    """Fortran records: sightlines, pixels, z, box in km/s, box in kpc/h, then τ per sightline."""
    order = "<" if first_bytes(stream)[0] else ">"
    data = np.frombuffer(stream.read(), np.uint8)
    # Each record lies between two copies of its length in bytes.
    header = data[:60].view(f"{order}i4").reshape(5, 3)[:, 1].copy()
    count, pixels = header[:2].tolist()
    z, box_kms, box_kpc_h = header[2:].view(f"{order}f4").tolist()
    if min(count, pixels) < 1 or len(data) != 60 + 4 * count * (pixels + 2):
        raise ValueError(f"truncated or damaged: it should hold {count:,} × {pixels:,} values")
    tau = data[60:].view(f"{order}f4").reshape(count, pixels + 2)[:, 1:-1]
    if (faulty := tau > FAULTY_TAU).any():
        tau = np.where(faulty, tau.max(initial=0, where=~faulty), tau)
    side = round(count**0.5)
    return {
        "tau": tau,
        "pixel_kms": box_kms / pixels,
        "z": z,
        "grid": (side, side) if side * side == count else None,
        "box_mpc_h": box_kpc_h / 1000,
    }


def _nyx(stream: IO[bytes], source: Source) -> Fields:
    """HDU 1 has the box's parameters, and HDU 2 a row per skewer."""
    with fitsfile.opened(stream) as hdus:
        if not is_nyx(hdus):
            raise ValueError("no true τ: Nyx skewers have VSIDE in HDU 1 and TAU in HDU 2")
        box, tau = hdus[1].data[0], np.array(hdus[2].data["TAU"], np.float32)
        pixel_kms = box["VSIDE"] / tau.shape[-1]
        return {"tau": tau, "pixel_kms": pixel_kms, "z": box["z"], "box_mpc_h": box["Lbox"]}


def is_nyx(hdus: Any) -> bool:
    names = [fitsfile.column_names(hdu) for hdu in hdus[1:3]]
    return len(names) == 2 and "VSIDE" in names[0] and "TAU" in names[1]


def _fake_spectra(stream: IO[bytes], source: Source) -> Fields:
    """HDF5 with τ in tau/H/1/1215: https://github.com/sbird/fake_spectra."""
    import h5py

    with h5py.File(stream) as file:
        data = file.get("tau/H/1/1215")
        if not isinstance(data, h5py.Dataset) or "Header" not in file:
            raise ValueError("no true τ: fake_spectra files have Header and tau/H/1/1215")
        if data.external or data.is_virtual or data.file != file:
            raise ValueError("its τ is stored in other files, which lyaviz does not follow")
        check_size(data.nbytes, MAX_BYTES, "an array")
        header = file["Header"].attrs
        z, box = float(header["redshift"]), float(header["box"]) / 1000
        if header.get("Hz"):
            speed = header["Hz"] / header["hubble"] / (1 + z)
        else:
            speed = physics.kms_per_mpc_h(z, header["omegam"], header["omegal"])
        return _in_box(data.astype(np.float32)[...], z, box, speed)


def _sherwood(stream: IO[bytes], source: Source) -> Fields:
    """Raw float64 τ in tau…dat, described by the header of the matching los…dat."""
    ending = re.split(r"(?=_n\d+_z)", source.name)[-1]
    pair = [s for s in (source, *source.neighbours()) if s.name.endswith(ending)]
    hydrogen = [s for s in pair if re.match(r"tau(?!w|_?He|_?Si)", s.name)]
    depths = [source] if source.name.startswith("tau") else hydrogen
    if not depths:
        raise ValueError(f"Sherwood's τ is in a file tau…{ending}, which is not beside it")
    with depths[0].open() as values:
        tau = np.frombuffer(values.read(size_of(values) // 8 * 8), "<f8")
    headers = [s for s in pair if s.name.startswith("los")]
    if not headers:
        raise ValueError(f"Sherwood's header is in a file los…{ending}, which is not beside it")
    for header in headers:
        with header.open() as values:
            cosmology, shape = np.frombuffer(values.read(64), "(7,)<f8, (2,)<i4", count=1)[0]
        z, omega_m, omega_lambda, _, _, box_kpc_h, _ = cosmology
        pixels, count = shape.tolist()
        if tau.size == count * pixels:
            speed = physics.kms_per_mpc_h(z, omega_m, omega_lambda)
            return _in_box(tau.reshape(count, pixels), z, box_kpc_h / 1000, speed)
    raise ValueError(f"truncated or mismatched: {header.name} promises {count:,} × {pixels:,} τ")


def _in_box(tau: Any, z: float, box_mpc_h: float, kms_per_mpc_h: float) -> Fields:
    pixel_kms = box_mpc_h * kms_per_mpc_h / tau.shape[-1]
    return {"tau": tau, "pixel_kms": pixel_kms, "z": z, "box_mpc_h": box_mpc_h}


def _numpy(stream: IO[bytes], source: Source) -> Fields:
    """A bare array, or an archive with `tau` and any of `Sightlines`' other fields."""
    try:
        loaded = np.load(stream, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"tau": loaded}
        check_size(sum(item.file_size for item in loaded.zip.infolist()), MAX_BYTES, "an archive")
        names = {name.lower(): name for name in loaded.files}
        if "format_version" in names and loaded["format_version"] > FORMAT_VERSION:
            raise ValueError("it was written by a newer lyaviz: upgrade to read it")
        if "tau" not in names and len(names) != 1:
            raise ValueError(f"no array is named tau among {', '.join(loaded.files)}")
        keys = {"pixel_kms", "z", "box_mpc_h"} & set(names)
        fields = {key: loaded[names[key]].item() for key in keys}
        if "grid" in names:
            fields["grid"] = tuple(loaded[names["grid"]].tolist())
        return {"tau": loaded[names.get("tau", loaded.files[0])], **fields}
    except (zipfile.BadZipFile, MemoryError) as error:
        raise ValueError(f"truncated or damaged ({error})") from None


def _reader(stream: IO[bytes], name: str) -> Callable[[IO[bytes], Source], Fields] | None:
    start = first_bytes(stream)
    if start.startswith(FITS_MAGIC):
        return _nyx
    if start.startswith(b"\x89HDF"):
        return _fake_spectra
    if start.startswith((b"\x93NUMPY", b"PK")):
        return _numpy
    if start[:4] == start[8:12] and start[:4] in (b"\4\0\0\0", b"\0\0\0\4"):
        return _deep_forest
    return _sherwood if re.fullmatch(r"(tau|los).*_n\d+_z[\d.]+dat(\.gz)?", name) else None


def holds_sightlines(source: PathLike | Uploads) -> bool:
    """Whether a file is one for `read_sightlines`, rather than for `read_spectra`."""
    first = Source.all_of(source)[0]
    with first.open() as stream:
        reader = _reader(stream, first.name)
        if reader is _nyx:
            with fitsfile.opened(stream) as hdus:
                return is_nyx(hdus)
        return reader is not None and not first.name.endswith((".xlsx", ".ods", ".zip"))


def read_sightlines(
    source: PathLike | Uploads,
    *,
    pixels: int | None = None,
    mean_flux: float | str | None = None,
    pixel_kms: float | None = None,
    z: float | None = None,
) -> Sightlines:
    """Read true τ: Deep Forest's file, Nyx FITS, fake_spectra HDF5, Sherwood, .npy or .npz.

    `mean_flux` rescales τ to that mean flux, or with "observed" to the measured one at `z`.
    `pixels` then rebins each sightline. `pixel_kms` and `z` replace the file's values, and a
    bare array needs both.
    """
    first = Source.all_of(source)[0]
    with first.open() as stream:
        reader = _reader(stream, first.name)
        if reader is None:
            raise ValueError(
                "not a file of true τ (Deep Forest's, Nyx, fake_spectra, Sherwood, .npy or .npz)"
            )
        fields = reader(stream, first)
        if fields["tau"].ndim == 3:
            *grid, length = fields["tau"].shape
            fields |= {"tau": fields["tau"].reshape(-1, length), "grid": tuple(grid)}
        if pixel_kms is not None:
            fields |= {"pixel_kms": pixel_kms, "box_mpc_h": None}
        if z is not None:
            fields["z"] = z
        if missing := [name for name in ("pixel_kms", "z") if name not in fields]:
            raise ValueError(f"it does not say its {' or '.join(missing)}: give them yourself")
        lines = Sightlines(**fields)
    if isinstance(mean_flux, str):
        checks.one_of("mean_flux", mean_flux, ["observed"])
        mean_flux = float(physics.mean_flux(lines.z))
    if mean_flux is not None:
        lines = mocks.rescale(lines, mean_flux)
    return lines if pixels is None else mocks.rebin(lines, pixels)


def write_sightlines(lines: Sightlines, path: PathLike, overwrite: bool = False) -> None:
    """Save sightlines as .npz, with their grid and box."""
    if Path(path).suffix != ".npz":
        raise ValueError(f"sightlines are saved as .npz, and {Path(path).name} does not end so")
    fields = {name: value for name, value in vars(lines).items() if value is not None}
    with atomic(path, overwrite) as scratch:
        np.savez(scratch, format_version=FORMAT_VERSION, **fields)
