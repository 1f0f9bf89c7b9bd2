"""True optical depth along periodic sightlines."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lyaviz import checks, physics
from lyaviz.checks import Array
from lyaviz.records.base import Record

SPLITS = ("train", "validation", "test")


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

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tau.shape

    def __getitem__(self, key: Any) -> "Sightlines":
        return replace(self, tau=self.tau[self._rows(key)], grid=None)

    def split(self, part: str) -> "Sightlines":
        """The "train", "validation" or "test" sightlines, about 60/20/20.

        On a grid, validation and test are opposite corners, as in Deep Forest, which keeps
        them far apart. Otherwise they are the first and the last fifth.
        """
        checks.one_of("split", part, SPLITS)
        shape = self.grid if self.grid and min(self.grid) > 1 else (len(self),)
        if len(self) < 3:
            raise ValueError(f"a split needs at least 3 sightlines, not {len(self)}")
        corner = tuple(slice(max(1, round(n * 0.2 ** (1 / len(shape))))) for n in shape)
        labels = np.zeros(shape, int)
        labels[corner] = SPLITS.index("validation")
        np.flip(labels)[corner] = SPLITS.index("test")
        return self[labels.ravel() == SPLITS.index(part)]

    def summary(self) -> dict[str, str]:
        return {
            "z": f"{self.z:g}",
            "pixel": f"{self.pixel_kms:.3g} km/s",
            "length": f"{self.box_mpc_h:.4g} h⁻¹ Mpc",
            "mean τ": f"{self.tau.mean():.4g}",
            "mean flux": f"{np.exp(-self.tau).mean():.3f}",
        }
