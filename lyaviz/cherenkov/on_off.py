"""From counts on and off a source to its flux."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar

from lyaviz._utils.checks import Array, Refused
from lyaviz.unfolding import Problem, inputs
from lyaviz.unfolding.folding import Folding


@dataclass(frozen=True, eq=False)
class OnOff:
    """Counts in a spectrum's good channels, with the instrument's response."""

    on: Array
    off: Array
    scale: Array
    """The background expected on the source, per count off it."""
    exposure: float
    """Seconds."""
    response: Array
    """cm² by (channel, true bin): the effective area times the chance of that channel."""
    energies: Array
    """The lower and upper edge of each true bin: (2, true bins)."""
    unit: str
    """Of the energies."""

    @property
    def excess(self) -> float:
        return float(self.on.sum() - self.scale @ self.off)

    def default_edges(self) -> Array:
        """Round energies over the range with counts, at √(excess / 100) bins a decade, 2 to 10."""
        low, high = self.energies
        # For a power law of index 2, the true energies of the events in channels with counts.
        origin = self.response * ((high - low) / high**2)
        events = (self.on / np.maximum(origin.sum(axis=1), 1e-300)) @ origin
        if not events.any():
            raise Refused("no good channel has counts, so there is nothing to unfold")
        first, last = np.searchsorted(np.cumsum(events) / events.sum(), [0.02, 0.999])
        density = np.clip(round(np.sqrt(max(self.excess, 0) / 100)), 2, 10)
        start, end = density * np.log10([low[first] or high[first], high[last]])
        edges = 10 ** (np.arange(np.floor(start), max(np.ceil(end), start + 2) + 1) / density)
        # Where the response ends at a round energy, up to rounding, no sliver may be left.
        first, last = edges[[0, -1]].clip(low.min() or high.min(), high.max())
        inner = edges[(edges > 1.05 * first) & (edges < last / 1.05)]
        return np.concatenate([[first], inner if len(inner) else [np.sqrt(first * last)], [last]])

    def problem(self, edges: ArrayLike | None = None) -> Problem:
        """The problem whose results are the mean dN/dE in each bin, per cm², second and `unit`."""
        return _FluxProblem(self, inputs.edges(self.default_edges() if edges is None else edges))


class _FluxProblem(Problem):
    """The power law that fits best sets the starting shape, and the response within each bin."""

    def __init__(self, data: OnOff, edges: Array) -> None:
        if data.excess <= 0:
            raise Refused("there are no counts above the background, so no flux to unfold")
        low, high = data.energies
        if edges[0] < 0.999 * low.min() or edges[-1] > 1.001 * high.max():
            raise Refused(
                f"the response covers {low.min():.4g} to {high.max():.4g} {data.unit}, "
                f"but the edges run from {edges[0]:.4g} to {edges[-1]:.4g}"
            )
        bounds = np.concatenate([[0], edges, [np.inf]])
        starts, ends = np.maximum(low[:, None], bounds[:-1]), np.minimum(high[:, None], bounds[1:])
        widths, centres = np.maximum(ends - starts, 0), (starts + ends) / 2
        areas = data.response.sum(axis=0)
        widths[:, [0, -1]] *= areas[:, None] > 0  # Beyond the edges, only what can be seen counts.
        self.edges, self.kept, area = edges, areas @ widths > 0, areas.max()
        self.counts, self.background = data.on, data.scale * data.off
        self.background_variance = data.scale**2 * data.off
        self.unit = 1 / (area * data.exposure * np.diff(edges))

        def assume(index: float) -> float:
            photons = (widths * centres**-index)[:, self.kept]
            self.prior = photons.sum(axis=0)
            self.response = data.response @ (photons / self.prior) / area
            self._places = (photons * np.log(centres[:, self.kept])).sum(axis=0) / self.prior
            fit = Folding(self.response, self.counts, self.background)
            return fit.deviance(fit.start(self.prior))

        assume(minimize_scalar(assume, bounds=(0, 6)).x)

    def _replica(self, rng: np.random.Generator) -> Problem:
        """The starting shape was fitted to the counts, so each copy fits its own."""
        copy = super()._replica(rng)
        fit = Folding(copy.response, copy.counts, copy.background)
        copy.prior = fit.tilted(self.prior, self._places)
        return copy
