"""Bring a file's spectral axis to vacuum Å."""

import re
from dataclasses import dataclass

import numpy as np
from astropy import units

from lyaviz._utils.checks import Array, Refused
from lyaviz.records import Note

_FORESTS = (3000.0, 6800.0)  # Å; where nearly every observed forest has some of its pixels
_PLAUSIBLE = (500.0, 55_000.0)  # Å
_SPELLINGS = {
    r"a|aa|å|ang|[aå]ngst\w*": "Angstrom",
    r"nm|nanomet\w+": "nm",
    r"[uµμ]m|microns?|micromet\w+": "um",
}
_GUESSES = {"Å": 1.0, "nm": 10.0, "µm": 1e4, "m": 1e10, "log₁₀ Å": None}


@dataclass(frozen=True)
class Axis:
    """What the user says of a spectral axis."""

    unit: str | None = None
    air: bool | None = None

    def in_vacuum(self, wavelength: Array, air: bool = False) -> tuple[Array, tuple[Note, ...]]:
        """Convert Å that are in air, by the user's word or else by the file's, which is `air`."""
        if air if self.air is None else self.air:
            return air_to_vacuum(wavelength), (Note("air"),)
        return wavelength, ()


def length_unit(label: str) -> units.UnitBase | None:
    """The unit of wavelength or frequency that a label names, however it is spelled."""
    unit = units.Unit(label, parse_strict="silent")
    if unit.is_equivalent((units.m, units.Hz)):
        return unit
    for word in re.findall(r"[^\W\d_]+", label.lower()):
        for spelling, name in _SPELLINGS.items():
            if re.fullmatch(spelling, word):
                return units.Unit(name)
    return None


def air_to_vacuum(wavelength: Array) -> Array:
    """Apply Ciddor's (1996) refractive index of standard air, which holds above 2000 Å."""
    vacuum = wavelength
    for _ in range(2):
        square = (1e4 / np.maximum(vacuum, 2000)) ** 2
        vacuum = wavelength * (
            1 + 5.792105e-2 / (238.0185 - square) + 1.67917e-3 / (57.362 - square)
        )
    return vacuum


def to_vacuum(values: Array, label: str, air: bool, axis: Axis) -> tuple[Array, list[Note]]:
    """Vacuum Å, with notes on what was assumed. The user's `axis` overrides the file's word."""
    notes = []
    label = axis.unit or label
    unit = length_unit(label) if label else None
    if axis.unit and unit is None:
        raise Refused(f"unknown wavelength unit {axis.unit!r}: use Angstrom, nm or um")
    with np.errstate(over="ignore", divide="ignore"):
        if re.search("log|dex", label.lower()) and np.nanmax(values) < 10:
            values = 10**values
        if unit is None:
            values, name = _guess(values)
            notes.append(Note("unit_inferred", unit=name))
        else:
            values = unit.to(units.AA, values, units.spectral())
    values, medium = axis.in_vacuum(values, air)
    return values, [*notes, *medium]


def _guess(values: Array) -> tuple[Array, str]:
    """The one reading that is plausible or, of several, the one that can hold a forest."""
    low, high = np.quantile(values[np.isfinite(values) & (values > 0)], [0.01, 0.99])
    spans = {
        name: (low * scale, high * scale) if scale else (10**low, 10**high)
        for name, scale in _GUESSES.items()
    }
    names = [n for n, (a, b) in spans.items() if a >= _PLAUSIBLE[0] and b <= _PLAUSIBLE[1]]
    names = [n for n in names if spans[n][0] < _FORESTS[1] and spans[n][1] > _FORESTS[0]] or names
    if len(names) != 1:
        reading = f"could be {' or '.join(names)}" if names else "fit no usual unit"
        raise Refused(
            f"wavelengths of {low:.5g}–{high:.5g} have no unit and {reading}",
            "wavelength_unit",
        )
    scale = _GUESSES[names[0]]
    return (values * scale if scale else 10**values), names[0]
