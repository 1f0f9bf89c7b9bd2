"""What a set of weights was trained for. Its file holds this, and nothing else decides it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from lyaviz._utils.checks import Refused
from lyaviz.networks.settings import Settings
from lyaviz.physics import scenarios
from lyaviz.records import Sightlines

Range = tuple[float, float]
Z_REACH = 0.2
"""How far from the one redshift of their training gas the weights are taken to hold."""


@dataclass(frozen=True)
class Scope:
    scenario: str
    inputs: tuple[str, ...]
    """What the network is told, by the names of the fields of `Spectra`."""
    targets: tuple[str, ...]
    ranges: Mapping[str, Range]
    """The least and greatest "snr" and other inputs that it was trained on."""
    doubt: str = ""
    """What the file leaves unknown, which every result must then say."""

    @property
    def fields(self) -> tuple[str, ...]:
        """Its targets besides τ, the flux and the flag on metals."""
        others = ("tau", "flux", "metal") if "series" in self.inputs else ("tau", "flux")
        return tuple(name for name in self.targets if name not in others)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Scope":
        ranges = {name: (float(low), float(high)) for name, (low, high) in saved["ranges"].items()}
        inputs, targets = tuple(saved["inputs"]), tuple(saved["targets"])
        return cls(saved["scenario"], inputs, targets, ranges, saved["doubt"])


def of_training(settings: Settings, lines: Sightlines | None = None) -> Scope:
    """What training with `settings` covers, on `lines` or else on the scenario's mock."""
    scenario = scenarios.get(settings.scenario)
    inputs, targets = settings.kind.inputs, settings.kind.targets
    pixel_kms = scenario.medium.pixel_kms if lines is None else lines.pixel_kms
    ranges = {
        "snr": scenario.snr_range if "noise" in inputs else (settings.snr, settings.snr),
        "sigma": scenarios.SIGMA_RANGE if "sigma" in inputs else (settings.sigma, settings.sigma),
        "z": scenario.medium.z_range if lines is None else (lines.z, lines.z),
        "pixel_kms": (pixel_kms, pixel_kms),
    }
    if instrument := scenario.instrument:
        inputs += ("z", "pixel_kms", "resolution_kms", "continuum_error")
        if settings.method == "posterior":
            inputs += ("series", "resolution_error", "zero_error", "metal_odds")
            targets += ("metal",)
        ranges["snr"] = scenario.snr_range[0], math.inf
        ranges["continuum_error"] = instrument.continuum_error_range
        ranges["resolution_kms"] = instrument.resolution_range
        ranges["pixel_kms"] = instrument.pixel_range
        if lines is not None:
            finest, widest = (max(limit, pixel_kms) for limit in instrument.pixel_range)
            ranges["pixel_kms"] = finest, widest
            ranges["z"] = max(lines.z - Z_REACH, 0), lines.z + Z_REACH
    return Scope(scenario.name, inputs, targets + _fields(settings, lines), ranges)


def _fields(settings: Settings, lines: Sightlines | None) -> tuple[str, ...]:
    """The fields that the network is to estimate besides τ and the flux."""
    if "fields" not in settings.kind.options:
        return ()
    held = scenarios.get(settings.scenario).medium.fields if lines is None else tuple(lines.fields)
    names = (
        [name for name in held if name == "density"] if settings.fields is None else settings.fields
    )
    for name in names:
        if name not in held or name in (*settings.kind.targets, "metal"):
            raise Refused(
                f"{name} is not among these sightlines' fields: {', '.join(held) or 'none'}"
            )
        if lines is not None and (lines.fields[name].min() < 0 or not lines.fields[name].any()):
            raise Refused(f"{name} must be positive, since its logarithm is estimated")
    return tuple(names)


# Format version 1 held no ranges. These are the ones that its training used, and never change.
_PAPER_V1: dict[str, Range] = {"z": (3, 3), "pixel_kms": (90, 90), "snr": (1, 50), "sigma": (1, 12)}
_SURVEY_V1: dict[str, Range] = {
    "z": (2, 4.6),
    "pixel_kms": (30, 210),
    "resolution_kms": (0, 120),
    "snr": (0.3, 100),
    "sigma": (1, 12),
}
_RANGES_V1 = {"paper-tables": _PAPER_V1, "paper-text": _PAPER_V1, "survey": _SURVEY_V1}


def of_version_1(settings: Settings) -> Scope:
    """The scope of a file in format version 1, from its settings."""
    ranges = dict(_RANGES_V1[settings.scenario])
    told = ("z", "pixel_kms", "resolution_kms") if "resolution_kms" in ranges else ()
    inputs = ("flux", "noise", "sigma", *told)
    scope = Scope(settings.scenario, inputs, ("tau", "flux"), ranges)
    if settings.method == "cnn":
        ranges |= {"snr": (settings.snr, settings.snr), "sigma": (settings.sigma, settings.sigma)}
        scope = replace(scope, inputs=("flux",), targets=("tau",))
    if settings.data == "mock":
        return scope
    # Such a file does not say at what redshift, or on what pixels, the user's own gas was.
    if not told:
        del ranges["z"], ranges["pixel_kms"]
        return scope
    return replace(scope, doubt="trained at one redshift, which its file does not record")
