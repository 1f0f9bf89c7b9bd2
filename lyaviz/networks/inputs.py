"""What `posterior` is told, and the features that it makes of that.

Every sightline gets a margin: its own other end if it is periodic, and masked pixels if it is not,
so an open end is just another gap.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import Tensor

from lyaviz._utils.checks import Array

MARGIN = 48
GROUP = 4  # pixels to each of the network's positions
MASKED = 1e4  # the noise that stands for infinity
VARYING = (
    *("z", "resolution_kms", "continuum_error"),
    *("resolution_error", "zero_error", "metal_odds"),
)
"""The inputs that are one value, or else shaped like the flux."""
_VIEW = 144


@dataclass(frozen=True)
class Inputs:
    """What the network is told. `Spectra` describes the fields."""

    flux: Array
    noise: Array
    sigma: float
    pixel_kms: float
    z: Any
    resolution_kms: Any
    continuum_error: Any
    periodic: bool
    resolution_error: Any = 0.0
    zero_error: Any = 0.0
    metal_odds: Any = 0.0
    series: tuple[Array, ...] | None = None
    """The `arrays` of a `Series`."""

    def with_margins(self, rows: slice = slice(None)) -> "Inputs":
        """The chosen sightlines, with `MARGIN` pixels before them and at least as many after.

        An open end's margin spans the network's whole view, so the masked padding that follows a
        short forest in a batch changes nothing.
        """
        pixels = self.flux.shape[1]
        after = (MARGIN if self.periodic else _VIEW) + -pixels % GROUP**2
        widths = MARGIN, after

        def extended(values: Array, outside: float) -> Array:
            padding = [(0, 0)] * (values.ndim - 1) + [widths]
            if self.periodic:
                return np.pad(values[rows], padding, "wrap")
            return np.pad(values[rows], padding, constant_values=outside)

        flux, noise = extended(self.flux, 0), extended(self.noise, np.inf)
        changes: dict[str, Any] = {}
        if varying := [name for name in VARYING if np.ndim(getattr(self, name))]:
            index = self._held_at_ends(rows, np.arange(-MARGIN, pixels + after))
            changes = {name: getattr(self, name)[rows].take(index) for name in varying}
        if self.series is not None:
            outside = 0, np.inf, 0, 0
            changes["series"] = tuple(map(extended, self.series, outside))
        return replace(self, flux=flux, noise=noise, **changes)

    def _held_at_ends(self, rows: slice, position: Array) -> Array:
        """Flat indices into the `rows`. An open sightline keeps its last good pixel's values."""
        count, pixels = self.flux[rows].shape
        starts = pixels * np.arange(count)[:, None]
        if self.periodic:
            return starts + position % pixels
        last = pixels - 1 - np.isfinite(self.noise[rows, ::-1]).argmax(axis=1, keepdims=True)
        return starts + position.clip(0, last)

    def settings(self, told: tuple[str, ...]) -> Array:
        """Those that are among `told`, near unit size, for each group of pixels."""
        count, length = self.flux.shape
        z, resolution, error, resolution_error, zero_error, metal_odds = (
            np.atleast_2d(getattr(self, name))[:, ::GROUP] for name in VARYING
        )
        columns: list[Any] = [np.log(self.sigma / 3.5), 0, 0, 0]
        if "continuum_error" in told:
            columns[1:] = [
                1.2 * np.log(self.pixel_kms / 50),
                z - 3.6,
                (resolution - 50) / 40,
                np.log(resolution / self.pixel_kms + 0.3),
                np.log(error / 0.04 + 0.1),
            ]
        elif "z" in told:
            columns[1:] = [
                2 * np.log(self.pixel_kms / 69),
                np.clip(1.3 * (z - 3.3), -1.7, 1.7),
                np.minimum((resolution - 60) / 35, 1.9),
            ]
        if "series" in told:
            columns += [
                6 * resolution_error - 0.5,
                0.7 * np.log(zero_error / 0.005 + 0.5),
                np.log(metal_odds + 0.3),
            ]
        settings = np.empty((count, length // GROUP, len(columns)), np.float32)
        for number, column in enumerate(columns):
            settings[..., number] = column
        return settings

    def higher_lines(self) -> tuple[Array, ...]:
        """The fields of `networks.series.Higher`."""
        assert self.series is not None
        flux, noise, resolution, error = self.series
        own = np.broadcast_to(self.resolution_kms, self.flux.shape)[:, None, ::GROUP]
        blur = self.pixel_kms / 3  # A pixel blurs by about this much itself.
        ratio = np.log((resolution[..., ::GROUP] + blur) / (own + blur)).clip(-1, 1)
        sigma = np.full(len(flux), self.sigma)
        return flux, np.minimum(noise, MASKED), ratio, error[..., ::GROUP].clip(max=0.5), sigma


def bridged(flux: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Fill each masked pixel from its two neighbours; its noise stays huge if either is masked."""
    masked = noise >= MASKED
    flux, noise = (v.where(~masked, (v.roll(1, 1) + v.roll(-1, 1)) / 2) for v in (flux, noise))
    return flux, noise


def features(flux: Tensor, noise: Tensor, masked: Tensor, error: Tensor | None) -> list[Tensor]:
    """Views of each pixel, near unit size. `error` is the continuum's, if that is told."""
    weight = (1 + (noise / 0.3).square()).rsqrt()
    level, present = (3 * (flux - 0.6) * weight).clamp(-6, 6), 2 * weight.masked_fill(masked, 0) - 1
    if error is None:
        floor = noise + 0.01
        odds = (flux.clamp(0, 2) + floor) / ((1 - flux).clamp(0, 2) + floor)
        return [level, odds.log(), present, 3 * (0.05 / (0.05 + noise)) - 1]
    floor = noise.clamp(max=4) + 0.003
    # How surely the pixel is not black, and not clear. These tell τ near each end of its range.
    lit, absorbed = flux / floor, (1 - flux) / (floor + 0.5 * error)
    sure = [0.6 * ratio.abs().log1p().copysign(ratio) - 0.8 for ratio in (lit, absorbed)]
    return [level, *sure, present, -0.6 * floor.log() - 1.2]
