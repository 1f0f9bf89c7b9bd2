"""Which absorbers and outflows to mask in a forest, from the network, catalogues and the user."""

from collections.abc import Sequence

import numpy as np

from lyaviz import physics
from lyaviz._utils.checks import Array
from lyaviz.physics import lines
from lyaviz.preparation.draft import Draft
from lyaviz.records.masking import Absorber

_SAME_KMS = 1_500  # Two absorbers this close are one.
_USUAL_OUTFLOW_KMS = (3_000.0, 25_000.0)
_MARGIN_KMS = 500  # for an outflow's weak edges


def absorbers(draft: Draft, found: Sequence[Absorber]) -> tuple[Absorber, ...]:
    """Those that reach into the window, each marked as masked or not. Listed ones come first."""
    raw, options = draft.raw, draft.window.options
    if raw.absorbers_masked:
        return raw.absorbers

    def among(absorber: Absorber, wavelengths: Sequence[float]) -> bool:
        apart = physics.LIGHT_KMS * np.log(np.divide(wavelengths, absorber.wavelength))
        return bool((np.abs(apart) < _SAME_KMS).any())

    def masked(absorber: Absorber) -> bool:
        likely = options.find_absorbers and absorber.probability >= options.absorber_probability
        wanted = likely or absorber in raw.absorbers or among(absorber, options.accept_absorbers)
        return wanted and not among(absorber, options.reject_absorbers)

    listed = [each.wavelength for each in raw.absorbers]
    every = sorted([*raw.absorbers, *(each for each in found if not among(each, listed))])
    blue, red = draft.wavelength[[0, -1]]
    near = [each for each in every if each.limits[0] < red and each.limits[1] > blue]
    return tuple(each._replace(masked=masked(each)) for each in near)


def outflows(draft: Draft, found: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """Speeds in km/s: a catalogue's, or else the network's."""
    listed = draft.raw.outflows_kms
    if known := [speeds for speeds in listed if np.isfinite(speeds).all()]:
        return known
    if listed:
        return list(found) or [_USUAL_OUTFLOW_KMS]
    wanted = draft.window.options.find_broad_absorption and not draft.raw.absorbers_masked
    return list(found) if wanted else []


def under(speeds: Sequence[tuple[float, float]], rest: Array) -> Array:
    """Where any of an outflow's lines absorbs, at these rest-frame Å."""
    covered = np.zeros(len(rest), bool)
    for centre in lines.OUTFLOW if speeds else ():
        speed = physics.LIGHT_KMS * np.log(centre / rest)
        for slow, fast in speeds:
            covered |= (speed > slow - _MARGIN_KMS) & (speed < fast + _MARGIN_KMS)
    return covered
