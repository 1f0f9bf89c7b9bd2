"""Move particles under their own gravity in a periodic box.

Positions are in cells of the particles' first lattice, and momenta are a² dx/dt in cells × H₀.
Kicks and drifts follow FastPM (Feng et al. 2016): they are weighted by the growth factor, so that
large scales grow exactly as linear theory says, however few the steps.
"""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from lyaviz._utils.checks import Array
from lyaviz.physics import cosmology

START = 0.04  # the scale factor of the Zel'dovich start
_FINER = 2  # force cells to each particle's, along an axis
_CHUNK = 2**17  # particles


class Particles(NamedTuple):
    """Each is shaped (3, cells, cells, cells), by the particle's place on the first lattice."""

    shift: Tensor
    """How far each has moved."""
    momentum: Tensor


def _wavenumbers(cells: int, device: torch.device) -> list[Tensor]:
    """Radians per cell along each axis, shaped to broadcast over a real transform."""
    whole, half = torch.fft.fftfreq(cells, device=device), torch.fft.rfftfreq(cells, device=device)
    return [2 * torch.pi * k for k in (whole[:, None, None], whole[:, None], half)]


def _length(axes: list[Tensor]) -> Tensor:
    return torch.hypot(torch.hypot(axes[0], axes[1]), axes[2])


def linear_density(size_mpc_h: float, cells: int, seed: int) -> Array:
    """A Gaussian field with today's linear power. NumPy draws it, so every device gets the same."""
    white = np.random.default_rng([seed, 5]).standard_normal((cells,) * 3, np.float32)
    cell = size_mpc_h / cells
    k = _length(_wavenumbers(cells, torch.device("cpu"))).numpy() / cell
    table = np.linspace(0, k.max(), 20_000)
    amplitude = np.interp(k, table, np.sqrt(cosmology.matter_power(table) / cell**3))
    return np.fft.irfftn(np.fft.rfftn(white) * amplitude.astype(np.float32), white.shape, (0, 1, 2))


def _momentum_factor(a: float) -> float:
    """A particle's momentum over its displacement today, in linear theory."""
    return float(a**2 * cosmology.expansion(a) * cosmology.growth(a) * cosmology.growth_rate(a))


def evolve(linear: Tensor, z: float, steps: int, progress: bool) -> Particles:
    """Particles that start from the `linear` density, at the redshift `z`."""
    axes, modes = _wavenumbers(len(linear), linear.device), torch.fft.rfftn(linear)
    modes /= _length(axes).square().clamp(min=1e-9)
    today = torch.stack([torch.fft.irfftn(1j * k * modes, linear.shape) for k in axes])
    shift, momentum = today * float(cosmology.growth(START)), today * _momentum_factor(START)

    gravity = _Gravity(len(linear), linear.device)
    times = np.linspace(START, 1 / (1 + z), steps + 1)
    pull = gravity.pull(shift) / float(cosmology.growth(START))
    for start, end in tqdm(list(pairwise(times)), "Gravity", disable=not progress, leave=False):
        before, middle, after = map(_momentum_factor, (start, (start + end) / 2, end))
        momentum += (middle - before) * pull
        shift += float(cosmology.growth(end) - cosmology.growth(start)) / middle * momentum
        pull = gravity.pull(shift) / float(cosmology.growth(end))
        momentum += (after - middle) * pull
    return Particles(shift, momentum)


def _places(shift: Tensor) -> Tensor:
    """Positions, shaped (3, particles), in cells whose centres lie at whole numbers."""
    along = torch.arange(shift.shape[1], device=shift.device, dtype=shift.dtype)
    return (shift + torch.stack(torch.meshgrid(along, along, along, indexing="ij"))).flatten(1)


def _corners(places: Tensor, cells: int) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """(some particles, the index of one of the eight cells around each, its share of each)."""
    for start in range(0, places.shape[1], _CHUNK):
        rows = slice(start, start + _CHUNK)
        below = places[:, rows].floor()
        above = places[:, rows] - below
        x, y, z = (
            [((index + step) % cells * stride, share if step else 1 - share) for step in (0, 1)]
            for index, share, stride in zip(below.long(), above, (cells**2, cells, 1), strict=True)
        )
        for (i, u), (j, v) in product(x, y):
            column, across = i + j, u * v
            yield from ((rows, column + k, across * w) for k, w in z)


class _Gravity:
    def __init__(self, cells: int, device: torch.device) -> None:
        self.cells = _FINER * cells
        squares = _length([2 * torch.sin(k / 2) for k in _wavenumbers(self.cells, device)]).square()
        # Mass per cell to δ, and δ to a potential whose central differences are in coarse cells.
        self._green = (_FINER**3 / (2 * _FINER) / squares).nan_to_num(posinf=0)

    def pull(self, shift: Tensor) -> Tensor:
        """The displacement whose divergence is −δ, at each particle.

        Mass goes to the mesh, and force comes back, with the same shares: momentum is conserved.
        """
        # A particle at rest lies midway between force cells, which leaves the mesh uniform.
        places = (_places(shift) * _FINER + 0.5) % self.cells
        mass = torch.zeros(self.cells**3, device=shift.device)
        for _, index, share in _corners(places, self.cells):
            mass.index_add_(0, index, share)
        shape = (self.cells,) * 3
        potential = torch.fft.irfftn(torch.fft.rfftn(mass.view(shape)).mul_(self._green), shape)
        wrapped = functional.pad(potential[None, None], (1, 2) * 3, mode="circular")
        where = (places.flip(0).T * (2 / self.cells) - 1)[None, None, None]
        forces = []
        for axis in range(3):
            ahead, behind = ([slice(1, -1)] * 3 for _ in range(2))
            ahead[axis], behind[axis] = slice(2, None), slice(None, -2)
            field = wrapped[:, :, *ahead] - wrapped[:, :, *behind]
            forces.append(functional.grid_sample(field, where, align_corners=True))
        return torch.stack(forces).view(shift.shape)


def on_mesh(particles: Particles) -> tuple[Tensor, Tensor]:
    """(density over its mean, mass-weighted momentum), in the lattice's cells.

    Seven more particles are interpolated between each one and its neighbours, to keep voids smooth.
    """
    cells, state = particles.shift.shape[1], torch.cat(particles)
    totals = torch.zeros(4, cells**3, device=state.device)
    for offsets in product((0, 1), repeat=3):
        between = state
        for axis in np.flatnonzero(offsets):
            between = (between + between.roll(-1, int(axis) + 1)) / 2
        places = _places(between[:3]) + state.new_tensor(offsets)[:, None] / 2
        carried = between[3:].flatten(1)
        for rows, index, share in _corners(places, cells):
            totals[0].index_add_(0, index, share)
            for total, values in zip(totals[1:], carried, strict=True):
                total.index_add_(0, index, share * values[rows])
    totals = totals.view(4, cells, cells, cells) / 8
    return totals[0], totals[1:]
