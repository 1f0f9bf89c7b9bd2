"""The gas from gravity that `posterior` learns from: long skewers through small, fine boxes.

A skewer runs at a slant, and closes on itself after several trips round the box. The waves that are
longer than the box are added along it. Each skewer draws its own thermal state and clumping, so a
batch samples a family of priors, as the lognormal mock does.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter, map_coordinates

from lyaviz import physics
from lyaviz._utils import grid
from lyaviz._utils.checks import Array
from lyaviz.mocks import gas
from lyaviz.mocks.fields import white_modes
from lyaviz.mocks.universe import simulated
from lyaviz.physics import cosmology, redshift_space
from lyaviz.records import Sightlines
from lyaviz.records.scaling import rescale

_CELLS_MPC_H = (0.08, 0.125, 0.1, 0.18)  # Boxes take these in turn.
_PRESSURE_MPC_H = (0.03, 0.11)  # the range of the Gaussian σ by which gas is smoothed
# The greatest ε in Δ (1 + Δ/8)^ε, by z. It stands for the collapse that the mesh misses, and gives
# about as many Lyman-limit systems as the lognormal mock was fitted to.
_CLUMPING = {2.0: 0.5, 3.0: 0.85, 4.5: 1.4}
_LENGTH_KMS = 35_000
_STEPS = 16
_GROWTH_RANGE = (0.87, 1.55)  # of 1 + z, over that which the gas is taken to be at


def batches(
    redshifts: Array, count: int, cells: int, boxes: int, seed: int
) -> Iterator[Sightlines]:
    """`count` sightlines at each of the rising `redshifts`, from `boxes` boxes of `cells`³."""
    rng = np.random.default_rng([seed, 7])
    for number in range(boxes):
        # Neighbouring boxes take turns, so that every redshift has gas from boxes of two sizes.
        pair = np.array_split(redshifts, -(-boxes // 2))[number // 2]
        served = pair[number % 2 :: 2] if boxes > 1 else pair
        if not len(served):
            continue
        size = cells * _CELLS_MPC_H[number % len(_CELLS_MPC_H)]
        mesh = simulated(size, cells, served.mean(), int(rng.integers(2**62)), _STEPS, "cpu", False)
        for z in served:
            yield _sightlines(*mesh, size, float(z), count, rng)


def relabelled(every: list[Sightlines], seed: int) -> list[Sightlines]:
    """Every other batch, given another redshift and its mean flux.

    Its gas is then more or less clumped than this cosmology has it there, which widens the family.
    """
    rng, mixed = np.random.default_rng([seed, 9]), list(every)
    for number, lines in list(enumerate(every))[1::2]:
        z = (1 + lines.z) / np.exp(rng.uniform(*np.log(_GROWTH_RANGE))) - 1
        if gas.MEDIUM.z_range[0] <= z <= gas.MEDIUM.z_range[1]:
            mixed[number] = rescale(replace(lines, z=z), "observed")
    return mixed


def _sightlines(
    mass: Array, momentum: Array, size: float, z: float, count: int, rng: np.random.Generator
) -> Sightlines:
    kms_per_mpc_h = physics.kms_per_mpc_h(z)
    trips = _direction(_LENGTH_KMS / kms_per_mpc_h / size, rng)
    length = size * float(np.linalg.norm(trips))
    cells = fft.next_fast_len(round(length * kms_per_mpc_h / gas.CELL_KMS / 8), real=True) * 8
    cell_kms = length * kms_per_mpc_h / cells

    blur = rng.uniform(*_PRESSURE_MPC_H) * len(mass) / size
    along = np.tensordot((trips / np.linalg.norm(trips)).astype(np.float32), momentum, 1)
    mass, along = (gaussian_filter(m, blur, mode="wrap", truncate=3) for m in (mass, along))
    mass = np.maximum(mass, 0.01)
    meshes = [np.pad(m, (0, 1), "wrap") for m in (np.log(mass), along / mass)]

    most = float(np.interp(z, list(_CLUMPING), list(_CLUMPING.values())))
    tau, density = np.empty((2, count, cells), np.float32)
    for rows in grid.chunks(count, cells):
        lines = rows.stop - rows.start
        path = rng.random((3, lines, 1)) + trips[:, None, None] * np.arange(cells) / cells
        log_density, velocity = (map_coordinates(m, path % 1 * len(mass), order=1) for m in meshes)
        wave, flow = _long_waves(lines, cells, length, size, z, rng)
        # In a denser region, structure has also grown further.
        log_density = log_density * (1 + 0.3 * wave) + wave - wave.var() / 2
        velocity = velocity + flow * np.float32(kms_per_mpc_h)
        t0, slope, ionisation = gas.thermal_state(rng, lines, z)
        clumping = most * rng.random((lines, 1), np.float32)
        clumped = (log_density + clumping * np.log1p(np.exp(log_density) / 8)).clip(max=gas.DENSEST)
        tau[rows] = gas.absorption(clumped, velocity, t0, slope, ionisation, cell_kms)[1]
        density[rows] = redshift_space.moved(np.exp(log_density), velocity, cell_kms, {})["density"]
    tau *= np.float32(physics.flux_scale(tau, physics.mean_flux(z)))
    return Sightlines(tau, cell_kms, z, fields={"density": density})


def _direction(boxes: float, rng: np.random.Generator) -> Array:
    """Whole trips along each axis, about `boxes` box lengths in all, that never retrace a path."""
    while True:
        unit = rng.standard_normal(3)
        trips = np.rint(unit / np.linalg.norm(unit) * boxes).astype(int)
        if np.gcd.reduce(trips) == 1 and trips.all():
            return trips


def _long_waves(
    count: int, cells: int, length: float, size: float, z: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """(δ, its infall in h⁻¹ Mpc) from the linear waves that a box of side `size` lacks."""
    longest_held = 2 * np.pi / size * (3 / (4 * np.pi)) ** (1 / 3)
    k = 2 * np.pi / length * np.arange(1, max(int(longest_held * length / (2 * np.pi)), 1) + 1)
    q = np.geomspace(k, np.maximum(longest_held, k), 64)  # the 3D waves that each k is made of
    weight = cosmology.matter_power(q) * q**2 * cosmology.growth(1 / (1 + z)) ** 2 / (2 * np.pi)
    power = np.trapezoid(weight, np.log(q), axis=0)
    radial = np.average((k / q) ** 2, axis=0, weights=weight)
    modes = np.zeros((count, cells // 2 + 1), np.complex64)
    modes[:, 1 : len(k) + 1] = white_modes(rng, count, len(k)) * cells * np.sqrt(power / length / 2)
    wave = fft.irfft(modes, cells)
    modes[:, 1 : len(k) + 1] *= 1j * cosmology.growth_rate(1 / (1 + z)) * radial / k
    return wave, fft.irfft(modes, cells)
