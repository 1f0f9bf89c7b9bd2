"""From raw spectra to their normalised, masked forests on a uniform velocity grid."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lyaviz._utils import grid
from lyaviz._utils.checks import Array, Refused
from lyaviz.physics.spectrograph import Instrument
from lyaviz.preparation import redshift, series, shading
from lyaviz.preparation.draft import LEARNED, NORMALISED, RED_SIDE, Draft, require_pixels
from lyaviz.preparation.inference import Inferred, infer
from lyaviz.preparation.options import Options
from lyaviz.preparation.views import Framed
from lyaviz.preparation.window import Window
from lyaviz.records import Facts, Note, masking, splitting
from lyaviz.records.forest import Forest
from lyaviz.records.raw import Raw
from lyaviz.records.spectra import DOUBTS

_AT_ONCE = 256  # spectra whose views are held in memory


def prepare(raw: Raw, z_qso: float | None = None, **options: Any) -> Forest:
    """One spectrum's forest. `z_qso` replaces the file's; `Options` lists the other corrections."""
    return extract(Window(raw, z_qso, Options(**options)))


def extract(window: Window) -> Forest:
    (outcome,) = extract_all([(window, window.pixel_kms)])
    if isinstance(outcome, Refused):
        raise outcome
    return outcome


def extract_all(wanted: Sequence[tuple[Window, float]]) -> list[Forest | Refused]:
    """The forest in each window, on pixels of that many km/s. The networks take many at once."""
    outcomes: dict[Window, Forest | Refused] = {}
    for start in range(0, len(wanted), _AT_ONCE):
        views = []
        for window, pixel_kms in wanted[start : start + _AT_ONCE]:
            try:
                views.append(Framed(Draft(window, window.drafted_kms(pixel_kms))))
            except Refused as refusal:
                outcomes[window] = refusal.with_traceback(None)
        other_z = redshift.other_redshifts(views)
        for view, inferred in zip(views, infer(views), strict=True):
            try:
                outcomes[view.draft.window] = _finished(view.draft, inferred, other_z.get(view))
            except Refused as refusal:
                outcomes[view.draft.window] = refusal.with_traceback(None)
    return [_on_pixels(outcomes[window], pixel_kms) for window, pixel_kms in wanted]


def _on_pixels(outcome: Forest | Refused, pixel_kms: float) -> Forest | Refused:
    if isinstance(outcome, Refused) or outcome.pixel_kms == pixel_kms:
        return outcome
    notes = *outcome.facts.notes, Note("pixels_split", kms=round(outcome.pixel_kms, 1))
    return splitting.split(replace(outcome, facts=replace(outcome.facts, notes=notes)), pixel_kms)


def _finished(draft: Draft, inferred: Inferred | Refused, other_z: float | None) -> Forest:
    if isinstance(inferred, Refused):
        raise inferred
    window, raw, pixels, wavelength = draft.window, draft.raw, draft.pixels, draft.wavelength
    rest, reason = wavelength / (1 + window.z_qso), draft.reason
    notes = [*draft.notes, inferred.source]
    notes += _require_forest(window, inferred, other_z)
    resolution = _served_resolution(draft, reason, inferred.has_forest)
    continuum, error = _continuum(draft, inferred, rest)
    _require_same_scale(draft, continuum)

    if outflows := shading.outflows(draft, inferred.outflows_kms):
        reason[shading.under(outflows, rest)] = masking.BROAD
        speeds = ", ".join(f"{slow:.0f}–{fast:.0f}" for slow, fast in outflows)
        notes.append(Note("broad_absorption", speeds=speeds))
        require_pixels(reason, " outside its broad absorption")
    every, shade = shading.absorbers(draft, inferred.absorbers), np.zeros(len(rest))
    blue, red = wavelength[[0, -1]]
    absorbers = tuple(each for each in every if each.limits[0] < red and each.limits[1] > blue)
    for each in (each for each in absorbers if each.masked):
        shade += (tau := each.tau(wavelength))
        reason[each.covers(wavelength)] = masking.DAMPED
        notes.append(
            Note("absorber", wavelength=round(each.wavelength, 2), log_n=round(each.log_n, 2))
        )
        if not raw.absorbers_masked:  # Its wings are divided out, and bring their error along.
            error = np.hypot(error, np.log(10) * each.log_n_error * tau.clip(max=0.11))
    require_pixels(reason, " outside damped absorbers")

    level = continuum * (1 if raw.absorbers_masked else np.exp(-shade.clip(max=1)))
    flux, noise = (
        np.where(reason, 0, pixels.flux / level),
        np.where(reason, np.inf, pixels.noise / level),
    )
    _require_snr(noise, window)
    facts = raw.file, window.z_qso, window.z_source, raw.ra, raw.dec, tuple(notes), len(flux)
    return Forest(
        raw=raw,
        facts=Facts(*facts, absorbers),
        pixel_kms=draft.pixel_kms,
        wavelength=wavelength,
        flux=flux,
        noise=noise,
        resolution_kms=resolution,
        continuum=continuum,
        continuum_error=error.clip(*Instrument.continuum_error_range),
        raw_flux=np.where(np.isfinite(pixels.noise), pixels.flux, np.nan),
        absorber_tau=shade,
        mask_reason=reason,
        **_doubts(draft, every),
        higher_lines=series.higher_lines(draft, inferred, every, outflows),
        settings=window.options.provenance,
    )


def _require_forest(window: Window, inferred: Inferred, other_z: float | None) -> list[Note]:
    """A user who insists on the redshift gets a note at most."""
    has_forest = inferred.has_forest or window.checked.is_vouched_for
    if window.options.keep_redshift:
        return [] if has_forest else [Note("no_structure")]
    if other_z is not None:
        raise redshift.WrongRedshift(window.z_qso, other_z, has_forest)
    if not has_forest:
        cause = f"there is no forest: its flux is not that of a quasar at z = {window.z_qso:.3f}"
        raise Refused(cause, "z_qso", "keep_redshift")
    return []


def _served_resolution(draft: Draft, reason: Array, has_forest: bool) -> Array:
    """The line spread in each pixel. Those that are too blurred get a `reason` to be masked."""
    resolution, poorest = draft.pixels.resolution, draft.window.ranges["resolution_kms"][1]
    # One that was measured may be past the limit by its error, or for want of any forest.
    error = draft.window.checked.resolution_error
    within = (resolution <= poorest * np.exp(2 * error)) | (error > 0 and not has_forest)
    reason[~within & (reason == masking.GOOD)] = masking.BAD
    require_pixels(reason, f" with a resolution (σ) within {poorest:g} km/s")
    return np.where(within, resolution.clip(max=poorest), resolution)


def _doubts(draft: Draft, absorbers: Sequence[masking.Absorber]) -> dict[str, Array]:
    """The `DOUBTS` in each pixel. A saved forest keeps its own."""
    if (saved := draft.raw.prepared) is not None:
        own = {name: np.broadcast_to(getattr(saved, name), saved.shape)[0] for name in DOUBTS}
        return {name: np.interp(draft.wavelength, saved.wavelength[0], own[name]) for name in own}
    odds, checked = shading.metal_odds(absorbers, draft.pixels.velocity), draft.window.checked
    return {
        "resolution_error": np.full(len(odds), checked.resolution_error),
        "zero_error": np.full(len(odds), checked.zero_error),
        "metal_odds": odds,
    }


def _continuum(draft: Draft, inferred: Inferred, rest: Array) -> tuple[Array, Array]:
    """The continuum with the user's corrections, and its error."""
    options = draft.window.options
    continuum, error = inferred.continuum.at(draft.pixels.velocity)
    if inferred.source in (LEARNED, RED_SIDE):
        _require_flux(draft, inferred.source, error)
    else:
        continuum, error = _given(draft, inferred, continuum)
    if options.continuum_error is not None:
        error = np.full(len(rest), options.continuum_error)
    across = np.interp(rest, options.window, (-1, 1))
    continuum = continuum * options.continuum_scale * (1 + options.continuum_tilt * across)
    if (continuum <= 0).any():
        raise Refused("the continuum goes negative with that tilt")
    return continuum, error


