"""The three ways of turning τ into flux. Ask a scenario what it does; never compare its name."""

import math
from dataclasses import dataclass

import numpy as np

from lyaviz._utils import checks, grid
from lyaviz._utils.checks import Array
from lyaviz.physics.spectrograph import Instrument, observed_flux

SIGMA_RANGE = (1.0, 12.0)
"""The smoothing, in pixels, that training draws from and that the sliders span."""


@dataclass(frozen=True)
class Medium:
    """The gas that a scenario's mock is made of. `lyaviz.mocks` draws it."""

    z_range: tuple[float, float]
    pixel_kms: float
    """The width of a pixel, once it is observed."""
    cells_per_pixel: int
    heavy_tailed: bool
    """Whether τ spans so many decades that only its logarithm can be scored or drawn."""
    test_sightlines: int
    """The size of the mock that `evaluate` takes its test split from."""
    matched_pixels: tuple[int, int]
    """The least and greatest size of a mock that is matched to data."""
    fields: tuple[str, ...] = ()
    """What training knows of it besides τ. Only gas from gravity has a density worth learning."""


DEEP_FOREST_GAS = Medium((3.0, 3.0), 90.0, 1, False, 256**2, (2**20, 2**23))
LOGNORMAL_GAS = Medium(
    (2.0, 5.5), Instrument.pixel_kms, 8, True, 10_000, (2**19, 2**21), ("density",)
)


@dataclass(frozen=True)
class Scenario:
    name: str
    label: str
    """Its name in a menu."""
    summary: str
    medium: Medium = DEEP_FOREST_GAS
    instrument: Instrument | None = None
    """Without one, the pixels are the simulation's, the noise is even and nothing is masked."""
    smooths_first: bool = False
    """Whether the flux comes from the smoothed τ."""
    signal: float = 0.635
    """The noise is `signal` / (S/N). Deep Forest's 0.635 is the root mean square of its flux."""
    sigma: float = 6
    """The default smoothing of τ, in pixels."""
    snr_range: tuple[float, float] = (1, 50)
    """What training draws from, and the slider spans."""

    @property
    def periodic(self) -> bool:
        """Whether a spectrum wraps round, as a simulation's sightline does."""
        return self.instrument is None

    def default_sigma(self, pixel_kms: float, finest: float | None = None) -> float:
        """`sigma`, counted in groups of pixels where they are finer than the weights' `finest`."""
        finest = (finest or self.instrument.pixel_range[0]) if self.instrument else 0
        return self.sigma * max(1, math.ceil(finest / pixel_kms - 1e-3))

    def noise_free(
        self, tau: Array, sigma: float, cell_kms: float, pixels: int, resolution_kms: float | Array
    ) -> tuple[Array, Array]:
        """(flux before noise, smoothed true τ), in `pixels` pixels."""
        truth = grid.smooth(grid.rebin(tau, pixels), sigma)
        if self.instrument:
            return observed_flux(tau, cell_kms, pixels, resolution_kms), truth
        return np.exp(-(truth if self.smooths_first else tau)), truth


PAPER_TABLES = Scenario(
    "paper-tables",
    "Idealised, smoothed gas",
    "the gas is smoothed before it absorbs, then noise is added, as in Deep Forest's tables",
    smooths_first=True,
)
PAPER_TEXT = Scenario(
    "paper-text",
    "Idealised, sharp lines",
    "the gas absorbs unsmoothed, then noise is added, as Deep Forest's text describes",
)
SURVEY = Scenario(
    "survey",
    "Realistic survey",
    "a spectrograph's blur, uneven noise, gaps and an uncertain continuum",
    LOGNORMAL_GAS,
    Instrument(),
    signal=1,
    sigma=3,
    snr_range=(0.3, 200),
)
SCENARIOS = {scenario.name: scenario for scenario in (PAPER_TABLES, PAPER_TEXT, SURVEY)}


def get(name: str) -> Scenario:
    return SCENARIOS[checks.one_of("scenario", name, SCENARIOS)]
