"""The filter and the files of dachshund (Stark et al. 2015), for those who use that program."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz._utils.files import PathLike, atomic
from lyaviz.io.source import Source
from lyaviz.maps.layout import check_cells
from lyaviz.maps.mesh import Mesh, Wiener

_STEPS, _REACH = (0.25, 0.5), 5  # of the mesh, in correlation lengths
_IGNORED = 8  # Pixels this many lengths outside the box no longer change it.


def wiener(
    xyz: ArrayLike,
    delta: ArrayLike,
    noise: ArrayLike,
    size: ArrayLike,
    shape: Any,
    variance: float = 0.05,
    l_perp: float = 2.5,
    l_para: float = 2.0,
) -> Array:
    """The Wiener estimate of δ at the centres of `shape` cells, in a box from 0 to `size`.

    `xyz` has a row for each pixel, whose `delta` has the 1σ error `noise`. Infinite noise leaves a
    pixel out. The covariance is `variance` × exp(−r⊥²/2 `l_perp`² − r∥²/2 `l_para`²), with
    r∥ along z.
    """
    places, values, errors = _pixels(xyz, delta, noise)
    box = checks.array("size", size, float)
    if box.shape != (3,) or np.shape(shape) != (3,) or not (np.isfinite(box) & (box > 0)).all():
        raise ValueError("size and shape must each be three positive numbers")
    check_cells(cells := [checks.whole("shape", count) for count in shape])
    lengths = np.array([checks.number("l_perp", l_perp)] * 2 + [checks.number("l_para", l_para)])
    near = (np.abs(places - box / 2) < box / 2 + _IGNORED * lengths).all(axis=1) & (errors < np.inf)
    if not near.any():
        raise Refused("no pixel lies in or near the box, which runs from 0 to size on each axis")
    places = places[near]

    low, high = np.minimum(places.min(axis=0), 0), np.maximum(places.max(axis=0), box)
    # The cleaner the data, the more they magnify the mesh's errors, which go as its step cubed.
    clean = np.quantile(errors[near], 0.1) / checks.number("variance", variance) ** 0.5
    step = float(np.clip(0.55 * clean ** (1 / 3), *_STEPS))
    mesh = Mesh(low, high, step * lengths, _REACH * lengths)
    x, y, z = (np.exp(-((k * length) ** 2) / 2) for k, length in zip(mesh.k, lengths, strict=True))
    spectrum = variance * (2 * np.pi / step**2) ** 1.5 * x * y * z
    weights = Wiener(mesh, places, spectrum, errors[near] ** 2).solve(values[near])
    centres = [
        (np.arange(count) + 0.5) * side / count for side, count in zip(box, cells, strict=True)
    ]
    return mesh.on_axes(mesh.convolved(weights, spectrum / mesh.window**2), centres)


def _pixels(xyz: ArrayLike, delta: ArrayLike, noise: ArrayLike) -> tuple[Array, Array, Array]:
    places, values, errors = (
        checks.array(*named, float) for named in (("xyz", xyz), ("delta", delta), ("noise", noise))
    )
    if (
        values.ndim != 1
        or places.shape != (len(values), 3)
        or errors.shape not in ((), values.shape)
    ):
        raise ValueError("xyz must be shaped (pixels, 3), with a delta and a noise for each pixel")
    errors = np.broadcast_to(errors, values.shape)
    if not (errors > 0).all():
        raise Refused(f"noise must be above 0, and is not in pixel {np.argmin(errors > 0)}")
    if (bad := ~(np.isfinite(places).all(axis=1) & np.isfinite(values)) & (errors < np.inf)).any():
        raise Refused(f"xyz and delta must be finite, and are not in pixel {bad.argmax()}")
    return places, values, errors


def read_pixels(path: PathLike) -> tuple[Array, Array, Array]:
    """(xyz, delta, noise), from float64 rows of x, y, z, noise and δ."""
    rows = _doubles(path, 5, "rows of five float64: x, y, z, noise and δ").reshape(-1, 5)
    if not (rows[:, 3] >= 0).all() or not (np.abs(rows[:, :3]) < 1e6).all():
        raise Refused(f"{Path(path).name} is not in dachshund's pixel format, or is damaged")
    return rows[:, :3], rows[:, 4], rows[:, 3]


def write_pixels(
    path: PathLike, xyz: ArrayLike, delta: ArrayLike, noise: ArrayLike, overwrite: bool = False
) -> None:
    places, values, errors = _pixels(xyz, delta, noise)
    write_raw(path, np.column_stack([places, errors, values]), overwrite)


def read_raw(path: PathLike, shape: Any) -> Array:
    """A map in dachshund's format, which does not hold its `shape`."""
    values = _doubles(path, cells := int(np.prod(shape)), f"{cells:,} float64")
    if len(values) != cells:
        raise Refused(f"{Path(path).name} holds {len(values):,} values, not {cells:,}")
    return values.reshape(shape)


def write_raw(path: PathLike, values: ArrayLike, overwrite: bool = False) -> None:
    """A map in dachshund's format: float64 in C order, with no header."""
    with atomic(path, overwrite) as scratch:
        np.ascontiguousarray(values, "<f8").tofile(scratch)


def _doubles(path: PathLike, multiple: int, what: str) -> Array:
    with Source.all_of(path)[0].open() as stream:
        if not (data := stream.read()) or len(data) % (8 * multiple):
            raise Refused(f"truncated, or not {what}")
        return np.frombuffer(data, "<f8").copy()
