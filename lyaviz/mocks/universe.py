"""A box of gas that gravity has shaped, and sightlines through it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from lyaviz import physics
from lyaviz._utils import checks, grid
from lyaviz._utils.checks import Array, Refused
from lyaviz.mocks import gas
from lyaviz.physics import redshift_space
from lyaviz.records import Sightlines
from lyaviz.records.base import Record

MAX_CELLS = 256
_STEPS = 10
_PRESSURE_MPC_H = 0.07  # the Gaussian σ by which gas is smoother than dark matter
_FAIR_SIDE = 24  # A grid of sightlines this wide sets the mean flux.
_MOST_VALUES = 2**27


@dataclass(frozen=True, eq=False, repr=False)
class Universe(Record):
    """Cell [i, j, k] is centred at (i, j, k) × `size_mpc_h` / cells. Sightlines run along k."""

    density: Array
    """Of the gas, over its mean, in real space."""
    velocity: Array
    """Peculiar velocity in km/s, weighted by mass, shaped (3, cells, cells, cells)."""
    size_mpc_h: float
    z: float

    @property
    def shape(self) -> tuple[int, ...]:
        return self.density.shape

    def summary(self) -> dict[str, str]:
        cells = f"{len(self)}³ cells in {self.size_mpc_h:g} h⁻¹ Mpc"
        return {"size": cells, "z": f"{self.z:g}", "rms δ": f"{self.density.std():.3g}"}

    def _facts(self) -> dict[str, str]:
        return self.summary()

    def positions(self, count: int) -> Array:
        """Where `sightlines(count)` lie, in h⁻¹ Mpc: a grid for a square, or else at random."""
        side = math.isqrt(checks.whole("the number of sightlines", count))
        if side**2 == count:
            return np.indices((side, side)).reshape(2, -1).T * (self.size_mpc_h / side)
        return np.random.default_rng(0).uniform(0, self.size_mpc_h, (count, 2))

    def sightlines(
        self,
        where: Any,
        temperature: float = 12_000,
        gamma: float = 1.35,
        mean_flux: float | None = None,
    ) -> Sightlines:
        """τ at a number of `positions`, or at your own (x, y) pairs in h⁻¹ Mpc.

        The gas has T = `temperature` × density^(`gamma` − 1). τ is scaled so that the whole box has
        `mean_flux`, by default the measured one. `.fields` holds the density, the temperature and
        the velocity along the line, in redshift space, and so in the same pixels as τ.
        """
        cells = cells_along(self.size_mpc_h, self.z)
        count = len(where) if np.ndim(where) else checks.whole("the number of sightlines", where)
        if count * cells > _MOST_VALUES:
            raise Refused(f"this box gives at most {_MOST_VALUES // cells:,} sightlines at a time")
        places = (
            checks.batch("positions", where, float) if np.ndim(where) else self.positions(count)
        )
        if places.shape[1] != 2 or not np.isfinite(places).all():
            raise ValueError("positions must be finite (x, y) pairs, in h⁻¹ Mpc")
        try:
            wanted = physics.mean_flux(self.z) if mean_flux is None else mean_flux
        except Refused as refusal:
            raise Refused(f"{refusal}: pass mean_flux") from None
        thermal = checks.number("temperature", temperature), checks.number("gamma", gamma) - 1

        def along(places: Array) -> Sightlines:
            return through(self._skewers(places), self.size_mpc_h, self.z, *thermal)

        lines = along(places)
        scale = physics.flux_scale(along(self.positions(_FAIR_SIDE**2)).tau, wanted)
        side = math.isqrt(len(places))
        on_grid = (side, side) if side**2 == len(places) and not np.ndim(where) else None
        return replace(
            lines,
            tau=lines.tau * np.float32(scale),
            grid=on_grid,
            positions=places % self.size_mpc_h,
        )

    def _skewers(self, places: Array) -> Array:
        """ln density and the velocity in each line's cells, which are linear across it."""
        position = places * (len(self) / self.size_mpc_h)
        below, share = np.floor(position).astype(int), position % 1
        columns = np.zeros((2, len(places), len(self)))
        for step in np.ndindex(2, 2):
            i, j = ((below + step) % len(self)).T
            weight = np.where(step, share, 1 - share).prod(axis=1, keepdims=True)
            columns += weight * [self.density[i, j], self.velocity[2, i, j]]
        columns[0] = np.log(np.maximum(columns[0], 0.01))
        return columns


