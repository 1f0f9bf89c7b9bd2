"""True optical depth along periodic sightlines."""

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from lyaviz import physics
from lyaviz._utils import checks
from lyaviz._utils.checks import Array
from lyaviz.records.base import Record, checked_positions, field_name
from lyaviz.records.splits import SPLITS, labels


@dataclass(frozen=True, eq=False, repr=False)
class Sightlines(Record):
    """True, unsmoothed τ along periodic sightlines through a simulation."""

    tau: Array
    pixel_kms: float
    z: float
    grid: tuple[int, int] | None = None
    """(rows, columns), if the sightlines lie on a transverse grid in row order."""
    box_mpc_h: Any = None
    """Comoving length of a sightline. By default, from Deep Forest's cosmology."""
    fields: Mapping[str, Array] = field(default_factory=dict)
    """Other true quantities in the same pixels, by name, such as "density"."""
    positions: Any = None
    """Each sightline's (x, y) across the box, in h⁻¹ Mpc. By default a grid fills the box."""

    def __post_init__(self) -> None:
        if np.ma.is_masked(self.tau):
            raise ValueError("tau has masked pixels: the true τ must be known everywhere")
        tau = checks.batch("tau", self.tau)
        checks.require(np.isfinite(tau), "tau must be finite")
        checks.require(tau >= 0, "tau cannot be negative")
        pixel_kms = checks.number("pixel_kms", checks.in_unit(self.pixel_kms, "km/s"))
        z = checks.number("z", self.z, inclusive=True)
        if self.grid is not None and (len(self.grid) != 2 or math.prod(self.grid) != len(tau)):
            raise ValueError(f"a grid of {self.grid} does not hold {len(tau)} sightlines")
        box = self.box_mpc_h
        if box is None:
            box = pixel_kms * tau.shape[1] / physics.kms_per_mpc_h(z)
        self._set(tau=tau, pixel_kms=pixel_kms, z=z, box_mpc_h=checks.number("box_mpc_h", box))
        if self.positions is None and self.grid and min(self.grid) > 1:
            self._set(positions=np.indices(self.grid).reshape(2, -1).T / self.grid * self.box_mpc_h)
        self._set(positions=checked_positions(self.positions, len(tau)))
        self._set(fields={name: self._field(name, v) for name, v in self.fields.items()})

    def _field(self, name: str, given: Any) -> Array:
        values = checks.batch(field_name(name), given)
        if values.shape != self.shape:
            raise ValueError(f"{name} is shaped {values.shape}, but tau {self.shape}")
        checks.require(np.isfinite(values), f"{name} must be finite")
        return checks.frozen(values)

    @cached_property
    def fingerprint(self) -> str:
        """What weights remember of the sightlines that they were trained on."""
        return f"{len(self)} sightlines, CRC-32 {zlib.crc32(self.tau.data):08x}"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tau.shape

    def __getitem__(self, key: Any) -> "Sightlines":
        rows = self._rows(key)
        fields = {name: values[rows] for name, values in self.fields.items()}
        places = None if self.positions is None else self.positions[rows]
        return replace(self, tau=self.tau[rows], grid=None, fields=fields, positions=places)

    def split(self, part: str, buffer: bool = True) -> "Sightlines":
        """The "train", "validation" or "test" sightlines. The last two hold a fifth each.

        On a grid they are opposite corners, as in Deep Forest. Neighbours there cross the same
        gas, so unless `buffer` is false, a strip around each corner belongs to no split. Without
        a grid they are the first and the last fifth.
        """
        checks.one_of("split", part, SPLITS)
        if len(self) < 3:
            raise ValueError(f"a split needs at least 3 sightlines, not {len(self)}")
        shape = self.grid if self.grid and min(self.grid) > 1 else (len(self),)
        return self[labels(shape, buffer).ravel() == SPLITS.index(part)]

    def summary(self) -> dict[str, str]:
        return {
            "z": f"{self.z:g}",
            "pixel": f"{self.pixel_kms:.3g} km/s",
            "length": f"{self.box_mpc_h:.4g} h⁻¹ Mpc",
            "mean τ": f"{self.tau.mean():.4g}",
            "mean flux": f"{np.exp(-self.tau).mean():.3f}",
        }
