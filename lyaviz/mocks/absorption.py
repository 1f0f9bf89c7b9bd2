"""What absorbs a quasar's light, on even steps of c ln(rest wavelength / Lyα)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import fft

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.mocks import continua, gas
from lyaviz.physics import lines
from lyaviz.physics.spectrograph import observed_flux

_SCALES = np.geomspace(1e-3, 1e4, 36, dtype=np.float32)
_DOUBT = 0.045  # in ln τ_eff, with long tails: published mean fluxes differ by about this much
_BETA = 0.16  # Lyβ's τ over Lyα's
_DOUBLETS_KMS = np.array([499, 769, 1933])  # C IV, Mg II, Si IV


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
    rng: np.random.Generator,
    gases: Sequence[ForestGas],
    z_qso: Array,
    velocity: Array,
    resolution: Array,
) -> tuple[Array, Array]:
    """(the transmission of Lyα and Lyβ, Lyα's τ), for a quasar behind each of `gases`."""
    step, absorbed = velocity[1] - velocity[0], int(np.sum(velocity < 1_000))
    cells, along = round(step / gas.CELL_KMS), velocity[:absorbed]
    z = (1 + z_qso) * np.exp(along / physics.LIGHT_KMS) - 1
    tau = np.zeros((len(z), fft.next_fast_len(absorbed + 8, real=True), cells), np.float32)
    tau[:, :absorbed] = [each.cut(rng, row, cells) for each, row in zip(gases, z, strict=True)]
    # The quasar ionises its surroundings, and the background is patchy soon after reionisation.
    near = rng.lognormal(np.log(600), 0.5, (len(z), 1)) / np.maximum(-along, 1)
    patches = np.interp(z, (5, 6), (0, 0.7)) * continua.bumps(rng, len(z), along, 3_000)
    tau[:, :absorbed] *= (np.exp(patches) / (1 + near**2))[..., None].astype(np.float32)
    alpha, shift = tau.mean(axis=2), round(-physics.velocity(physics.LYB) / step)
    if shift < absorbed:
        tau[:, : absorbed - shift] += _BETA * tau[:, shift:absorbed]
    flux, depth = np.ones((len(z), len(velocity)), np.float32), np.zeros((len(z), len(velocity)))
    seen = observed_flux(tau.reshape(len(z), -1), step / cells, tau.shape[1], resolution)
    flux[:, :absorbed], depth[:, :absorbed] = seen[:, :absorbed], alpha[:, :absorbed]
    beyond = np.maximum(physics.velocity(925.0) - velocity, 0)  # the Lyman limit
    return flux * np.exp(-beyond / rng.lognormal(np.log(15_000), 1, (len(z), 1))), depth


def trough(velocity: Array, centre: float, peak: float, sigma_kms: float) -> Array:
    """The τ of a large overdensity, which has no damping wings."""
    return peak * np.exp(-0.5 * np.minimum(((velocity - centre) / sigma_kms) ** 2, 100))


def metals(rng: np.random.Generator, count: int, velocity: Array, resolution: Array) -> Array:
    """The transmission of narrow doublets: mostly weak, and far more in some quasars."""
    step, length = velocity[1] - velocity[0], len(velocity)
    rows = np.repeat(
        np.arange(count), rng.poisson(rng.exponential(np.ptp(velocity) / 15_000, count))
    )
    place, width_kms = rng.uniform(0, length, len(rows)), rng.lognormal(np.log(40), 0.9, len(rows))
    area = np.zeros((count, length), np.float32)
    for offset, share in (0, 1), (rng.choice(_DOUBLETS_KMS, len(rows)) / step, 0.7):
        np.add.at(area, (rows, (place + offset).astype(int) % length), share * width_kms / step)
    spread = 2 * np.pi * fft.rfftfreq(length, step) * np.hypot(resolution, 45)
    return np.exp(-fft.irfft(fft.rfft(area) * np.exp(-(spread**2) / 2, dtype="f4"), length).clip(0))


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
