"""What `instrument` learns from: a fixed table of summaries, which take far longer than a step."""

import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from lyaviz.networks.instrument import TYPICAL, InstrumentNetwork
from lyaviz.networks.training import instrument_examples
from lyaviz.networks.training.data import MOCK_SEEDS
from lyaviz.networks.training.quasar_task import libraries, with_error
from lyaviz.records import Sightlines

_QUASARS, _VIEWS = 16, 16  # in each round, and of each of them
_EPOCHS = 12


class InstrumentTask:
    def __init__(self, network: InstrumentNetwork, given: Sightlines | None) -> None:
        self.network, settings = network, network.settings
        rounds = settings.steps * settings.batch // (_EPOCHS * _QUASARS * _VIEWS)
        train, validation = libraries(settings, given)
        rng = np.random.default_rng([MOCK_SEEDS + settings.seed, 9])
        self.train = self._table(rng, train, rounds + 1)
        self.validation = self._table(rng, validation, rounds // 50 + 1)

    def _table(self, rng: np.random.Generator, library: list, rounds: int) -> list[Tensor]:
        rows = [
            instrument_examples.example(rng, source)
            for _ in trange(rounds, desc="Simulating spectra", leave=False, delay=30)
            for source in instrument_examples.sources(rng, library, _QUASARS) * _VIEWS
        ]
        return [self.network.tensor(np.array(column)) for column in zip(*rows, strict=True)]

    def loss(self, rng: np.random.Generator) -> Tensor:
        rows = rng.integers(len(self.train[0]), size=self.network.settings.batch)
        return self._loss(*(column[rows] for column in self.train))

    def _loss(self, summaries: Tensor, truth: Tensor) -> Tensor:
        value, error = self.network(summaries)
        return with_error(value - truth, error, TYPICAL.to(error.device)).mean()

    @torch.no_grad()
    def validate(self) -> float:
        return float(self._loss(*self.validation))

    def weights(self) -> dict[str, Tensor]:
        return self.network.state_dict()
