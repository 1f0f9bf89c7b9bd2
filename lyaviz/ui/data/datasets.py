"""What the explorer can look at. A dataset never changes, so visitors may share one."""

from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from lyaviz import mocks, physics
from lyaviz._utils.checks import Array, Refused
from lyaviz.analysis.evaluation import unseen
from lyaviz.methods import METHODS, default_sigma
from lyaviz.mocks import cosmic_slice
from lyaviz.mocks.simulation import USUAL_Z
from lyaviz.physics import scenarios
from lyaviz.physics.scenarios import Scenario
from lyaviz.physics.spectrograph import Instrument
from lyaviz.plot.figures.along import SATURATED_FLUX
from lyaviz.preparation import Options
from lyaviz.records import Sightlines, Spectra
from lyaviz.records.scaling import scale_to

SAMPLE_PIXELS = 256 * 512
MAX_PIXELS = 500_000
MOCK_SEED = 2021  # No network was trained or validated on it.
WEB_ROW = 20
_SAMPLE = SAMPLE_PIXELS // 512
_FEW = 16  # sightlines to choose from, where they must be drawn again while z is dragged


@dataclass(frozen=True)
class Setup:
    """Everything that decides the spectra and their reconstructions, and so a cache key."""

    dataset: "Dataset"
    row: int | None = 0
    """One sightline, or None for the sample that the statistics are taken over."""
    scenario: Scenario = scenarios.PAPER_TABLES
    snr: float = 5.0
    sigma: float = scenarios.PAPER_TABLES.sigma
    seed: int = 0
    z: float = USUAL_Z
    resolution: float = Instrument.resolution_kms
    rescale: bool = False
    z_qso: float | None = None
    options: Options = field(default_factory=Options)
    networks: tuple[Any, ...] = ()
    """The visitor's own, at most one for each kind of method."""
    lyman_lines: int = 1
    halved: bool = False
    """Whether a simulation's sample is cut to every other sightline, which a picture can spare."""

    @property
    def sample(self) -> "Setup":
        """Without a truth, statistics are those of the one spectrum in view."""
        return replace(self, row=None) if self.dataset.has_truth else self

    @property
    def subject(self) -> tuple[Any, ...]:
        """Which sightline this is, however it is observed."""
        return self.dataset.key, self.row, self.scenario.medium

    def network_for(self, method: str) -> Any:
        kind = METHODS[method].network
        return next((each for each in self.networks if each.settings.serves == kind), None)


def check_length(pixels: int, name: str) -> None:
    if pixels > MAX_PIXELS:
        raise Refused(
            f"{name}: {pixels:,} pixels a sightline is past the explorer's limit of {MAX_PIXELS:,}"
        )


class Dataset:
    name = ""
    key = ""
    """Tells it from other datasets, in URLs too. For a file, its SHA-256 checksum."""
    has_truth = True
    has_web = False
    """Whether its sightlines lie side by side and know their density, and so make a picture."""
    problem: Refused | None = None
    """Why it shows nothing until it is corrected."""
    nbytes = 0
    """About how much memory it holds."""
    start: dict[str, Any] = {"lyman_lines": 1}  # noqa: RUF012
    """The settings that suit it when it is opened."""

    def describe(self, setup: Setup, spectra: Spectra) -> str:
        """What is in view, and what was done to it."""
        return self.name

    def controls(self, scenario: Scenario) -> set[str]:
        """The settings that have an effect."""
        raise NotImplementedError

    def count(self, scenario: Scenario) -> int:
        raise NotImplementedError

    def spectra(self, setup: Setup) -> Spectra:
        raise NotImplementedError

    def saturation(self, setup: Setup) -> Array | None:
        """Each sightline's share of saturated pixels: (rows, columns) if they lie on a grid."""
        return None

    def names(self) -> list[str]:
        """A name for each sightline, if they have any."""
        return []


