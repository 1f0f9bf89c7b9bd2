"""A quasar spectrum as its file gives it, before any preparation."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from lyaviz._utils import checks
from lyaviz._utils.checks import Array
from lyaviz.records.masking import Absorber
from lyaviz.records.notes import Note


@dataclass(frozen=True, eq=False, repr=False)
class Raw:
    """One spectrum, sorted by wavelength, in read-only float64.

    A pixel is bad if its flux or continuum is not finite, or its noise is negative or not finite.
    It is then stored as NaN flux with infinite noise.
    """

    id: str
    wavelength: Array
    """Observed vacuum Å."""
    flux: Array
    noise: Array
    """The 1σ error of the flux."""
    z_qso: float | None = None
    continuum: Any = None
    """The file's own continuum, in the units of the flux."""
    resolution_kms: Any = None
    """Gaussian σ of the line spread in each pixel, if the file gives it."""
    normalised: bool | None = None
    """Whether the flux is already divided by its continuum. None leaves it to the data."""
    absorbers_masked: bool = False
    """Whether the format rules out unmasked damped absorbers."""
    unit: str = ""
    """The flux's unit, as the file spells it."""
    kind: str = ""
    """What the file says the object is, if not a quasar: "galaxy", "star" or "sky fibre"."""
    notes: tuple[Note, ...] = ()
    """What the reader assumed or estimated, for the user to see."""
    file: str = ""
    z_source: str = "file"
    """Where `z_qso` came from, as in `Facts`."""
    ra: float | None = None
    """In degrees, as is `dec`."""
    dec: float | None = None
    z_doubt: str = ""
    """Why there is no `z_qso`, although the file or the catalogue speaks of one."""
    aliases: tuple[str, ...] = ()
    """Other ids, by which a catalogue may know it."""
    rest_frame: bool = False
    """Whether `wavelength` is still in the quasar's frame, until its redshift is settled."""
    absorbers: tuple[Absorber, ...] = ()
    """Those that a catalogue lists, or that a saved result has masked."""
    outflows_kms: tuple[tuple[float, float], ...] = ()
    """The speeds between which a catalogue lists broad absorption. NaN stands for unknown ones."""
    continuum_error: Any = None
    """1σ in ln(continuum) in each pixel, if the flux is normalised and the file gives it."""
    is_forest: bool = False
    """Whether the format holds only normalised forests, which cannot show their redshift."""
    prepared: Any = None
    """If these pixels are a forest that lyaviz saved: its `Spectra`, with all that was found."""

    def __post_init__(self) -> None:
        wavelength = checks.array("wavelength", checks.in_unit(self.wavelength, "Angstrom"), float)
        if wavelength.ndim != 1:
            raise ValueError(f"wavelength must be one row of values, not {wavelength.shape}")
        arrays = {"wavelength": wavelength}
        for name in ("flux", "noise", "continuum", "resolution_kms", "continuum_error"):
            if (given := getattr(self, name)) is not None:
                values = checks.array(name, given, float)
                if values.ndim and values.shape != wavelength.shape:
                    raise ValueError(
                        f"{name} has {values.size} values for {wavelength.size} pixels"
                    )
                arrays[name] = values if values.ndim else np.full(wavelength.shape, values)
        flux, noise = arrays["flux"], arrays["noise"]
        bad = ~(np.isfinite(flux) & (noise >= 0) & (noise < np.inf))
        if "continuum" in arrays:
            bad |= ~np.isfinite(arrays["continuum"])
        flux[bad], noise[bad] = np.nan, np.inf

        order: Any = slice(None)
        placed = (wavelength > 0) & (wavelength < np.inf)
        if not placed.all() or (wavelength[1:] < wavelength[:-1]).any():
            order = np.flatnonzero(placed)[np.argsort(wavelength[placed], kind="stable")]
        for name, values in arrays.items():
            object.__setattr__(self, name, checks.frozen(values[order]))

    @property
    def mask(self) -> Array:
        """True where a pixel is bad."""
        return np.isinf(self.noise)

    @property
    def other_inputs(self) -> tuple[str, ...]:
        """The names of the error file and the catalogues that went into it."""
        return tuple(note.values["file"] for note in self.notes if "file" in note.values)

    def observed(self, z_qso: float) -> "Raw":
        """The spectrum at observed wavelengths."""
        if not self.rest_frame:
            return self
        wavelength = checks.frozen(self.wavelength * (1 + z_qso))
        notes = (*self.notes, Note("rest_frame"))
        return self.relabelled(wavelength=wavelength, rest_frame=False, notes=notes)

    def relabelled(self, **facts: Any) -> "Raw":
        """The same pixels, shared rather than copied, with another id, redshift or notes."""
        twin = copy(self)
        vars(twin).update(facts)
        return twin

    def __repr__(self) -> str:
        redshift = "unknown" if self.z_qso is None else f"{self.z_qso:.3f}"
        return f"<Raw {self.id}: {len(self.flux):,} pixels; z_qso: {redshift}>"


def noise_from_ivar(ivar: Array) -> Array:
    """1/√ivar, which is not finite wherever the inverse variance marks a pixel as bad."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(ivar < np.inf, 1 / np.sqrt(ivar, dtype=float), np.inf)


def is_per_frequency(unit: str) -> bool:
    return "Jy" in unit or "Hz" in unit
