"""Raw spectra as the networks see them: averaged onto one of their fixed grids."""

from collections.abc import Sequence

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.networks import frames
from lyaviz.networks.frames import Seen
from lyaviz.preparation.draft import Draft
from lyaviz.records.raw import is_per_frequency


class Framed:
    """One spectrum's usable pixels, as flux per wavelength in units of `level`."""

    def __init__(self, draft: Draft) -> None:
        raw = draft.raw
        good = ~(raw.mask | draft.by_user(raw.wavelength))
        self.draft = draft
        self._per_frequency = is_per_frequency(raw.unit) and not draft.stated_normalised
        sizes = np.abs(raw.flux[good]) + raw.noise[good] / 100
        self._level = np.partition(sizes, rank := len(sizes) * 4 // 5)[rank] or 1.0
        unit = self.unit(raw.wavelength)
        flux, noise = raw.flux / unit, raw.noise / unit
        good &= (flux < 40 + 8 * noise) & (flux > -2 - 8 * noise)  # Fill values, such as −999.
        self._good, self._flux, self._noise = good, flux[good], noise[good]
        self._velocity = physics.velocity(raw.wavelength[good])

    def unit(self, wavelength: Array) -> Array | float:
        """The raw flux that 1 stands for."""
        return self._level * (
            (wavelength / self.draft.wavelength[0]) ** 2 if self._per_frequency else 1
        )

    def observed(self) -> tuple:
        """A row of `Seen` for `redshift`."""
        return self._row(frames.OBSERVED, self._flux, self._noise)

    def at_rest(self, given: Array | None = None) -> tuple:
        """A row of `Seen` for `quasar`, divided by any continuum `given` on the raw pixels."""
        flux, noise = self._flux, self._noise
        if given is not None:
            given = given[self._good] / self.unit(physics.wavelength(self._velocity))
            given = np.where(given > 0, given, np.nan)
            flux, noise = flux / given, noise / given
        shift = physics.LIGHT_KMS * np.log1p(self.draft.window.z_qso)
        return self._row(frames.REST + shift, flux, noise)

    def _row(self, centres: Array, flux: Array, noise: Array) -> tuple:
        step, velocity = centres[1] - centres[0], self._velocity
        width = float(self.draft.window.sampling.width.max())
        if (parts := int(width / step + 0.95)) > 1:  # A coarse pixel is shared among several.
            velocity = (
                velocity[:, None] + width * ((np.arange(parts) + 0.5) / parts - 0.5)
            ).ravel()
            flux, noise = flux.repeat(parts), noise.repeat(parts) * parts**0.5
        place = np.rint((velocity - centres[0]) / step)
        kept = (place >= 0) & (place < len(centres)) & np.isfinite(flux)
        place, flux, noise = place[kept].astype(int), flux[kept], noise[kept]
        # Only very noisy pixels count for less: errors are smaller in troughs.
        usual = 3 * np.partition(noise, len(noise) // 2)[len(noise) // 2] if len(noise) else 0
        weight = 1 / (np.maximum(noise, usual) ** 2 + 1e-12)
        total, summed, variance = (
            np.bincount(place, values, len(centres))
            for values in (weight, weight * flux, (weight * noise) ** 2)
        )
        seen, total = total > 0, np.where(total > 0, total, 1)
        noise = np.where(seen, np.sqrt(variance) / total, np.inf)
        return (
            summed / total,
            noise,
            self.draft.window.z_qso,
            self.draft.pixels.resolution.mean(),
        )


def together(rows: Sequence[tuple]) -> Seen:
    return Seen(*map(np.array, zip(*rows, strict=True)))
