"""Put a spectrum on pixels of equal velocity width.

Positions are velocities, c ln(λ / Lyα). Data already on such a grid keep their pixels, with
deleted ones restored as masked. Other data are averaged into wider pixels.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, percentile_filter

from lyaviz import physics
from lyaviz._utils.checks import Array, Refused

FINEST_KMS = 10.0
SURVEY_KMS = 35.0, 60.0  # Pixels between these, as DESI's are, are averaged into BOSS pixels.
_NOISY = 3.0  # A pixel counts for less once its noise is this many times the typical one.


class Pixels(NamedTuple):
    velocity: Array
    flux: Array
    """Zero where masked."""
    noise: Array
    """Infinite where masked."""
    resolution: Array
    continuum: Array


class _Line(NamedTuple):
    """Evenly spaced values, start + step × numbers, of which some may have been deleted."""

    start: float
    step: float
    numbers: Array


def _line(values: Array) -> _Line | None:
    """Rounded or float32 wavelengths jitter, so number the pixels first, and then test a line."""
    steps = np.diff(values)
    typical = np.partition(steps, len(steps) // 4)[len(steps) // 4]
    if steps.min() <= 0.5 * typical or typical <= 0:
        return None
    # Where pixels were deleted, runs of neighbours remain. A coarser arm has none, and nor have
    # two orders that are interleaved.
    single = steps < 1.5 * typical
    if not single.all() and maximum_filter1d(single[1:] & single[:-1], 31).mean() < 0.9:
        return None
    index = np.append(0, np.cumsum(np.rint(steps / steps[single].mean())))
    centred = index - index.mean()
    step = float(centred @ values / (centred @ centred))
    start = float(values.mean() - step * index.mean())
    straight = np.abs(values - start - step * index).max() < 0.12 * step
    return _Line(start, step, index.astype(int)) if straight else None


class Sampling:
    """How the pixels at some increasing velocities are laid out."""

    def __init__(self, position: Array) -> None:
        self.position, self.uniform = position, _line(position)
        if self.uniform:
            self.width = np.full(len(position), self.uniform.step)
        elif linear := _line(angstrom := physics.wavelength(position)):
            self.width = physics.LIGHT_KMS * linear.step / angstrom
        else:
            steps = np.diff(position)
            if not (apart := steps > 1e-6).any():
                raise Refused("all of its wavelengths are the same")
            # The longer steps are the pixels' width where orders overlap; the longest are gaps.
            local = percentile_filter(steps[apart], 75, 15, mode="mirror")
            self.width = np.interp(position, position[1:][apart], local)

    @property
    def spacing_kms(self) -> float:
        """The mean step between pixels, gaps apart. It is under their width where they overlap."""
        steps = np.diff(self.position)
        return float(steps[steps < 1.5 * self.width[1:]].mean())

    def natural_kms(self, shared_kms: float = 0.0) -> float:
        """The pixel to use: near the data's own, and never a finer one.

        Data whose noise is shared over `shared_kms` have that for their own.
        """
        widest = float(f"{self.width.max():.4g}")
        if max(widest, shared_kms) < SURVEY_KMS[0]:
            # Whole pixels are merged, which keeps their noise independent.
            return widest * max(math.ceil(FINEST_KMS / widest - 1e-3), round(shared_kms / widest))
        if shared_kms:
            survey_pixels = min(max(int(shared_kms / physics.BOSS_PIXEL_KMS), 1), 3)
            return max(widest, survey_pixels * physics.BOSS_PIXEL_KMS)
        keep = self.uniform is not None and widest >= SURVEY_KMS[1]
        return widest if keep else max(widest, physics.BOSS_PIXEL_KMS)

    def onto(self, pixel_kms: float, pixels: Pixels) -> Pixels:
        if self.uniform and abs(self.uniform.step / pixel_kms - 1) < 1e-3:
            return self._restored(*self.uniform, pixels)
        return _averaged(pixel_kms, *_split(pixel_kms, _blurred(pixels, self.width), self.width))

    def onto_runs(self, starts: Array, count: int, pixel_kms: float, pixels: Pixels) -> Pixels:
        """A row of `count` pixels from each of `starts`, masked where there are no data."""
        margin = int(np.ceil(self.width.max() / pixel_kms))
        ends = starts[:, None] + pixel_kms * np.array([-margin, count - 1 + margin])
        each = [np.arange(*bounds) for bounds in np.searchsorted(self.position, ends)]
        rows, run = np.concatenate(each), np.repeat(np.arange(len(starts)), [*map(len, each)])
        # The runs are laid end to end, well apart, and so are averaged in one pass.
        firsts = (count + 4 * margin) * np.arange(len(starts))
        wanted = firsts[:, None] + np.arange(count)
        velocity = starts[:, None] + pixel_kms * np.arange(count)
        flux, noise = np.zeros(wanted.shape), np.full(wanted.shape, np.inf)
        if not len(rows):
            return Pixels(velocity, flux, noise, flux, flux + 1)
        moved, width = Pixels(*(values[rows] for values in pixels)), self.width[rows]
        moved = moved._replace(velocity=moved.velocity + (pixel_kms * firsts - starts)[run])
        found = _averaged(pixel_kms, *_split(pixel_kms, _blurred(moved, width), width))
        index = wanted - round(found.velocity[0] / pixel_kms)
        covered = (index >= 0) & (index < len(found.velocity))
        chosen = Pixels(velocity, *(values.take(index, mode="clip") for values in found[1:]))
        flux[covered], noise[covered] = chosen.flux[covered], chosen.noise[covered]
        return chosen._replace(flux=flux, noise=noise)

    def _restored(self, start: float, step: float, index: Array, pixels: Pixels) -> Pixels:
        grid = start + step * np.arange(index[-1] + 1)
        if len(grid) == len(index):
            return pixels._replace(velocity=grid)
        flux, noise = np.zeros(len(grid)), np.full(len(grid), np.inf)
        flux[index], noise[index] = pixels.flux, pixels.noise
        return Pixels(grid, flux, noise, *(np.interp(grid, self.position, a) for a in pixels[3:]))


def _blurred(pixels: Pixels, width: Array) -> Pixels:
    """The old pixel, and sharing it out, each blur by a top hat of its width."""
    return pixels._replace(resolution=np.hypot(pixels.resolution, width / 6**0.5))


def _split(pixel_kms: float, pixels: Pixels, width: Array) -> tuple[Pixels, Array]:
    """Cut pixels that are wider than `pixel_kms` into parts, which share their information."""
    parts = int(np.ceil(width.max() / pixel_kms - 1e-3))
    if parts <= 1:
        return pixels, np.minimum(width, pixel_kms)
    offset = (np.arange(parts) + 0.5) / parts - 0.5
    velocity = (pixels.velocity[:, None] + width[:, None] * offset).ravel()
    order = np.argsort(velocity, kind="stable")
    flux, noise, *others, width = (np.repeat(a, parts)[order] for a in (*pixels[1:], width / parts))
    return Pixels(velocity[order], flux, noise * parts**0.5, *others), np.minimum(width, pixel_kms)


def _averaged(pixel_kms: float, pixels: Pixels, width: Array) -> Pixels:
    """Share each pixel between the two that it overlaps.

    Weights ignore ordinary differences in noise: errors are smaller in troughs, so weighting
    by them would darken the flux. A shared pixel correlates its two neighbours. The noise
    returned is that of independent pixels with the same information, which is what a method
    needs, and up to a fifth above the scatter of one pixel.
    """
    position = pixels.velocity
    left = (position - width / 2) / pixel_kms + 0.5
    first = int(np.floor(left[0] - 1))
    cell = np.floor(left).astype(int) - first
    share = np.minimum((cell + first + 1 - left) * pixel_kms / width, 1)
    size = cell.max() + 2

    def total(values: Array) -> Array:
        return np.bincount(cell, values * share, size) + np.bincount(
            cell + 1, values * (1 - share), size
        )

    good = np.isfinite(pixels.noise)
    noise = np.where(good, pixels.noise, 0)
    ceiling = _NOISY * np.median(noise[good]) if good.any() else 0
    weight = good * width
    weight[noise > ceiling] *= (ceiling / noise[noise > ceiling]) ** 2
    weights = total(weight)
    covered = (total(good * width) > 0.4 * pixel_kms) & (weights > 0)
    weights[~covered] = 1
    flux = np.where(covered, total(weight * pixels.flux) / weights, 0)
    noise = np.where(covered, np.sqrt(total((weight * noise) ** 2)) / weights, np.inf)
    grid = (first + np.arange(size)) * pixel_kms
    resolution = np.interp(grid, position, pixels.resolution)
    continuum = np.interp(grid, position, pixels.continuum)
    inside = np.abs(grid - np.clip(grid, *position[[0, -1]])) < 0.4 * pixel_kms
    return Pixels(*(a[inside] for a in (grid, flux, noise, resolution, continuum)))
