"""What the explorer can look at. A dataset never changes, so visitors may share one."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from lyaviz import mocks, physics
from lyaviz._utils.checks import Array
from lyaviz.methods import default_sigma
from lyaviz.physics import scenarios
from lyaviz.physics.spectrograph import Instrument
from lyaviz.plot.figures.along import SATURATED_FLUX
from lyaviz.records import Sightlines, Spectra
from lyaviz.records.scaling import scale_to

SAMPLE_PIXELS = 256 * 512
MAX_PIXELS = 500_000
MOCK_SEED = 2021  # No network was trained or validated on it.
_SURVEY_CHOICES = 16  # few, so that they can be drawn again while z is dragged


@dataclass(frozen=True)
class Corrections:
    """Arguments of `lyaviz.io.prepare`, which belong to one raw spectrum."""

    z_qso: float | None = None
    continuum_scale: float = 1.0
    continuum_tilt: float = 0.0
    masks: tuple[tuple[float, ...], ...] = ()
    find_absorbers: bool = True


CORRECTIONS = [field.name for field in fields(Corrections)]


@dataclass(frozen=True)
class Setup:
    """Everything that decides the spectra and their reconstructions, and so a cache key."""

    dataset: "Dataset"
    row: int | None
    """One sightline, or None for the sample that the statistics are taken over."""
    corrections: Corrections
    scenario: str
    snr: float
    sigma: float
    seed: int
    z: float
    resolution: float
    rescale: bool
    weights: Any

    @property
    def sample(self) -> "Setup":
        """Without a truth, statistics are those of the one spectrum in view."""
        return replace(self, row=None) if self.dataset.has_truth else self

    @property
    def subject(self) -> tuple[Any, ...]:
        """Which sightline this is, however it is observed."""
        return self.dataset, self.row, self.scenario == "survey"


def check_length(pixels: int, name: str) -> None:
    if pixels > MAX_PIXELS:
        raise ValueError(
            f"{name}: {pixels:,} pixels a sightline is past the explorer's limit of {MAX_PIXELS:,}"
        )


class Dataset:
    name = ""
    has_truth = True
    nbytes = 0
    """About how much memory it holds."""
    start: dict[str, Any] = {}  # noqa: RUF012
    """The settings that suit it when it is opened."""

    def describe(self, setup: Setup, spectra: Spectra) -> str:
        """What is in view, and what was done to it."""
        return self.name

    def controls(self, scenario: str) -> set[str]:
        """The settings that have an effect."""
        raise NotImplementedError

    def count(self, scenario: str) -> int:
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
        fine = lines.pixel_kms < Instrument.pixel_range[0]
        self.start = {"scenario": "survey" if fine else "paper-tables", "rescale": rescale}

    def describe(self, setup: Setup, spectra: Spectra) -> str:
        scaled = f", τ × {self.scale:.3g} to match the mean flux" if setup.rescale else ""
        return f"{self.name}, z = {self._lines.z:.4g}{scaled}"

    def controls(self, scenario: str) -> set[str]:
        instrument = {"resolution"} if scenario == "survey" else set()
        return {"scenario", "snr", "sigma", "seed", "rescale"} | instrument

    def count(self, scenario: str) -> int:
        return len(self._lines)

    def lines(self, setup: Setup) -> Sightlines:
        """The true τ behind `spectra`."""
        lines = self._sample if setup.row is None else self._lines[setup.row]
        if setup.rescale:
            lines = replace(lines, tau=lines.tau * np.float32(self.scale))
        pixels = round(lines.shape[1] * lines.pixel_kms / scenarios.DEEP_FOREST_GAS.pixel_kms)
        if setup.scenario != "survey" and 8 <= pixels < 0.7 * lines.shape[1]:
            lines = mocks.rebin(lines, pixels)  # the pixels that these networks were trained on
        return lines

    def spectra(self, setup: Setup) -> Spectra:
        # Each sightline gets a noise draw of its own.
        seed = setup.seed if setup.row is None else (setup.seed << 32) + setup.row + 1
        resolution = setup.resolution if setup.scenario == "survey" else None
        settings = setup.scenario, setup.snr, setup.sigma, seed
        return mocks.observe(self.lines(setup), *settings, resolution_kms=resolution)

    def saturation(self, setup: Setup) -> Array:
        return self._saturation

    @cached_property
    def scale(self) -> float:
        """The factor on τ that gives the observed mean flux."""
        return scale_to(self._lines)

    @cached_property
    def _saturation(self) -> Array:
        return _saturated(self._lines)

    @cached_property
    def _sample(self) -> Sightlines:
        """A large simulation gives only test sightlines, which training on it never sees."""
        count, cells = self._lines.shape
        pixels = cells * min(1, self._lines.pixel_kms / physics.BOSS_PIXEL_KMS)
        wanted = int(np.clip(SAMPLE_PIXELS // pixels, 1, 512))
        pool = self._lines.split("test") if count > max(wanted, 4) else self._lines
        return pool[:: -(-len(pool) // wanted)]


class Mock(Simulation):
    """The built-in mocks of every scenario."""

    def __init__(self) -> None:
        self.name = "built-in mock"

    def describe(self, setup: Setup, spectra: Spectra) -> str:
        return f"Mock sightline {setup.row}: {scenarios.get(setup.scenario).summary}"

    def controls(self, scenario: str) -> set[str]:
        return super().controls(scenario) - {"rescale"} | ({"z"} if scenario == "survey" else set())

    def count(self, scenario: str) -> int:
        return _SURVEY_CHOICES if scenario == "survey" else len(_paper_mock())

    def lines(self, setup: Setup) -> Sightlines:
        if setup.row is not None:
            return self._choices(setup)[setup.row]
        return _survey_sample(setup.z) if setup.scenario == "survey" else _paper_mock()

    def saturation(self, setup: Setup) -> Array:
        return _saturated(self._choices(setup))

    def _choices(self, setup: Setup) -> Sightlines:
        return _survey_choices(setup.z) if setup.scenario == "survey" else _paper_mock()


class Observed(Dataset):
    """Normalised spectra, as they were given."""

    def __init__(self, spectra: Spectra, name: str = "spectra") -> None:
        check_length(spectra.shape[1], name)
        self._spectra, self.name, self.has_truth = spectra, name, spectra.truth is not None
        self.start = {"scenario": spectra.scenario, "sigma": default_sigma(spectra)}
        if spectra.wavelength is not None:
            self.start["unit"] = "Angstrom"

    def describe(self, setup: Setup, spectra: Spectra) -> str:
        return f"{spectra.ids[0] if spectra.ids else self.name}: S/N {spectra.snr[0]:.3g}"

    def controls(self, scenario: str) -> set[str]:
        return set() if self.has_truth else {"sigma"}  # A given truth is smoothed already.

    def count(self, scenario: str) -> int:
        return len(self._spectra)

    def spectra(self, setup: Setup) -> Spectra:
        sample = slice(max(1, SAMPLE_PIXELS // self._spectra.shape[1]))
        return self._spectra[sample if setup.row is None else setup.row]

    def saturation(self, setup: Setup) -> Array:
        good = ~self._spectra.mask
        return np.mean(self._spectra.flux < SATURATED_FLUX, axis=1, where=good)

    def names(self) -> list[str]:
        return list(self._spectra.ids or ())


MOCK = Mock()


def _saturated(lines: Sightlines) -> Array:
    return np.mean(lines.tau > physics.HIGH_TAU, axis=1).reshape(lines.grid or -1)


@lru_cache(1)
def _paper_mock() -> Sightlines:
    return mocks.simulate(SAMPLE_PIXELS // 512, seed=MOCK_SEED)


@lru_cache(32)
def _survey_choices(z: float) -> Sightlines:
    return mocks.simulate(_SURVEY_CHOICES, "survey", MOCK_SEED, z)


@lru_cache(4)
def _survey_sample(z: float) -> Sightlines:
    return mocks.simulate(SAMPLE_PIXELS // 512, "survey", MOCK_SEED, z)