def _given(draft: Draft, inferred: Inferred, own: Array) -> tuple[Array, Array]:
    """A continuum that came with the flux, and its error. `own` is the network's."""
    raw, normalised = draft.raw, inferred.source == NORMALISED
    continuum = np.ones(len(own)) if normalised else draft.pixels.continuum
    continuum = continuum - draft.window.checked.zero
    if raw.continuum_error is not None:
        return continuum, np.interp(draft.wavelength, raw.wavelength, raw.continuum_error)
    doubt = np.log(own) if normalised and inferred.maybe_raw else np.zeros(len(own))
    return continuum, np.hypot(Instrument.continuum_error, doubt)


def _require_flux(draft: Draft, source: Note, error: Array) -> None:
    good = draft.reason == masking.GOOD
    flux, noise = draft.pixels.flux[good], draft.pixels.noise[good]
    weight = 1 / (noise**2 + np.mean(flux**2) + 1e-300)
    weight /= weight.sum()
    significance = weight @ flux / (np.linalg.norm(weight * noise) + 1e-300)
    # At high redshift a forest can be black, while the flux beside it still gives the continuum.
    if significance < (2 if source == LEARNED else -8):
        raise Refused("the continuum would be negative or zero: the forest has no flux")
    starts = np.linspace(0, len(flux), 9, dtype=int)[:-1]
    sums, variances = (np.add.reduceat(values, starts) for values in (flux, noise**2))
    if (sums < -6 * np.sqrt(variances) - 0.05 * np.abs(sums).max()).any():
        raise Refused("its flux is negative over part of the forest: check the sky subtraction")
    if (typical := np.median(error)) > Instrument.continuum_error_range[1]:
        raise Refused(f"its continuum is uncertain by {typical:.0%}, which leaves τ unknown")


def _require_same_scale(draft: Draft, continuum: Array) -> None:
    good = draft.reason == masking.GOOD
    flux, noise = ((values / continuum)[good] for values in (draft.pixels.flux, draft.pixels.noise))
    if np.mean(flux - 3 * noise > 2) > 0.25:
        raise Refused("its continuum lies far below its flux: check their units")
    if np.mean(np.abs(flux) + noise < 1e-3) > 0.99:
        raise Refused("its continuum lies far above its flux: check their units")


def _require_snr(noise: Array, window: Window) -> None:
    typical, lowest = grid.finite_median(noise[None])[0], window.ranges["snr"][0]
    if typical * lowest > 0.9999:
        raise Refused(f"its forest's S/N of {1 / typical:.2f} is below {lowest:g}")