class Simulation(Dataset):
    """True τ, observed anew at every setting."""

    def __init__(self, lines: Sightlines, name: str = "sightlines", rescale: bool = False) -> None:
        check_length(lines.shape[1], name)
        self._lines, self.name, self.nbytes = lines, name, lines.tau.nbytes
        fine = lines.pixel_kms < physics.BOSS_PIXEL_KMS / 2
        scenario = scenarios.SURVEY if fine else scenarios.PAPER_TABLES
        self.start = {**self.start, "scenario": scenario.name, "rescale": rescale}
        self.has_web = lines.grid is not None and "density" in lines.fields

    def describe(self, setup: Setup, spectra: Spectra) -> str:
        scaled = f", τ × {self.scale:.3g} to match the mean flux" if setup.rescale else ""
        return f"{self.name}, z = {self._lines.z:.4g}, sightline {setup.row}{scaled}"

    def controls(self, scenario: Scenario) -> set[str]:
        instrument = {"resolution", "lyman_lines"} if scenario.instrument else set()
        return {"scenario", "snr", "sigma", "seed", "rescale"} | instrument

    def count(self, scenario: Scenario) -> int:
        return len(self._lines)

    def whole(self, setup: Setup) -> Sightlines:
        return self._lines

    def lines(self, setup: Setup) -> Sightlines:
        """The true τ behind `spectra`."""
        lines = self._sample(setup.networks) if setup.row is None else self._lines[setup.row]
        if setup.rescale:
            lines = replace(lines, tau=lines.tau * np.float32(self.scale))
        pixels = round(lines.shape[1] * lines.pixel_kms / setup.scenario.medium.pixel_kms)
        if not setup.scenario.instrument and 8 <= pixels < 0.7 * lines.shape[1]:
            lines = mocks.rebin(lines, pixels)  # the pixels that these networks were trained on
        return lines

    def spectra(self, setup: Setup) -> Spectra:
        # Each sightline gets a noise draw of its own.
        seed = setup.seed if setup.row is None else (setup.seed << 32) + setup.row + 1
        instrument: dict[str, Any] = {}
        if setup.scenario.instrument:
            instrument = {"resolution_kms": setup.resolution, "lyman_lines": setup.lyman_lines}
        settings = setup.scenario.name, setup.snr, setup.sigma, seed
        lines = self.lines(setup)[::2] if setup.halved else self.lines(setup)
        return mocks.observe(lines, *settings, **instrument)

    def saturation(self, setup: Setup) -> Array:
        return self._saturation

    @cached_property
    def scale(self) -> float:
        """The factor on τ that gives the observed mean flux."""
        return scale_to(self._lines)

    @cached_property
    def _saturation(self) -> Array:
        return _saturated(self._lines)

    def _sample(self, networks: tuple[Any, ...]) -> Sightlines:
        """A large simulation gives only test sightlines, which training on it never sees.

        So does a small one, once a network in use has learned from it.
        """
        count, cells = self._lines.shape
        pixels = cells * min(1, self._lines.pixel_kms / physics.BOSS_PIXEL_KMS)
        wanted = int(np.clip(SAMPLE_PIXELS // pixels, 1, 512))
        pool = (
            self._lines.split("test") if count > max(wanted, 4) else unseen(self._lines, networks)
        )
        return pool[:: -(-len(pool) // wanted)]


class Mock(Simulation):
    """The built-in mocks of every scenario."""

    def __init__(self) -> None:
        self.name = self.key = "mock"

    def describe(self, setup: Setup, spectra: Spectra) -> str:
        return f"Simulated sightline {setup.row}"

    def controls(self, scenario: Scenario) -> set[str]:
        low, high = scenario.medium.z_range
        return super().controls(scenario) - {"rescale"} | ({"z"} if low < high else set())

    def count(self, scenario: Scenario) -> int:
        return _FEW if "z" in self.controls(scenario) else _SAMPLE

    def lines(self, setup: Setup) -> Sightlines:
        if setup.row is not None:
            return self._choices(setup)[setup.row]
        return self._drawn(setup, _SAMPLE)

    def saturation(self, setup: Setup) -> Array:
        return _saturated(self._choices(setup))

    def _choices(self, setup: Setup) -> Sightlines:
        return self._drawn(setup, self.count(setup.scenario))

    def _drawn(self, setup: Setup, count: int) -> Sightlines:
        z = setup.z if "z" in self.controls(setup.scenario) else None
        return (_few if count == _FEW else _many)(count, setup.scenario.name, MOCK_SEED, z)


class Web(Simulation):
    """The stored slice of a universe."""

    has_web = True
    start = Dataset.start | {
        "scenario": scenarios.SURVEY.name,
        "panel": "web",
        "sightline": WEB_ROW,
    }

    def __init__(self) -> None:
        self.name = self.key = "web"

    def describe(self, setup: Setup, spectra: Spectra) -> str:
        return f"Sightline {setup.row} through a simulated cosmic web"

    def controls(self, scenario: Scenario) -> set[str]:
        return {"snr", "sigma", "seed", "z", "resolution", "lyman_lines"}

    def count(self, scenario: Scenario) -> int:
        return cosmic_slice.ROWS

    def whole(self, setup: Setup) -> Sightlines:
        return cosmic_slice.cosmic_slice(setup.z)

    def lines(self, setup: Setup) -> Sightlines:
        return self.whole(setup)[slice(None) if setup.row is None else setup.row]

    def saturation(self, setup: Setup) -> Array:
        return _saturated(self.whole(setup))


class Observed(Dataset):
    """Normalised spectra, as they were given."""

    def __init__(self, spectra: Spectra, name: str = "spectra") -> None:
        check_length(spectra.shape[1], name)
        self._spectra, self.name, self.has_truth = spectra, name, spectra.truth is not None
        self.start = {"scenario": spectra.scenario, "sigma": default_sigma(spectra)}
        self.start["lyman_lines"] = spectra.lyman_lines
        if spectra.wavelength is not None:
            self.start["unit"] = "Angstrom"

    def describe(self, setup: Setup, spectra: Spectra) -> str:
        return f"{spectra.ids[0] if spectra.ids else self.name}: S/N {spectra.snr[0]:.3g}"

    def controls(self, scenario: Scenario) -> set[str]:
        sigma = set() if self.has_truth else {"sigma"}  # A given truth is smoothed already.
        return sigma | (set() if self._spectra.series is None else {"lyman_lines"})

    def count(self, scenario: Scenario) -> int:
        return len(self._spectra)

    def spectra(self, setup: Setup) -> Spectra:
        sample = slice(max(1, SAMPLE_PIXELS // self._spectra.shape[1]))
        chosen = self._spectra[sample if setup.row is None else setup.row]
        return chosen.with_lyman_lines(setup.lyman_lines)

    def saturation(self, setup: Setup) -> Array:
        good = ~self._spectra.mask
        return np.mean(self._spectra.flux < SATURATED_FLUX, axis=1, where=good)

    def names(self) -> list[str]:
        return list(self._spectra.ids or ())


MOCK, WEB = Mock(), Web()


def _saturated(lines: Sightlines) -> Array:
    return np.mean(lines.tau > physics.HIGH_TAU, axis=1).reshape(lines.grid or -1)


_few, _many = lru_cache(32)(mocks.simulate), lru_cache(6)(mocks.simulate)
