"""What absorbs a quasar's light, on even steps of c ln(rest wavelength / Lyα)."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.mocks import continua, gas
from lyaviz.physics import lines, lyman
from lyaviz.physics.lyman import Profile

_SCALES = np.geomspace(1e-3, 1e4, 36, dtype=np.float32)
_DOUBT = 0.045  # in ln τ_eff, with long tails: published mean fluxes differ by about this much


class ForestGas:
    """Periodic sightlines of τ in cells of 8.6 km/s, to cut forests from.

    Each should be several forests long, since it is scaled to the measured mean flux by itself.
    Scaled together, the mock's would differ in mean flux three times as much as real forests do.
    """

    def __init__(self, tau: Array) -> None:
        self._tau = tau
        fluxes = [np.exp(-scale * tau[:, ::5]).mean(axis=1) for scale in _SCALES]
        self._depths = -np.log(np.stack(fluxes, axis=1, dtype=float) + 1e-30)

    @classmethod
    def drawn(cls, rng: np.random.Generator, z: float, count: int, power: float = 1) -> Self:
        """From the `survey` mock. Its τ is raised to `power`, for variety."""
        z = float(np.clip(z, *gas.MEDIUM.z_range))
        return cls(gas.sightlines(count, 2**14, rng, z).tau ** np.float32(power))

    def cut(self, rng: np.random.Generator, z: Array, cells: int) -> Array:
        """τ in `cells` cells for each of `z`, scaled to follow the mean flux."""
        row = rng.integers(len(self._tau))
        line = self._tau[row, :: rng.choice([1, -1])]
        tau = line.take(np.arange(len(z) * cells) + rng.integers(len(line)), mode="wrap")
        wanted = np.log(-np.log(physics.rough_mean_flux(z))) + _DOUBT * rng.standard_t(4)
        scale = np.exp(np.interp(wanted, np.log(self._depths[row]), np.log(_SCALES)))
        return tau.reshape(-1, cells) * scale[:, None].astype(np.float32)


def forests(
    rng: np.random.Generator, gases: Sequence[ForestGas], z_qso: Array, along: Array
) -> Array:
    """Lyα's τ for a quasar behind each of `gases`, in the cells of the pixels `along`."""
    cells = round((along[1] - along[0]) / gas.CELL_KMS)
    z = (1 + z_qso) * np.exp(along / physics.LIGHT_KMS) - 1
    tau = np.array([each.cut(rng, row, cells) for each, row in zip(gases, z, strict=True)])
    # The quasar ionises its surroundings, and the background is patchy soon after reionisation.
    near = rng.lognormal(np.log(600), 0.5, (len(z), 1)) / np.maximum(-along, 1)
    patches = np.interp(z, (4.6, 6), (0, 0.9)) * continua.bumps(rng, len(z), along, 2_000)
    tau *= (np.exp(patches) / (1 + near**2))[..., None].astype(np.float32)
    # Stronger lines would need wings. Those are among a quasar's `Features`.
    return np.minimum(tau, lyman.WINGLESS_TAU, out=tau).reshape(len(z), -1)


def series(hydrogen: Profile, cell_kms: float) -> Array:
    """The τ of all Lyman lines together, each moved to its own wavelength."""
    total = hydrogen.tau()
    for line, offset_kms in list(enumerate(lyman.OFFSETS_KMS))[1:]:
        whole, part = divmod(float(-offset_kms / cell_kms), 1)
        tau = Profile(*(values[:, int(whole) :] for values in hydrogen)).tau(line)
        moved = (1 - part) * tau[:, :-1] + part * tau[:, 1:]
        total[:, : moved.shape[1]] += moved
    return total


def trough(velocity: Array, centre: float, peak: float, sigma_kms: float) -> Array:
    """The τ of a large overdensity, which has no damping wings."""
    return peak * np.exp(-0.5 * np.minimum(((velocity - centre) / sigma_kms) ** 2, 100))


def outflow(rng: np.random.Generator, velocity: Array) -> tuple[Array, Array]:
    """(the transmission of one quasar's broad absorption, C IV's τ alone)."""
    speeds, count = np.arange(-30_000.0, 3_000, 150), rng.integers(1, 4)
    parts = (
        -rng.gamma(2, 4_500, count).clip(800, 24_000),
        rng.lognormal(0, 0.7, count),
        rng.lognormal(7.1, 0.5, count),
    )
    tau = sum(trough(speeds, *part) for part in zip(*parts, strict=True))
    tau = (
        tau
        * np.exp(0.35 * continua.bumps(rng, 1, speeds, 350)[0])
        * np.interp(speeds, (-500, 500), (1, 0))
    )
    depths = {
        centre: strength * np.interp(velocity - physics.velocity(centre), speeds, tau, 0, 0)
        for centre, strength in lines.OUTFLOW.items()
    }
    scatter = {centre: 1 if centre == lines.C_IV else rng.lognormal(0, 0.6) for centre in depths}
    covered = rng.uniform(0.75, 1)
    total = sum(scatter[centre] * depth for centre, depth in depths.items())
    return 1 - covered + covered * np.exp(-total), depths[lines.C_IV]
