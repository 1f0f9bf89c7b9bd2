"""Where a spectrum's forest lies, or why it has none."""

import numpy as np

from lyaviz import networks, physics
from lyaviz._utils.checks import Refused
from lyaviz.networks.scope import Scope
from lyaviz.physics import scenarios
from lyaviz.preparation import instrument
from lyaviz.preparation.options import Options
from lyaviz.preparation.resampling import FINEST_KMS, SURVEY_KMS, Sampling
from lyaviz.records import Note, Raw, splitting

MIN_PIXELS = 20
_SEARCHED = (1020.0, 1215.0)  # rest-frame Å; an absorber here can have a wing inside the window
_HIGHEST_Z = 12.0
_ANYTHING = dict.fromkeys(("z", "pixel_kms", "resolution_kms", "snr"), (-1.0, np.inf))


class Window:
    """Where a spectrum's forest lies and how it is sampled: all that a batch must know first."""

    def __init__(
        self, raw: Raw, z_qso: float | None, options: Options, scope: Scope | None = None
    ) -> None:
        self.raw, self.options = raw, options
        scope = scope or networks.shipped_scope("posterior", scenarios.SURVEY.name)
        self.ranges = _ANYTHING if options.any_range else scope.ranges
        """What the weights that are to serve this forest were trained on."""
        self.z_source = raw.z_source if z_qso is None else "user"
        self.z_qso = self._redshift(z_qso)
        self.raw = raw = raw.observed(self.z_qso)
        self.limits = self._limits()
        searched = (min(_SEARCHED[0], options.window[0]), _SEARCHED[1])
        self.rows = slice(*np.searchsorted(raw.wavelength, np.multiply(searched, 1 + self.z_qso)))
        self.sampling = Sampling(physics.velocity(raw.wavelength[self.rows]))
        self.checked = instrument.checked(raw, self.z_qso, self.sampling, options)
        self.raw = self.checked.raw
        own = natural = self.sampling.natural_kms(self.checked.shared_kms)
        if self.ranges["pixel_kms"][0] > FINEST_KMS and natural < SURVEY_KMS[0]:
            natural = physics.BOSS_PIXEL_KMS  # These weights do not serve an echelle's pixels.
        self.pixel_kms = options.pixel_kms or natural
        pixel, widest = max(self.pixel_kms, own), self.ranges["pixel_kms"][1]
        self.own_kms = own
        """The pixel that suits its data, which may be coarser than its batch's."""
        if pixel > widest:
            raise Refused(f"its pixels of {pixel:g} km/s are wider than {widest:g} km/s")

    def drafted_kms(self, pixel_kms: float) -> float:
        """The pixel to prepare it on: that one, or its own if that is to be split afterwards."""
        return self.own_kms if self.own_kms >= splitting.LEAST * pixel_kms else pixel_kms

    @property
    def notes(self) -> list[Note]:
        """How much of the forest is missing, where that is more than a sliver."""
        whole = np.multiply(self.options.window, 1 + self.z_qso)
        covered = np.clip(whole, *self.raw.wavelength[[0, -1]])
        served = np.clip(covered, *self.limits)
        uncovered, clipped = -np.diff(np.diff([whole, covered, served])[:, 0]) / np.ptp(whole)
        low, high = self.ranges["z"]
        notes = [Note("window_uncovered", share=round(float(uncovered), 3))] * bool(
            uncovered > 0.02
        )
        if clipped > 0.005:
            notes.append(Note("window_clipped", share=round(float(clipped), 3), low=low, high=high))
        return notes

    @property
    def _served(self) -> tuple[float, float]:
        """The observed Å of the absorption redshifts that the weights serve."""
        low, high = self.ranges["z"]
        return physics.LYA * (1 + low), physics.LYA * (1 + high)

    def _redshift(self, given: float | None) -> float:
        raw = self.raw
        if raw.kind and given is None:
            at = f" at z = {raw.z_qso:.3f}" if raw.z_qso else ""
            raise Refused(f"it is a {raw.kind}{at}, not a quasar, so it has no forest")
        if raw.mask.all():
            raise Refused("every pixel is masked, or has no valid flux and noise")
        (first, last), (low, high) = raw.wavelength[[0, -1]], self._served
        if (first > high or last < low) and not raw.rest_frame:
            raise Refused(
                f"no forest in range: it covers {first:.0f}–{last:.0f} Å, and the forest that "
                f"lyaviz serves lies at {low:.0f}–{high:.0f} Å",
                *["rest_frame"] * bool(first < physics.LYA < last),
            )
        if (stated := raw.z_qso if given is None else given) is None:
            raise Refused(raw.z_doubt or "the quasar's redshift is needed", "z_qso", "catalog")
        z = float(stated)
        if not 0 < z < _HIGHEST_Z:
            raise Refused(f"a redshift of {z:g} is impossible for a quasar")
        return z

    def _limits(self) -> tuple[float, float]:
        """The observed Å that are forest, observed, and within the weights' redshifts."""
        blue, red = np.multiply(self.options.window, 1 + self.z_qso).tolist()
        first, last = self.raw.wavelength[[0, -1]].tolist()
        where = f"no forest in range: at z = {self.z_qso:.3f} it lies at {blue:.0f}–{red:.0f} Å"
        if np.ptp(np.searchsorted(self.raw.wavelength, (blue, red))) < MIN_PIXELS:
            raise Refused(f"{where}, and the spectrum covers {first:.0f}–{last:.0f} Å")
        blue, red = np.clip((blue, red), self._served[0] + 0.01, self._served[1] - 0.01).tolist()
        if np.ptp(np.searchsorted(self.raw.wavelength, (blue, red))) < MIN_PIXELS:
            low, high = self.ranges["z"]
            raise Refused(f"{where}, outside the absorption redshifts {low:g} to {high:g}")
        return blue, red
