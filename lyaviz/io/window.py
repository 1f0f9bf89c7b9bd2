"""Where a spectrum's forest lies, or why it has none."""

import numpy as np

from lyaviz import checks, scenarios
from lyaviz.io import resampling
from lyaviz.io.options import Options
from lyaviz.io.raw import Raw
from lyaviz.io.resampling import Sampling
from lyaviz.io.wavelengths import FOREST_RANGE

MIN_PIXELS = 20
_SEARCHED = (1020.0, 1215.0)  # rest-frame Å; an absorber here can have a wing inside the window
_HIGHEST_Z = 12.0


class Window:
    """Where a spectrum's forest lies and how it is sampled: all that a batch must know first."""

    def __init__(self, raw: Raw, z_qso: float | None, options: Options) -> None:
        self.raw, self.options = raw, options
        self.z_qso = self._redshift(z_qso)
        self.limits = self._limits()
        searched = (min(_SEARCHED[0], options.window[0]), _SEARCHED[1])
        self.rows = slice(*np.searchsorted(raw.wavelength, np.multiply(searched, 1 + self.z_qso)))
        self.sampling = Sampling(resampling.velocity(raw.wavelength[self.rows]))
        self.pixel_kms = self.sampling.natural_kms
        widest = scenarios.SURVEY_PIXEL_RANGE[1]
        if self.pixel_kms > widest and not options.any_range:
            raise ValueError(
                f"its pixels of {self.pixel_kms:g} km/s are wider than {widest:g} km/s"
            )

    def _redshift(self, given: float | None) -> float:
        raw = self.raw
        if raw.kind and given is None:
            at = f" at z = {raw.z_qso:.3f}" if raw.z_qso else ""
            raise ValueError(f"it is a {raw.kind}{at}, not a quasar, so it has no forest")
        if raw.mask.all():
            raise ValueError("every pixel is masked, or has no valid flux and noise")
        (first, last), (low, high) = raw.wavelength[[0, -1]], FOREST_RANGE
        if (first > high or last < low) and not self.options.any_range:
            raise ValueError(
                f"no forest in range: it covers {first:.0f}–{last:.0f} Å, and the forest that "
                f"lyaviz serves lies at {low:.0f}–{high:.0f} Å"
            )
        if given is None and raw.z_qso is None:
            raise ValueError(
                "the quasar's redshift is needed: give z_qso (--z-qso), or a catalog that lists it"
            )
        z = checks.number("the redshift", raw.z_qso if given is None else given, -np.inf)
        if not 0 < z < _HIGHEST_Z:
            raise ValueError(f"a redshift of {z:g} is impossible for a quasar")
        return z

    def _limits(self) -> tuple[float, float]:
        """The observed Å that are forest, observed, and within `posterior`'s redshifts."""
        blue, red = np.multiply(self.options.window, 1 + self.z_qso).tolist()
        first, last = self.raw.wavelength[[0, -1]].tolist()
        where = f"no forest in range: at z = {self.z_qso:.3f} it lies at {blue:.0f}–{red:.0f} Å"
        if np.ptp(np.searchsorted(self.raw.wavelength, (blue, red))) < MIN_PIXELS:
            raise ValueError(f"{where}, and the spectrum covers {first:.0f}–{last:.0f} Å")
        if not self.options.any_range:
            blue, red = np.clip(
                (blue, red), FOREST_RANGE[0] + 0.01, FOREST_RANGE[1] - 0.01
            ).tolist()
            if np.ptp(np.searchsorted(self.raw.wavelength, (blue, red))) < MIN_PIXELS:
                low, high = scenarios.SURVEY_Z_RANGE
                raise ValueError(f"{where}, outside the absorption redshifts {low:g} to {high:g}")
        return blue, red
