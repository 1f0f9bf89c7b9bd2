"""The dashboard's computations. They depend on settings alone, so all visitors share the caches."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from lyaviz._utils.checks import Array
from lyaviz.analysis import comparison
from lyaviz.cherenkov.telescope import INDEX
from lyaviz.ui.kit.background import pause
from lyaviz.unfolding import METHODS, Problem, Unfolded, emd

ITERATIONS = 20
SIGHTLINES = 400
REPLICAS = 60
STEPS = {
    "α = 1 (original)": "1",
    "α = 0.6": "0.6",
    "α = 0.3": "0.3",
    "α = 1/k": "1/k",
    "α = 1/√k": "1/sqrt(k)",
    "line search": "search",
}


class Telescope(NamedTuple):
    seed: int
    index_offset: float
    classifier: str

    def case(self) -> comparison.Case:
        train_index = INDEX + self.index_offset
        return comparison.telescope_case(self.seed, self.classifier, train_index=train_index)


class MockForest(NamedTuple):
    seed: int
    tau_power: float
    match: bool

    def case(self) -> comparison.Case:
        options: dict[str, Any] = {"mock": 2 * SIGHTLINES, "match": self.match}
        return comparison.forest_case(self.seed, SIGHTLINES, power=self.tau_power, **options)


Subject = Telescope | MockForest


@dataclass(frozen=True, eq=False, repr=False)
class Trial:
    """Everything that the panels draw, for every iteration."""

    question: "Experiment"
    edges: Array
    response: Array
    truth: Array
    naive: Array
    results: dict[str, Unfolded]
    by_step: dict[str, Array]
    """DSEA's distance to the truth against iteration, under each of `STEPS`."""


@dataclass(frozen=True)
class Experiment:
    source: Subject
    n_df: float
    step: str

    def about(self, method: str) -> tuple[Subject, str, float | None, str]:
        """What one method's result depends on."""
        n_df, step = self.n_df if method == "run" else None, self.step if method == "dsea" else "1"
        return self.source, method, n_df, step

    def answer(self, replicas: int = REPLICAS, earlier: Trial | None = None) -> Trial:
        """With 0 `replicas`, a quick preview, which keeps whatever still holds of `earlier`."""
        source, (problem, truth, naive) = self.source, _case(self.source)
        results = {
            method: earlier.results[method]
            if earlier and earlier.question.about(method) == self.about(method)
            else _unfolded(*self.about(method), replicas)
            for method in METHODS
        }
        by_step = {
            label: emd(_unfolded(source, "dsea", None, step, 0).history, truth)
            for label, step in STEPS.items()
        }
        return Trial(self, problem.edges, problem.response, truth, naive, results, by_step)


@lru_cache(8, typed=True)
def _case(source: Subject) -> tuple[Problem, Array, Array]:
    problem, truth = source.case()
    return problem, truth, problem.naive()


@lru_cache(1024, typed=True)
def _unfolded(
    source: Subject, method: str, n_df: float | None, step: str, replicas: int
) -> Unfolded:
    pause()
    problem = _case(source)[0]
    return problem.unfold(
        method, iterations=ITERATIONS, n_df=n_df, step=step, replicas=replicas, check_fit=False
    )
