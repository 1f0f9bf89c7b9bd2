"""A forest's higher Lyman lines, cut from the blue end of its spectrum and put on its pixels."""

from collections.abc import Sequence

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.physics import lyman
from lyaviz.preparation import shading
from lyaviz.preparation.draft import BY_HAND, FROM_FILE, Draft
from lyaviz.preparation.inference import Continuum, Inferred
from lyaviz.preparation.resampling import Pixels, Sampling
from lyaviz.preparation.window import MIN_PIXELS
from lyaviz.records import Series
from lyaviz.records.masking import Absorber

_UNDIMMED = 930.0  # rest-frame Å, redward of every Lyman limit
_DIMMEST = 0.1  # Behind a Lyman limit that passes less than this, the continuum is not known.
_NOISIEST = 3.0


def higher_lines(
    draft: Draft,
    inferred: Inferred,
    absorbers: Sequence[Absorber],
    outflows_kms: Sequence[tuple[float, float]],
) -> Array | None:
    """The fields of a `Series`, up to the last line that has a usable pixel."""
    wanted = draft.window.options.lyman_lines
    if draft.raw.prepared is not None:
        return _saved(draft, draft.raw.prepared.with_lyman_lines(wanted).series)
    if (pixels := _moved(draft, lyman.OFFSETS_KMS[1:wanted])) is None:
        return None
    level, error = inferred.continuum.at(pixels.velocity)
    hidden = level < _DIMMEST * _undimmed(draft, inferred.continuum)
    if inferred.source in (FROM_FILE, BY_HAND):
        level = level * pixels.continuum
    flux, noise = pixels.flux / level, pixels.noise / level

    wavelength = physics.wavelength(pixels.velocity)
    hidden |= draft.by_user(wavelength)
    hidden |= shading.under(outflows_kms, wavelength / (1 + draft.window.z_qso))
    for each in absorbers:
        hidden |= each.masked & each.covers(wavelength)
    hidden |= noise > _NOISIEST
    flux[hidden], noise[hidden] = 0, np.inf
    if not (seen := np.flatnonzero(np.isfinite(noise).any(axis=1))).size:
        return None
    return np.array([flux, noise, pixels.resolution, error], np.float32)[:, : seen[-1] + 1]


def _moved(draft: Draft, offsets_kms: Array) -> Pixels | None:
    """A row of raw flux for each line, or None if the spectrum does not reach Lyβ."""
    if not len(offsets_kms):
        return None
    forest = draft.pixels.velocity
    ends = forest[[0, -1]] + offsets_kms[[-1, 0]] + draft.pixel_kms * np.array([-1, 1])
    first, last = np.searchsorted(draft.raw.wavelength, physics.wavelength(ends))
    if last - first < MIN_PIXELS:
        return None
    blue = draft.raw_pixels(slice(first, last))
    sampling = Sampling(blue.velocity)
    return sampling.onto_runs(forest[0] + offsets_kms, len(forest), draft.pixel_kms, blue)


def _undimmed(draft: Draft, continuum: Continuum) -> Array:
    return continuum.at(physics.velocity(np.array([_UNDIMMED * (1 + draft.window.z_qso)])))[0]


def _saved(draft: Draft, series: Series | None) -> Array | None:
    """The lines of a saved forest, which lie on its own pixels already."""
    if series is None:
        return None
    rows, position = draft.window.rows, draft.window.sampling.position
    lines = [
        draft.placed(Pixels(position, *(values[0, line, rows] for values in series.arrays)))[1:]
        for line in range(series.lines)
    ]
    return np.array(lines, np.float32).transpose(1, 0, 2)
