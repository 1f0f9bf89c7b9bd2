"""What every unfolding method returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from lyaviz._utils import checks
from lyaviz._utils.checks import Array

if TYPE_CHECKING:
    import pandas as pd


class Truths(NamedTuple):
    """The true values that the data leave plausible in each bin. The first four have its unit."""

    centre: Array
    spread: Array
    event: Array
    """What one detected event stands for."""
    ceiling: Array
    prior_limited: Array
    indistinct: Array


_UNOBSERVED = (0, np.inf, 0, np.inf, True, True)  # its `Truths`


@dataclass(frozen=True, eq=False, repr=False)
class Unfolded:
    """An estimated distribution. A bin that can never be observed holds NaN ± infinity."""

    method: str
    history: Array
    """The starting point, then the estimate after each iteration: (iterations + 1, bins)."""
    history_errors: Array
    """The 1σ error of each entry of `history`."""
    covariance: Array
    """Of the estimate's errors, which hold both its scatter and the bias of regularisation."""
    converged: bool
    """Whether the last iteration met the stopping rule."""
    n_df: float | None = None
    """RUN only: the effective degrees of freedom at the solution."""
    edges: Any = None
    meta: Mapping[str, Any] = field(default_factory=dict)
    """Details such as RUN's strength or DSEA's step sizes, in values that JSON can hold."""
    scatter_covariance: Any = None
    """Of the estimate's scatter alone, over repeated measurements."""
    truths: Truths | None = None
    fit: Any = None
    """The goodness of fit: `counts`, `refolded`, `errors`, `chi2`, `dof` and `p_value`."""

    def __post_init__(self) -> None:
        if self.scatter_covariance is None:
            object.__setattr__(self, "scatter_covariance", self.covariance)
        for values in (self.history, self.history_errors, self.covariance, self.scatter_covariance):
            checks.frozen(values)

    @property
    def estimate(self) -> Array:
        return self.history[-1]

    @property
    def errors(self) -> Array:
        """The 1σ error of each bin, with the bias of regularisation."""
        return self.history_errors[-1]

    @property
    def scatter(self) -> Array:
        """The standard deviation of each bin over repeated measurements."""
        return np.sqrt(self.scatter_covariance.diagonal().clip(min=0))

    def interval(self, level: float = 0.68) -> tuple[Array, Array]:
        """The edges, 0 or more, between which each bin's truth lies with that probability."""
        if checks.number("the interval's level", level) >= 1:
            raise ValueError(f"the interval's level must lie between 0 and 1, not {level:g}")
        score = ndtri((1 + level) / 2)
        centre, spread, event, ceiling = (self.truths or (self.estimate, self.errors, 0, np.inf))[
            :4
        ]
        skew = (
            event * (score**2 + 2) / 6
        )  # Few counts bound a rate less from above than from below.
        low, high = centre - score * spread, np.minimum(centre + score * spread + skew, ceiling)
        return np.fmin(low, self.estimate).clip(min=0), np.fmax(high, self.estimate)

    @property
    def prior_limited(self) -> Array:
        """True for each bin whose error rests more on what is assumed than on the counts."""
        return self.unconstrained | (self.truths is not None and self.truths.prior_limited)

    @property
    def unconstrained(self) -> Array:
        """True for each bin that is never observed, or cannot be told from others."""
        return np.isnan(self.estimate) | (self.truths is not None and self.truths.indistinct)

    @property
    def iterations(self) -> int:
        return len(self.history) - 1

    def at(self, iteration: int | None) -> tuple[Array, Array]:
        """The estimate and its errors, had it stopped there. RUN always gives its solution."""
        early = iteration is not None and iteration < self.iterations and self.method != "run"
        step = iteration if early else -1
        return self.history[step], self.history_errors[step]

    def stopped_at(self, iteration: int) -> "Unfolded":
        """The same result, with the fit that it had then. RUN always gives its solution's."""
        step = min(iteration, self.iterations) if self.method != "run" else -1
        return replace(self, fit=self.fit and replace(self.fit, iteration=step))

    def scaled(self, factor: Any) -> "Unfolded":
        """The same result times `factor`: one positive number, or one per bin."""
        factor = np.broadcast_to(factor, self.estimate.shape)
        return replace(
            self,
            history=self.history * factor,
            history_errors=self.history_errors * factor,
            covariance=self.covariance * np.outer(factor, factor),
            scatter_covariance=self.scatter_covariance * np.outer(factor, factor),
            truths=self.truths
            and Truths._make([*(v * factor for v in self.truths[:4]), *self.truths[4:]]),
        )

    def widened(self, variance: Array) -> "Unfolded":
        """The same result with an independent `variance` added to each entry of its history."""
        return replace(
            self,
            history_errors=np.sqrt(self.history_errors**2 + variance),
            covariance=self.covariance + np.diag(variance[-1]),
            scatter_covariance=self.scatter_covariance + np.diag(variance[-1]),
        )

    def rearranged(self, source: Array) -> "Unfolded":
        """A result whose bin i is this one's bin `source[i]`, or unconstrained if that is −1."""
        known = source >= 0

        def matrix(values: Array) -> Array:
            picked = np.where(np.outer(known, known), values[np.ix_(source, source)], 0)
            picked[~known, ~known] = np.inf
            return picked

        pairs = zip(self.truths or (), _UNOBSERVED, strict=False)
        return replace(
            self,
            history=np.where(known, self.history[:, source], np.nan),
            history_errors=np.where(known, self.history_errors[:, source], np.inf),
            covariance=matrix(self.covariance),
            scatter_covariance=matrix(self.scatter_covariance),
            truths=self.truths
            and Truths._make(np.where(known, v[source], lost) for v, lost in pairs),
        )

    def table(self) -> "pd.DataFrame":
        """One row per bin: its edges if known, the estimate, errors, intervals and flags."""
        import pandas as pd

        bounds = {} if self.edges is None else {"low": self.edges[:-1], "high": self.edges[1:]}
        columns = {
            **bounds,
            "estimate": self.estimate,
            "error": self.errors,
            "scatter": self.scatter,
        }
        for percent in 68, 95:
            columns[f"lo{percent}"], columns[f"hi{percent}"] = self.interval(percent / 100)
        columns |= {"prior_limited": self.prior_limited, "unconstrained": self.unconstrained}
        return pd.DataFrame(columns).rename_axis("bin")

    def describe(self) -> str:
        """Such as '12 iterations, converged'."""
        facts = [f"{self.iterations} iteration{'s' * (self.iterations != 1)}"]
        if self.n_df is not None:
            facts.append(f"n_df {self.n_df:.1f}")
        facts.append("converged" if self.converged else "still moving")
        if lost := self.unconstrained.sum():
            facts.append(f"{lost} unconstrained")
        return ", ".join(facts) + (f"; {self.fit}" if self.fit else "")

    def __repr__(self) -> str:
        return f"<Unfolded by {self.method}: {len(self.estimate)} bins, {self.describe()}>"

    def _repr_html_(self) -> str:
        title = f"<b>Unfolded</b> by {self.method}: {self.describe()}"
        return title + self.table().to_html(float_format="{:.4g}".format, max_rows=30)


def positions(kept: Array) -> Array:
    """For `Unfolded.rearranged`: where each bin lies among those `kept`, or −1."""
    return np.where(kept, np.cumsum(kept) - 1, -1)
