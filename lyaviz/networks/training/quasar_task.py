"""What the two networks for raw quasars learn from. Every error that they quote is a 68% range."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lyaviz import physics
from lyaviz._utils import grid
from lyaviz._utils.checks import Array, Refused
from lyaviz.networks import frames
from lyaviz.networks.frames import Seen
from lyaviz.networks.quasar import QuasarNetwork, RedshiftNetwork
from lyaviz.networks.settings import Settings
from lyaviz.networks.training import quasar_examples
from lyaviz.networks.training.data import MOCK_SEEDS
from lyaviz.physics import lines
from lyaviz.records import Sightlines

_VALIDATION_STEPS = 20
_LARGEST_SHIFT = 128  # pixels, by which the stated redshift can be wrong
_BROAD_TAU = 0.15  # C IV's, above which a cell has broad absorption
# Lyα's forest matters most, and the higher lines' less.
_EMPHASIS = np.interp(physics.wavelength(frames.CELLS), (1000, 1030, 1200, 1225), (0.3, 1, 1, 0.1))


def libraries(settings: Settings, given: Sightlines | None) -> tuple[list, list]:
    """The gas for training, and for validation."""
    if given is not None:
        raise Refused(f"{settings.method} learns from simulated quasars, not sightlines")
    seed, count = 2 * (MOCK_SEEDS + settings.seed), max(settings.mock_sightlines // 1000, 8)
    return quasar_examples.gases(seed, count), quasar_examples.gases(seed + 1, max(count // 8, 8))


class _Task:
    def __init__(self, network: QuasarNetwork | RedshiftNetwork, given: Sightlines | None) -> None:
        self.network, self.settings = network, network.settings
        self.train, self.validation = libraries(self.settings, given)

    def loss(self, rng: np.random.Generator) -> Tensor:
        return self._loss(rng, self.train)

    def _loss(self, rng: np.random.Generator, library: list) -> Tensor:
        raise NotImplementedError

    @torch.no_grad()
    def validate(self) -> float:
        rng = np.random.default_rng(MOCK_SEEDS)
        losses = [self._loss(rng, self.validation) for _ in range(_VALIDATION_STEPS)]
        return float(torch.stack(losses).mean())

    def weights(self) -> dict[str, Tensor]:
        return self.network.state_dict()


def with_error(miss: Tensor, error: Tensor, typical: float | Tensor) -> Tensor:
    """A loss that draws a value to the truth, and its error to the 68% quantile of the misses."""
    size = error.detach()
    value = functional.smooth_l1_loss(
        miss / size, torch.zeros_like(miss), reduction="none", beta=1.5
    )
    beyond = miss.detach().abs() - error
    return (value + beyond * (0.68 - (beyond < 0).float()) / size) * (size / typical).clamp(
        0.3, 1.5
    )


class QuasarTask(_Task):
    def _loss(self, rng: np.random.Generator, library: list) -> Tensor:
        count, tensor = self.settings.batch, self.network.tensor
        wider = np.arange(-_LARGEST_SHIFT, len(frames.REST) + _LARGEST_SHIFT)
        drawn = quasar_examples.draw(rng, library, count, frames.REST[0] + frames.PIXEL_KMS * wider)
        shifts = (7 * rng.standard_t(2.5, count)).clip(-_LARGEST_SHIFT, _LARGEST_SHIFT).astype(int)

        def as_stated(values: Array) -> Array:
            starts = zip(values, _LARGEST_SHIFT + shifts, strict=True)
            return np.array([row[start : start + len(frames.REST)] for row, start in starts], "f4")

        flux, noise, outflow = map(as_stated, (drawn.flux, drawn.noise, drawn.light.outflow))
        observed = self._observed(rng, count)
        red_side = (rng.random((count, 1)) < 0.16) & ~drawn.normalised & ~drawn.impostor
        red_side &= observed[:, [np.searchsorted(frames.REST, physics.velocity(1300.0))]]
        hidden = ~observed | (red_side & (frames.REST < 0))
        flux[hidden], noise[hidden] = 0, np.inf
        told = drawn.z_qso[:, 0], drawn.resolution_kms[:, 0]
        said = self.network(*self.network.tensors(Seen(flux, noise, *told)))

        cells, forest = len(frames.CELLS), slice(frames.FOREST_CELLS)
        truth = tensor(np.log(grid.rebin(as_stated(drawn.continuum), cells))[:, forest])
        wanted = observed[:, ::4] * _EMPHASIS * ~drawn.impostor
        continuum = with_error(said["log_continuum"] - truth, said["continuum_error"], 0.04)
        loss = 1.5 * (continuum * tensor(wanted[:, forest])).mean()

        present, near, columns = self._absorbers(drawn.features, shifts)
        visible = tensor(~hidden[:, ::4] & ~drawn.impostor)
        found = functional.binary_cross_entropy_with_logits(
            said["damped"], tensor(present), visible[:, forest], reduction="sum"
        )
        strength = with_error(said["log_n"] - tensor(columns), said["log_n_error"], 0.1)
        loss += (0.5 * found + 0.15 * (strength * tensor(near) * visible[:, forest]).sum()) / count
        for name, label, weight in (
            ("broad", (grid.rebin(outflow, cells) > _BROAD_TAU) & ~drawn.impostor, 7),
            ("forest", ~drawn.impostor[:, 0], 0.5),
            ("flat", drawn.normalised[:, 0], 0.2),
        ):
            loss += weight * functional.binary_cross_entropy_with_logits(said[name], tensor(label))
        return loss

    @staticmethod
    def _observed(rng: np.random.Generator, count: int) -> Array:
        """Which pixels lie between a spectrum's ends. Some hold the forest alone."""
        kind, rest = rng.random((2, count, 1)), physics.wavelength(frames.REST)
        blue = np.where(kind[0] < 0.65, rng.uniform(892, 1040, (count, 1)), 0)
        blue = np.where(kind[0] < 0.35, rng.uniform(1020, 1185, (count, 1)), blue)
        red = np.where(kind[1] < 0.3, rng.uniform(1230, 1609, (count, 1)), np.inf)
        red = np.where(kind[1] < 0.12, rng.uniform(np.maximum(blue + 15, 1150), 1230), red)
        return (rest > blue) & (rest < red)

    @staticmethod
    def _absorbers(features: list, shifts: Array) -> Array:
        """For each cell: its share of a damped centre, of any strong one, and that one's log N."""
        labels = np.zeros((3, len(features), frames.FOREST_CELLS), np.float32)
        for row, (each, shift) in enumerate(zip(features, shifts, strict=True)):
            for place, column in each.absorbers:
                offset = frames.CELLS[: frames.FOREST_CELLS] + shift * frames.PIXEL_KMS - place
                cells = np.abs(offset) / (4 * frames.PIXEL_KMS)
                labels[0, row] += np.maximum(1 - cells, 0) * (column >= lines.DAMPED)
                if column > lines.DAMPED - 0.5:
                    labels[1:, row, cells < 1.5] = [[1 / 3], [column]]
        labels[0] = labels[0].clip(max=1)
        return labels


