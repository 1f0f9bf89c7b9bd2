"""How far DSEA moves in iteration k: estimate += α · (new − estimate)."""

from typing import Any

import numpy as np
from scipy import optimize

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.unfolding.folding import Folding

STEP_RULES = ("search", "1/k", "1/sqrt(k)")
_LONGEST = 1.5  # Beyond 2, a step would amplify the error of every well-measured bin.


def rule(step: Any) -> float | str:
    """One of `STEP_RULES`, or a constant in (0, 1]."""
    if isinstance(step, str) and not step.replace(".", "", 1).isdecimal():
        return checks.one_of("step rule", step.replace("√k", "sqrt(k)"), STEP_RULES)
    if checks.number("step", step) > 1:
        raise Refused(f"a constant step must be at most 1, not {step}")
    return float(step)


def scheduled(step: float | str, k: int) -> float:
    """The size of step k = 1, 2, … The search starts with a whole step, too."""
    return {"1/k": 1 / k, "1/sqrt(k)": k**-0.5}.get(step, 1.0) if isinstance(step, str) else step


class LineSearch:
    """Takes the step that best explains the binned counts of `data`, under a Poisson likelihood.

    `cell[n]` is the observed bin of DSEA's row n.
    """

    def __init__(self, data: Folding, cell: Array) -> None:
        self.data, self.cell = data, cell

    def __call__(
        self, estimate: Array, direction: Array, jacobian: Array, turn: Array, variance: Array
    ) -> tuple[float, Any]:
        """The step size, and its derivative by each row's weight.

        `jacobian` and `turn` are the derivatives of the `estimate` and of the `direction` by
        those weights, which have this `variance`.
        """
        data = self.data
        change = data.response @ direction

        def slope(size: float) -> float:
            return change @ (1 - data.counts / data.expected(estimate + size * direction))

        falling = direction < 0
        longest = np.min(-0.95 * estimate[falling] / direction[falling], initial=_LONGEST)
        if slope(0) >= 0 or slope(longest) <= 0:
            return (0.0 if slope(0) >= 0 else float(longest)), 0.0
        size = optimize.brentq(slope, 0, longest)
        # The slope stays 0 as the weights change, which fixes how the size must change.
        expected = data.expected(estimate + size * direction)
        ratio, pull = data.counts / expected, change / expected
        moved = pull[self.cell] - (pull * ratio) @ data.response @ (jacobian + size * turn)
        moved -= (1 - ratio) @ data.response @ turn
        moved /= (pull * ratio) @ change
        # That diverges as the direction shrinks, whereas the size has bounds.
        return size, moved / max(1, np.sqrt(moved**2 @ variance) / (3 * longest))
