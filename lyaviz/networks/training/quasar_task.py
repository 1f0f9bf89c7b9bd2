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
from lyaviz.networks.training import quasar_examples
from lyaviz.networks.training.data import MOCK_SEEDS
from lyaviz.physics import lines
from lyaviz.records import Sightlines

_VALIDATION_STEPS = 20
_LARGEST_SHIFT = 128  # pixels, by which the stated redshift can be wrong
_BROAD_TAU = 0.15  # C IV's, above which a cell has broad absorption


class _Task:
    def __init__(self, network: QuasarNetwork | RedshiftNetwork, given: Sightlines | None) -> None:
        if given is not None:
            raise Refused(
                f"{network.settings.method} learns from simulated quasars, not sightlines"
            )
        self.network, self.settings = network, network.settings
        seed, count = (
            2 * (MOCK_SEEDS + self.settings.seed),
            max(self.settings.mock_sightlines // 1000, 8),
        )
        self.train = quasar_examples.gases(seed, count)
        self.validation = quasar_examples.gases(seed + 1, max(count // 8, 8))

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


def _with_error(miss: Tensor, error: Tensor, typical: float) -> Tensor:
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
        red_side = (rng.random((count, 1)) < 0.16) & ~drawn.normalised
        red_side &= observed[:, [np.searchsorted(frames.REST, physics.velocity(1300.0))]]
        hidden = ~observed | (red_side & (frames.REST < 0))
        flux[hidden], noise[hidden] = 0, np.inf
        told = (column[:, 0] for column in (drawn.normalised, drawn.z_qso, drawn.resolution_kms))
        said = self.network(*self.network.tensors(Seen(flux, noise, *told)))

        cells, forest = len(frames.CELLS), slice(frames.FOREST_CELLS)
        truth = tensor(np.log(grid.rebin(as_stated(drawn.continuum), cells))[:, forest])
        wanted = observed[:, ::4] * np.interp(
            physics.wavelength(frames.CELLS), (1200, 1225), (1, 0.1)
        )
        continuum = _with_error(said["log_continuum"] - truth, said["continuum_error"], 0.04)
        loss = (continuum * tensor(wanted[:, forest])).mean()

        present, near, columns = self._absorbers(drawn.features, shifts)
        visible = tensor(~hidden[:, ::4])
        found = functional.binary_cross_entropy_with_logits(
            said["damped"], tensor(present), visible[:, forest], reduction="sum"
        )
        strength = _with_error(said["log_n"] - tensor(columns), said["log_n_error"], 0.1)
        loss += (0.5 * found + 0.15 * (strength * tensor(near) * visible[:, forest]).sum()) / count
        broad = tensor(grid.rebin(outflow, cells) > _BROAD_TAU)
        return loss + 6 * functional.binary_cross_entropy_with_logits(said["broad"], broad)

    @staticmethod
    def _observed(rng: np.random.Generator, count: int) -> Array:
        """Which pixels lie between a spectrum's ends. Some hold the forest alone."""
        kind, rest = rng.random((2, count, 1)), physics.wavelength(frames.REST)
        blue = np.where(kind[0] < 0.4, rng.uniform(1004, 1185, (count, 1)), 0)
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
        drawn = quasar_examples.draw(rng, library, count, rest)
        lya = physics.velocity(physics.LYA * (1 + drawn.z_qso))
        index = np.rint((frames.OBSERVED - lya - rest[0]) / step).astype(int)
        flux, noise = (
            np.take_along_axis(v, index.clip(0, len(rest) - 1), 1)
            for v in (drawn.flux, drawn.noise)
        )
        # A few have no quasar's features at all, so that such a spectrum contradicts no redshift.
        blank = rng.random((count, 1)) < 0.04
        slope = np.exp(rng.normal(0, 1, (count, 1)) * (frames.OBSERVED - lya) / physics.LIGHT_KMS)
        flux = np.where(
            blank, slope + np.nan_to_num(noise, posinf=0) * rng.standard_normal(flux.shape), flux
        )
        hidden = (index < 0) | (index >= len(rest)) | ~self._observed(rng, lya) | np.isinf(noise)
        flux[hidden], noise[hidden] = 0, np.inf
        told = (column[:, 0] for column in (drawn.normalised, drawn.z_qso, drawn.resolution_kms))
        logits = self.network(*self.network.tensors(Seen(flux, noise, *told)))
        wanted = np.exp(-0.5 * ((frames.LYA_PLACES - lya) / np.where(blank, 1e5, 700)) ** 2)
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
