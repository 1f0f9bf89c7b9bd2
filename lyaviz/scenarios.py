"""The three ways of turning τ into flux, and the range over which `posterior` serves each."""

from dataclasses import dataclass

from lyaviz import checks


@dataclass(frozen=True)
class Scenario:
    name: str
    summary: str
    signal: float
    """The noise is `signal` / (S/N)."""
    sigma: float
    """The default smoothing of τ, in pixels."""
    snr_range: tuple[float, float]


# Deep Forest's σ_F = 0.635 is the root mean square of the flux.
SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("paper-tables", "exp(−smoothed τ) + noise, as in the tables", 0.635, 6, (1, 50)),
        Scenario("paper-text", "exp(−τ) + noise, as in the paper's text", 0.635, 6, (1, 50)),
        Scenario("survey", "line spread, uneven noise, gaps and continuum error", 1, 3, (0.3, 100)),
    )
}

SIGMA_RANGE = (1.0, 12.0)
SURVEY_Z_RANGE = (2.0, 4.6)
SURVEY_PIXEL_RANGE = (30.0, 210.0)  # km/s
SURVEY_RESOLUTION_RANGE = (0.0, 120.0)  # km/s


def get(name: str) -> Scenario:
    return SCENARIOS[checks.one_of("scenario", name, SCENARIOS)]
