"""The higher Lyman lines of a forest's gas, each moved onto the pixels of its Lyα."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lyaviz._utils import checks
from lyaviz._utils.checks import Array
from lyaviz.physics import lyman

FIELDS = ("flux", "noise", "resolution_kms", "continuum_error")


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """Read-only float32, shaped (sightlines, lines, pixels), where the first line is Lyβ.

    Each pixel holds the same gas as that pixel of Lyα, under whatever else absorbs at the line's
    wavelength. A pixel that is masked, or was not observed, has flux 0 and infinite noise.
    """

    flux: Array
    """Divided by the continuum."""
    noise: Any
    """The flux's 1σ error. This and the rest take anything that broadcasts to the flux's shape."""
    resolution_kms: Any
    """Gaussian σ of the line spread."""
    continuum_error: Any = 0.1
    """1σ in ln(continuum)."""

    def __post_init__(self) -> None:
        flux = checks.array("the series' flux", self.flux)
        if flux.ndim != 3 or not 0 < flux.shape[1] < lyman.MOST:
            raise ValueError(
                f"the series' flux must be shaped (sightlines, lines, pixels), with 1 to "
                f"{lyman.MOST - 1} lines, not {flux.shape}"
            )
        for name in FIELDS[1:]:
            values = checks.array(f"the series' {name}", getattr(self, name))
            if not (values >= 0).all() or (name != "noise" and np.isinf(values).any()):
                raise ValueError(f"the series' {name} must be a number of at least 0")
            object.__setattr__(self, name, np.broadcast_to(values, flux.shape))
        flux[np.isinf(self.noise)] = 0
        if not np.isfinite(flux).all():
            raise ValueError("the series' flux must be finite wherever its noise is")
        object.__setattr__(self, "flux", checks.frozen(flux))

    @property
    def lines(self) -> int:
        return self.flux.shape[1]

    @property
    def arrays(self) -> tuple[Array, ...]:
        return tuple(getattr(self, name) for name in FIELDS)

    def up_to(self, lyman_lines: int) -> "Series | None":
        """Its part of the first `lyman_lines` lines, of which Lyα is one."""
        if lyman_lines > self.lines:
            return self
        return self[:, : lyman_lines - 1] if lyman_lines > 1 else None

    def __getitem__(self, key: Any) -> "Series":
        return Series(*(values[key] for values in self.arrays))

    def __repr__(self) -> str:
        return f"<Series {', '.join(lyman.NAMES[1 : self.lines + 1])}>"


def stacked(each: Sequence[Array | None], pixels: int) -> Series | None:
    """Sightlines as a batch. Each gives the arrays of its lines, if it has any, however long."""
    lines = max((len(arrays[0]) for arrays in each if arrays is not None), default=0)
    if not lines:
        return None
    batch = np.zeros((len(FIELDS), len(each), lines, pixels), np.float32)
    batch[FIELDS.index("noise")] = np.inf
    for row, arrays in enumerate(each):
        if arrays is not None:
            own_lines, own_pixels = arrays[0].shape
            batch[:, row, :own_lines, :own_pixels] = arrays
    return Series(*batch)


def checked_lines(lyman_lines: Any) -> int:
    """How many Lyman lines to use, Lyα included."""
    if checks.whole("lyman_lines", lyman_lines) > lyman.MOST:
        raise ValueError(f"lyman_lines must be from 1 to {lyman.MOST}, not {lyman_lines}")
    return int(lyman_lines)
