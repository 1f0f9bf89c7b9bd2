"""A toy imaging air Cherenkov telescope, with the four effects that unfolding must undo.

Transformation: it records the size and shape of a shower's image, never its energy.
Finite resolution: showers fluctuate, land at unknown distances and spill over the camera's edge.
Background: cosmic rays make similar images, both on the source and in regions off it.
Limited acceptance: faint images fail to trigger it.

The numbers resemble those of a small telescope, and describe no real one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from lyaviz._utils import checks
from lyaviz._utils.checks import Array, Refused
from lyaviz.unfolding import EventProblem
from lyaviz.unfolding.inputs import MAX_EVENTS

ENERGY_RANGE = (0.3, 30.0)  # TeV
EDGES = checks.frozen(np.geomspace(*ENERGY_RANGE, 11))
INDEX = 2.2
OFF_REGIONS = 5
_COSMIC_RAY_INDEX = 2.7


@dataclass(frozen=True, eq=False)
class Observation:
    """One simulated observation of a source, and a separate simulation to train on."""

    on: pd.DataFrame
    """The features of each event from the source's direction, background included."""
    off: pd.DataFrame
    """The same from `OFF_REGIONS` regions without a source."""
    energies: Array
    """The answer: the energy of every γ ray from the source, detected or not, in TeV."""
    train: pd.DataFrame
    """The features of each detected training event."""
    train_energies: Array
    thrown: Array
    """The energy of every training event, detected or not."""

    def truth(self, edges: Any = EDGES) -> Array:
        return np.histogram(self.energies, edges)[0].astype(float)

    def problem(self, edges: Any = EDGES, **options: Any) -> EventProblem:
        """The unfolding problem, which knows nothing of `energies`."""
        return EventProblem(
            self.on,
            self.train,
            self.train_energies,
            edges,
            thrown=self.thrown,
            background=self.off if len(self.off) else None,
            background_scale=1 / OFF_REGIONS,
            **options,
        )


def simulate_telescope(
    events: int = 20_000,
    index: float = INDEX,
    *,
    bump: float = 0.05,
    background: float = 0.3,
    train_events: int = 30_000,
    train_index: float = 1.5,
    seed: int = 0,
) -> Observation:
    """Observe a source that sends about `events` γ rays with dN/dE ∝ E^−`index`.

    A share `bump` of them lies in a broad line at 5 TeV. `background` cosmic rays arrive per γ ray.
    The training simulation is a plain power law of `train_index`.
    """
    events, thrown = checks.whole("events", events), checks.whole("train_events", train_events)
    cosmic_rays = events * checks.number("background", background, inclusive=True)
    if max(events, thrown, cosmic_rays) > MAX_EVENTS:
        raise Refused(f"too large: the limit for a simulation is {MAX_EVENTS:,} events")
    if checks.number("bump", bump, inclusive=True) > 1:
        raise Refused(f"bump is a share of the events, so it cannot be {bump:g}")
    sky, lab = np.random.default_rng(checks.whole("seed", seed, 0)).spawn(2)

    def hadrons(regions: int) -> pd.DataFrame:
        energies = _power_law(sky.poisson(regions * cosmic_rays), _COSMIC_RAY_INDEX, sky)
        return _detect(energies, sky, hadronic=True)[0]

    line = sky.lognormal(np.log(5), 0.25, sky.poisson(events * bump)).clip(*ENERGY_RANGE)
    energies = np.append(_power_law(sky.poisson(events * (1 - bump)), index, sky), line)
    on = pd.concat([_detect(energies, sky)[0], hadrons(1)]).sample(frac=1, random_state=sky)
    simulated = _power_law(thrown, train_index, lab)
    train, triggered = _detect(simulated, lab)
    off = hadrons(OFF_REGIONS)
    return Observation(
        on.reset_index(drop=True), off, energies, train, simulated[triggered], simulated
    )


def _power_law(events: int, index: float, rng: np.random.Generator) -> Array:
    """Energies with dN/dE ∝ E^−`index`, by inverting the cumulative distribution."""
    power = (1 - checks.number("a spectral index", index, inclusive=True)) or 1e-6
    low, high = sorted(energy**power for energy in ENERGY_RANGE)
    return rng.uniform(low, high, events) ** (1 / power)


def _detect(
    energies: Array, rng: np.random.Generator, hadronic: bool = False
) -> tuple[pd.DataFrame, Array]:
    """The image parameters of the showers that trigger the camera, and which those are."""

    def blur(width: Any) -> Array:
        return width * rng.standard_normal(len(energies))

    impact = 200 * np.sqrt(rng.random(len(energies)))  # metres from the shower's axis
    pool = 1 / (1 + (impact / 130) ** 4)  # The light is even out to the Cherenkov ring.
    light = 220 * energies**1.05 * pool * np.exp(blur(0.45 if hadronic else 0.3))
    distance = np.abs(impact / 150 + 0.06 * np.log(energies) + blur(0.18))  # degrees
    leakage = expit(3 * (distance - 1.5) + 0.5 * np.log(energies) + blur(0.6))
    size = rng.poisson(light * (1 - 0.6 * leakage)) + 1.0  # photoelectrons
    bright = np.log10(size / 100)
    features = {
        "log_size": np.log10(size),
        "width": np.exp(-2.6 + 0.22 * bright + 0.2 * hadronic + blur(0.14)),
        "length": np.exp(-1.9 + 0.28 * bright + 0.3 * distance + blur(0.14)),
        "concentration": expit(-0.2 - 1.1 * bright + blur(0.35)),
        "distance": distance,
        "leakage": leakage,
    }
    triggered = rng.random(len(energies)) < 0.9 * expit(4 * np.log(size / 55))
    return pd.DataFrame({name: values[triggered] for name, values in features.items()}), triggered
