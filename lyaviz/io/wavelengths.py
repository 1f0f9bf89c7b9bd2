"""Bring a file's spectral axis to vacuum Å."""

import re

import numpy as np
from astropy import units

from lyaviz._utils.checks import Array, Refused
from lyaviz.io.stated import Stated
from lyaviz.records import Note

_FORESTS = (3000.0, 6800.0)  # Å; where nearly every observed forest has some of its pixels
_REST_FORESTS = (1040.0, 1200.0)
_PLAUSIBLE = (500.0, 55_000.0)  # Å
_SPELLINGS = {
    r"a|aa|å|ang|[aå]ngst\w*": "Angstrom",
    r"nm|nanomet\w+": "nm",
    r"[uµμ]m|microns?|micromet\w+": "um",
}
_GUESSES = {"Å": 1.0, "nm": 10.0, "µm": 1e4, "m": 1e10, "log₁₀ Å": None}


def in_vacuum(wavelength: Array, air: bool | None, stated: Stated) -> tuple[Array, list[Note]]:
    """Convert Å that are in air, by the user's word or else by the file's, which is `air`."""
    air = air if stated.air is None else stated.air
    if air is None:
        return wavelength, [Note("vacuum_assumed")]
    return (air_to_vacuum(wavelength), [Note("air")]) if air else (wavelength, [])


def medium(words: str, vacuum_keyword: object = None) -> bool | None:
    """Whether a file's labels say that its wavelengths are in air; None if they do not say."""
    flag = str(vacuum_keyword).upper()
    if flag in ("F", "FALSE", "0", "NO") or _has(words, "air|awav|atmos"):
        return True
    return False if flag in ("T", "TRUE", "1", "YES") or _has(words, "vac(uum)?") else None


def is_rest_frame(words: str) -> bool:
    return _has(words, r"rest(frame)?(wave?|lam)?[a-z]*|(wave?|lam)[a-z]*rest|rf|emitted")


def _has(words: str, pattern: str) -> bool:
    return bool(re.search(rf"(?i)(?<![a-z])({pattern})(?![a-z])", words))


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


def in_angstrom(values: Array, label: str, rest: bool, stated: Stated) -> tuple[Array, list[Note]]:
    """Å, by the user's unit or else by the file's `label`, with a note if neither gives one."""
    notes = []
    label = stated.wavelength_unit or label
    unit = length_unit(label) if label else None
    if stated.wavelength_unit and unit is None:
        raise Refused(f"unknown wavelength unit {label!r}: use Angstrom, nm or um")
    with np.errstate(over="ignore", divide="ignore"):
        if re.search("log|dex", label.lower()) and np.nanmax(values) < 10:
            values = 10**values
        if unit is None:
            values, name = _guess(values, _REST_FORESTS if rest else _FORESTS)
            notes.append(Note("unit_inferred", unit=name))
        else:
            values = unit.to(units.AA, values, units.spectral())
    return values, notes


def _guess(values: Array, forests: tuple[float, float]) -> tuple[Array, str]:
    """The one reading that is plausible or, of several, the one that can hold a forest."""
    low, high = np.quantile(values[np.isfinite(values) & (values > 0)], [0.01, 0.99])
    spans = {
        name: (low * scale, high * scale) if scale else (10**low, 10**high)
        for name, scale in _GUESSES.items()
    }
    names = [n for n, (a, b) in spans.items() if a >= _PLAUSIBLE[0] and b <= _PLAUSIBLE[1]]
    names = [n for n in names if spans[n][0] < forests[1] and spans[n][1] > forests[0]] or names
    if len(names) != 1:
        reading = f"could be {' or '.join(names)}" if names else "fit no usual unit"
        raise Refused(
            f"wavelengths of {low:.5g}–{high:.5g} have no unit and {reading}",
            "wavelength_unit",
            *["rest_frame"] * bool(low < _REST_FORESTS[1] and high > _REST_FORESTS[0]),
        )
    scale = _GUESSES[names[0]]
    return (values * scale if scale else 10**values), names[0]
