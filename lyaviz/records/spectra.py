"""Noisy, normalised flux on a uniform velocity grid."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from lyaviz import physics
from lyaviz._utils import checks, grid
from lyaviz._utils.checks import Array
from lyaviz.physics import scenarios
from lyaviz.records import masking
from lyaviz.records.base import Record, checked_positions, span
from lyaviz.records.facts import Facts, as_table
from lyaviz.records.series import Series, checked_lines

if TYPE_CHECKING:
    import pandas as pd

_OPTIONAL_PIXELS = {
    "wavelength": np.float64,
    "continuum": np.float32,
    "continuum_error": np.float32,
    "raw_flux": np.float32,
    "absorber_tau": np.float32,
    "truth": np.float32,
    "clean_flux": np.float32,
}
DOUBTS = ("resolution_error", "zero_error", "metal_odds")
"""The fields that tell what else may be wrong with the flux, besides its noise and continuum."""


@dataclass(frozen=True, eq=False, repr=False)
class Spectra(Record):
    """Flux over continuum, in pixels of equal velocity width.

    `noise`, `mask`, `z` and `resolution_kms` each take one value, one per sightline or one per
    pixel. A masked pixel is stored as flux 0 with infinite noise, so nothing can depend on it.
    """

    flux: Array
    noise: Any
    """The 1σ error of the flux, stored shaped like it. Infinite noise masks a pixel."""
    pixel_kms: float
    z: Any
    """Redshift of the absorbing gas: a float, or an array shaped like the flux."""
    resolution_kms: Any = 0.0
    """Gaussian σ of the line spread: a float, or an array shaped like the flux."""
    periodic: bool = False
    scenario: str = scenarios.SURVEY.name
    mask: Any = None
    """True where a pixel is bad; stored shaped like the flux."""
    wavelength: Any = None
    """Vacuum Å, in float64."""
    continuum: Any = None
    """The quasar's. The raw flux was divided by this, and by exp(−`absorber_tau`)."""
    truth: Any = None
    """Mocks only: the true τ, smoothed over `sigma` pixels."""
    sigma: float | None = None
    clean_flux: Any = None
    """Mocks only: the flux before noise."""
    ids: tuple[str, ...] | None = None
    """A name for each sightline."""
    meta: Mapping[str, Any] = field(default_factory=dict)
    """Provenance of the whole batch, in values that JSON can hold."""
    facts: tuple[Facts, ...] | None = None
    """What a file says of each sightline. `table` shows them."""
    other_truths: Mapping[str, Array] = field(default_factory=dict)
    """Mocks only: each true field besides τ, by name, smoothed as `truth` is."""
    continuum_error: Any = None
    """1σ in ln(continuum), stored shaped like the flux. None stands for the usual 0.045."""
    raw_flux: Any = None
    """Before any division, and also under an absorber's mask."""
    absorber_tau: Any = None
    """The τ of the damped absorbers that were masked."""
    mask_reason: Any = None
    """Each pixel's place in `records.masking.REASONS`."""
    positions: Any = None
    """Simulations only: each sightline's (x, y) across its box, in h⁻¹ Mpc."""
    series: Series | None = None
    """The same gas in Lyβ and the higher lines."""
    resolution_error: Any = 0.0
    """1σ in ln(`resolution_kms`). This and the next two are stored as `z` is."""
    zero_error: Any = 0.01
    """The 1σ error of the flux in a black trough, from the sky's subtraction."""
    metal_odds: Any = 1.0
    """How likely a metal line is: 1 as usual, more where one is predicted, and 0 in a mock."""

    def __post_init__(self) -> None:
        scenarios.get(self.scenario)
        self._set_pixels()
        self._set(
            pixel_kms=checks.number("pixel_kms", checks.in_unit(self.pixel_kms, "km/s")),
            z=self._varying("z", self.z),
            resolution_kms=self._varying(
                "resolution_kms", checks.in_unit(self.resolution_kms, "km/s")
            ),
            wavelength=checks.in_unit(self.wavelength, "Angstrom"),
            periodic=bool(self.periodic),
            meta=dict(self.meta),
            positions=checked_positions(self.positions, len(self)),
            **{name: self._varying(name, getattr(self, name)) for name in DOUBTS},
        )
        if self.series is not None and self.series.flux.shape[::2] != self.shape:
            raise ValueError(f"a series of {self.series.flux.shape} does not fit {self.shape}")
        for name, dtype in _OPTIONAL_PIXELS.items():
            if (given := getattr(self, name)) is not None:
                values = checks.spread(name, given, self.shape, dtype)
                checks.require(np.isfinite(values) | self.mask, f"{name} must be finite")
                self._set(**{name: values})
        if self.mask_reason is not None:
            given = checks.spread("mask_reason", self.mask_reason, self.shape, np.uint8)
            self._set(mask_reason=np.maximum(given, masking.BAD) * self.mask)
        if self.continuum_error is not None:
            checks.require(self.continuum_error >= 0, "continuum_error cannot be negative")
        others = {k: checks.spread(k, v, self.shape) for k, v in self.other_truths.items()}
        self._set(other_truths=others)
        if self.sigma is not None:
            self._set(sigma=checks.number("sigma", self.sigma, inclusive=True))
        if self.ids is not None:
            self._set(ids=(self.ids,) if isinstance(self.ids, str) else tuple(map(str, self.ids)))
        for name, each in (("ids", self.ids), ("facts", self.facts)):
            if each is not None and len(each) != len(self):
                raise ValueError(f"there are {len(each)} {name} for {len(self)} sightlines")

    def _set_pixels(self) -> None:
        flux = checks.batch("flux", self.flux)
        noise = checks.spread("noise", self.noise, flux.shape)
        mask = noise == np.inf
        for given in (self.mask, np.ma.getmask(self.flux), np.ma.getmask(self.noise)):
            if given is not None and given is not np.ma.nomask:
                mask |= checks.spread("mask", given, flux.shape, bool)
        if mask.any():
            flux[mask] = 0
            noise = np.where(mask, np.float32(np.inf), noise)
            if (empty := mask.all(axis=1)).any():
                raise ValueError(f"every pixel of sightline {empty.argmax()} is masked")
        checks.require(np.isfinite(flux), "flux must be finite wherever it is not masked")
        checks.require(noise >= 0, "noise cannot be negative or NaN where it is not masked")
        self._set(flux=flux, noise=noise, mask=mask)

    def _varying(self, name: str, value: Any) -> float | Array:
        if np.ndim(value) == 0:
            return checks.number(name, value, inclusive=True)
        values = checks.spread(name, value, self.shape)
        checks.require(np.isfinite(values) & (values >= 0), f"{name} must be finite and at least 0")
        return values

    @property
    def shape(self) -> tuple[int, ...]:
        return self.flux.shape

    @property
    def snr(self) -> Array:
        """Each sightline's S/N at its median noise, in its scenario's convention."""
        with np.errstate(divide="ignore"):
            return scenarios.get(self.scenario).signal / grid.finite_median(self.noise)

    @property
    def lyman_lines(self) -> int:
        """How many Lyman lines it holds, Lyα included."""
        return 1 if self.series is None else 1 + self.series.lines

    def with_lyman_lines(self, count: int) -> "Spectra":
        """The same spectra with at most their first `count` lines. The pixels are shared."""
        fewer = copy(self)
        fewer._set(series=self.series and self.series.up_to(checked_lines(count)))
        return fewer

    @property
    def blank(self) -> Array | None:
        """The pixels of which no τ can be told: under absorbers or broad absorption, or padding."""
        return None if self.mask_reason is None else self.mask_reason >= masking.DAMPED

    @property
    def absorbers(self) -> "pd.DataFrame":
        """A row per absorber: sightline, wavelength, z, log_n, log_n_error, probability, masked."""
        facts = enumerate(self.facts or ())
        return masking.absorber_table((row, one) for row, each in facts for one in each.absorbers)

    @property
    def truths(self) -> dict[str, Array]:
        """Mocks only: every true field by name, "tau" among them."""
        return ({} if self.truth is None else {"tau": self.truth}) | dict(self.other_truths)

    def without_truths(self) -> "Spectra":
        """What an observer would have. The pixels are shared, not copied."""
        blind = copy(self)
        blind._set(truth=None, clean_flux=None, other_truths={})
        return blind

    def rows(self) -> list[dict[str, Any]]:
        """For each sightline, its id, the fields of its `Facts`, its S/N and its masked share."""
        length, rows = self.shape[1], []
        for row, (snr, masked) in enumerate(zip(self.snr, self.mask.sum(axis=1), strict=True)):
            facts = self.facts[row] if self.facts else Facts()
            pixels = facts.pixels or length
            share = float((masked - (length - pixels)) / pixels)
            name = self.ids[row] if self.ids else str(row)
            rows.append({"id": name, **vars(facts), "snr": float(snr), "masked": share})
        return rows

    @property
    def table(self) -> "pd.DataFrame":
        """A row per sightline: id, file, z_qso, z_source, ra, dec, snr, masked and notes."""
        return as_table(self.rows())

    def __getitem__(self, key: Any) -> "Spectra":
        rows = self._rows(key)
        picked: dict[str, Any] = {
            k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(
            self,
            **picked,
            ids=self.ids and tuple(self.ids[row] for row in rows),
            facts=self.facts and tuple(self.facts[row] for row in rows),
            series=self.series and self.series[rows],
            other_truths={name: values[rows] for name, values in self.other_truths.items()},
        )

    def axis(self, unit: str = "km/s", row: int = 0) -> Array:
        """Pixel positions along one sightline, in "km/s", "Mpc/h", "Angstrom" or "z"."""
        checks.one_of("unit", unit, ("km/s", "Mpc/h", "Angstrom", "z"))
        if unit == "z":
            return self.axis("Angstrom", row) / physics.LYA - 1
        velocity = np.arange(self.shape[1]) * self.pixel_kms
        z = np.broadcast_to(self.z, self.shape)[row].astype(float)
        if unit == "Mpc/h":
            steps = self.pixel_kms / physics.kms_per_mpc_h(z)
            steps[:] = self.meta.get("pixel_mpc_h", steps)  # A simulation knows its own length.
            return np.cumsum(steps) - steps[0]
        if unit == "km/s":
            return velocity
        if self.wavelength is not None:
            return self.wavelength[row]
        offset = (velocity - velocity.mean()) / physics.LIGHT_KMS
        return physics.LYA * (1 + z.mean()) * np.exp(offset)

    def summary(self) -> dict[str, str]:
        facts = {
            "scenario": self.scenario + (", periodic" if self.periodic else ""),
            "z": span(self.z),
            "pixel": f"{self.pixel_kms:.3g} km/s",
            "S/N": span(self.snr),
            "masked": f"{self.mask.mean():.1%}",
            "true τ": "unknown" if self.truth is None else "known",
        }
        if self.series is not None:
            facts["Lyman lines"] = str(self.lyman_lines)
        if notes := self.meta.get("notes"):
            facts["notes"] = "; ".join(notes)
        if skipped := self.meta.get("skipped"):
            facts["left out"] = f"{len(skipped)}, listed in meta['skipped']"
        return facts
