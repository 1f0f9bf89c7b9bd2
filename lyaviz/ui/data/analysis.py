"""Reconstructions and what is derived from them, each computed once.

Every cache is keyed on a `Setup`, never on an array's contents.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from lyaviz import metrics
from lyaviz._utils.checks import Refused
from lyaviz.methods import METHODS, reconstruct_many
from lyaviz.plot.figures.along import UNITS
from lyaviz.records import Reconstruction, Spectra
from lyaviz.ui.data.datasets import Setup
from lyaviz.ui.kit.background import pause

Measure = Callable[..., Any]
"""Called with a reconstruction, its spectra and any further arguments."""


class Analysis:
    """The spectra of one setup, and each method's answer once it has been asked for."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.spectra = setup, setup.dataset.spectra(setup)
        self._outcomes: dict[str, Reconstruction | Refused] = {}

    def results(self, methods: Iterable[str]) -> dict[str, Reconstruction]:
        """The answers of those methods that can serve the spectra."""
        return self._of_kind(Reconstruction, methods)

    def refusals(self, methods: Iterable[str]) -> dict[str, Refused]:
        return self._of_kind(Refused, methods)

    def table(self, methods: Iterable[str]) -> pd.DataFrame:
        """The first sightline, a row per pixel."""
        spectra = self.spectra
        columns = {unit: spectra.axis(unit)[None] for unit in UNITS}
        columns |= {"flux": np.where(spectra.mask, np.nan, spectra.flux)}
        columns |= {"noise": spectra.noise, "masked": spectra.mask, "true tau": spectra.truth}
        for result in self.results(methods).values():
            columns[result.label] = result.tau
            for level in (68, 95) if result.distribution is not None else ():
                names = (f"{result.label} {level}% {edge}" for edge in ("low", "high"))
                columns.update(zip(names, result.band(level / 100), strict=True))
            columns[f"{result.label} denoised flux"] = result.flux
            columns[f"{result.label} metal"] = result.metal
            for name, field in result.fields.items():
                names = (f"{result.label} {name}{part}" for part in ("", " 68% low", " 68% high"))
                edges = () if field.distribution is None else field.band()
                columns.update(zip(names, (field.median, *edges), strict=False))
        columns |= {f"true {name}": values for name, values in spectra.other_truths.items()}
        known = {name: values[0] for name, values in columns.items() if values is not None}
        return pd.DataFrame(known).rename_axis("pixel")

    def _of_kind(self, kind: type, methods: Iterable[str]) -> dict[str, Any]:
        for name in (names := list(methods)):
            if name not in self._outcomes:
                pause()
                # Methods on one network cost little more together than alone.
                network = METHODS[name].network
                group = [m.name for m in METHODS.values() if network and m.network == network]
                settings = self.setup.sigma, self.setup.network_for(name)
                self._outcomes |= reconstruct_many(self.spectra, group or [name], *settings)
        return {n: self._outcomes[n] for n in names if isinstance(self._outcomes[n], kind)}


class Workbench:
    """A few whole analyses, which are large, and many small things measured on them."""

    def __init__(self, analyses: int, measures: int) -> None:
        analysis = self.analysis = lru_cache(analyses)(Analysis)

        @lru_cache(measures)
        def measure(how: Measure, setup: Setup, method: str, *more: Any) -> Any:
            result = analysis(setup).results([method]).get(method)
            pause()
            return None if result is None else how(result, analysis(setup).spectra, *more)

        self._measure = measure

    def measure(
        self, how: Measure, setup: Setup, methods: Iterable[str], *more: Any
    ) -> dict[str, Any]:
        """`how` for each method that can serve the spectra."""
        found = {name: self._measure(how, setup, name, *more) for name in methods}
        return {name: value for name, value in found.items() if value is not None}

    def scores(self, setup: Setup, methods: Iterable[str]) -> pd.DataFrame:
        """`lyaviz.score`'s table over the sample."""
        if not setup.dataset.has_truth:
            raise Refused("scores need the true τ, which is unknown for these spectra")
        if not (rows := self.measure(_score, setup.sample, methods)):
            raise Refused("turn on a method that can serve these spectra")
        return pd.concat(rows.values())


def _score(result: Reconstruction, spectra: Spectra) -> pd.DataFrame:
    return metrics.score(result, spectra.truth).set_axis(pd.Index([result.method], name="method"))


SHARED = Workbench(analyses=4, measures=2048)
"""For built-in data with the shipped weights. Whatever a visitor brings stays in their own."""
