"""What every unfolding method returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lyaviz._utils import checks
from lyaviz._utils.checks import Array

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Unfolded:
    """An estimated distribution. A bin that the data cannot constrain holds NaN ± infinity."""

    method: str
    history: Array
    """The starting point, then the estimate after each iteration: (iterations + 1, bins)."""
    history_errors: Array
    """The standard deviation of each entry of `history`."""
    covariance: Array
    """Of the estimate. It describes scatter, and leaves out the bias of regularisation."""
    converged: bool
    """Whether the last iteration met the stopping rule."""
    n_df: float | None = None
    """RUN only: the effective degrees of freedom at the solution."""
    edges: Any = None
    meta: Mapping[str, Any] = field(default_factory=dict)
    """Details such as RUN's strength or DSEA's step sizes, in values that JSON can hold."""

    def __post_init__(self) -> None:
        for values in (self.history, self.history_errors, self.covariance):
            checks.frozen(values)

    @property
    def estimate(self) -> Array:
        return self.history[-1]

    @property
    def errors(self) -> Array:
        """The standard deviation of each bin."""
        return self.history_errors[-1]

    @property
    def unconstrained(self) -> Array:
        """True for each bin about which the data say nothing."""
        return np.isnan(self.estimate)

    @property
    def iterations(self) -> int:
        return len(self.history) - 1

    def at(self, iteration: int | None) -> tuple[Array, Array]:
        """The estimate and its errors, had it stopped there. RUN always gives its solution."""
        early = iteration is not None and iteration < self.iterations and self.method != "run"
        step = iteration if early else -1
        return self.history[step], self.history_errors[step]

    def scaled(self, factor: Any) -> "Unfolded":
        """The same result times `factor`: one positive number, or one per bin."""
        factor = np.broadcast_to(factor, self.estimate.shape)
        return replace(
            self,
            history=self.history * factor,
            history_errors=self.history_errors * factor,
            covariance=self.covariance * np.outer(factor, factor),
        )

    def widened(self, variance: Array) -> "Unfolded":
        """The same result with an independent `variance` added to each entry of its history."""
        return replace(
            self,
            history_errors=np.sqrt(self.history_errors**2 + variance),
            covariance=self.covariance + np.diag(variance[-1]),
        )

    def rearranged(self, source: Array) -> "Unfolded":
        """A result whose bin i is this one's bin `source[i]`, or unconstrained if that is −1."""
        known = source >= 0
        covariance = np.where(np.outer(known, known), self.covariance[np.ix_(source, source)], 0)
        covariance[~known, ~known] = np.inf
        return replace(
            self,
            history=np.where(known, self.history[:, source], np.nan),
            history_errors=np.where(known, self.history_errors[:, source], np.inf),
            covariance=covariance,
        )

    def table(self) -> "pd.DataFrame":
        """One row per bin: its edges if known, the estimate and its error."""
        import pandas as pd

        bounds = {} if self.edges is None else {"low": self.edges[:-1], "high": self.edges[1:]}
        columns = {**bounds, "estimate": self.estimate, "error": self.errors}
        return pd.DataFrame(columns).rename_axis("bin")

    def describe(self) -> str:
        """Such as '12 iterations, converged'."""
        facts = [f"{self.iterations} iteration{'s' * (self.iterations != 1)}"]
        if self.n_df is not None:
            facts.append(f"n_df {self.n_df:.1f}")
        facts.append("converged" if self.converged else "still moving")
        if lost := self.unconstrained.sum():
            facts.append(f"{lost} unconstrained")
        return ", ".join(facts)

    def __repr__(self) -> str:
        return f"<Unfolded by {self.method}: {len(self.estimate)} bins, {self.describe()}>"

    def _repr_html_(self) -> str:
        title = f"<b>Unfolded</b> by {self.method}: {self.describe()}"
        return title + self.table().to_html(float_format="{:.4g}".format, max_rows=30)


def positions(kept: Array) -> Array:
    """For `Unfolded.rearranged`: where each bin lies among those `kept`, or −1."""
    return np.where(kept, np.cumsum(kept) - 1, -1)
