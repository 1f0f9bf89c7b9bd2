"""True τ from simulations, recognised by their content."""

import re
from collections.abc import Callable
from typing import IO

from lyaviz._utils.checks import Refused
from lyaviz._utils.files import PathLike
from lyaviz.io import fitsfile
from lyaviz.io.simulations import arrays, deep_forest, fake_spectra, nyx, sherwood
from lyaviz.io.simulations.found import Found
from lyaviz.io.source import (
    FITS_MAGIC,
    Source,
    Uploads,
    first_bytes,
)
from lyaviz.records import Sightlines
from lyaviz.records.scaling import rebin, rescale


def _reader(stream: IO[bytes], name: str) -> Callable[[IO[bytes], Source], Found] | None:
    start = first_bytes(stream)
    if start.startswith(FITS_MAGIC):
        return nyx.read
    if start.startswith(b"\x89HDF"):
        return fake_spectra.read
    if start.startswith((b"\x93NUMPY", b"PK")):
        return arrays.read
    if start[:4] == start[8:12] and start[:4] in (b"\4\0\0\0", b"\0\0\0\4"):
        return deep_forest.read
    return sherwood.read if re.fullmatch(r"(tau|los).*_n\d+_z[\d.]+dat(\.gz)?", name) else None


def holds_sightlines(source: PathLike | Uploads | Source) -> bool:
    """Whether a file is one for `read_sightlines`, rather than for `read_spectra`."""
    first = Source.all_of(source)[0]
    with first.open() as stream:
        reader = _reader(stream, first.name)
        if reader is nyx.read:
            with fitsfile.opened(stream) as hdus:
                return nyx.recognises(hdus)
        return reader is not None and not first.name.endswith((".xlsx", ".ods", ".zip"))


def read_sightlines(
    source: PathLike | Uploads | Source,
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
            raise Refused(
                "not a file of true τ (Deep Forest's, Nyx, fake_spectra, Sherwood, .npy or .npz)"
            )
        fields = reader(stream, first)
        if fields["tau"].ndim == 3:
            *grid, length = fields["tau"].shape
            fields |= {"tau": fields["tau"].reshape(-1, length), "grid": tuple(grid)}
            others = fields.get("fields", {})
            fields["fields"] = {name: a.reshape(-1, length) for name, a in others.items()}
        if pixel_kms is not None:
            fields |= {"pixel_kms": pixel_kms, "box_mpc_h": None}
        if z is not None:
            fields["z"] = z
        if missing := [name for name in ("pixel_kms", "z") if name not in fields]:
            raise Refused(f"it does not say its {' or '.join(missing)}", *missing)
        lines = Sightlines(**fields)
    if mean_flux is not None:
        lines = rescale(lines, mean_flux)
    return lines if pixels is None else rebin(lines, pixels)
