"""A spectrum's line spread, noise and zero level: as stated, held against what its flux shows."""

from typing import NamedTuple

import numpy as np

from lyaviz import networks, physics
from lyaviz._utils.checks import Array
from lyaviz.networks import summaries
from lyaviz.networks.summaries import Stretch
from lyaviz.physics.spectrograph import Instrument
from lyaviz.preparation.options import Options
from lyaviz.preparation.resampling import Sampling
from lyaviz.records import Note, Raw, Spectra

_FEWEST = 10  # usable pixels to measure anything from
_SURE = 2.5  # errors
# What is stated stands, unless it is surely off by more than these.
_NOISE_FACTOR, _SPREAD_FACTOR, _SHARED_PIXELS, _ZERO = 1.25, 1.75, 1.25, 0.01
_MOST_RESOLUTION_ERROR = 0.4  # that `posterior` was trained for


class _Measured(NamedTuple):
    value: float
    error: float

    def beyond(self, margin: float, expected: float = 0.0) -> bool:
        return abs(self.value - expected) > margin + _SURE * self.error


class Checked(NamedTuple):
    raw: Raw
    """With a line spread in every pixel, and its noise and zero level put right."""
    resolution_error: float = 0.0
    zero: float = 0.0
    """What was taken off the flux, in its unit."""
    zero_error: float = Spectra.zero_error
    """As a share of the continuum."""
    shared_kms: float = 0.0
    """The pixel that it had before it was interpolated or smoothed, if it was."""
    is_vouched_for: bool = False
    """Whether it is a noise-free model, or lyaviz's own output, and so needs no checking."""


def checked(raw: Raw, z_qso: float, sampling: Sampling, options: Options) -> Checked:
    """It is judged by the whole forest, however narrow the user's window is."""
    stated, pixel_kms = _stated_resolution(raw, options), sampling.spacing_kms
    forest = _stretch(raw, Options.window, z_qso, options)
    limits = np.clip(np.multiply(Options.window, 1 + z_qso), *raw.wavelength[[0, -1]])
    centre = float(limits.mean())
    is_model = stated is not None and not forest.noise.any()
    vouched = raw.prepared is not None or is_model
    if vouched or len(forest.flux) < _FEWEST:
        resolution = np.full(len(raw.flux), pixel_kms) if stated is None else stated
        return Checked(raw.relabelled(resolution_kms=resolution), is_vouched_for=vouched)
    red = _stretch(raw, summaries.RED_SIDE, z_qso, options)
    (spread, noise, shared, zero), level = _measured(
        forest, red, pixel_kms, centre / physics.LYA - 1
    )

    found = Checked(raw, zero_error=float(np.hypot(*zero)))
    if options.check_noise:
        found = _with_noise(found, noise, shared, sampling)
        found = _with_zero(found, zero, level)
    if stated is not None:
        # Interpolation blurs by the old pixel, and by a triangle as wide.
        stated = np.hypot(stated, found.shared_kms / 2)
        middle = float(np.interp(centre, raw.wavelength, stated))
        if not (options.check_noise and _contradicts(spread, middle)):
            return _changed(found, resolution_kms=stated)
    code = "resolution_measured" if stated is None else "resolution_contradicted"
    return _with_spread(found, spread, code)


def _measured(
    forest: Stretch, red: Stretch, pixel_kms: float, z: float
) -> tuple[list[_Measured], float]:
    """(the network's targets, the flux that its zero level is a share of)."""
    # The network knows errors that are up to ten times off, so wilder ones are brought nearer.
    rough = summaries.rough_noise_factor(forest)
    forest, red = (Stretch(each.flux, each.noise * rough) for each in (forest, red))
    summary, level = summaries.summary(forest, red, pixel_kms, z)
    answers = networks.shipped("instrument", "survey").predict(summary)
    spread, noise, shared, zero = (_Measured(*answer) for answer in answers)
    return [spread, noise._replace(value=noise.value + np.log(rough)), shared, zero], level


def _stretch(raw: Raw, at_rest: tuple[float, float], z_qso: float, options: Options) -> Stretch:
    rows = slice(*np.searchsorted(raw.wavelength, np.multiply(at_rest, 1 + z_qso)))
    kept = ~options.hides(raw.wavelength[rows], z_qso)
    return Stretch(raw.flux[rows][kept], raw.noise[rows][kept]).usable()


def _stated_resolution(raw: Raw, options: Options) -> Array | None:
    """The user's or the file's, in every pixel. A zero among other values marks a bad pixel."""
    if options.resolution_kms is not None:
        return np.full(len(raw.flux), options.resolution_kms)
    if (given := raw.resolution_kms) is None:
        return None
    known = ~raw.mask & (given < np.inf) & ((given > 0) | ~given.any())
    if not known.any():
        return None
    return given if known.all() else np.interp(raw.wavelength, raw.wavelength[known], given[known])


def _contradicts(spread: _Measured, stated_kms: float) -> bool:
    """A line spread that is stated as too wide to serve is refused, whatever the forest shows."""
    expected = np.log(np.hypot(stated_kms, summaries.BLUR_KMS))
    served = stated_kms <= Instrument.resolution_range[1]
    return served and spread.beyond(np.log(_SPREAD_FACTOR), expected)


def _changed(found: Checked, *notes: Note, **arrays: Array | None) -> Checked:
    return found._replace(raw=found.raw.relabelled(notes=(*found.raw.notes, *notes), **arrays))


def _with_noise(found: Checked, noise: _Measured, shared: _Measured, sampling: Sampling) -> Checked:
    stated = 0.0  # ln of the factor that the file's errors call for, if they are honest
    if shared.beyond(np.log(_SHARED_PIXELS)):
        found = found._replace(shared_kms=sampling.spacing_kms * np.exp(shared.value))
        found = _changed(found, Note("noise_shared", kms=round(found.shared_kms)))
        # Errors that were interpolated with the flux are those of the wider pixels.
        first_kms = min(found.shared_kms, sampling.natural_kms(found.shared_kms))
        interpolated = 0.5 * np.log(first_kms / sampling.spacing_kms)
        stated = interpolated if noise.value > interpolated / 2 else 0.0
    margin = 0 if Note("noise_estimated") in found.raw.notes else np.log(_NOISE_FACTOR)
    log_factor = noise.value if noise.beyond(margin, stated) else stated
    if not log_factor:
        return found
    factor = float(f"{np.exp(log_factor):.3g}")
    return _changed(found, Note("noise_rescaled", factor=factor), noise=found.raw.noise * factor)


def _with_zero(found: Checked, zero: _Measured, level: float) -> Checked:
    if not zero.beyond(_ZERO):
        return found
    raw, offset = found.raw, zero.value * level
    found = found._replace(zero=offset, zero_error=zero.error)
    return _changed(found, Note("zero_level", share=round(zero.value, 3)), flux=raw.flux - offset)


def _with_spread(found: Checked, spread: _Measured, code: str) -> Checked:
    def unblurred(log_kms: float) -> float:
        return float(np.sqrt(max(np.exp(2 * log_kms) - summaries.BLUR_KMS**2, 1)))

    low, kms, high = (unblurred(spread.value + step * spread.error) for step in (-1, 0, 1))
    error = min(np.log(high / low) / 2, _MOST_RESOLUTION_ERROR)
    note = Note(code, kms=round(kms, 1), error=round((high - low) / 2, 1))
    found = found._replace(resolution_error=error)
    return _changed(found, note, resolution_kms=np.full(len(found.raw.flux), kms))