class RedshiftTask(_Task):
    def _loss(self, rng: np.random.Generator, library: list) -> Tensor:
        count, step = self.settings.batch, frames.OBSERVED[1] - frames.OBSERVED[0]
        rest = np.arange(float(physics.velocity(850.0)), float(physics.velocity(3100.0)), step)
        drawn = quasar_examples.draw(rng, library, -(-count // 2), rest)
        # Drawing takes longer than learning, so each quasar is shown through two ranges.
        z_qso, resolution, impostor, flux, noise = (
            values.repeat(2, axis=0)
            for values in (
                drawn.z_qso,
                drawn.resolution_kms,
                drawn.impostor,
                drawn.flux,
                drawn.noise,
            )
        )
        lya = physics.velocity(physics.LYA * (1 + z_qso))
        index = np.rint((frames.OBSERVED - lya - rest[0]) / step).astype(int)
        flux, noise = (
            np.take_along_axis(v, index.clip(0, len(rest) - 1), 1) for v in (flux, noise)
        )
        hidden = (index < 0) | (index >= len(rest)) | ~self._observed(rng, lya) | np.isinf(noise)
        flux[hidden], noise[hidden] = 0, np.inf
        seen = Seen(flux, noise, z_qso[:, 0], resolution[:, 0])
        logits = self.network(*self.network.tensors(seen))
        # A spectrum that is no distant quasar's contradicts no redshift.
        doubt_kms = np.where(impostor, 1e5, 700)
        wanted = np.exp(-0.5 * ((frames.LYA_PLACES - lya) / doubt_kms) ** 2)
        return functional.cross_entropy(
            logits, self.network.tensor(wanted / wanted.sum(1, keepdims=True))
        )

    @staticmethod
    def _observed(rng: np.random.Generator, lya: Array) -> Array:
        """A survey's range, a spectrograph's arm, or a stretch near the forest."""
        kind, shape = rng.random(lya.shape), lya.shape
        survey = physics.velocity(rng.uniform((3000, 6500), (4000, 11_000), (len(lya), 2)))
        blue = lya + rng.uniform(-110_000, 10_000, shape)
        red = blue + np.exp(rng.uniform(np.log(15_000), np.log(250_000), shape))
        blue, red = (
            np.where(kind < 0.55, survey[:, :1], blue),
            np.where(kind < 0.55, survey[:, 1:], red),
        )
        return (blue < frames.OBSERVED) & (red > frames.OBSERVED)