def cells_along(size_mpc_h: float, z: float) -> int:
    """The cells of a sightline, which fill a whole number of BOSS pixels."""
    pixels = size_mpc_h * physics.kms_per_mpc_h(z) / gas.MEDIUM.pixel_kms
    return gas.CELLS_PER_PIXEL * max(round(pixels), 1)


def through(columns: Array, size_mpc_h: float, z: float, t0: float, slope: float) -> Sightlines:
    """τ up to a factor, and the fields, from (ln density, velocity) in a mesh's columns."""
    from scipy.interpolate import CubicSpline  # It is slow to import.

    count, cells = columns.shape[1], cells_along(size_mpc_h, z)
    fine = 2 * cells  # or the cells of a cold, expanding void would show as ripples
    fine_kms = size_mpc_h * physics.kms_per_mpc_h(z) / fine
    values = np.empty((4, count, cells), np.float32)
    for rows in grid.chunks(count, cells):
        closed = np.pad(columns[:, rows], ((0, 0), (0, 0), (0, 1)), "wrap")
        spline = CubicSpline(np.linspace(0, 1, closed.shape[-1]), closed, -1, "periodic")
        logs, speed = spline((np.arange(fine) + 0.5) / fine).astype(np.float32)
        heat, tau = gas.absorption(logs, speed, t0, slope, 1, fine_kms)
        carried = {"temperature": heat, "velocity": speed}
        seen = redshift_space.moved(np.exp(logs), speed, fine_kms, carried)
        values[:, rows] = grid.rebin(np.array([tau, *seen.values()]), cells)
    fields = dict(zip(seen, values[1:], strict=True))
    return Sightlines(values[0], 2 * fine_kms, z, None, size_mpc_h, fields)


def universe(
    size_mpc_h: float = 100,
    cells: int = 128,
    z: float = 2.5,
    seed: int = 0,
    *,
    device: str = "auto",
    progress: bool = True,
) -> Universe:
    """Simulate `cells`³ particles in a periodic box of that comoving side, up to redshift `z`.

    A GPU is used if torch finds one, unless `device` is "cpu".
    """
    size = checks.number("size_mpc_h", size_mpc_h, 1, inclusive=True)
    if checks.whole("cells", cells, 8) > MAX_CELLS:
        raise Refused(
            f"cells may be {MAX_CELLS} at most, which takes about 6 GB of memory, not {cells}"
        )
    if checks.number("z", z, inclusive=True) > 10:
        raise Refused(f"the box can be simulated to a redshift from 0 to 10, not {z:g}")
    mesh = simulated(size, cells, z, checks.whole("seed", seed, 0), _STEPS, device, progress)
    blur = _PRESSURE_MPC_H * cells / size
    density, momentum = (gaussian_filter(m, blur, mode="wrap", axes=(-3, -2, -1)) for m in mesh)
    velocity = momentum / np.maximum(density, 1e-6)
    return Universe(checks.frozen(density), checks.frozen(velocity), size, float(z))


def simulated(
    size: float, cells: int, z: float, seed: int, steps: int, device: str, progress: bool
) -> tuple[Array, Array]:
    """The matter's density over its mean, and that times its velocity in km/s."""
    import torch

    from lyaviz._utils.devices import choose_device
    from lyaviz.mocks import particle_mesh

    linear = particle_mesh.linear_density(size, cells, seed)
    start = torch.as_tensor(linear, dtype=torch.float32, device=choose_device(device))
    density, momentum = particle_mesh.on_mesh(particle_mesh.evolve(start, z, steps, progress))
    return density.cpu().numpy(), momentum.cpu().numpy() * np.float32(100 * (1 + z) * size / cells)
